"""Reads the CRDs that a chart or a set of files would install."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gpusteward.lifecycle.crds.schema_shape import well_formed
from gpusteward.lifecycle.helm.program import Helm, HelmFailed
from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.kinds import CRD
from gpusteward.runtime.kube.objects import Obj, dig, name_of, pick
from gpusteward_render.documents import parse_documents, parse_objects, read_bytes
from gpusteward_render.errors import InputError

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"


@dataclass(frozen=True)
class ChartCrds:
    crds: Sequence[Obj]
    # The names of the CRDs in `crds/` or among the hooks, which no Helm upgrade changes.
    untemplated: Sequence[str] = ()


@contextmanager
def fetched(helm: Helm, address: str, flags: Sequence[str]) -> Iterator[Path]:
    """The chart as a local path. Helm downloads it if there are `flags` for `helm pull`, or if it is not a path."""
    if Path(address).exists() and not flags:
        yield Path(address)
        return
    if not flags and not re.match(r"[a-z]+://|\w[-.\w]*/[-\w]+$", address):
        raise InputError(f"{address} does not exist")
    with TemporaryDirectory(prefix="gpusteward-chart-") as folder:
        try:
            helm.run("pull", f"--destination={folder}", *flags, "--", address)
        except HelmFailed as error:
            raise InputError(f"helm cannot fetch the chart {address}: {error}") from error
        yield next(Path(folder).iterdir())


def is_chart(path: Path) -> bool:
    return (path / "Chart.yaml").exists() or path.name.endswith((".tgz", ".tar.gz"))


def chart_name(helm: Helm, chart: Path) -> str:
    try:
        return str(dig(parse_documents(helm.run("show", "chart", chart.resolve()), str(chart))[0], "name"))
    except HelmFailed as error:
        raise InputError(f"helm cannot read {chart}: {error}") from error


def render_crds(client: Client, helm: Helm, chart: Path, release: ReleaseId, values: Sequence[str]) -> ChartCrds:
    flags = [*values, kube_version_flag(client), *api_flags(client)]
    crds = crds_in(helm.template(release, chart, "--include-crds", *flags), str(chart))
    templated = set(map(name_of, crds_in(helm.template(release, chart, "--no-hooks", *flags), str(chart))))
    return ChartCrds(crds, [name for name in map(name_of, crds) if name not in templated])


def read_crds(path: Path) -> list[Any]:
    """The documents of a file, or of each file below a folder that mentions a CRD."""
    if not path.is_dir():
        return parse_documents(read_bytes(path), str(path))
    files = (file for file in sorted(path.rglob("*")) if file.suffix in (".yaml", ".yml", ".json") and file.is_file())
    # Other files in the folder need not be valid, and a Kustomize patch is not a whole CRD.
    texts = ((file, data) for file in files if CRD.name.encode() in (data := read_bytes(file)).replace(b"\0", b""))
    found = (document for file, data in texts for document in parse_documents(data, str(file)))
    return [document for document in found if dig(document, "spec", "names") or dig(document, "items")]


def kube_version_flag(client: Client) -> str:
    return f"--kube-version={client.request('GET', '/version')['gitVersion']}"


def api_flags(client: Client) -> list[str]:
    """Flags that show `helm template` the cluster's APIs. Helm's own --validate would fail on unowned CRDs."""
    apis = []
    for group in client.request("GET", "/apis", accept=_DISCOVERY).get("items", ()):
        for version in group["versions"]:
            apis.append(api := f"{name_of(group)}/{version['version']}")
            kinds = (dig(resource, "responseKind", "kind") for resource in version.get("resources", ()))
            apis += [f"{api}/{kind}" for kind in kinds if kind]
    return [f"--api-versions={api}" for api in apis]


def crds_in(manifest: str, origin: str) -> list[Obj]:
    # The chart's other objects are not parsed, so an error in one of them does not stop us.
    text = "".join(part for part in re.split(r"(?m)^(?=---\s)", manifest) if CRD.name in part)
    return crds_among(parse_documents(text, origin), origin)


def crds_among(found: Sequence[Any], origin: str) -> list[Obj]:
    lists = (one if isinstance(one, list) else dig(one, "items", default=[one]) for one in found)
    documents = [item for items in lists if isinstance(items, list) for item in items]
    crds: dict[str, Obj] = {}
    for crd in parse_objects(json.dumps([found for found in documents if dig(found, "kind") == CRD.name]), origin):
        # A template may give every object a namespace, and a file from `kubectl get` has what a cluster adds.
        crd = pick(crd, "apiVersion", "kind", "spec") | {
            "metadata": pick(crd["metadata"], "name", "labels", "annotations")
        }
        _check_shape(crd, what := f"{origin}: the CRD {name_of(crd)}")
        for version in crd["spec"]["versions"]:
            version["schema"]["openAPIV3Schema"] = well_formed(version["schema"]["openAPIV3Schema"], what)
        if crds.setdefault(name_of(crd), crd)["spec"] != crd["spec"]:
            raise InputError(f"{origin} gives the CRD {name_of(crd)} twice, with different specs")
    return list(crds.values())


def _check_shape(crd: Obj, what: str) -> None:
    if crd["apiVersion"] != CRD.api_version:
        raise InputError(f"{what} is {crd['apiVersion']}, and clusters serve only {CRD.api_version}")
    match crd.get("spec"):
        case {
            "group": str(),
            "scope": str(),
            "names": {"kind": str(), "plural": str()},
            "versions": [_, *_] as versions,
        }:
            for version in versions:
                if not dig(version, "name") or not isinstance(dig(version, "schema", "openAPIV3Schema"), dict):
                    raise InputError(f"{what} has a version without a name or a schema.openAPIV3Schema")
            if sum(version.get("storage") is True for version in versions) != 1:
                raise InputError(f"{what} needs exactly one storage version")
        case _:
            raise InputError(f"{what} needs spec.group, spec.scope, spec.names and spec.versions")
