"""A cluster in memory with every controller that has a say in a rollout. It simulates Kubernetes and the machines."""

from collections import defaultdict
from datetime import timedelta
from itertools import count

from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.controllers.operands.drift import fields_of
from gpusteward.fleet.records import digest
from gpusteward.reports.review.simulated_cluster import with_our_fields
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import (
    REVISION_HASH,
    annotations_of,
    dig,
    format_time,
    has_labels,
    is_deleting,
    labels_of,
    name_of,
    owner_reference,
    pick,
    uid_of,
)
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from gpusteward_render.node_jobs import NODE_NAME
from gpusteward_sandbox.podstatus import Fate, status_for
from tests.support.memory import BEGINNING, MemoryApi, Workers
from tests.support.objects import NS

_IN_A_ROLLOUT = (
    "labeling",
    "operands-clusterpolicy",
    "operands-nvidiadriver",
    "operands-leftovers",
    "upgrades",
    "nodesetup",
    "planned",
)
# What a bad version does to a node.
FAILS, KILLS = "fails", "kills"


class World(MemoryApi):
    def __init__(self):
        super().__init__(lambda: self.time)
        self.time, self.serial = BEGINNING, count()
        everything = reconcilers_for(("labeling", "operands", "nodesetup", "maintenance"), Settings())
        chosen = [r for r in everything if r.name.startswith(_IN_A_ROLLOUT) and r.name != "labeling-report"]
        self._workers = Workers(self, chosen, lambda action: print(f"    {action}"))
        # By version: what it does to a node if it is bad, and the UIDs of the nodes that it has reached.
        self.harm, self.reached = {}, defaultdict(set)
        # The name of a node whose writes a webhook refuses.
        self.refused = None
        self._view = None

    def all(self, kind):
        return [obj for (its_kind, _), obj in self.objects.items() if its_kind == kind]

    def change(self, obj, changes):
        return super().patch(Ref.of(obj), changes, "status" if "status" in changes else "")

    def remove(self, obj):
        self.delete(Ref.of(obj), grace_seconds=0)

    def step(self, seconds=1):
        """Returns whether anything was written."""
        before = dict(self.objects)
        self.time += timedelta(seconds=seconds)
        try:
            self._workers.step(self._look, self.time)
        except ApiError:
            # Labeling has no lanes. The engine would try that key again later.
            if not self.refused:
                raise
        self._run_daemon_sets()
        self._run_jobs()
        for pod in self.all("Pod"):
            if is_deleting(pod) or ("Node", pod["spec"]["nodeName"]) not in self.objects:
                self.remove(pod)
        return self.objects != before

    def settle(self, seconds=1):
        assert any(not self.step(seconds) for _ in range(150)), "gpusteward never stops writing"

    def create(self, obj):
        return obj if obj["kind"] == "Event" else super().create(obj)

    def patch(self, ref, changes, subresource="", **_):
        if (ref.kind.name, ref.name) == ("Node", self.refused):
            raise ApiError(f"patch {ref}", 403, {"message": "a webhook says no"})
        return super().patch(ref, changes, subresource)

    def evict(self, ref, uid):
        if "budgeted" in labels_of(self.get(ref) or {"metadata": {}}):
            raise ApiError(f"evicting {ref}", 429, {})
        super().evict(ref, uid)

    def apply(self, obj):
        obj = merged(obj, {"metadata": {"uid": None, "resourceVersion": None}})
        owned = with_our_fields(obj, fields_of(merged(obj, {"metadata": {"ownerReferences": None}})))
        if not (live := self.get(Ref.of(obj))):
            return self.create(owned)
        kept = pick(live["metadata"], "uid", "creationTimestamp")
        kept["generation"] = live["metadata"]["generation"] + (live.get("spec") != obj.get("spec"))
        return self._store(owned | pick(live, "status") | {"metadata": owned["metadata"] | kept})

    def _look(self):
        if not self._view or self._view[0] != self.objects:
            self._view = dict(self.objects), Snapshot.of_objects(self.objects.values())
        return self._view[1]

    def _run_daemon_sets(self):
        owners = set(map(uid_of, self.all("DaemonSet")))
        for obj in (*self.all("ControllerRevision"), *self.all("Pod")):
            owner = dig(obj, "metadata", "ownerReferences", default=[{}])[0]
            if owner.get("kind") == "DaemonSet" and owner["uid"] not in owners:
                self.remove(obj)
        for daemon_set in self.all("DaemonSet"):
            self._run_daemon_set(daemon_set, daemon_set["spec"]["template"])

    def _run_daemon_set(self, daemon_set, template):
        revision = self._revise(daemon_set, template)
        nodes = [node for node in self.all("Node") if _fits(node, template["spec"])]
        for pod in self._pods_of(daemon_set):
            if pod["spec"]["nodeName"] not in map(name_of, nodes):
                self.remove(pod)
        for node in nodes:
            # A driver pod is not scheduled beside another.
            if not any(pod["spec"]["nodeName"] == name_of(node) for pod in self.all("Pod") if "app" in labels_of(pod)):
                metadata = pick(revision["metadata"], "namespace", "labels", "ownerReferences")
                metadata["name"] = f"driver-{next(self.serial)}"
                spec = template["spec"] | {"nodeName": name_of(node)}
                pod = self.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
                fates = {None: Fate(), FAILS: Fate(waiting="CrashLoopBackOff", restarts=11), KILLS: Fate(ready=False)}
                self.change(pod, {"status": status_for(pod, fates[self._reach(node, spec)], format_time(self.time))})
        pods = self._pods_of(daemon_set)
        status = {
            "observedGeneration": daemon_set["metadata"]["generation"],
            "desiredNumberScheduled": len(nodes),
            "numberReady": sum(all(c["ready"] for c in pod["status"]["containerStatuses"]) for pod in pods),
            "updatedNumberScheduled": sum(has_labels(pod, pick(labels_of(revision), REVISION_HASH)) for pod in pods),
        }
        self.change(daemon_set, {"status": status})

    def _revise(self, daemon_set, template):
        name = f"{name_of(daemon_set)}-{digest(template)}"
        newest = max(self._of(daemon_set, "ControllerRevision"), key=lambda each: each["revision"], default=None)
        if newest and name_of(newest) == name:
            return newest
        labels = labels_of(template) | {REVISION_HASH: digest(template)}
        metadata = {"name": name, "namespace": NS, "labels": labels, "ownerReferences": [owner_reference(daemon_set)]}
        revision = {"apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": metadata}
        self.remove(revision)
        number = newest["revision"] + 1 if newest else 1
        return self.create(revision | {"revision": number, "data": {"spec": {"template": template}}})

    def _pods_of(self, daemon_set):
        return self._of(daemon_set, "Pod")

    def _of(self, owner, kind):
        return [o for o in self.all(kind) if dig(o, "metadata", "ownerReferences") == [owner_reference(owner)]]

    def _run_jobs(self):
        for job in self.all("Job"):
            if job["spec"]["suspend"] or dig(job, "status", "conditions"):
                continue
            node = self.objects.get(("Node", annotations_of(job)[NODE_NAME]))
            harm = self._reach(node, job["spec"]["template"]["spec"]) if node else FAILS
            if harm != KILLS:
                condition = {"type": "Failed" if harm else "Complete", "status": "True", "message": "as simulated"}
                self.change(job, {"status": {"conditions": [condition]}})

    def _reach(self, node, pod_spec):
        version = pod_spec["containers"][0]["image"].rpartition(":")[2].partition("-")[0]
        self.reached[version].add(uid_of(node))
        if self.harm.get(version) == KILLS:
            self.go_down(node)
        return self.harm.get(version)

    def go_down(self, node):
        self.change(node, {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})


def _fits(node, pod_spec):
    """Only a DaemonSet that is being removed has an affinity that tells these nodes apart."""
    required = dig(pod_spec, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
    rules = (rule for term in required["nodeSelectorTerms"] for rule in term.get("matchExpressions", ()))
    is_kept = all(name_of(node) in rule["values"] for rule in rules if rule["key"] == "kubernetes.io/hostname")
    return is_kept and has_labels(node, pod_spec["nodeSelector"])
