"""The repair steps for a fault: those of the plan's first matching rule, or else the vendor's advice."""

from dataclasses import replace

from gpusteward.controllers.recovery.remedies.table import REMEDIES, remedies_of
from gpusteward.fleet.vendors.model import Fault, Need
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec, Match


def with_escalation(fault: Fault, spec: GPURecoveryPlanSpec) -> Fault | None:
    """The fault with its escalation, and with the need of its first repair step. None if the plan ignores the fault."""
    rule = None if fault.escalation else next((rule for rule in spec.remedies if _matches(rule.match, fault)), None)
    if rule.ignore if rule else fault.need == Need.NOTHING:
        return None
    first = next(iter(fault.escalation), "")
    wanted = tuple(rule.steps) if rule else _default_escalation(first or _advised(fault.need, spec))
    if escalation := tuple(dict.fromkeys(name for name in wanted if _is_usable(name, fault, spec))):
        return replace(fault, need=REMEDIES[escalation[0]].need, escalation=escalation)
    lack = (
        f"the plan has no {wanted[0]} for it{how_to_get(wanted[0], fault, spec)}"
        if wanted
        else "the plan's remedies leave it to manual action"
        if rule
        else ""
    )
    return replace(fault, need=Need.MANUAL_ACTION, escalation=(), note=", and ".join(filter(None, (fault.note, lack))))


def how_to_get(name: str, fault: Fault, spec: GPURecoveryPlanSpec) -> str:
    """What an unusable remedy lacks, in brackets."""
    remedy = REMEDIES[name]
    if remedy.configured_by and not remedy.is_configured(spec):
        return f" (set spec.{remedy.configured_by})"
    return " (it needs the GPU's PCI address)" if remedy.needs_address and not fault.bdf else ""


def mistake_in_remedies(spec: GPURecoveryPlanSpec) -> str:
    known = {remedy.name for remedy in remedies_of(spec.vendor)}
    foreign = next((step for rule in spec.remedies for step in rule.steps if step not in known), None)
    return f"spec.remedies has {foreign}, which is no remedy for GPUs of the vendor {spec.vendor}" if foreign else ""


def _matches(match: Match, fault: Fault) -> bool:
    """A harmless fault matches only a rule that names it."""
    reasons = {*match.reasons, *(f"xid-{xid}" for xid in match.xids), *(f"sxid-{sxid}" for sxid in match.sxids)}
    is_meant = fault.reason in reasons if reasons else fault.need != Need.NOTHING
    return is_meant and (not match.sources or fault.source in match.sources)


def _advised(need: Need, spec: GPURecoveryPlanSpec) -> str:
    fitting = [remedy for remedy in remedies_of(spec.vendor) if remedy.need == need]
    return max(fitting, key=lambda remedy: remedy.is_preferred(spec)).name if fitting else ""


def _default_escalation(first: str) -> tuple[str, ...]:
    """The first remedy, and then each stronger one that works on any machine."""
    if not (start := REMEDIES.get(first)):
        return ()
    stronger = (remedy.name for remedy in REMEDIES.values() if not remedy.vendors and remedy.need > start.need)
    return first, *(name for name in stronger if name not in start.skips)


def _is_usable(name: str, fault: Fault, spec: GPURecoveryPlanSpec) -> bool:
    remedy = REMEDIES[name]
    is_addressed = bool(fault.bdf) or not remedy.needs_address
    return remedy.serves(spec.vendor) and remedy.is_configured(spec) and is_addressed
