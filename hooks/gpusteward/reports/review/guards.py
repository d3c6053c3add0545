"""The protection that a change removes from an admission policy or a hook."""

from collections.abc import Iterator

from gpusteward.reports.review.risk import Danger, Risk, listing, risk
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig

_POLICY, _BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"
_GUARD_KINDS = (_POLICY, _BINDING, "NetworkPolicy", "PodDisruptionBudget")
# A change to one of these may let a request through.
_SCOPE = ("matchConditions", "variables", "matchResources", "paramRef", "policyName")


def hook_events_of(obj: Obj | None) -> set[str]:
    return {event.strip() for event in annotations_of(obj).get("helm.sh/hook", "").split(",")} - {""} if obj else set()


def weakened(subject: str, old: Obj, new: Obj | None) -> Iterator[Risk]:
    if old["kind"] in ("Job", "Pod") and (lost := hook_events_of(old) - hook_events_of(new)):
        yield risk(Danger.HOOK, subject, "no longer runs on {}", ", ".join(sorted(lost)))
    if old["kind"] in _GUARD_KINDS and new is None and not hook_events_of(old):
        yield risk(Danger.GUARD, subject, "is removed, and protects nothing any more")
    elif old["kind"] in (_POLICY, _BINDING) and new:
        yield from _weaker_admission(subject, dig(old, "spec", default={}), dig(new, "spec", default={}))


def _weaker_admission(subject: str, old: Obj, new: Obj) -> Iterator[Risk]:
    if "Deny" in old.get("validationActions", ()) and "Deny" not in (actions := new.get("validationActions", ())):
        yield risk(Danger.GUARD, subject, "goes from Deny to {}, and so refuses nothing", ", ".join(actions) or "none")
    if old.get("failurePolicy", "Fail") == "Fail" != new.get("failurePolicy", "Fail"):
        yield risk(Danger.GUARD, subject, "lets a request through when a check fails to run")
    yield from listing(Danger.GUARD, subject, "no longer sees", sorted(_requests(old) - _requests(new)))
    yield from listing(Danger.GUARD, subject, "drops or changes the check", sorted(_checks(old) - _checks(new)))
    changed = [field for field in _SCOPE if old.get(field) != new.get(field)]
    filters = ("excludeResourceRules", "namespaceSelector", "objectSelector")
    changed += [f for f in filters if dig(new, "matchConstraints", f) not in (None, dig(old, "matchConstraints", f))]
    yield from listing(Danger.GUARD, subject, "may let more requests through, as it changes its", changed)


def _requests(policy: Obj) -> set[str]:
    return {
        f"{operation} of {resource}"
        for rule in dig(policy, "matchConstraints", "resourceRules", default=())
        for operation in rule.get("operations", ())
        for resource in rule.get("resources", ())
    }


def _checks(policy: Obj) -> set[str]:
    return {" ".join(check.get("expression", "").split()) for check in policy.get("validations", ())}
