import json

from gpusteward.runtime.kube.kinds import NODE, NODE_SETUP
from gpusteward.runtime.kube.objects import annotations_of, condition_of, dig, labels_of
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.support.objects import resource

TAINT = {"key": "gpusteward.dev/runtime-required", "effect": "NoSchedule"}
UNDO = {"command": ["undo"]}


def package(name="a", version="1", **fields):
    return {"name": name, "image": f"example.invalid/{name}", "version": version, "command": ["do"], **fields}


def node_setup(*packages, name="base", **spec):
    return resource("NodeSetup", name, {"packages": list(packages or [package()]), **spec})


def tainted(name, *others, labels=None):
    return node(name, labels) | {"spec": {"taints": [TAINT, *others]}}


def taints_on(cluster, name):
    return dig(cluster.get(NODE, name), "spec", "taints", default=[])


def packages_on(cluster, name, setup="base"):
    return json.loads(annotations_of(cluster.get(NODE, name)).get(f"gpusteward.dev/setup.{setup}", "{}")).get(
        "packages"
    )


def marks_on(cluster, name):
    found = cluster.get(NODE, name)
    return [key for key in labels_of(found) | annotations_of(found) if key.startswith("gpusteward.dev/")]


def summary(setup, field="reason"):
    return dig(condition_of(setup, "Complete"), field)


def reaches(cluster, reason, name="base"):
    def probe():
        setup = cluster.get(NODE_SETUP, name)
        is_current = dig(setup, "status", "observedGeneration") == setup["metadata"]["generation"]
        return setup if is_current and summary(setup) == reason else None

    return wait_for(probe, f"NodeSetup {name} to be {reason}")


class Packages:
    """Records each setup pod as `node command image`, and gives it the fate whose key is part of that text."""

    def __init__(self, cluster, fates=None):
        self.fates = fates or {}
        self._kubelet = cluster.kubelet
        self._seen = {}
        cluster.kubelet.scripts.append(self._fate)

    @property
    def ran(self):
        return list(self._seen.values())

    def finish(self):
        self.fates = {}
        self._kubelet.revisit()

    def _fate(self, pod):
        if "gpusteward.dev/node-setup" not in labels_of(pod):
            return None
        (container,) = pod["spec"]["containers"]
        words = f"{pod['spec']['nodeName']} {container['command'][0]} {container['image'].rpartition('/')[2]}"
        self._seen[pod["metadata"]["uid"]] = words
        return next((fate for part, fate in self.fates.items() if part in words), Fate(exit_code=0))
