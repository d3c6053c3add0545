"""The remedies that a plan has for a fault: those of its first rule that matches, or else the vendor's advice."""

from dataclasses import replace

from gpusteward.fleet.vendors.machine import MACHINE_REMEDIES
from gpusteward.fleet.vendors.model import Fault, Need
from gpusteward.fleet.vendors.table import REMEDIES, VENDORS, remedies_of
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec, Match


def judged(fault: Fault, spec: GPURecoveryPlanSpec) -> Fault | None:
    """With its ladder, and the need of the first rung. None if it is to be ignored."""
    rule = None if fault.ladder else next((rule for rule in spec.remedies if _matches(rule.match, fault)), None)
    if rule.ignore if rule else fault.need == Need.NOTHING:
        return None
    first = next(iter(fault.ladder), "")
    wanted = tuple(rule.steps) if rule else _upwards_from(first or _advised(fault.need, spec))
    if ladder := tuple(dict.fromkeys(name for name in wanted if _is_usable(name, fault, spec))):
        return replace(fault, need=REMEDIES[ladder[0]].need, ladder=ladder)
    lack = f"the plan has no {wanted[0]} for it" if wanted else "the plan's remedies call a person" if rule else ""
    return replace(fault, need=Need.PERSON, ladder=(), note=", and ".join(filter(None, (fault.note, lack))))


def mistake_in_remedies(spec: GPURecoveryPlanSpec) -> str:
    known = {remedy.name for remedy in remedies_of(spec.vendor)}
    foreign = next((step for rule in spec.remedies for step in rule.steps if step not in known), None)
    return f"spec.remedies has {foreign}, which is no remedy for GPUs of the vendor {spec.vendor}" if foreign else ""


def _matches(match: Match, fault: Fault) -> bool:
    """A harmless fault counts only where a rule names it."""
    reasons = {*match.reasons, *(f"xid-{xid}" for xid in match.xids), *(f"sxid-{sxid}" for sxid in match.sxids)}
    is_meant = fault.reason in reasons if reasons else fault.need != Need.NOTHING
    return is_meant and (not match.sources or fault.source in match.sources)


def _advised(need: Need, spec: GPURecoveryPlanSpec) -> str:
    fitting = [remedy.name for remedy in remedies_of(spec.vendor) if remedy.need == need]
    return min(fitting, key=lambda name: name != VENDORS[spec.vendor].preferred(spec), default="")


def _upwards_from(first: str) -> tuple[str, ...]:
    if first not in REMEDIES:
        return ()
    # No reboot ends what bad firmware has caused.
    need = Need.REBOOT if REMEDIES[first].need == Need.REFLASH else REMEDIES[first].need
    return first, *(remedy.name for remedy in MACHINE_REMEDIES if remedy.need > need)


def _is_usable(name: str, fault: Fault, spec: GPURecoveryPlanSpec) -> bool:
    remedy = REMEDIES[name]
    is_addressed = bool(fault.bdf) or not remedy.needs_address
    return remedy in remedies_of(spec.vendor) and remedy.is_configured(spec) and is_addressed
