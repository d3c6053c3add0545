"""Generates the reference pages of the API and of both charts' values."""

from collections.abc import Iterator

from gpusteward_render.api.base import API_VERSION
from gpusteward_render.api.common import Resources, Toleration
from gpusteward_render.api.registry import definitions
from gpusteward_render.reference import Shared, describe, page, shared_types
from gpusteward_render.values.crd_ownership import CrdsChartValues
from gpusteward_render.values.main_chart import MainValues

OWNED = ()


def files() -> dict[str, str]:
    return {"docs/reference/api.md": page(_api()), "docs/reference/values.md": page(_values())}


def _api() -> Iterator[str]:
    kinds = definitions().values()
    shared = shared_types(model for kind in kinds for model in (kind.spec, kind.status))
    yield "# API reference"
    yield (
        f"Every kind is in `{API_VERSION}`, and `kubectl get gpusteward` lists them all. Defaults are applied "
        "when a resource is read, and never stored in it. `kubectl explain KIND.spec` shows the same fields."
    )
    yield " · ".join(f"[{name}](#{name.lower().replace(' ', '-')})" for name in (*definitions(), "Shared types"))
    for kind in kinds:
        yield f"## {kind.kind}"
        scope = "Namespaced" if kind.namespaced else "Cluster-scoped"
        limit = f" Names have at most {kind.max_name_length} characters." if kind.max_name_length else ""
        yield f"{kind.description} {scope}, `{'`, `'.join(kind.short_names)}` for short.{limit}"
        for part, model in (("spec", kind.spec), ("status", kind.status)):
            yield f"### {kind.kind} {part}"
            yield from describe(model, shared)
    yield from _shared(shared)


def _values() -> Iterator[str]:
    shared = (Resources, Toleration)
    yield "# Values reference"
    yield "Each chart's schema refuses a key that is not listed here."
    for chart, model in (("gpusteward", MainValues), ("gpusteward-crds", CrdsChartValues)):
        yield f"## The chart {chart}"
        yield from describe(model, shared)
    yield from _shared(shared)


def _shared(models: Shared) -> Iterator[str]:
    yield "## Shared types"
    for model in models:
        yield f"### {model.__name__}"
        yield from describe(model, models)
