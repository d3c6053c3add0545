"""Output. Text from a cluster may hold anything, so none of it reaches a terminal as markup or control codes."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from gpusteward.runtime.text import printable
from gpusteward_render.documents import dump_yaml


def say(text: str = "") -> None:
    click.echo(printable(text))


def warn(text: str) -> None:
    click.echo(f"Warning: {printable(text)}", err=True)


def print_data(data: Any, output: str) -> None:
    """For `-o json` and `-o yaml`."""
    click.echo(json.dumps(data, indent=2) if output == "json" else dump_yaml(data).removesuffix("\n"))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, as kubectl prints them. Nothing is cut, so a name can always be copied."""
    from rich.cells import cell_len

    cells = [[header.upper() for header in headers], *([printable(" ".join(str(c).split())) for c in r] for r in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        click.echo("   ".join(padded).rstrip())


@contextmanager
def progress(doing: str) -> Iterator[None]:
    """A spinner on a terminal, and one plain line elsewhere. Both go to standard error."""
    if not sys.stderr.isatty():
        click.echo(f"{printable(doing)}...", err=True)
        yield
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(printable(doing))):
        yield


@contextmanager
def progress_bar(doing: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar. Without a terminal, it prints a line for each 10%."""
    if sys.stderr.isatty():
        with click.progressbar(length=total, label=printable(doing), show_pos=True, file=sys.stderr) as bar:
            yield bar.update
        return
    done = 0

    def advance(count: int) -> None:
        nonlocal done
        if (done + count) * 10 // max(total, 1) > done * 10 // max(total, 1):
            click.echo(f"{printable(doing)}: {done + count} of {total}", err=True)
        done += count

    yield advance
