import json

from tests.support.cli import gpusteward

VERSIONS = {
    "ClusterPolicy": "nvidia.com/v1",
    "GPUCluster": "nvidia.com/v1alpha1",
    "NVIDIADriver": "nvidia.com/v1alpha1",
    "GPURecoveryPlan": "intel.com/v1alpha1",
}
INTEL = {"deviceId": "0xe211", "defaultResetType": "slot", "xpuSmi": {"image": "example.invalid/xpu-smi:1"}}


def theirs(kind, spec, name="theirs", **metadata):
    return {"apiVersion": VERSIONS[kind], "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def run_import(*objects, args=()):
    return gpusteward("import", "-f", "-", *args, stdin=json.dumps(objects))


def imported(*objects):
    """Our resources, and the notes."""
    result = run_import(*objects, args=("-o", "json"))
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["items"], result.stderr


def spec_from(kind, spec):
    (resource,), notes = imported(theirs(kind, spec))
    return resource["spec"], notes


def leaves(value, path="spec"):
    if isinstance(value, dict):
        return {p: leaf for key, inner in value.items() for p, leaf in leaves(inner, f"{path}.{key}").items()}
    return {path: value}
