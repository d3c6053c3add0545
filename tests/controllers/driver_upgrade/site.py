"""A fleet with our real driver DaemonSets on it, and a witness of what happens to its nodes."""

from collections import defaultdict
from contextlib import contextmanager
from itertools import groupby

from gpusteward.fleet.holds import MAINTENANCE
from gpusteward.fleet.vendors.nvidia.keys import UPGRADE_STATE
from gpusteward.runtime.kube.cache import Cache
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, EVENT, NODE, POD, Kind
from gpusteward.runtime.kube.objects import annotations_of, condition_of, dig, is_deleting, labels_of, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.waiting import wait_for
from tests.support.objects import NS, is_cordoned, pod, resource
from tests.support.steward import QUICK

OLD, NEW = "580.1", "590.2"
CAPABILITIES = ("labeling", "operands")
_OTHERS = ("toolkit", "validator", "devicePlugin", "gfd", "dcgm", "dcgmExporter", "migManager")


def policy(validator=False, driver=None, **upgrade_policy):
    """A ClusterPolicy with little but a driver."""
    spec = {name: {"enabled": False} for name in _OTHERS} | {"validator": {"enabled": validator}}
    spec["driver"] = {"version": OLD, "upgradePolicy": {"autoUpgrade": True, **upgrade_policy}, **(driver or {})}
    return resource("ClusterPolicy", "main", spec)


def gpu_pod(name, node, labels=None, bare=False, **spec):
    containers = [{"name": "main", "image": "example.invalid/work:1", "resources": {"limits": {"nvidia.com/gpu": 1}}}]
    made = pod(name, node, labels=labels, containers=containers, **spec)
    return made if bare else controlled(made)


def intel_pod(name, node, namespace="default", labels=None):
    containers = [{"name": "main", "image": "example.invalid/work:1", "resources": {"limits": {"gpu.intel.com/xe": 1}}}]
    return controlled(pod(name, node, namespace, labels, containers=containers))


def controlled(made):
    # The garbage collector leaves a pod alone if it cannot look its owner up.
    owner = {"apiVersion": "example.invalid/v1", "kind": "Trainer", "name": "t", "uid": "1", "controller": True}
    return made | {"metadata": made["metadata"] | {"ownerReferences": [owner]}}


def runs(driver_pod, version):
    return f"driver:{version}-" in driver_pod["spec"]["containers"][0]["image"]


def is_settled(node):
    has_marks = MAINTENANCE in labels_of(node) or MAINTENANCE in annotations_of(node)
    return labels_of(node).get(UPGRADE_STATE) == "upgrade-done" and not has_marks


class Site:
    def __init__(self, cluster):
        self.cluster = cluster
        self.names = []

    def build(self, count, *resources):
        """Needs a running engine. Returns once every node runs the old driver."""
        self.names = [f"gpu-{number:02}" for number in range(count)]
        self.cluster.create_many(map(gpu_node, self.names))
        self.cluster.create(*resources)
        self.wait_for_version(OLD)

    def node(self, name):
        return self.cluster.get(NODE, name)

    def patch_node(self, name, **changes):
        self.cluster.patch(self.node(name), changes)

    def states(self):
        return {name_of(node): labels_of(node).get(UPGRADE_STATE) for node in self.cluster.all(NODE)}

    def cordoned(self):
        return [name_of(node) for node in self.cluster.all(NODE) if is_cordoned(node)]

    def drivers(self):
        pods = self.cluster.all(POD, NS, "app.kubernetes.io/component=nvidia-driver")
        return {p["spec"]["nodeName"]: p for p in pods if p["spec"].get("nodeName") and not is_deleting(p)}

    def on_version(self, version):
        return sorted(node for node, driver in self.drivers().items() if runs(driver, version))

    def change_driver(self, **driver):
        self.cluster.patch(self.cluster.get(CLUSTER_POLICY, "main"), {"spec": {"driver": driver}})

    def has_reached(self, version, names=None):
        names = names or self.names
        nodes = [node for node in self.cluster.all(NODE) if name_of(node) in names]
        return set(names) <= set(self.on_version(version)) and all(map(is_settled, nodes))

    def wait_for_version(self, version, names=None):
        wait_for(lambda: self.has_reached(version, names), f"the driver {version}", 180)

    def wait_for_state(self, name, state):
        wait_for(lambda: self.states()[name] == state, f"{name} to be in {state}")

    def condition(self, kind="ClusterPolicy", name="main"):
        return condition_of(self.cluster.get(Kind(CLUSTER_POLICY.api_version, kind), name), "DriverUpgrade") or {}

    def wait_until_told(self, reason, text=""):
        def told():
            condition = self.condition()
            return condition.get("reason") == reason and text in condition["message"] and condition["message"]

        try:
            return wait_for(told, f"{reason}: {text}", 60)
        except TimeoutError as error:
            raise AssertionError(f"{error}; the condition is {self.condition()}") from None

    def events(self, name):
        return [event["reason"] for event in self.cluster.all(EVENT) if dig(event, "involvedObject", "name") == name]


class Witness:
    """Sees every version of every node, in the API server's order."""

    def __init__(self, cluster):
        self.most_cordoned = 0
        self.cordons = defaultdict(int)
        self._cordoned = set()
        self._states = defaultdict(list)
        self._cluster = cluster
        self.cache = Cache(cluster.client, Source(NODE), QUICK, self._see)

    def states_of(self, name):
        return [state for state, _ in groupby(self._states[name])]

    def catch_up(self):
        def versions(nodes):
            return {name_of(node): (node["spec"], labels_of(node)) for node in nodes}

        wait_for(lambda: versions(self.cache.store.all(nobody)) == versions(self._cluster.all(NODE)), "the witness")

    def _see(self, name):
        node = self.cache.store.get(name, nobody)
        if node and is_cordoned(node):
            self.cordons[name] += name not in self._cordoned
            self._cordoned.add(name)
        else:
            self._cordoned.discard(name)
        self.most_cordoned = max(self.most_cordoned, len(self._cordoned))
        self._states[name].append(node and labels_of(node).get(UPGRADE_STATE))


@contextmanager
def witnessed(cluster):
    witness = Witness(cluster)
    with following(witness.cache):
        yield witness
        witness.catch_up()


@contextmanager
def following(cache):
    cache.start()
    try:
        cache.current(nobody)
        yield
    finally:
        cache.stop()


def nobody():
    """Stands in for a waker. The cache reports every change, so a read needs none."""
