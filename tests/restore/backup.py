"""A backup and its restore, in the order of docs/backup.md. Nothing keeps its UID, status, owners or managedFields."""

from gpusteward.controllers.operands.owned import OPERAND_KINDS, SERVICE_MONITOR
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.kinds import NODE, POD, Kind
from gpusteward.runtime.kube.objects import annotations_of, is_deleting, pick
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.crds import our_crds
from gpusteward_render.node_jobs import NODE_UID
from gpusteward_render.operands import marks
from tests.support.objects import NS

_OPERANDS = [kind for kind in OPERAND_KINDS[kinds.CLUSTER_POLICY] if kind not in (SERVICE_MONITOR, kinds.CONFIG_MAP)]
_RESOURCES = [Kind(API_VERSION, crd["spec"]["names"]["kind"]) for crd in our_crds()]


def as_restored(obj):
    metadata = pick(obj["metadata"], "name", "namespace", "labels", "annotations", "finalizers")
    return {key: value for key, value in obj.items() if key != "status"} | {"metadata": metadata}


class Backup:
    """Covers what is created after it. The controller must not be running during a restore."""

    def __init__(self, cluster):
        self.cluster = cluster
        self._before = cluster.etcd.revision()

    def restore(self):
        cluster = self.cluster
        nodes, pods = cluster.all(NODE), [pod for pod in cluster.all(POD) if NODE_UID not in annotations_of(pod)]
        operands = [obj for kind in reversed(_OPERANDS) for obj in cluster.all(kind, labels=marks.OPERAND)]
        accounts = [obj for obj in operands if obj["kind"] != kinds.DAEMON_SET.name]
        # The pods stand for containers that run on, so they are back before a DaemonSet could miss them.
        objects = [*cluster.all(kinds.CONFIG_MAP, NS), *accounts, *pods, *operands[len(accounts) :]]
        objects += [obj for kind in _RESOURCES for obj in cluster.all(kind)]

        cluster.etcd.delete_created_after(self._before)

        for node in nodes:
            # Its kubelet reports again.
            cluster.patch(cluster.create(as_restored(node)), pick(node, "status"), "status")
        for obj in objects:
            if not is_deleting(obj) and obj["metadata"]["name"] != "kube-root-ca.crt":
                cluster.create(as_restored(obj))
