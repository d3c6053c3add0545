"""Finds NVIDIA's settings in what people keep: files in Git, a Helm release, or the cluster."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

from gpusteward.lifecycle.helm.assignments import assigned
from gpusteward.lifecycle.helm.declared import Declared, declared_in
from gpusteward.lifecycle.helm.records import list_records, read_contents, read_manifest, read_values
from gpusteward.lifecycle.helm.state import Release, ReleaseId
from gpusteward.lifecycle.helm.values import are_values, layered
from gpusteward.lifecycle.import_ import chart
from gpusteward.lifecycle.import_.report import ImportNotes
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.kinds import (
    CONFIG_MAP,
    VENDOR_CLUSTER_POLICY,
    VENDOR_DRIVER,
    VENDOR_GPU_CLUSTER,
    Kind,
    Ref,
)
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import some_of
from gpusteward_render.documents import objects_in, parse_documents, parse_objects, read_bytes
from gpusteward_render.errors import InputError

INTEL_PLAN = Kind("intel.com/v1alpha1", "GPURecoveryPlan")
# Each becomes our kind of the same name.
VENDOR_KINDS = (VENDOR_CLUSTER_POLICY, VENDOR_GPU_CLUSTER, VENDOR_DRIVER, INTEL_PLAN)

_ITS_NAME = re.compile(r"(?i)(?<!amd-)(?<!intel-)gpu-?operator")
# Keys that identify NVIDIA's chart. Others, such as `operator`, occur in many charts.
_IDENTIFYING_KEYS = {"driver", "toolkit", "devicePlugin", "dcgmExporter", "migManager", "gfd", "sandboxWorkloads"}
_HEADING_OF_HELM_GET = ("USER-SUPPLIED VALUES", "COMPUTED VALUES")


@dataclass(frozen=True)
class Found:
    objects: list[Obj] = field(default_factory=list)
    release: chart.VendorRelease = field(default_factory=chart.VendorRelease)
    # The version of the chart that `release` was for, if it is known.
    version: str = ""
    # Finds a ConfigMap of NVIDIA's namespace that is not among the objects.
    look_up: Callable[[str], Obj | None] = lambda _: None


def in_files(paths: Sequence[Path], notes: ImportNotes) -> Found:
    layers, objects = [], []
    for path in paths:
        data, duplicate_keys = read_bytes(path), list[str]()
        documents = parse_documents(data, str(path), duplicate_keys.append)
        if documents and are_values(documents):
            layers += documents
            _note_duplicate_keys(duplicate_keys, notes)
        else:
            objects += objects_in(parse_documents(data, str(path)) if duplicate_keys else documents, path)
    releases = list(declared_in(objects))
    declared = _nvidias_among(releases)
    # If no release is known to be NVIDIA's, the unread values of any of them may be the reason.
    for one in [declared] if declared else releases:
        for reference in one.unread:
            advice = "it cannot be read from here"
            advice += "; give its values with -f" if reference in one.unread_values else ""
            notes.about(str(one.by)).left_out(reference, advice)
    if not (declared or layers):
        return Found(objects)
    if declared:
        _note_duplicate_keys(declared.duplicate_keys, notes.about(str(declared.by)))
        # Values files stand in for those that the release refers to, so its inline values take precedence.
        layers = [reduce(assigned, declared.flags, layered([*layers, declared.values]))]
        objects = [obj for obj in objects if Ref.of(obj) != declared.by and not _feeds_a_release(obj)]
    values = _within_any_parent(layered(layers), notes, is_sure=declared is not None)
    return Found(objects, chart.release_of(values, notes), declared.version if declared else "")


def in_cluster(client: Client) -> Found:
    view = Snapshot.of_cluster(client)
    objects = [obj for kind in VENDOR_KINDS for obj in view.all(Source(kind))]
    namespace = next(filter(None, (dig(obj, "status", "namespace") for obj in objects)), None)
    return Found(objects, look_up=lambda name: client.get(Ref(CONFIG_MAP, name, namespace)) if namespace else None)


def in_release(client: Client, wanted: str, notes: ImportNotes) -> Found:
    """Reads a Helm release, NAME or NAMESPACE/NAME. Its stored manifest has the defaults of its own chart version."""
    home, _, name = wanted.rpartition("/")
    records = list_records(client, home or None, name)
    if len(homes := {record.ref.namespace or "" for record in records}) != 1:
        where = (
            f"several namespaces have one; name it as NAMESPACE/{name}: {some_of(homes)}" if homes else "none is found"
        )
        raise Problem(f"cannot import the release {wanted}: {where}")
    record = Release(ReleaseId(name, homes.pop()), records).in_force
    contents, manifest = read_contents(client, record), read_manifest(client, record, with_hooks=False)
    rendered = parse_objects(manifest, f"release {wanted}")
    resources = [obj for obj in rendered if Kind.of(obj) in VENDOR_KINDS]
    is_sure = bool(resources or _ITS_NAME.search(contents.chart))
    values = _within_any_parent(read_values(client, record), notes, is_sure=is_sure)
    config_maps = {obj["metadata"]["name"]: obj for obj in rendered if Kind.of(obj) == CONFIG_MAP}
    release = (
        chart.VendorRelease([], chart.chart_values_of(values, notes)) if resources else chart.release_of(values, notes)
    )
    return Found(
        resources,
        release,
        contents.chart_version,
        lambda name: client.get(Ref(CONFIG_MAP, name, contents.namespace)) or config_maps.get(name),
    )


def _nvidias_among(declared: Sequence[Declared]) -> Declared | None:
    named = [one for one in declared if _ITS_NAME.search(one.chart)]
    # A chart that is fetched by reference, or that wraps NVIDIA's, may have any name.
    found = named or [one for one in declared if one.chart and list(_places_in(one.values))]
    if len(found) > 1:
        raise InputError(f"NVIDIA's chart is installed by {some_of(str(one.by) for one in found)}; give one of them")
    return next(iter(found), None)


def _feeds_a_release(obj: Obj) -> bool:
    return obj["kind"] == "HelmChartConfig" or (Kind.of(obj) == CONFIG_MAP and "values.yaml" in (obj.get("data") or ()))


def _within_any_parent(values: Obj, notes: ImportNotes, *, is_sure: bool) -> Obj:
    """The values of NVIDIA's chart, which may be nested in those of a parent chart."""
    values = {key: value for key, value in values.items() if key not in _HEADING_OF_HELM_GET}
    if dig(values, "clusterPolicy", "spec") is not None:
        raise InputError("these are values of gpusteward's own chart already")
    # A key named like NVIDIA's chart wins over one with its keys, since a parent may have a `driver` of its own.
    places = sorted(_places_in(values), key=lambda path: (not (path and _ITS_NAME.search(path[-1])), len(path)))
    if not places:
        if values and not is_sure and chart.KEYS.isdisjoint(values):
            raise InputError(f"the input has nothing to import: NVIDIA's chart has no value such as {some_of(values)}")
        return values
    for step in places[0]:
        if others := values.keys() - {step, "global"}:
            notes.left_out(some_of(others, limit=20), "it belongs to the parent chart")
        values = values[step]
    return {key: value for key, value in values.items() if not (places[0] and key == "enabled")}


def _places_in(values: Obj, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    if _IDENTIFYING_KEYS & values.keys() or (path and _ITS_NAME.search(path[-1])):
        yield path
    for key, value in values.items():
        if isinstance(value, dict) and key not in chart.KEYS:
            yield from _places_in(value, (*path, key))


def _note_duplicate_keys(keys: Sequence[str], notes: ImportNotes) -> None:
    for key in keys:
        notes.no_effect(f"the first {key}", "the key is given twice, and Helm takes the last")
