"""Finds the records of a release, which Flux may keep in another namespace than the release's own."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence

from gpusteward.lifecycle.helm.records import (
    CRDS_CHART,
    MAIN_CHART,
    BadRecord,
    Contents,
    HelmRecord,
    list_records,
    read_contents,
)
from gpusteward.lifecycle.helm.state import Release, ReleaseId
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError

OUR_CHARTS = (MAIN_CHART, CRDS_CHART)


def find_release(
    client: Client, release: ReleaseId, also_in: Sequence[str] = (), *, anywhere: bool = False, by_flux: bool = False
) -> Release:
    """Looks in the release's namespace, then `also_in`, then with `anywhere` in the whole cluster if that is allowed.

    Flux can keep records in any namespace, so a release `by_flux` is absent only once the whole cluster was searched.
    """
    obstacles = []
    for namespace in [*dict.fromkeys([release.namespace, *also_in]), *([None] if anywhere else [])]:
        try:
            for records in _histories(list_records(client, namespace, release.name)):
                if found := _release_in(client, release, records):
                    return found
            by_flux = by_flux and namespace is not None
        except BadRecord as error:
            obstacles.append(str(error))
        except ApiError as error:
            if error.code != 403:
                raise
            if namespace:
                obstacles.append(f"listing Helm's records in namespace {namespace} is forbidden")
    if by_flux:
        obstacles.append("Flux manages it, and may keep its records in a namespace that was not searched")
    if os.environ.get("HELM_DRIVER") == "sql":
        obstacles.append("HELM_DRIVER=sql keeps Helm's records outside the cluster")
    return Release(release, why_unreadable=obstacles[0] if obstacles else "")


def our_releases(
    client: Client, namespace: str | None, *, with_parents: bool = False
) -> list[tuple[Release, Contents]]:
    """The releases of our two charts, stored in one namespace or in any. A record that is unreadable is skipped."""
    releases = []
    for records in _histories(list_records(client, namespace)):
        latest = max(records, key=lambda record: record.revision)
        try:
            contents = read_contents(client, latest)
        except BadRecord:
            continue
        if contents.chart in OUR_CHARTS or (with_parents and contents.includes_ours):
            releases.append(
                (Release(ReleaseId(latest.release, contents.namespace), records, contents=contents), contents)
            )
    return sorted(releases, key=lambda found: found[0].id)


def _release_in(client: Client, release: ReleaseId, records: Sequence[HelmRecord]) -> Release | None:
    latest = max(records, key=lambda record: record.revision)
    is_at_home = latest.ref.namespace == release.namespace
    try:
        contents = read_contents(client, latest)
    except BadRecord:
        if not is_at_home:
            raise
        return Release(release, records)
    return (
        Release(release, records, contents=contents) if is_at_home or contents.namespace == release.namespace else None
    )


def _histories(records: Iterable[HelmRecord]) -> list[list[HelmRecord]]:
    by_store = defaultdict(list)
    for record in records:
        by_store[record.ref.kind, record.ref.namespace, record.release].append(record)
    return list(by_store.values())
