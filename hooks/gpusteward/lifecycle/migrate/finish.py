"""Removes NVIDIA's release once every node has moved. It does not use Helm, so none of that release's hooks runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gpusteward.fleet.active_policy import why_nvidia_operator_is_active
from gpusteward.lifecycle.helm.marks import INSTANCE, owner_of
from gpusteward.lifecycle.helm.program import Helm
from gpusteward.lifecycle.helm.records import read_values
from gpusteward.lifecycle.helm.search import find_release
from gpusteward.lifecycle.helm.state import Release
from gpusteward.lifecycle.install.discovery import NAME as DISCOVERY
from gpusteward.lifecycle.migrate import discovery, nodes, nvidia_release
from gpusteward.lifecycle.migrate.record import MigrationRecord, forget_record, write_record
from gpusteward.lifecycle.migrate.stages import Due, MigrationStage
from gpusteward.lifecycle.uninstall.chart import remove_records
from gpusteward.runtime.engine.actions import Delete
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube import kinds
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.objects import Obj, is_deleting, kind_and_name, labels_of
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of
from gpusteward_render.operands import marks

_NAME = "app.kubernetes.io/name"


@dataclass(frozen=True)
class Finish:
    settings: Settings
    record: MigrationRecord
    client: Client
    helm: Helm

    def objections(self, view: View) -> Iterator[str]:
        if why_nvidia_operator_is_active(view):
            yield "NVIDIA's operator is still in charge; run `gpusteward migrate` first"
        # A node without the served-by label may run NVIDIA's pods, unless an earlier --finish removed the label.
        unmarked = () if self.record.is_finishing else ("",)
        if waiting := nodes.nodes_served_by(view, marks.THEIRS, marks.NOBODY, *unmarked):
            yield f"{some_of(waiting)} must move first"
        yield from dict.fromkeys(nvidia_release.gitops_blockers(view, self.record.operators))

    def stages(self, view: View) -> list[MigrationStage]:
        home, finishing = self.record.namespace, self.record.model_copy(update={"is_finishing": True})
        move_discovery = MigrationStage(
            f"Give node feature discovery the release {home}/{DISCOVERY}. Its pods do not restart.",
            lambda now: discovery.relabel(self._discovery(now), home),
            lambda now: discovery.release(self.helm, self._discovery(now), home, self._discovery_values()),
        )
        forget = MigrationStage(
            f"Delete Helm's records of the release {self._release.id if self._release else ''}, and run no hook.",
            lambda now: remove_records(now, self._release.records if self._release else ()),
        )
        leave_to_helm = MigrationStage(
            f"Make Helm the only manager of the objects of {DISCOVERY}.",
            lambda now: discovery.leave_to_helm(self._discovery(now), is_kept=self._has_a_parent_release),
        )
        return [
            MigrationStage(
                "Record that the migration can no longer be undone.",
                lambda now: write_record(now, self.settings.namespace, finishing),
            ),
            *([move_discovery] if self._discovery(view) else []),
            MigrationStage(
                "Delete NVIDIA's operator and its empty DaemonSets. Its CRDs and RuntimeClasses stay.", self._remove
            ),
            *(
                [MigrationStage("Delete its ClusterPolicy and NVIDIADrivers.", _delete_resources)]
                if nvidia_release.resources_in(view)
                else []
            ),
            *([forget] if self._is_its_own_release else []),
            *([leave_to_helm] if self._discovery(view) else []),
            MigrationStage(
                f"Take the label {marks.SERVED_BY} off the nodes.", lambda now: nodes.unmark(now, is_undo=False)
            ),
            MigrationStage("Delete the migration's record.", lambda now: forget_record(now, self.settings.namespace)),
        ]

    @cached_property
    def _release(self) -> Release | None:
        owner = next(filter(None, map(owner_of, self.record.operators)), None)
        return find_release(self.client, owner, anywhere=True) if owner else None

    @property
    def _is_its_own_release(self) -> bool:
        return bool(self._release and self._release.contents and self._release.contents.chart == "gpu-operator")

    @property
    def _has_a_parent_release(self) -> bool:
        """Whether a parent chart installed the operator. Its next upgrade would delete discovery unless it is kept."""
        return bool(self._release and not self._release.is_gone and not self._is_its_own_release)

    def next_steps(self, view: View) -> Iterator[str]:
        yield "The migration is finished. Take NVIDIA's chart out of Git or of its parent chart, or it will come back."
        if objects := self._discovery(view):
            yield from discovery.how_to_upgrade(objects, self.record.namespace, is_kept=self._has_a_parent_release)

    def _discovery_values(self) -> Obj:
        if not (self._release and self._is_its_own_release):
            return {}
        return dict(read_values(self.client, self._release.in_force).get(DISCOVERY) or {})

    def _discovery(self, view: View) -> list[Obj]:
        instances = {labels_of(operator).get(INSTANCE) for operator in self.record.operators} - {None}
        found = nvidia_release.objects_around(view, self.record.namespace)
        return [
            obj for obj in found if labels_of(obj).get(_NAME) == DISCOVERY and labels_of(obj).get(INSTANCE) in instances
        ]

    def _remove(self, view: View) -> Due:
        def identity(obj: Obj) -> tuple[str | None, ...]:
            return labels_of(obj).get(_NAME), labels_of(obj).get(INSTANCE)

        of_its_chart = {found for found in map(identity, self.record.operators) if all(found)}
        named = {*self.record.owners, *map(kind_and_name, self.record.operators)}
        to_delete = [
            obj
            for obj in nvidia_release.objects_around(view, self.record.namespace)
            if (kind_and_name(obj) in named or identity(obj) in of_its_chart)
            # Workloads refer to its RuntimeClasses.
            and obj["kind"] != kinds.RUNTIME_CLASS.name
            and marks.OPERAND not in labels_of(obj)
        ]
        if live := [obj for obj in to_delete if not is_deleting(obj)]:
            return [Delete(obj, "it belongs to NVIDIA's operator") for obj in live]
        return f"{some_of(map(kind_and_name, to_delete))} to go" if to_delete else []


def _delete_resources(view: View) -> Due:
    resources = nvidia_release.resources_in(view)
    if live := [obj for obj in resources if not is_deleting(obj)]:
        return [Delete(obj, "every node has moved; what it may still own stays", orphan=True) for obj in live]
    return f"{some_of(map(kind_and_name, resources))} to go" if resources else []
