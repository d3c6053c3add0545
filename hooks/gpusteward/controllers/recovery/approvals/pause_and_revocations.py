"""A pause and revocations are annotations, and would go with a plan that Git or a new install makes anew.

So the ledger keeps a copy, and a plan of the same name gets them back before it does anything else.
"""

from gpusteward.controllers.recovery.approvals.matching import REVOKED
from gpusteward.disruption.global_pause import PAUSED
from gpusteward.disruption.ledger import FULL_BYTES, Ledger
from gpusteward.fleet.records import Record
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.kube.objects import Obj, annotations_of, name_of, uid_of

RESTRAINTS = "restraints"


class _Restraints(Record):
    uid: str
    annotations: dict[str, str]


def restore(ledger: Ledger, plan: Obj) -> list[Action]:
    inherited = {key: value for key, value in _inherited(ledger, plan).items() if key not in annotations_of(plan)}
    why = "an earlier plan of its name was paused or had revocations, and nobody has lifted them"
    return [Patch(plan, why, {"metadata": {"annotations": inherited}})] if inherited else []


def remember(ledger: Ledger, plan: Obj) -> None:
    own = {key: value for key, value in annotations_of(plan).items() if key == PAUSED or key.startswith(REVOKED)}
    restraints = _inherited(ledger, plan) | own
    entry = _Restraints(uid=uid_of(plan), annotations=restraints) if restraints else None
    if not damage_to_restraints(ledger, plan) and (entry is None or ledger.size < FULL_BYTES):
        ledger.put(RESTRAINTS, name_of(plan), entry, f"remember what holds the plan {name_of(plan)} back")


def damage_to_restraints(ledger: Ledger, plan: Obj) -> str:
    ledger.get(RESTRAINTS, name_of(plan), _Restraints)
    return ledger.damage.get(f"{RESTRAINTS}.{name_of(plan)}", "")


def _inherited(ledger: Ledger, plan: Obj) -> dict[str, str]:
    entry = ledger.get(RESTRAINTS, name_of(plan), _Restraints)
    return entry.annotations if entry and entry.uid != uid_of(plan) else {}
