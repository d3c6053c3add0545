"""What two runs are compared by: nothing here holds a time, a UID or a generated name, except `identities`."""

import json
from collections import Counter
from contextlib import contextmanager

from gpusteward.controllers.planned_maintenance.records import RESULTS
from gpusteward.controllers.recovery.records import RECORD
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.slots import SLOT, Slot
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.cache import Cache
from gpusteward.runtime.kube.kinds import NODE, POD
from gpusteward.runtime.kube.objects import annotations_of, dig, is_deleting, labels_of, name_of
from gpusteward.runtime.kube.source import Source
from tests.controllers.driver_upgrade.site import following, nobody
from tests.disruption.stored import record_on
from tests.support.objects import NS
from tests.support.steward import QUICK


def identities(objects):
    """The UID, deletion state and spec of each object. They must not change during a run."""
    return {(o["kind"], name_of(o)): (o["metadata"]["uid"], is_deleting(o), o.get("spec")) for o in objects if o}


def nodes_at_rest(cluster):
    def annotations(node):
        if RESULTS in annotations_of(node):
            results = json.loads(annotations_of(node)[RESULTS])["results"]
            return annotations_of(node) | {RESULTS: {name: result.get("failure") for name, result in results.items()}}
        if RECORD not in annotations_of(node):
            return annotations_of(node)
        record = record_on(node)
        events = [(event.reason, event.is_repaired, event.failures, len(event.jobs)) for event in record.events]
        return annotations_of(node) | {RECORD: (events, len(record.attempts))}

    return {name_of(node): (node["spec"], labels_of(node), annotations(node)) for node in cluster.all(NODE)}


def resources_at_rest(cluster, kind):
    def summary(obj):
        conditions = {c["type"]: (c["status"], c["reason"]) for c in dig(obj, "status", "conditions", default=())}
        return obj["metadata"]["generation"], obj["metadata"].get("finalizers"), dig(obj, "status", "state"), conditions

    return {name_of(obj): summary(obj) for obj in cluster.all(kind)}


def slots(cluster):
    return sorted(slot.node for slot in Ledger(Snapshot.of_cluster(cluster.client), NS).entries(SLOT, Slot).values())


class NewPods:
    """Every pod that appears in our namespace, however briefly."""

    def __init__(self, cluster):
        self.cache = Cache(cluster.client, Source(POD, NS), QUICK, self._see)
        self.before = {pod["metadata"]["uid"] for pod in cluster.all(POD, NS)}
        self.seen = {}

    def by_node(self, label):
        created = (pod for uid, pod in self.seen.items() if uid not in self.before and label in labels_of(pod))
        return Counter(pod["spec"].get("nodeName") for pod in created)

    def _see(self, key):
        if pod := self.cache.store.get(key, nobody):
            self.seen[pod["metadata"]["uid"]] = pod


@contextmanager
def new_pods_in(cluster):
    new_pods = NewPods(cluster)
    with following(new_pods.cache):
        yield new_pods
    new_pods.seen = new_pods.seen | {pod["metadata"]["uid"]: pod for pod in cluster.all(POD, NS)}
