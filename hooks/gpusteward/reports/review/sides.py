"""Reads one side of a change: values, GitOps resources, Kubernetes objects or a snapshot."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpusteward.fleet.dumps import as_dump
from gpusteward.lifecycle.helm.declared import Declared, declared_in
from gpusteward.lifecycle.helm.program import Helm, HelmFailed, flags_for
from gpusteward.lifecycle.helm.records import CRDS_CHART, MAIN_CHART
from gpusteward.lifecycle.helm.values import are_values, layered
from gpusteward.reports.review.rendering import Assumptions, Declaration, Rendering, address
from gpusteward.runtime.kube.kinds import NODE
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.text import some_of
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_render.documents import objects_in, parse_documents, parse_objects, read_bytes
from gpusteward_render.errors import InputError

# As for a cluster, so that the hooks have their usual names.
_AS_INSTALLED = ("--include-crds", "--kube-version=1.34.0", "--api-versions=batch/v1/Job")

Documents = tuple[Path, list[Any]]


def read_documents(paths: Iterable[Path]) -> list[Documents]:
    return [(path, parse_documents(read_bytes(path), str(path))) for path in paths]


def split(files: Sequence[Documents]) -> tuple[list[Documents], list[Obj]]:
    """The files that configure our chart, and the objects of the other files as a dump. Other values are an error."""
    (defaults,) = parse_documents((main_chart() / "values.yaml").read_bytes(), "our chart")
    releases, others = [], []
    for path, documents in files:
        if are_values(documents) and any(defaults.keys() & found.keys() for found in documents):
            releases.append((path, documents))
            continue
        objects = objects_in(documents, path)
        is_dump = any(obj["kind"] == NODE.name for obj in objects)
        if not is_dump and any(MAIN_CHART in release.chart for release in declared_in(objects)):
            releases.append((path, documents))
        else:
            others.append((path, objects))
    return releases, as_dump(others)


def render_files(files: Sequence[Documents], assumptions: Assumptions, flags: Sequence[str] = ()) -> Rendering:
    """Later values take precedence over earlier ones and a HelmRelease's or Application's, and `flags` over all."""
    layers = [found for _, documents in files if are_values(documents) for found in documents]
    by_file = [(path, objects_in(documents, path)) for path, documents in files if not are_values(documents)]
    # This only validates: it raises, with the file and the field, for whatever an API server would refuse.
    as_dump(by_file)
    objects = [obj for _, found in by_file for obj in found]
    origin = ", ".join(str(path) for path, _ in files)
    try:
        declared = list(declared_in(objects))
        releases = _ours_among(declared)
        wrappers = {str(release.by) for release in declared}
        objects = [obj for obj in objects if address(obj) not in wrappers]
        if not releases and (len(by_file) < len(files) or not files or any(flag.startswith("--set") for flag in flags)):
            objects += _template(assumptions, {}, layers, flags)
        for chart, release in sorted(releases.items(), reverse=True):
            namespace = release.namespace or assumptions.namespace
            assumptions = assumptions.model_copy(
                update={"chart": chart, "release": release.name, "namespace": namespace}
            )
            is_last = chart == MAIN_CHART or len(releases) == 1
            objects += _template(
                assumptions, release.values, layers * is_last, [*release.flags, *list(flags) * is_last]
            )
        rendering = Rendering.of(objects, assumptions)
    except InputError as error:
        raise InputError(f"{origin}: {error}" if origin else str(error)) from error
    declarations = {
        c: Declaration(version=r.version, identity=r.identity, unread=r.unread) for c, r in releases.items()
    }
    return replace(rendering, declarations=declarations)


def _ours_among(declared: Sequence[Declared]) -> dict[str, Declared]:
    releases: dict[str, Declared] = {}
    for release in (release for release in declared if MAIN_CHART in release.chart or release.chart == "crds-chart"):
        chart = CRDS_CHART if "crds" in release.chart else MAIN_CHART
        if releases.setdefault(chart, release) is not release:
            raise InputError(f"both {releases[chart].by} and {release.by} install the chart {chart}; give one of them")
    if declared and not releases:
        raise InputError(f"it installs neither of our charts, but {some_of(one.chart for one in declared) or 'none'}")
    return releases


def _template(assumptions: Assumptions, values: Obj, layers: Sequence[Obj], flags: Sequence[str]) -> list[Obj]:
    chart = crds_chart() if assumptions.chart == CRDS_CHART else main_chart()
    where = (f"--namespace={assumptions.namespace}", "--", assumptions.release, chart)
    with flags_for(layered([values, *layers])) as given:
        try:
            return parse_objects(Helm().run("template", *_AS_INSTALLED, *given, *flags, *where), "our chart")
        except HelmFailed as error:
            raise InputError(str(error)) from error
