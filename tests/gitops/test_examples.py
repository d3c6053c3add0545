import json
import subprocess

import pytest
import yaml

from gpusteward.runtime.kube.objects import annotations_of, dig, name_of
from gpusteward_render import __version__
from gpusteward_render.api.registry import definitions
from gpusteward_render.documents import read_objects
from gpusteward_sandbox.tools import tool
from tests.gitops.examples import CHARTS, EXAMPLES, example
from tests.support.charts import template
from tests.support.objects import vendor_file


def test_the_examples_pass_the_real_crds_of_flux_and_argo_cd(cluster):
    files = ("flux-helmrelease-crd.yaml", "argocd-application-crd.yaml")
    cluster.create_crds([crd for file in files for crd in read_objects(vendor_file(file))])
    cluster.create_namespace("flux-system")
    cluster.create_namespace("argocd")
    for name in ("flux/namespace", *(f"{folder}/{chart}" for folder in ("flux", "argocd") for chart in CHARTS)):
        assert cluster.client.apply(example(name), dry_run=True)["metadata"]["uid"]
    for folder in ("flux", "argocd"):
        assert cluster.client.apply(read_objects(EXAMPLES / folder / "node-feature-discovery.yaml")[-1], dry_run=True)


@pytest.mark.parametrize("chart", CHARTS)
def test_both_tools_install_this_version_with_the_same_valid_values(chart):
    release, source = example(f"flux/{chart}")["spec"], example(f"argocd/{chart}")["spec"]["source"]
    assert release["chart"]["spec"]["version"] == source["targetRevision"] == __version__
    assert release["chart"]["spec"]["sourceRef"]["name"] == name_of(example("flux/source"))
    assert release.get("values") == dig(source, "helm", "valuesObject")
    kinds = {obj["kind"] for obj in template(release.get("values"), chart=CHARTS[chart], flags=["--include-crds"])}
    assert ("CustomResourceDefinition" in kinds) == (chart == "gpusteward-crds")


def test_the_crds_go_first():
    assert example("flux/gpusteward")["spec"]["dependsOn"] == [{"name": name_of(example("flux/gpusteward-crds"))}]
    waves = {c: int(annotations_of(example(f"argocd/{c}"))["argocd.argoproj.io/sync-wave"]) for c in CHARTS}
    assert waves["gpusteward-crds"] < waves["gpusteward"]


def test_the_retries_outlast_a_sync_of_the_crds_and_do_not_keep_a_fix_waiting():
    retry = example("argocd/gpusteward")["spec"]["syncPolicy"]["retry"]
    backoff = retry["backoff"]
    first, longest = (
        int(text[:-1]) * {"s": 1, "m": 60}[text[-1]] for text in map(backoff.get, ("duration", "maxDuration"))
    )
    # Argo CD applies the factor to the first pause too.
    assert 60 <= sum(min(first * backoff["factor"] ** (n + 1), longest) for n in range(retry["limit"])) <= 90


def as_lua(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_lua(item)}" for key, item in value.items()) + "}"
    return "{" + ", ".join(map(as_lua, value)) + "}" if isinstance(value, list) else json.dumps(value)


def health(kind, status, **fields):
    scripts = yaml.safe_load((EXAMPLES / "argocd-cm-patch.yaml").read_text())["data"]
    obj = as_lua({"metadata": {"generation": 2}, "spec": {}} | ({"status": status} if status else {}) | fields)
    program = f"obj = {obj} io.write((function() {scripts[f'resource.customizations.health.{kind}']} end)().status)"
    return subprocess.run([tool("lua"), "-e", program], capture_output=True, text=True, check=True).stdout


# No Git repository has a NodeHistory.
@pytest.mark.parametrize(
    "kind", [kind for kind, d in definitions().items() if not d.namespaced and kind != "NodeHistory"]
)
def test_health_follows_the_ready_condition_of_this_generation(kind):
    def judged(ready, generation=2):
        rollout = {"type": "RolledOut", "status": "False", "observedGeneration": 2}
        conditions = [rollout, {"type": "Ready", "status": ready, "observedGeneration": generation}]
        return health(f"gpusteward.dev_{kind}", {"conditions": conditions})

    assert [judged("True"), judged("False"), judged("Unknown")] == ["Healthy", "Degraded", "Progressing"]
    assert judged("True", generation=1) == health(f"gpusteward.dev_{kind}", None) == "Progressing"


def test_an_application_has_the_health_that_it_reports():
    assert health("argoproj.io_Application", {"health": {"status": "Healthy"}}) == "Healthy"
    assert health("argoproj.io_Application", None) == "Progressing"


@pytest.mark.parametrize(
    ("compared", "last_sync", "reported", "expected"),
    [
        pytest.param(None, None, None, "Progressing", id="new"),
        pytest.param("0.0.1", {"phase": "Succeeded"}, "Healthy", "Progressing", id="upgrade not seen yet"),
        pytest.param(__version__, {"phase": "Running"}, "Healthy", "Progressing", id="syncing"),
        pytest.param(__version__, {"phase": "Succeeded"}, "Degraded", "Healthy", id="synced, with a stale health"),
        pytest.param(__version__, {"phase": "Running", "retryCount": 1}, "Healthy", "Healthy", id="refused rollback"),
        pytest.param(__version__, {"phase": "Failed"}, "Missing", "Missing", id="never installed"),
    ],
)
def test_the_crds_application_blocks_the_next_wave_until_its_sync_has_ended(compared, last_sync, reported, expected):
    status = compared and {
        "sync": {"comparedTo": {"source": {"targetRevision": compared}}},
        "operationState": last_sync,
        "health": {"status": reported},
    }
    running = {"operation": {"sync": {}}} if dig(last_sync, "phase") == "Running" else {}
    spec = example("argocd/gpusteward-crds")["spec"]
    assert health("argoproj.io_Application", status, spec=spec, **running) == expected
