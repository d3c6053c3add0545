"""The Helm releases that GitOps resources declare: Flux's HelmRelease, Argo CD's Application and RKE2's HelmChart."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, TypeVar

from gpusteward.lifecycle.helm.values import layered, overlaid
from gpusteward.runtime.kube.kinds import CONFIG_MAP, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, dig, name_of
from gpusteward_render.documents import parse_documents
from gpusteward_render.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Declared:
    by: Ref
    chart: str
    # Empty if the version is given in another resource, or is a Git revision.
    version: str
    name: str
    namespace: str
    values: Obj
    # Helm's --set flags, which take precedence over the values.
    flags: tuple[str, ...] = ()
    # Descriptions of the values that the resource refers to and that are not in the input.
    unread_values: tuple[str, ...] = ()
    # Descriptions of whatever else changes the release and cannot be applied here, such as postRenderers.
    unread_others: tuple[str, ...] = ()
    # Flux uninstalls the release when this changes.
    identity: str = ""
    # Keys that its values give twice. Helm takes the last.
    duplicate_keys: tuple[str, ...] = ()

    @property
    def unread(self) -> tuple[str, ...]:
        return (*self.unread_others, *self.unread_values)


def declared_in(objects: Sequence[Obj]) -> Iterator[Declared]:
    for obj in objects:
        try:
            match Kind.of(obj).group, obj["kind"]:
                case "helm.toolkit.fluxcd.io", "HelmRelease":
                    yield _by_flux(obj, objects)
                case "argoproj.io", "Application":
                    sources = _at(obj, "spec.sources", list) or [_at(obj, "spec.source", dict)]
                    yield from (_by_argo_cd(obj, source) for source in sources)
                case "helm.cattle.io", "HelmChart":
                    yield _by_rke2(obj, objects)
        except InputError as error:
            raise InputError(f"{Ref.of(obj)}: {error}") from error


def _by_flux(release: Obj, beside: Sequence[Obj]) -> Declared:
    home, target = _at(release, "metadata.namespace", str), _at(release, "spec.targetNamespace", str)
    values: Obj = {}
    duplicate_keys: list[str] = []
    unread = [f"valuesFiles {path}" for path in _at(release, "spec.chart.spec.valuesFiles", list)]
    for source in _at(release, "spec.valuesFrom", list):
        kind, name, key = (_at(source, field, str) for field in ("kind", "name", "valuesKey"))
        matching = (obj for obj in beside if (obj["kind"], name_of(obj)) == (kind, name) and kind == CONFIG_MAP.name)
        local = next((obj for obj in matching if obj["metadata"].get("namespace", home) == home), None)
        text = dig(local, "data", key or "values.yaml")
        if isinstance(text, str) and not source.get("targetPath"):
            values = overlaid(values, _values_in(text, f"{kind} {name}", duplicate_keys))
        else:
            unread.append(" ".join(filter(None, ("valuesFrom", kind, name, key, _at(source, "targetPath", str)))))
    name = _at(release, "spec.releaseName", str) or "-".join(filter(None, (target, name_of(release))))
    storage = _at(release, "spec.storageNamespace", str) or home
    return Declared(
        Ref.of(release),
        _last_part(_at(release, "spec.chart.spec.chart", str) or _at(release, "spec.chartRef.name", str)),
        str(dig(release, "spec", "chart", "spec", "version", default="")),
        name,
        target or home,
        overlaid(values, _at(release, "spec.values", dict)),
        unread_values=tuple(unread),
        unread_others=("postRenderers",) if _at(release, "spec.postRenderers", list) else (),
        identity=f"{target or home}/{name}, stored in {storage}",
        duplicate_keys=tuple(duplicate_keys),
    )


def _by_argo_cd(application: Obj, source: Obj) -> Declared:
    chart, path = _at(source, "chart", str), _at(source, "path", str).strip("./")
    duplicate_keys: list[str] = []
    # Argo CD ignores `values` if `valuesObject` is set.
    has_object = dig(source, "helm", "valuesObject") is not None
    values = (
        _at(source, "helm.valuesObject", dict)
        if has_object
        else _values_in(_at(source, "helm.values", str), "values", duplicate_keys)
    )
    is_oci = _at(source, "repoURL", str).startswith("oci://")
    return Declared(
        Ref.of(application),
        _last_part(chart or path or _at(source, "repoURL", str) * is_oci),
        str(source.get("targetRevision") or "") if chart or is_oci else "",
        _at(source, "helm.releaseName", str) or name_of(application),
        _at(source, "helm.namespace", str) or _at(application, "spec.destination.namespace", str),
        values,
        tuple(map(_flag, _at(source, "helm.parameters", list))),
        tuple(f"valueFiles {file}" for file in _at(source, "helm.valueFiles", list)),
        tuple(f"fileParameters {_at(file, 'path', str)}" for file in _at(source, "helm.fileParameters", list)),
        duplicate_keys=tuple(duplicate_keys),
    )


def _by_rke2(chart: Obj, beside: Sequence[Obj]) -> Declared:
    duplicate_keys: list[str] = []
    # A HelmChartConfig of the same name takes precedence.
    parts = [chart, *(obj for obj in beside if (obj["kind"], name_of(obj)) == ("HelmChartConfig", name_of(chart)))]
    texts = (_values_in(_at(part, "spec.valuesContent", str), "valuesContent", duplicate_keys) for part in parts)
    secrets = (secret for part in parts for secret in _at(part, "spec.valuesSecrets", list))
    settings = (
        (name, json.dumps(v) if not isinstance(v, str) else v) for name, v in _at(chart, "spec.set", dict).items()
    )
    return Declared(
        Ref.of(chart),
        _last_part(_at(chart, "spec.chart", str)),
        str(dig(chart, "spec", "version", default="")),
        name_of(chart),
        _at(chart, "spec.targetNamespace", str) or _at(chart, "metadata.namespace", str),
        layered(one for part, text in zip(parts, texts, strict=True) for one in (text, _at(part, "spec.values", dict))),
        tuple(_flag({"name": name, "value": value}) for name, value in settings),
        tuple(f"valuesSecrets {_at(secret, 'name', str)}" for secret in secrets),
        duplicate_keys=tuple(duplicate_keys),
    )


def _flag(parameter: Obj) -> str:
    value = _at(parameter, "value", str)
    # Argo CD keeps a comma from ending the value, except in a list.
    value = value if value.startswith("{") and value.endswith("}") else re.sub(r"(?<!\\),", r"\,", value)
    return f"--set{'-string' * _at(parameter, 'forceString', bool)}={_at(parameter, 'name', str)}={value}"


def _values_in(text: str, origin: str, duplicate_keys: list[str]) -> Obj:
    documents = parse_documents(text, origin, duplicate_keys.append)
    if not all(isinstance(document, dict) for document in documents):
        raise InputError(f"{origin} must hold a map of values")
    return layered(documents)


def _at(obj: Any, path: str, expected: type[T]) -> T:
    """The field at a dotted path, or the empty value of its type if it is absent. Another type is an InputError."""
    if not isinstance(obj, dict):
        raise InputError(f"{str(obj)[:40]!r} stands where a map with {path} is expected")
    value = dig(obj, *path.split("."), default=expected())
    if not isinstance(value, expected):
        raise InputError(f"{path} must be a {_TYPE_NAMES[expected]}")
    return value


_TYPE_NAMES: dict[type, str] = {str: "string", dict: "map", list: "list", bool: "boolean"}


def _last_part(address: str) -> str:
    return PurePosixPath(address).name
