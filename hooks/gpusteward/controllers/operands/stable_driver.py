"""Keeps the stable driver available to new nodes.

A DaemonSet gives every new pod its latest template. So while a driver is on trial, labeling gives a new node another
value of the driver's gate, and a second DaemonSet serves that value with the stable driver.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from gpusteward.controllers.operands.driver_revisions import ANY_SYSTEM, DriverRevisions
from gpusteward.controllers.operands.node_groups import NodeGroups
from gpusteward.controllers.operands.owned import is_main_driver
from gpusteward.controllers.operands.removal import is_leaving
from gpusteward.disruption.rollout.revisions import Revision, RolloutRecord
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.pods import driver_pods_in
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.kube.kinds import CONFIG_MAP, DAEMON_SET
from gpusteward.runtime.kube.objects import Obj, annotations_of, has_labels, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.operands import marks
from gpusteward_render.operands.needs import needed_by


def with_stable_drivers(revisions: DriverRevisions, wanted: Sequence[Obj], record: RolloutRecord | None) -> list[Obj]:
    """The objects with each driver's revision noted, and with the DaemonSets for nodes on the stable driver."""
    revision = record.wanted if record else None
    objects = [_noting(obj, revision) if is_main_driver(obj) else obj for obj in wanted]
    if not (systems := NodeGroups.read(revisions.view).systems_on_stable_driver(revisions.operand_set.pool)):
        return objects
    stable = record.stable if record and record.stable and record.stable.work else None
    work = stable.work if stable else revisions.work_of(revisions.spec, revisions.site)
    drivers = revisions.render(work, replace(revisions.site, systems=tuple(sorted(systems))))
    return [*objects, *(_noting(_for_stable_gate(obj), stable or revision) for obj in drivers)]


def config_maps_of_stable(revisions: DriverRevisions, record: RolloutRecord | None) -> set[str]:
    """These must stay for new nodes, even if the candidate no longer names them."""
    if not (record and record.candidate and record.stable and record.stable.work):
        return set()
    drivers = revisions.render(record.stable.work, replace(revisions.site, systems=(ANY_SYSTEM,)))
    return {needed.name for needed in needed_by(drivers) if needed.kind == CONFIG_MAP.name}


def gating(
    revisions: DriverRevisions, wanted: Sequence[Obj], live: Sequence[Obj], record: RolloutRecord | None
) -> list[Action]:
    """Gives the stable driver to the nodes that have none, before a DaemonSet gets the candidate.

    Labeling does that for later nodes. These were labeled a moment ago, or their resource has been recreated.
    """
    serving = {_version_of(obj) for obj in live if is_main_driver(obj) and not is_leaving(obj)}
    coming = [obj for obj in wanted if is_main_driver(obj) and _version_of(obj) not in serving]
    if not (coming and record and record.for_new_nodes):
        return []
    served = {pod.node for pod in revisions.view.fetch(driver_pods_in(revisions.site.namespace)) if not pod.is_deleting}
    selector = coming[0]["spec"]["template"]["spec"]["nodeSelector"]
    nodes = (node for node in revisions.view.fetch(NODE_METADATA) if has_labels(node, selector) and not hold_of(node))
    why = "its driver is on trial, so it gets the stable one"
    gate = {"metadata": {"labels": {keys.DRIVER: keys.STABLE}}}
    return [Patch(node.identity(), why, gate, metadata_only=True) for node in nodes if node.name not in served]


def _version_of(daemonset: Obj) -> tuple[str, str | None]:
    return name_of(daemonset), annotations_of(daemonset).get(marks.REVISION)


def _noting(daemonset: Obj, revision: Revision | None) -> Obj:
    note = {"annotations": {marks.REVISION: revision.id}} if revision else {}
    return daemonset | {"metadata": merged(daemonset["metadata"], note)}


def _for_stable_gate(driver: Obj) -> Obj:
    made, name = deepcopy(driver), f"{name_of(driver)}-stable"
    metadata, spec = made["metadata"], made["spec"]
    metadata["name"], metadata["annotations"][marks.MADE_AS] = name, f"{DAEMON_SET.name}/{name}"
    for labels in (metadata["labels"], spec["selector"]["matchLabels"], spec["template"]["metadata"]["labels"]):
        labels[marks.STABLE_DRIVER] = "true"
    spec["template"]["spec"]["nodeSelector"][keys.DRIVER] = keys.STABLE
    return made
