"""The state of a HelmRelease or an Application, and what to do about it."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from gpusteward.lifecycle.helm.gitops import Manager
from gpusteward.lifecycle.helm.installers import ByArgoCd, ByFlux, Fix
from gpusteward.lifecycle.helm.state import Release, age
from gpusteward.reports.review.masking.mask import Mask
from gpusteward.reports.status.model import Health, InstallerSummary
from gpusteward.runtime.kube.objects import Obj, annotations_of, condition_of, dig, is_deleting, parse_time
from gpusteward.runtime.text import cut, some_of

UNKNOWN = "unknown"
# For this long an unfinished release counts as in progress, and no repair is suggested that would interrupt it.
IN_PROGRESS_LIMIT = timedelta(minutes=30)
_SKIP_RECONCILE = "argocd.argoproj.io/skip-reconcile"
_RETRY = "Fix the cause, in Git if it is a value or a version. To try again now"


class _Finding(NamedTuple):
    health: Health
    state: str
    message: str = ""
    fix: Fix = Fix("")


def summarize_manager(manager: Manager, release: Release | None, now: datetime) -> InstallerSummary:
    """`release` is the manager's release according to Helm's records."""
    if manager.obj is None:
        why = manager.why_unreadable or "it is not in this cluster, so it has been deleted or runs in another"
        finding = _Finding(Health.NOTICE, UNKNOWN, why)
    elif isinstance(manager.installer, ByFlux):
        finding = _assess_helm_release(manager.obj, manager.installer, now)
        # Flux can do nothing with a release that is half uninstalled, so a retry alone would not help.
        if release and release.status == "uninstalling" and finding.health is Health.NEEDS_ACTION:
            finding = finding._replace(fix=release.fix)
    else:
        finding = _assess_application(manager.obj, manager.installer, now)
    # Helm's errors, which Flux and Argo CD pass on, can quote a value.
    message = Mask(dig(manager.obj, "spec")).message(finding.message) if finding.message else ""
    return InstallerSummary(
        installer=manager.installer.name,
        kind=manager.ref.kind.name,
        namespace=manager.ref.namespace,
        name=manager.ref.name,
        health=finding.health,
        state=finding.state,
        message=cut(" ".join(message.split()), 1000),
        fix=finding.fix.text or None,
        repair=finding.fix.command or None,
    )


def _assess_helm_release(obj: Obj, flux: ByFlux, now: datetime) -> _Finding:
    ready, stalled, released = (condition_of(obj, name) or {} for name in ("Ready", "Stalled", "Released"))
    message, retry = ready.get("message", ""), flux.apply_again(_RETRY)
    if is_deleting(obj):
        if ready.get("reason") == "UninstallFailed":
            return _Finding(
                Health.NEEDS_ACTION, "failed", message, Fix("Fix the cause. Flux keeps trying to uninstall")
            )
        return _under_way("deleting", message, parse_time(obj["metadata"]["deletionTimestamp"]), now, "Flux")
    if flux.is_suspended:
        resume = Fix("Resume it, and take spec.suspend out of Git if it is there", flux.resume)
        return _Finding(Health.NEEDS_ACTION, "suspended", "Flux applies no change from Git", resume)
    if ready.get("observedGeneration") != obj["metadata"]["generation"]:
        return _under_way("progressing", "Flux has not acted on its latest spec", _spec_written(obj), now, "Flux")
    if stalled.get("status") == "True":
        return _Finding(Health.NEEDS_ACTION, "stalled", f"{stalled.get('message', '')}. {message}", retry)
    if ready.get("status") == "True":
        return _Finding(Health.FINE, "ready")
    if ready.get("status") == "False" and ready.get("reason") != "DependencyNotReady":
        return _Finding(Health.NEEDS_ACTION, "failed", message, retry)
    # Ready is Unknown during each retry, and the last failure stands until one succeeds.
    if released.get("status") == "False" and released.get("observedGeneration") == ready["observedGeneration"]:
        return _Finding(Health.NEEDS_ACTION, "failed", released.get("message", ""), retry)
    return _under_way("progressing", message, parse_time(ready["lastTransitionTime"]), now, "Flux")


def _assess_application(obj: Obj, argo: ByArgoCd, now: datetime) -> _Finding:
    operation, sync = (dig(obj, "status", part, default={}) for part in ("operationState", "sync"))
    message, retry = operation.get("message", ""), argo.apply_again(_RETRY)
    errors = [c.get("message", "") for c in dig(obj, "status", "conditions", default=()) if c["type"].endswith("Error")]
    if annotations_of(obj).get(_SKIP_RECONCILE) == "true":
        where = f"{obj['metadata']['name']} -n {obj['metadata']['namespace']}"
        resume = Fix("Resume it", f"kubectl annotate applications.argoproj.io {where} {_SKIP_RECONCILE}-")
        return _Finding(Health.NEEDS_ACTION, "suspended", "Argo CD applies no change from Git", resume)
    if is_deleting(obj):
        if errors:
            return _Finding(Health.NEEDS_ACTION, "failed", errors[0], Fix("Fix the cause. Argo CD keeps trying"))
        return _under_way("deleting", "", parse_time(obj["metadata"]["deletionTimestamp"]), now, "Argo CD")
    if argo.is_syncing:
        is_running = operation.get("phase") in ("Running", "Terminating")
        if is_running and operation.get("retryCount"):
            return _Finding(Health.NEEDS_ACTION, "failed", f"the sync is being retried: {message}", retry)
        since = parse_time(operation["startedAt"]) if is_running else _spec_written(obj)
        return _under_way("progressing", message if is_running else "a sync is about to start", since, now, "Argo CD")
    if errors:
        return _Finding(Health.NEEDS_ACTION, "failed", errors[0], retry)
    if sync.get("status") not in ("Synced", "OutOfSync") or _sources(sync.get("comparedTo")) != _sources(obj["spec"]):
        return _under_way("progressing", "Argo CD has not compared its latest spec", _spec_written(obj), now, "Argo CD")
    # A failed hook leaves it Synced. After a revert there is nothing to sync, and the recorded failure is obsolete.
    last_sync = operation.get("syncResult") or {}
    is_same_source = _sources(last_sync) == _sources(obj["spec"]) and _revisions(last_sync) == _revisions(sync)
    if operation.get("phase") in ("Failed", "Error") and (is_same_source or sync["status"] != "Synced"):
        return _Finding(Health.NEEDS_ACTION, "failed", f"the last sync failed: {message}", retry)
    return _assess_resources(obj, argo)


def _assess_resources(application: Obj, argo: ByArgoCd) -> _Finding:
    resources = dig(application, "status", "resources", default=())
    if application["status"]["sync"]["status"] == "OutOfSync":
        differing = [resource for resource in resources if resource.get("status") == "OutOfSync"]
        unwanted = [resource for resource in differing if resource.get("requiresPruning")]
        fix = argo.apply_again(f"See the fields with `{argo.command('diff')}`, then sync it")
        if unwanted:
            fix = Fix(f"{fix.text}, which deletes {_named(unwanted)}", argo.command("sync", "--prune"))
        return _Finding(Health.NEEDS_ACTION, "out-of-sync", f"the cluster and Git differ in {_named(differing)}", fix)
    health = dig(application, "status", "health", "status", default="Unknown")
    unhealthy = [r for r in resources if dig(r, "health", "status") == health]
    message = f"its health is {health}" + (f": {_named(unhealthy)}" if unhealthy else "")
    if health == "Healthy":
        return _Finding(Health.FINE, "ready")
    if health in ("Progressing", "Suspended"):
        return _Finding(Health.NOTICE, "progressing", message)
    return _Finding(Health.NEEDS_ACTION, "degraded", message, Fix("See why", argo.command("get", "--refresh")))


def _under_way(state: str, message: str, since: datetime, now: datetime, program: str) -> _Finding:
    if now < since + IN_PROGRESS_LIMIT:
        return _Finding(Health.NOTICE, state, message)
    message = f"it has been {state} for {age(since, now)}" + (f": {message}" if message else "")
    return _Finding(Health.NEEDS_ACTION, "stalled", message, Fix(f"See what it waits for, and whether {program} runs"))


def _spec_written(obj: Obj) -> datetime:
    entries = dig(obj, "metadata", "managedFields", default=())
    times = [entry["time"] for entry in entries if "time" in entry and "f:spec" in entry.get("fieldsV1", {})]
    return parse_time(max(times, default=obj["metadata"]["creationTimestamp"]))


def _sources(within: Obj | None) -> list[Obj]:
    """The sources without their empty fields, which Argo CD drops when it copies a source into the status."""
    sources = dig(within, "sources") or [dig(within, "source", default={})]
    return [_without_empty(source) for source in sources]


def _without_empty(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _without_empty(item))}
    return list(map(_without_empty, value)) if isinstance(value, list) else value


def _revisions(within: Obj) -> list[str]:
    return list(within.get("revisions") or [within.get("revision", "")])


def _named(resources: list[Obj]) -> str:
    return some_of(f"{resource['kind']} {resource['name']}" for resource in resources) or "a resource"
