"""What a PlannedMaintenance wants, and what it stores on its nodes."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Literal

from gpusteward.disruption.node_status import RETRY
from gpusteward.disruption.rollout.definition import NodeProgress
from gpusteward.disruption.stack_ready import GpuStack
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.records import Record, digest
from gpusteward.runtime.kube.kinds import PLANNED_MAINTENANCE
from gpusteward.runtime.kube.objects import Obj, annotations_of, format_time, name_of, pick, uid_of
from gpusteward.runtime.kube.source import Source
from gpusteward_render.api.base import GROUP
from gpusteward_render.api.kinds.plannedmaintenance import PlannedMaintenanceSpec
from gpusteward_render.errors import InputError

MAINTENANCES = Source(PLANNED_MAINTENANCE)
HOLDER_PREFIX = f"{PLANNED_MAINTENANCE.name}/"
# Annotations of a node. `maintenance finish` sets FINISHED to the `run` in the node's hold.
RESULTS = f"{GROUP}/planned"
FINISHED = f"{GROUP}/finished"
_MAX_RESULTS_OF_DELETED = 10


class MaintenanceNotes(Record):
    uid: str
    work: str
    # The suffix of the names of this attempt's Jobs.
    run: str
    stacks: dict[str, GpuStack] = {}
    # Needed after the resource is deleted: the name of the last step, and the longest time that a step may take.
    last: str = ""
    seconds: int


class MaintenanceResult(Record):
    uid: str
    work: str
    failure: str = ""
    retry: str = ""
    run: str = ""


class _Results(Record):
    format: Literal[1]
    # By the name of the resource, the oldest first.
    results: dict[str, MaintenanceResult]


@dataclass(frozen=True)
class MaintenanceWork:
    """The work of one PlannedMaintenance. Called with a node, it returns the node's progress."""

    name: str
    uid: str
    # A digest of what is done, and why.
    work: str
    retry: str
    selection: frozenset[str]
    created_at: str
    spec: PlannedMaintenanceSpec = field(compare=False)

    @classmethod
    def of(cls, resource: Obj, selection: Collection[str] = ()) -> "MaintenanceWork":
        # The spec is taken as it was typed. With a later release's defaults in it, an upgrade would change the digest.
        typed = pick(resource["spec"], "nodeSelector", "reason", "packages", "reboot", "migConfig", "verify")
        return cls(
            name_of(resource),
            uid_of(resource),
            digest(typed),
            annotations_of(resource).get(RETRY, ""),
            frozenset(selection),
            resource["metadata"].get("creationTimestamp") or "9999",
            PlannedMaintenanceSpec.from_stored(resource["spec"]),
        )

    @property
    def holder(self) -> str:
        return HOLDER_PREFIX + self.name

    def failure_on(self, node: Node) -> MaintenanceResult | None:
        result = result_on(node, self.name)
        still_applies = result and (result is _UNREADABLE or (result.work, result.retry) == (self.work, self.retry))
        return result if result and result.failure and still_applies else None

    def __call__(self, node: Node) -> NodeProgress | None:
        # A node that has joined since under the same name is another machine.
        if node.name not in self.selection or (node.created_at and format_time(node.created_at) > self.created_at):
            return None
        if self.failure_on(node):
            return NodeProgress.FAILED
        result = result_on(node, self.name)
        is_done = result and not result.failure and (result.uid == self.uid or result.work == self.work)
        return NodeProgress.DONE if is_done else NodeProgress.DUE


_UNREADABLE = MaintenanceResult.model_construct(
    uid="", work="", failure=f"its annotation {RESULTS} is in an unknown format"
)


def result_on(node: Node, name: str) -> MaintenanceResult | None:
    try:
        return _results_on(node).get(name)
    except InputError:
        return _UNREADABLE


def storing(node: Node, name: str, result: MaintenanceResult, existing: Collection[str]) -> Obj:
    """The merge patch that stores the result on the node. It drops the oldest results of deleted maintenances."""
    results = {other: found for other, found in _results_on(node).items() if other != name} | {name: result}
    dropped = [other for other in results if other not in existing][:-_MAX_RESULTS_OF_DELETED]
    kept = _Results(format=1, results={other: found for other, found in results.items() if other not in dropped})
    return {"metadata": {"annotations": {RESULTS: kept.stored()}}}


def _results_on(node: Node) -> dict[str, MaintenanceResult]:
    return _Results.read(node.annotations[RESULTS]).results if RESULTS in node.annotations else {}
