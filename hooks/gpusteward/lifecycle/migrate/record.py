"""The stored record of a migration: what it needs in order to continue, or to be undone."""

import json

from pydantic import Field, ValidationError

from gpusteward.runtime.engine.actions import Action, Create, Delete, Patch
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import CONFIG_MAP
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.source import Source
from gpusteward_render.api.base import Model

NAME, _KEY = "gpusteward-migration", "record.json"


class Rename(Model):
    """A driver's DaemonSet that is being replaced by one of another name."""

    old: str
    # The hash that its current pods have.
    revision: str
    manifest: Obj


class MigrationRecord(Model):
    format: int = Field(1, ge=1, le=1)
    # The namespace of NVIDIA's operator.
    namespace: str
    # NVIDIA's ClusterPolicy and NVIDIADrivers, as manifests.
    resources: list[Obj]
    # The UID that each resource had, by `Kind/name`. Version 0.2.0 recorded none.
    uids: dict[str, str] = Field(default_factory=dict)
    # The operator's Deployments, with the metadata that says who installed them.
    operators: list[Obj]
    # The owning resource of each object that the operator deployed. Both are given as `Kind/name`.
    owners: dict[str, str] = Field(default_factory=dict)
    # For each DaemonSet, the update strategy and the affinity that it had.
    daemonsets: dict[str, Obj] = Field(default_factory=dict)
    rename: Rename | None = None
    # Set when --finish starts. From then on the migration cannot be undone.
    is_finishing: bool = False


def read_record(view: View, namespace: str) -> MigrationRecord | None:
    if not (stored := _stored(view, namespace)):
        return None
    try:
        return MigrationRecord.model_validate_json(dig(stored, "data", _KEY, default=""), extra="ignore")
    except ValidationError:
        raise Problem(f"the ConfigMap {namespace}/{NAME} is damaged, or of a newer gpusteward") from None


def write_record(view: View, namespace: str, record: MigrationRecord) -> list[Action]:
    data = {_KEY: json.dumps(record.model_dump(mode="json", by_alias=True), sort_keys=True)}
    if stored := _stored(view, namespace):
        return [] if stored.get("data") == data else [Patch(stored, "record what --undo needs", {"data": data})]
    made = {
        "apiVersion": "v1",
        "kind": CONFIG_MAP.name,
        "metadata": {"name": NAME, "namespace": namespace},
        "data": data,
    }
    return [Create(made, "record what --undo needs")]


def forget_record(view: View, namespace: str) -> list[Action]:
    return [Delete(stored, "the migration is over") for stored in filter(None, [_stored(view, namespace)])]


def _stored(view: View, namespace: str) -> Obj | None:
    return next(iter(view.all(Source(CONFIG_MAP, namespace, fields=f"metadata.name={NAME}"))), None)
