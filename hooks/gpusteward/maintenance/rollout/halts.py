"""A copy of each halt in the ledger, for a resource that is restored or recreated without its status."""

from gpusteward.kube.objects import Obj, dig
from gpusteward.maintenance.ledger import FULL_BYTES, Ledger
from gpusteward.maintenance.records import Record, digest
from gpusteward_render.api.rollout import RolloutStatus

_SECTION = "halted"


class _Halt(Record):
    spec: str
    by: str


def with_lost_halt(status: RolloutStatus, ledger: Ledger, resource: Obj) -> RolloutStatus:
    if dig(resource, "status", "rollout") or status.promoted:
        return status
    halt = ledger.get(_SECTION, _id(resource), _Halt)
    return status.model_copy(update={"halted_by": halt.by}) if halt and halt.spec == _spec(resource) else status


def remember_halt(status: RolloutStatus, ledger: Ledger, resource: Obj) -> None:
    halt = _Halt(spec=_spec(resource), by=status.halted_by) if status.halted_by else None
    if halt is None or ledger.size < FULL_BYTES:
        ledger.put(_SECTION, _id(resource), halt, "remember the halt" if halt else "forget the halt")


def _id(resource: Obj) -> str:
    # A key of a ConfigMap is no longer than a name.
    return digest(resource["kind"], resource["metadata"]["name"])


def _spec(resource: Obj) -> str:
    return digest(resource.get("spec"))
