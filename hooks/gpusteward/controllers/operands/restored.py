"""Makes us the field manager again of operands that were restored from a backup.

The backup tool is their field manager, so a field that we stop applying would never be removed.
"""

from gpusteward.controllers.operands.drift import APPLIED
from gpusteward.controllers.operands.owned import is_restorer
from gpusteward.runtime.engine.actions import Action, Apply, Patch
from gpusteward.runtime.kube.client import FIELD_MANAGER
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig
from gpusteward_render.api.base import GROUP
from gpusteward_render.operands import marks

_WHY = "it was restored from a backup; no pod restarts"


def reclaim_fields(live: Obj, to_apply: Obj) -> Action:
    """The next step toward owning the fields. Fields that someone else had added stay, with no manager."""
    entries = live["restoredFields"]
    others = [entry for entry in entries if not is_restorer(entry)]
    if live["ourFields"]:
        return Patch(live, _WHY, {"metadata": {"managedFields": others}})
    has_the_template = annotations_of(live).get(APPLIED) == annotations_of(to_apply).get(APPLIED)
    if has_the_template and marks.LEAVING not in annotations_of(live):
        return Apply(to_apply, _WHY)
    # It has fields that we applied before the backup and want no more, which only their manager can remove.
    restorer = next(filter(is_restorer, entries))
    ours: Obj = {f"f:{key}": {} for key in annotations_of(live) if key.startswith(f"{GROUP}/")}
    fields = {"f:metadata": {"f:annotations": ours}}
    fields |= {"f:spec": spec} if (spec := dig(restorer, "fieldsV1", "f:spec")) else {}
    entry = restorer | {"manager": FIELD_MANAGER, "operation": "Apply", "fieldsV1": fields}
    return Patch(live, _WHY, {"metadata": {"managedFields": [*others, entry]}})
