"""A copy of each halt in the ledger, for a resource that is restored or recreated without its status."""

from gpusteward.disruption.ledger import FULL_BYTES, Ledger
from gpusteward.disruption.rollout.definition import RolloutDefinition
from gpusteward.fleet.records import Record, digest
from gpusteward.runtime.kube.objects import dig
from gpusteward_render.api.rollout import RolloutStatus

_SECTION = "halted"


class _Halt(Record):
    work: str
    by: str


def with_restored_halt(status: RolloutStatus, ledger: Ledger, definition: RolloutDefinition) -> RolloutStatus:
    if dig(definition.resource, "status", "rollout") or status.promoted:
        return status
    halt = ledger.get(_SECTION, _id(definition), _Halt)
    return status.model_copy(update={"halted_by": halt.by}) if halt and halt.work == _work(definition) else status


def remember_halt(status: RolloutStatus, ledger: Ledger, definition: RolloutDefinition) -> None:
    halt = _Halt(work=_work(definition), by=status.halted_by) if status.halted_by else None
    if halt is None or ledger.size < FULL_BYTES:
        ledger.put(_SECTION, _id(definition), halt, "remember the halt" if halt else "forget the halt")


def _id(definition: RolloutDefinition) -> str:
    # A key of a ConfigMap is no longer than a name.
    return digest(definition.holder)


def _work(definition: RolloutDefinition) -> str:
    return definition.declared_version or definition.version
