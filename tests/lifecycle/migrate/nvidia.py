"""A stand-in for a cluster under NVIDIA's operator: a real Helm release, and what the operator would make."""

from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.kinds import NODE, POD, VENDOR_CLUSTER_POLICY, VENDOR_DRIVER
from gpusteward.runtime.kube.objects import condition_of, dig, key_of, labels_of, name_of
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.waiting import wait_for
from tests.lifecycle.migrate.operator import DRIVER, HOME, owned_by, reconcile, workload
from tests.support.objects import open_crd, pod

GPU_TOLERATION = {"key": "nvidia.com/gpu", "operator": "Exists", "effect": "NoSchedule"}


def summary(name, gate, update="RollingUpdate", labels=None):
    """A DaemonSet in the form of the recorded summaries."""
    return {
        "name": name,
        "selector": {"app": name},
        "podLabels": {"app": name} | (labels or {}),
        "nodeSelector": {keys.deploy(gate): "true"},
        "update": update,
        "containers": [{"name": "main", "init": False, "image": f"example.invalid/{name}:1", "env": {}}],
    }


SMALL = (
    summary("nvidia-driver-daemonset", "driver", "OnDelete", DRIVER),
    summary("nvidia-container-toolkit-daemonset", "container-toolkit"),
)


def write_chart(folder, name, *objects):
    (folder / "templates").mkdir(parents=True, exist_ok=True)
    (folder / "Chart.yaml").write_text(f"{{apiVersion: v2, name: {name}, version: 26.7.0}}")
    (folder / "templates" / "all.yaml").write_text(dump_yaml(*objects))
    return folder


def their_chart(folder, spec=None, pool=None, name="gpu-operator"):
    """`pool` is the spec of an NVIDIADriver."""

    def of(name):
        return {"app.kubernetes.io/name": name, "app.kubernetes.io/instance": "gpu-operator"}

    hook = {"name": "cleanup", "annotations": {"helm.sh/hook": "pre-delete,post-delete"}}
    rule = {"name": "nfd-rules", "labels": of("node-feature-discovery")}
    worker = {"nodeSelector": {"role": "cpu"}, "tolerations": [GPU_TOLERATION]}
    driver = {"apiVersion": "nvidia.com/v1alpha1", "kind": "NVIDIADriver", "metadata": {"name": "default"}}
    return write_chart(
        folder / "chart",
        name,
        workload("Deployment", "gpu-operator", of("gpu-operator") | {"app": "gpu-operator"}, replicas=1),
        workload("DaemonSet", "nfd-worker", of("node-feature-discovery") | {"role": "worker"}, worker),
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": rule, "data": {"rule": '{{ "{{ range .x }}" }}'}},
        {
            "apiVersion": "nvidia.com/v1",
            "kind": "ClusterPolicy",
            "metadata": {"name": "cluster-policy"},
            "spec": spec or {},
        },
        *([driver | {"spec": pool}] if pool else []),
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": hook},
    )


def their_specs(has_pools, version="1"):
    driver = {"version": version, "upgradePolicy": {"autoUpgrade": True}}
    return {"driver": driver | {"useNvidiaDriverCRD": has_pools}}, driver if has_pools else None


def discovery_chart(folder):
    """Like the upstream chart, it names and selects by the release, and tolerates no taint by default."""
    chart = write_chart(folder / "discovery", "node-feature-discovery")
    labels = {"app.kubernetes.io/name": "node-feature-discovery", "app.kubernetes.io/instance": "RELEASE"}
    worker = workload("DaemonSet", "RELEASE-worker", labels, {"tolerations": "GIVEN", "nodeSelector": {"role": "cpu"}})
    text = dump_yaml(worker).replace("RELEASE", "{{ .Release.Name }}")
    (chart / "templates" / "all.yaml").write_text(text.replace("GIVEN", "{{ toJson .Values.worker.tolerations }}"))
    (chart / "values.yaml").write_text("worker: {tolerations: []}")
    return chart


def install_their_chart(cluster, folder, spec=None, values=None, pool=None, name="gpu-operator"):
    kinds = (VENDOR_CLUSTER_POLICY, VENDOR_DRIVER)
    cluster.create_crds([open_crd(k.name, k.group, "Cluster", k.api_version.partition("/")[2]) for k in kinds])
    cluster.create_namespace(HOME)
    chart = their_chart(folder, spec, pool, name)
    cluster.run("helm4", "install", "gpu-operator", chart, "-n", HOME, "-f", "-", stdin=dump_yaml(values or {}))


def run_their_stack(cluster, folder, nodes=2, daemonsets=SMALL, busy=True, has_pools=False, chart="gpu-operator"):
    spec, pool = their_specs(has_pools)
    install_their_chart(cluster, folder, spec, pool=pool, name=chart)
    labels = dict.fromkeys((keys.PRESENT, *keys.CONTAINER_SET), "true") | {keys.UPGRADE_STATE: "upgrade-done"}
    names = [f"n{number:02}" for number in range(nodes)]
    cluster.create(node("cpu", {"role": "cpu"}))
    for name in names:
        made = gpu_node(name, labels | ({keys.OWNER: "default"} if has_pools else {}))
        made["status"]["capacity"]["nvidia.com/gpu"] = "1"
        cluster.create(made)
    cluster.create(
        {
            "apiVersion": "node.k8s.io/v1",
            "kind": "RuntimeClass",
            "metadata": {"name": "nvidia"} | owned_by(cluster.get(VENDOR_CLUSTER_POLICY, "cluster-policy")),
            "handler": "nvidia",
        }
    )
    for name in names * busy:
        job = pod(f"job-{name}", name)
        job["spec"]["containers"][0]["resources"] = {"limits": {"nvidia.com/gpu": "1"}}
        cluster.create(job)
    reconcile(cluster, daemonsets)
    wait_for(lambda: cluster.all(POD, HOME, "app=gpu-operator"), "their operator's pod")
    return names


def running(cluster):
    """The pods on the GPU nodes, and of node feature discovery."""
    pods = (p for p in cluster.all(POD) if labels_of(p).get("app") != "gpu-operator")
    return {key_of(p): (p["metadata"]["uid"], p["metadata"].get("deletionTimestamp")) for p in pods}


def servers(cluster):
    return {name_of(n): labels_of(n).get("gpusteward.dev/served-by") for n in cluster.all(NODE, labels=keys.PRESENT)}


def rolled_out(policy):
    return dig(condition_of(policy, "RolledOut"), "reason")
