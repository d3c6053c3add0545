"""Where `crds check` and `crds adopt` get their CRDs."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from gpusteward.cli.helm_options import values_options
from gpusteward.cli.options import Command, Target
from gpusteward.lifecycle.crds.chart import ChartCrds, chart_name, crds_among, fetched, is_chart, read_crds, render_crds
from gpusteward.lifecycle.helm.program import Helm, flags_for
from gpusteward.lifecycle.helm.records import CRDS_CHART
from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.lifecycle.helm.values import are_values, layered
from gpusteward_render.charts import crds_chart
from gpusteward_render.crds import our_crds
from gpusteward_render.errors import InputError


@dataclass(frozen=True)
class OpenedSource:
    """A chart that is ready to render, or plain files of CRDs."""

    origin: str
    # Empty for plain files.
    chart: str
    crds_for: Callable[[ReleaseId], ChartCrds]

    @property
    def no_crd_error(self) -> InputError:
        return InputError(
            f"{self.origin} gives no CRD{' with these values; does a value turn them on?' * bool(self.chart)}"
        )


@dataclass(frozen=True)
class CrdSource:
    chart: str | None
    pull_flags: tuple[str, ...]
    files: tuple[Path, ...]
    assignments: tuple[str, ...]

    @contextmanager
    def opened(self, target: Target) -> Iterator[OpenedSource]:
        if self.pull_flags and not self.chart:
            raise click.UsageError("--version, --repo and --plain-http need --chart.")
        if not (self.chart or self.files or self.assignments):
            yield OpenedSource("our chart", CRDS_CHART, lambda _: ChartCrds(our_crds()))
            return
        documents = [document for file in self.files for document in read_crds(file)]
        if not (self.chart or self.assignments or are_values(documents)):
            yield _plain(documents, ", ".join(map(str, self.files)))
            return
        with fetched(Helm(), self.chart or str(crds_chart()), self.pull_flags) as path:
            if not is_chart(path):
                if self.files or self.assignments:
                    raise InputError(f"{path} is not a chart, so it takes no values")
                yield _plain(read_crds(path), str(path))
                return
            if not all(isinstance(document, dict) for document in documents):
                raise InputError(f"{', '.join(map(str, self.files))} must hold a map of values")
            with flags_for(layered(documents)) as flags:
                flags += [f"--set={assignment}" for assignment in self.assignments]
                render = functools.cache(lambda release: render_crds(target.client, target.helm, path, release, flags))
                yield OpenedSource(self.chart or "our chart", chart_name(target.helm, path), render)


def _plain(documents: list[Any], origin: str) -> OpenedSource:
    crds = ChartCrds(crds_among(documents, origin))
    return OpenedSource(origin, "", lambda _: crds)


def source_options(command: Command) -> Command:
    """Gives the command a `source` argument."""

    @click.option(
        "--chart",
        metavar="CHART",
        help="A chart's folder, archive, REPO/NAME or oci:// address, or a file or folder of CRDs.  "
        "[default: gpusteward's CRDs chart]",
    )
    @click.option(
        "--version", metavar="VERSION", help="The version of a chart that Helm downloads.  [default: the latest]"
    )
    @click.option("--repo", metavar="URL", help="The Helm repository in which to look for --chart.")
    @click.option("--plain-http", is_flag=True, help="Use a registry without TLS.")
    @values_options
    @functools.wraps(command)
    def with_source(
        chart: str | None,
        version: str | None,
        repo: str | None,
        plain_http: bool,
        files: tuple[Path, ...],
        assignments: tuple[str, ...],
        **rest: Any,
    ) -> Any:
        flags = (version and f"--version={version}", repo and f"--repo={repo}", "--plain-http" * plain_http)
        return command(source=CrdSource(chart, tuple(filter(None, flags)), files, assignments), **rest)

    return with_source
