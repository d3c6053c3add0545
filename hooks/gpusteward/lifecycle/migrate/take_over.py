"""Stops NVIDIA's operator and puts ours in charge. No pod on a GPU node is touched."""

from collections.abc import Iterator
from dataclasses import dataclass

from gpusteward.controllers.operands.owned import source_of
from gpusteward.fleet.active_policy import elect, why_nvidia_operator_is_active
from gpusteward.fleet.nvidia_daemonsets import OFF_OUR_NODES
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.lifecycle.import_.config_maps import needs_of
from gpusteward.lifecycle.migrate import nodes, nvidia_release
from gpusteward.lifecycle.migrate.record import MigrationRecord, read_record, write_record
from gpusteward.lifecycle.migrate.revisions import pods_selected_by
from gpusteward.lifecycle.migrate.stages import Due, MigrationStage
from gpusteward.runtime.engine.actions import Action, Create, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import (
    Obj,
    dig,
    is_deleting,
    kind_and_name,
    name_of,
    pick,
    uid_of,
)
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of
from gpusteward_render.operands import marks
from gpusteward_render.operands.needs import Needed
from gpusteward_render.operands.placement import requires, requiring
from gpusteward_render.operands.stacks import OFF_THEIR_NODES

# With this strategy, a changed template restarts no pod.
ON_DELETE = {"type": "OnDelete", "rollingUpdate": None}


def first_record(view: View) -> MigrationRecord:
    """The record of a new migration. Raises Problem if there is nothing that can be migrated."""
    if elect(view.all(Source(kinds.VENDOR_GPU_CLUSTER))):
        raise Problem(
            "NVIDIA's operator has a GPUCluster. Its DRA plugin must outlive the pods beside it, so that stack "
            "cannot be moved node by node; see docs/migrating.md"
        )
    if not (policy := elect(view.all(Source(kinds.VENDOR_CLUSTER_POLICY)))):
        raise Problem("there is nothing to migrate: the cluster has no ClusterPolicy of NVIDIA's operator")
    owned = (obj for obj in view.all(Source(kinds.DAEMON_SET)) if nvidia_release.owning_resource(obj))
    homes = (obj["metadata"]["namespace"] for obj in (*owned, *nvidia_release.operators_in(view, None)))
    if not (namespace := next(homes, None) or dig(policy, "status", "namespace")):
        raise Problem("there is nothing to migrate: NVIDIA's operator runs nothing. Delete its ClusterPolicy")
    operators = [
        nvidia_release.as_manifest(one) | {"spec": pick(one["spec"], "replicas")}
        for one in nvidia_release.operators_in(view, namespace)
    ]
    uids = {kind_and_name(resource): uid_of(resource) for resource in nvidia_release.resources_in(view)}
    return MigrationRecord(namespace=namespace, resources=_manifests(view), uids=uids, operators=operators)


@dataclass(frozen=True)
class TakeOver:
    settings: Settings
    record: MigrationRecord

    def objections(self, view: View) -> Iterator[str]:
        home, operands = self.record.namespace, self.settings.operand_namespace
        if self.record.is_finishing:
            yield "the migration is being finished; run `gpusteward migrate --finish` again"
        if self.record.rename:
            yield "the migration is being undone; run `gpusteward migrate --undo` again"
        if not why_nvidia_operator_is_active(view):
            if not self.record.is_finishing and (lost := nodes.nodes_served_by(view, "")):
                yield f"{some_of(lost)} lost the label {marks.SERVED_BY}; run `gpusteward migrate --undo` first"
            return
        if not elect(view.all(Source(kinds.CLUSTER_POLICY))):
            yield "gpusteward has no ClusterPolicy; install it with the values of `gpusteward import --to values`"
        if home == operands:
            yield f"both stacks would run in {home}, where their names clash; give gpusteward another operandNamespace"
        operators = nvidia_release.operators_in(view, home)
        yield from dict.fromkeys(nvidia_release.gitops_blockers(view, [*operators, *nvidia_release.resources_in(view)]))
        for operator in operators:
            for owner in dig(operator, "metadata", "ownerReferences", default=()):
                if owner.get("controller"):
                    yield f"a {owner['kind']} would start the Deployment {name_of(operator)} again"
        in_use = {nvidia_release.owning_resource(obj) for obj in view.all(Source(kinds.DAEMON_SET, home))}
        pools = {kind_and_name(pool) for pool in view.all(Source(kinds.NVIDIA_DRIVER))}
        if lacking := {owner for owner in in_use - pools if owner.startswith(kinds.NVIDIA_DRIVER.name)}:
            yield f"gpusteward lacks {some_of(lacking)}; `gpusteward import` with no -f brings every pool"
        if early := [
            name_of(d) for d in view.all(source_of(kinds.DAEMON_SET, operands)) if not requires(d, OFF_THEIR_NODES)
        ]:
            yield f"gpusteward runs {some_of(early)} already"
        if upgrading := nodes.being_upgraded(view):
            yield _upgrading(upgrading)
        for needed in self._lacking(view):
            if not (needed.is_for_pulling or _find(view, needed, home)):
                yield f"our pods need the {needed}, which is neither in {operands} nor in {home}"

    def stages(self, view: View) -> list[MigrationStage]:
        home, count = self.record.namespace, len(nodes.nodes_served_by(view, "", marks.THEIRS))
        if not why_nvidia_operator_is_active(view):
            # Version 0.2.0 removed this annotation.
            again = MigrationStage(
                f"Put {keys.AUTO_UPGRADE} back on the nodes that NVIDIA's pods serve.", self._annotate
            )
            return [again] if self._annotate(view) else []
        copied = [str(action.target["kind"]) + " " + name_of(action.target) for action in self._copy(view)]
        return [
            MigrationStage("Record what --undo needs.", self._begin),
            *([MigrationStage(f"Copy {', '.join(copied)} from {home}.", self._copy)] if copied else []),
            MigrationStage(
                f"Stop NVIDIA's operator in {home}{'' if self.record.operators else ', if it runs'}.", self._stop
            ),
            MigrationStage("Record what it has deployed.", self._record_deployed),
            MigrationStage(
                f"Label {count} GPU nodes {marks.SERVED_BY}={marks.THEIRS}, which keeps our pods off them.", self._mark
            ),
            MigrationStage(
                "Keep its DaemonSets off the nodes that move. Their pods do not restart.", self._keep_off_moved_nodes
            ),
            MigrationStage(
                "Detach what it has deployed from its resources, so that deleting one stops no pod.", self._detach
            ),
            MigrationStage(
                f"Annotate its ClusterPolicy {keys.TAKEN_OVER}. Its resources stay until `--finish`.",
                lambda now: nvidia_release.set_taken_over(now, True),
            ),
        ]

    def _begin(self, view: View) -> Due:
        # If NVIDIA's operator was started again during the migration, stopping it must not yet put us in charge.
        return write_record(view, self.settings.namespace, self._stored_record(view)) or nvidia_release.set_taken_over(
            view, False
        )

    def _annotate(self, view: View) -> Due:
        return nodes.restore_annotation(view, self.record.resources)

    def _stored_record(self, view: View) -> MigrationRecord:
        return read_record(view, self.settings.namespace) or self.record

    def _lacking(self, view: View) -> list[Needed]:
        policy = elect(view.all(Source(kinds.CLUSTER_POLICY)))
        resources = [*filter(None, [policy]), *view.all(Source(kinds.NVIDIA_DRIVER))]
        inline = {Needed(kinds.CONFIG_MAP.name, name) for name in dig(policy, "spec", "configMaps", default=())}
        needs = sorted({needed for resource in resources for needed in needs_of(resource)} - inline)
        return [needed for needed in needs if not _find(view, needed, self.settings.operand_namespace)]

    def _copy(self, view: View) -> list[Action]:
        found = {kind_and_name(o): o for n in self._lacking(view) if (o := _find(view, n, self.record.namespace))}
        return [
            Create(
                pick(obj, "apiVersion", "kind", "type", "data", "binaryData")
                | {"metadata": {"name": name_of(obj), "namespace": self.settings.operand_namespace}},
                "our pods need it",
            )
            for obj in found.values()
        ]

    def _stop(self, view: View) -> Due:
        operators = nvidia_release.operators_in(view, self.record.namespace)
        if running := [one for one in operators if one["spec"]["replicas"]]:
            return [Patch(one, "stop NVIDIA's operator", {"spec": {"replicas": 0}}) for one in running]
        for operator in operators:
            pods = pods_selected_by(view, operator)
            if left := [pod.name for pod in pods if not pod.is_finished]:
                return f"the pod {some_of(left)} to end"
        return []

    def _record_deployed(self, view: View) -> Due:
        if not why_nvidia_operator_is_active(view):
            return []
        if upgrading := nodes.being_upgraded(view):
            raise Problem(f"{_upgrading(upgrading)}. Run `gpusteward migrate --undo` to start its operator again")
        record = self._stored_record(view)
        owned = [
            obj for obj in nvidia_release.objects_around(view, record.namespace) if nvidia_release.owning_resource(obj)
        ]
        as_they_were = {
            name_of(obj): _as_it_was(obj, record.daemonsets.get(name_of(obj), {}))
            for obj in owned
            if obj["kind"] == kinds.DAEMON_SET.name and not requires(obj, OFF_OUR_NODES)
        }
        stock = {
            "resources": list({kind_and_name(obj): obj for obj in (*record.resources, *_manifests(view))}.values()),
            "owners": record.owners | {kind_and_name(obj): nvidia_release.owning_resource(obj) for obj in owned},
            "daemonsets": record.daemonsets | as_they_were,
        }
        return write_record(view, self.settings.namespace, record.model_copy(update=stock))

    def _mark(self, view: View) -> Due:
        return nodes.mark(view) if why_nvidia_operator_is_active(view) else []

    def _keep_off_moved_nodes(self, view: View) -> Due:
        record = self._stored_record(view)
        return [
            Patch(obj, "keep it off the nodes that move", _affinity_patch(obj))
            for obj in view.all(Source(kinds.DAEMON_SET, record.namespace))
            if name_of(obj) in record.daemonsets and not requires(obj, OFF_OUR_NODES)
        ]

    def _detach(self, view: View) -> Due:
        return [
            Patch(obj, "the garbage collector must not delete it", {"metadata": {"ownerReferences": others}})
            for obj in nvidia_release.objects_around(view, self.record.namespace)
            if (others := [r for r in nvidia_release.references_of(obj) if not nvidia_release.is_their_resource(r)])
            != nvidia_release.references_of(obj)
        ]


def _as_it_was(daemonset: Obj, noted: Obj) -> Obj:
    # An interrupted undo may have left the DaemonSet `OnDelete`.
    is_ours = noted and daemonset["spec"]["updateStrategy"]["type"] == ON_DELETE["type"]
    strategy = pick(noted if is_ours else daemonset["spec"], "updateStrategy")
    return strategy | pick(daemonset["spec"]["template"]["spec"], "affinity")


def _affinity_patch(daemonset: Obj) -> Obj:
    affinity = requiring(daemonset["spec"]["template"]["spec"].get("affinity"), OFF_OUR_NODES)
    return {"spec": {"updateStrategy": ON_DELETE, "template": {"spec": {"affinity": affinity}}}}


def _manifests(view: View) -> list[Obj]:
    return [
        nvidia_release.as_manifest(obj, "spec") for obj in nvidia_release.resources_in(view) if not is_deleting(obj)
    ]


def _find(view: View, needed: Needed, namespace: str) -> Obj | None:
    return next(iter(view.all(Source(Kind("v1", needed.kind), namespace, fields=f"metadata.name={needed.name}"))), None)


def _upgrading(names: list[str]) -> str:
    return f"NVIDIA's operator is upgrading the driver of {some_of(names)}; let it finish"
