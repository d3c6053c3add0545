"""Helm's records: one Secret or ConfigMap for each revision of a release. They are only ever read."""

import base64
import gzip
import io
import json
import re
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime

from gpusteward.lifecycle.helm.flux import HelmRelease, maker_of_manifest
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.kinds import CONFIG_MAP, SECRET, Ref
from gpusteward.runtime.kube.objects import Obj, dig, labels_of, parse_time

MAIN_CHART = "gpusteward"
CRDS_CHART = "gpusteward-crds"
MAX_RECORD_BYTES = 32 * 2**20
_GZIP_MAGIC = b"\x1f\x8b\x08"


class BadRecord(Problem):
    """A record that cannot be decoded. The message never quotes it, since it holds the release's values."""


@dataclass(frozen=True)
class HelmRecord:
    """One revision of a release, as far as the metadata of its Secret or ConfigMap describes it."""

    ref: Ref
    release: str
    revision: int
    status: str
    since: datetime
    labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Contents:
    """The harmless part of a record's body. Values and manifests are left out, so that nothing can print them."""

    namespace: str
    chart: str
    chart_version: str
    flux: HelmRelease | None = None
    # Whether one of our charts is a dependency of its chart.
    includes_ours: bool = False
    # Whether Helm 4 applied it server-side.
    is_server_side: bool = False


def list_records(client: Client, namespace: str | None, release: str | None = None) -> list[HelmRecord]:
    """The records in a namespace, or in all. For one release in one namespace, Secrets hide ConfigMaps, as in Helm."""
    selector = "owner=helm" + (f",name={release}" if release else "")
    records: list[HelmRecord] = []
    for kind in (SECRET, CONFIG_MAP):
        found = client.items(kind, namespace, labels=selector, metadata_only=True)
        records += [record for obj in found if (record := _record_of(obj))]
        if records and release and namespace:
            break
    return records


def read_contents(client: Client, record: HelmRecord) -> Contents:
    return decode(_fetch(client, record))


def read_values(client: Client, record: HelmRecord) -> Obj:
    """The values that the user gave. `helm get values` would round big integers."""
    values = _body_of(_fetch(client, record)).get("config")
    return values if isinstance(values, dict) else {}


def read_manifest(client: Client, record: HelmRecord, *, with_hooks: bool = True) -> str:
    body = _body_of(_fetch(client, record))
    hooks = (body.get("hooks") or ()) if with_hooks else ()
    return "\n---\n".join(str(dig(part, "manifest", default="")) for part in (body, *hooks))


def decode(obj: Obj) -> Contents:
    body = _body_of(obj)
    chart, version = (str(dig(body, "chart", "metadata", key, default="")) for key in ("name", "version"))
    manifest = str(body.get("manifest", ""))
    includes_ours = bool(
        re.search(r"(?m)^    (helm.sh/chart: \"?gpusteward-\d|gpusteward.dev/schema-version: )", manifest)
    )
    is_server_side = body.get("apply_method") == "ssa"
    return Contents(body["namespace"], chart, version, maker_of_manifest(manifest), includes_ours, is_server_side)


def _fetch(client: Client, record: HelmRecord) -> Obj:
    ref = record.ref
    # By `list`, so that the hook needs no second verb on Secrets.
    found = list(client.items(ref.kind, ref.namespace, fields=f"metadata.name={ref.name}"))
    if not found:
        raise BadRecord(f"{ref} was removed while it was being read; try again")
    return found[0]


def _body_of(obj: Obj) -> Obj:
    ref = Ref.of(obj)
    try:
        data = base64.b64decode(obj["data"]["release"])
        if ref.kind == SECRET:
            data = base64.b64decode(data)
        if data.startswith(_GZIP_MAGIC):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_RECORD_BYTES + 1)
        if len(data) > MAX_RECORD_BYTES:
            raise BadRecord(f"{ref} unpacks to more than the limit of {MAX_RECORD_BYTES >> 20} MiB")
        body: Obj = json.loads(data)
        return body | {"namespace": str(body["namespace"])}
    except (KeyError, TypeError, ValueError, OSError, EOFError, RecursionError, zlib.error):
        raise BadRecord(f"{ref} does not hold a Helm release that can be decoded") from None


def _record_of(obj: Obj) -> HelmRecord | None:
    labels = labels_of(obj)
    if "name" not in labels or not labels.get("version", "").isdecimal():
        return None
    modified = labels.get("modifiedAt", "")
    since = parse_time(obj["metadata"]["creationTimestamp"])
    # Helm copies modifiedAt from the previous revision into a new record.
    if modified.isdecimal() and len(modified) <= 10:
        since = max(since, datetime.fromtimestamp(int(modified), UTC))
    return HelmRecord(
        Ref.of(obj), labels["name"], int(labels["version"]), labels.get("status", "unknown"), since, labels
    )
