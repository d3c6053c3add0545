"""gpusteward itself: its releases, its CRDs and whether anything runs the reconcilers."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from semver import Version

from gpusteward.lifecycle.crds.skew import schema_version, skew_warning
from gpusteward.lifecycle.helm.installers import Installer
from gpusteward.lifecycle.helm.marks import owner_of
from gpusteward.lifecycle.helm.records import Contents
from gpusteward.lifecycle.helm.state import Release, age
from gpusteward.reports.status.gitops import IN_PROGRESS_LIMIT
from gpusteward.reports.status.model import ControllerSummary, CrdSummary, Health, ReleaseSummary
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CRD, CRON_JOB, DEPLOYMENT, LEASE
from gpusteward.runtime.kube.lease import LEASE_NAME
from gpusteward.runtime.kube.objects import Obj, dig, name_of, parse_time
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import some_of
from gpusteward_render.api.registry import definitions

FoundReleases = Sequence[tuple[Release, Contents]]

_CRDS = Source(CRD, metadata_only=True)
# The times come from the cluster's clocks, and `now` from the reader's.
_CLOCK_SKEW = timedelta(seconds=30)
# A run starts every minute. A few in a row may be cut short before that is worth a report.
_CRON_GAP = timedelta(minutes=6)
_CONTROLLER = "app.kubernetes.io/name=gpusteward,app.kubernetes.io/component=controller"


def summarize_releases(found: FoundReleases, now: datetime) -> list[ReleaseSummary]:
    return [
        ReleaseSummary(
            name=release.id.name,
            namespace=release.id.namespace,
            chart=contents.chart,
            version=contents.chart_version,
            revision=release.latest.revision,
            status=release.status,
            since=release.latest.since,
            health=(health := release_health(release, now)),
            repair=release.repair if health is Health.NEEDS_ACTION else None,
        )
        for release, contents in found
        if not release.is_gone
    ]


def release_health(release: Release, now: datetime) -> Health:
    if release.is_left_over or (release.is_pending and now < release.latest.since + IN_PROGRESS_LIMIT):
        return Health.NOTICE
    return Health.NEEDS_ACTION if release.needs_repair else Health.FINE


def read_crds(view: View, releases: Sequence[ReleaseSummary], installer: Installer) -> CrdSummary:
    names = sorted(definition.crd_name for definition in definitions().values())
    crds = [crd for name in names if (crd := view.get(_CRDS, name))]
    versions = {name_of(crd): schema_version(crd) for crd in crds}
    missing = [name for name in names if name not in versions]
    running = [Version.parse(r.version) for r in releases if r.chart == "gpusteward" and Version.is_valid(r.version)]
    known = sorted(set(filter(None, versions.values())))
    notes = [warning for theirs in known for ours in running if (warning := skew_warning(theirs, ours))]
    if crds and missing:
        notes.append(f"missing: {some_of(missing)}")
    return CrdSummary(
        health=Health.NEEDS_ACTION if missing or notes else Health.FINE,
        versions={name: str(version or "unknown") for name, version in versions.items()},
        owners={name_of(crd): str(owner) for crd in crds if (owner := owner_of(crd))},
        missing=missing,
        notes=notes,
        repair=(installer.apply_again("").command or None) if missing else None,
    )


def controller_in(view: View, namespace: str) -> Obj | None:
    return next(
        (obj for kind in (DEPLOYMENT, CRON_JOB) for obj in view.all(Source(kind, namespace, _CONTROLLER))), None
    )


def read_controller(view: View, namespace: str, now: datetime) -> ControllerSummary:
    """Whether the controller runs, by its Lease and not its Deployment, since it may also run on a laptop."""
    for lease in view.all(Source(LEASE, namespace, fields=f"metadata.name={LEASE_NAME}")):
        holder, renewed = dig(lease, "spec", "holderIdentity"), dig(lease, "spec", "renewTime")
        length = timedelta(seconds=dig(lease, "spec", "leaseDurationSeconds", default=0))
        if holder and renewed and now < parse_time(renewed) + length + _CLOCK_SKEW:
            return ControllerSummary(health=Health.FINE, state="running", message=f"led by {holder}")
    for job in view.all(Source(CRON_JOB, namespace, _CONTROLLER)):
        since = parse_time(dig(job, "status", "lastSuccessfulTime", default=job["metadata"]["creationTimestamp"]))
        if now < since + _CRON_GAP:
            return ControllerSummary(health=Health.FINE, state="scheduled", message=f"as the CronJob {name_of(job)}")
        return _stopped(f"the CronJob {name_of(job)} has not succeeded for {age(since, now)}")
    return _stopped(f"nothing holds the Lease in namespace {namespace}")


def _stopped(cause: str) -> ControllerSummary:
    message = f"{cause}, so rollouts, recoveries and workloads may be out of date"
    return ControllerSummary(health=Health.NEEDS_ACTION, state="stopped", message=message)
