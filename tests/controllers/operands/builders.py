from gpusteward.controllers.operands.node_groups import OS_ID, OS_VERSION
from gpusteward.controllers.operands.owned import OPERAND_KINDS, component_of
from gpusteward.controllers.operands.prerequisites import ADMIN_ACCESS
from gpusteward.runtime.kube.kinds import DAEMON_SET, NAMESPACE, NODE, POD, Kind
from gpusteward.runtime.kube.objects import condition_of, dig, is_deleting, labels_of, name_of
from gpusteward.runtime.kube.source import Source, list_source
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.operands import marks
from gpusteward_render.operands.site import Site, System
from gpusteward_render.operands.stacks import SPECS, manifests
from gpusteward_sandbox.waiting import wait_for
from tests.support.objects import NS

UBUNTU, RHEL, SLES = System("ubuntu", "24.04"), System("rhel", "9.4"), System("sles", "15.6")
PLUGIN = "nvidia-device-plugin-daemonset"
DRA_PLUGIN = "nvidia-dra-driver-kubelet-plugin"
BOTH = ("labeling", "operands")
# A GPUCluster whose pods need no claim.
PLUGIN_ONLY = {"validator": {"enabled": False}, "dcgmExporter": {"enabled": False}}


def manifests_of(kind, spec=None, **site):
    return manifests("blue", SPECS[kind].from_input(spec), Site(NS, **{"systems": (UBUNTU,)} | site))


def running(system):
    return {OS_ID: system.id, OS_VERSION: system.version}


def only(*components):
    """A ClusterPolicy's spec with the other components off, which keeps a test short."""
    every = ("driver", "toolkit", "validator", "devicePlugin", "gfd", "dcgmExporter", "migManager")
    return {name: {"enabled": name in components} for name in every}


def allow_admin_access(cluster):
    cluster.patch(cluster.get(NAMESPACE, NS), {"metadata": {"labels": {ADMIN_ACCESS: "true"}}})


def ours(cluster, kind, name):
    return cluster.get(Kind(API_VERSION, kind), name)


def condition(cluster, kind, name, condition_type):
    return condition_of(ours(cluster, kind, name), condition_type) or {}


def wait_for_reason(cluster, kind, name, condition_type, reason):
    def reached():
        found = condition(cluster, kind, name, condition_type)
        return found if found.get("reason") == reason else None

    return wait_for(reached, f"{condition_type} of {name} to say {reason}")


def wait_until_rolled_out(cluster, kind, name, pods):
    def is_done():
        current = ours(cluster, kind, name)
        status = current.get("status", {})
        is_current = status.get("observedGeneration") == current["metadata"]["generation"]
        return is_current and (status["state"], status.get("pods")) == ("ready", f"{pods}/{pods}") and current

    return wait_for(is_done, f"{name} to have {pods} ready pods")


def daemonsets(cluster, component=None):
    found = cluster.all(DAEMON_SET, NS, labels=f"{marks.OPERAND}={component}" if component else "")
    return {name_of(daemonset): daemonset for daemonset in found}


def uids(objects):
    return {name_of(obj): obj["metadata"]["uid"] for obj in objects}


def placed_pods(cluster, labels=""):
    return [pod for pod in cluster.all(POD, NS, labels) if dig(pod, "spec", "nodeName") and not is_deleting(pod)]


def placement(cluster):
    """For each node, its pods as `owner/component`."""
    on = {name_of(node): [] for node in cluster.all(NODE)}
    for pod in placed_pods(cluster):
        owner = labels_of(pod).get(marks.DRIVER_POOL) or labels_of(pod)[marks.OWNER_KIND]
        on[pod["spec"]["nodeName"]].append(f"{owner}/{component_of(pod)}")
    return {node: sorted(pods) for node, pods in on.items()}


def wait_for_placement(cluster, expected):
    expected = {node: sorted(pods) for node, pods in expected.items()}
    try:
        wait_for(lambda: placement(cluster) == expected, seconds=60)
    except TimeoutError:
        assert placement(cluster) == expected


def pod_spec(workload):
    return workload["spec"]["template"]["spec"]


def containers(workload):
    spec = pod_spec(workload)
    return {container["name"]: container for container in (*spec.get("initContainers", ()), *spec["containers"])}


def env_of(container):
    """A variable from the downward API has its field path as its value."""
    return {
        v["name"]: dig(v, "valueFrom", "fieldRef", "fieldPath") or v.get("value", "") for v in container.get("env", ())
    }


def operands(cluster, owner_kind):
    selector = f"{marks.OWNER_KIND}={owner_kind.name}"
    listings = (list_source(cluster.client, Source(kind, labels=selector)) for kind in OPERAND_KINDS[owner_kind])
    return [obj for listing in listings if listing for obj in listing.objects]


def written(cluster, plural):
    return [write["objectRef"]["name"] for write in cluster.writes() if write["objectRef"]["resource"] == plural]


def rights_in(scope, rules):
    return {
        (scope, g, r, verb)
        for rule in rules
        for g in rule["apiGroups"]
        for r in rule["resources"]
        for verb in rule["verbs"]
    }


def rights_of(objects, workload=None):
    """What these objects grant to a workload's account, or to anyone."""
    roles = {(obj["kind"], name_of(obj)): obj["rules"] for obj in objects if "rules" in obj}
    return {
        right
        for obj in objects
        if "roleRef" in obj and (not workload or obj["subjects"][0]["name"] == pod_spec(workload)["serviceAccountName"])
        for right in rights_in(
            "namespace" if obj["kind"] == "RoleBinding" else "cluster",
            roles[obj["roleRef"]["kind"], obj["roleRef"]["name"]],
        )
    }
