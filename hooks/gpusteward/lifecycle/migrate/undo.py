"""Undoes a migration and puts NVIDIA's operator back in charge, as long as no node has moved."""

from collections.abc import Iterator
from dataclasses import dataclass

from gpusteward.controllers.driver_upgrade.coverage import is_upgrade
from gpusteward.controllers.operands import owned
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import NODE_METADATA
from gpusteward.fleet.nvidia_daemonsets import OFF_OUR_NODES
from gpusteward.lifecycle.migrate import nodes, nvidia_release
from gpusteward.lifecycle.migrate.managers import give_spec_to_helm
from gpusteward.lifecycle.migrate.record import MigrationRecord, forget_record, read_record
from gpusteward.lifecycle.migrate.renaming import is_recreated_driver, rename_next
from gpusteward.lifecycle.migrate.revisions import mark_current
from gpusteward.lifecycle.migrate.stages import Due, MigrationStage
from gpusteward.lifecycle.migrate.take_over import ON_DELETE
from gpusteward.runtime.engine.actions import Action, Create, Delete, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.objects import Obj, is_deleting, kind_and_name, name_of, owner_reference
from gpusteward.runtime.kube.patches import difference, merged
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of
from gpusteward_render.operands import marks
from gpusteward_render.operands.placement import requires, requiring


@dataclass(frozen=True)
class HandBack:
    settings: Settings
    record: MigrationRecord

    def objections(self, view: View) -> Iterator[str]:
        if self.record.is_finishing:
            yield "the migration is being finished; run `gpusteward migrate --finish` again"
        elif moved := nodes.nodes_served_by(view, marks.NOBODY, marks.OURS):
            yield _too_late(moved)

    def stages(self, view: View) -> list[MigrationStage]:
        # Version 0.2.0 deleted NVIDIA's resources, and a person may have done so too.
        kept = {kind_and_name(obj) for obj in nvidia_release.resources_in(view) if not is_deleting(obj)}
        lost = [address for address in map(kind_and_name, self.record.resources) if address not in kept]
        recreate = f"Recreate NVIDIA's {some_of(lost)}. " if lost else ""
        return [
            MigrationStage(
                f"{recreate}Put NVIDIA's ClusterPolicy back in charge, in place of ours.", self._restore_their_policy
            ),
            MigrationStage("Delete our operands, which have no pod yet.", self._delete_operands),
            MigrationStage("Put NVIDIA's DaemonSets back as they were. Their pods do not restart.", self._restore),
            MigrationStage(
                f"Take the label {marks.SERVED_BY} off the nodes.", lambda view: nodes.unmark(view, is_undo=True)
            ),
            MigrationStage("Start NVIDIA's operator.", self._start),
            MigrationStage("Delete the migration's record.", lambda view: forget_record(view, self.settings.namespace)),
        ]

    def _restore_their_policy(self, view: View) -> Due:
        present = {kind_and_name(obj): obj for obj in nvidia_release.resources_in(view)}
        if going := [address for address, obj in present.items() if is_deleting(obj)]:
            return f"{some_of(going)} to go, before it is recreated"
        absent = (obj for obj in reversed(self.record.resources) if kind_and_name(obj) not in present)
        return (
            [Create(obj, "the migration is being undone") for obj in absent]
            or [action for obj in present.values() for action in give_spec_to_helm(obj)]
            or nvidia_release.set_taken_over(view, False)
        )

    def _delete_operands(self, view: View) -> Due:
        if moved := nodes.nodes_served_by(view, marks.NOBODY, marks.OURS):
            raise Problem(f"{_too_late(moved)}. Run `gpusteward migrate` to put gpusteward in charge again")
        if held := [n.name for n in view.all(NODE_METADATA) if (hold := hold_of(n)) and is_upgrade(hold.holder)]:
            return f"gpusteward's controller to return {some_of(held)} to service"
        # Workloads may refer to a RuntimeClass.
        of_a_stack = (kind for kind in owned.OPERAND_KINDS[kinds.CLUSTER_POLICY] if kind != kinds.RUNTIME_CLASS)
        found = (obj for kind in of_a_stack for obj in view.all(owned.source_of(kind, self.settings.operand_namespace)))
        return [
            Delete(obj, "the migration is being undone")
            for obj in found
            if owned.was_created_by_us(obj) and not is_deleting(obj)
        ]

    def _restore(self, view: View) -> Due:
        record = read_record(view, self.settings.namespace) or self.record
        noted = [
            (daemonset, before)
            for daemonset in view.all(Source(kinds.DAEMON_SET, record.namespace))
            if (before := record.daemonsets.get(name_of(daemonset))) and not is_deleting(daemonset)
        ]
        return (
            [patch for daemonset, before in noted for patch in _restore_affinity(daemonset, before)]
            # A pod that was created during the migration has the revision of the template with our node affinity.
            or next(filter(None, (_keep_new_pods(view, daemonset) for daemonset, _ in noted)), None)
            or rename_next(view, self.settings.namespace, record)
            or [patch for daemonset, before in noted for patch in _restore_strategy(daemonset, before)]
            or _restore_owners(view, record)
        )

    def _start(self, view: View) -> Due:
        before = {name_of(operator): operator["spec"]["replicas"] for operator in self.record.operators}
        return [
            Patch(operator, "start NVIDIA's operator", {"spec": {"replicas": before[name_of(operator)]}})
            for operator in view.all(Source(kinds.DEPLOYMENT, self.record.namespace))
            if before.get(name_of(operator)) and not operator["spec"]["replicas"]
        ]


def _restore_affinity(daemonset: Obj, before: Obj) -> list[Action]:
    if not requires(daemonset, OFF_OUR_NODES):
        return []
    # An identical template has the same revision, so the pods from before the migration are current again.
    now = {"affinity": daemonset["spec"]["template"]["spec"]["affinity"]}
    pod = difference(now, {"affinity": before["affinity"]} if "affinity" in before else {})
    changes = {"spec": {"updateStrategy": ON_DELETE, "template": {"spec": pod}}}
    return [Patch(daemonset, "it may run on every node again", changes)]


def _keep_new_pods(view: View, daemonset: Obj) -> Due:
    def differs_only_in_affinity(revision: str, templates: dict[str, Obj]) -> bool:
        current = list(templates.values())[-1]
        with_affinity = current["spec"] | {"affinity": requiring(current["spec"].get("affinity"), OFF_OUR_NODES)}
        return templates.get(revision) == current | {"spec": with_affinity}

    is_on_delete = daemonset["spec"]["updateStrategy"]["type"] == ON_DELETE["type"]
    return mark_current(view, daemonset, differs_only_in_affinity) if is_on_delete else []


def _restore_strategy(daemonset: Obj, before: Obj) -> list[Action]:
    now = daemonset["spec"]["updateStrategy"]
    if merged(now, before["updateStrategy"]) == now:
        return []
    return [Patch(daemonset, "its pods are current", {"spec": {"updateStrategy": before["updateStrategy"]}})]


def _restore_owners(view: View, record: MigrationRecord) -> list[Action]:
    owners = {kind_and_name(obj): obj for obj in nvidia_release.resources_in(view)}
    patches: list[Action] = []
    for obj in nvidia_release.objects_around(view, record.namespace):
        owner = owners.get(record.owners.get(kind_and_name(obj), ""))
        if not owner or nvidia_release.owning_resource(obj):
            continue
        # Their operator adopts a renamed DaemonSet by itself, and would delete one that it owned under a wrong name.
        if not (obj["kind"] == kinds.DAEMON_SET.name and is_recreated_driver(record, owner)):
            references = [*nvidia_release.references_of(obj), owner_reference(owner) | {"blockOwnerDeletion": True}]
            patches.append(Patch(obj, "NVIDIA's operator owns it again", {"metadata": {"ownerReferences": references}}))
    return patches


def _too_late(moved: list[str]) -> str:
    return f"it is too late to undo, as NVIDIA's pods do not serve {some_of(moved)}"
