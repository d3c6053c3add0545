"""Options for facts about the cluster that a values file does not give, such as the operating system."""

import functools
import re
from typing import Any

import click

from gpusteward.cli.helm_options import release_name
from gpusteward.cli.options import Command, was_typed
from gpusteward.lifecycle.helm.records import CRDS_CHART, MAIN_CHART
from gpusteward.reports.review.rendering import EXAMPLE_KERNEL
from gpusteward_render.operands.toolkit import RUNTIMES

_WORD = r"[A-Za-z0-9](?:[-._A-Za-z0-9]{0,61}[A-Za-z0-9])?"


def _systems(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    for text in texts:
        if not re.fullmatch(f"{_WORD}:{_WORD}", text):
            raise click.BadParameter(f"{text!r} is not ID:VERSION_ID of an os-release, such as rhel:9.4")
    return tuple(sorted({tuple(text.split(":")) for text in texts}))


def _kernels(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> tuple[str, ...]:
    # As node feature discovery spells them.
    spelled = {text: re.sub(r"[^-\w.]", "_", text, flags=re.ASCII).strip("-_.") for text in texts}
    for text, kernel in spelled.items():
        if not re.fullmatch(_WORD, kernel):
            raise click.BadParameter(f"{text!r} is not what `uname -r` prints, such as {EXAMPLE_KERNEL}")
    return tuple(sorted(set(spelled.values())))


def node_options(command: Command) -> Command:
    """Gives the command `systems`, `kernels` and `runtimes` arguments."""
    systems = click.option(
        "--os",
        "systems",
        multiple=True,
        default=["ubuntu:24.04"],
        show_default=True,
        metavar="ID:VERSION",
        callback=_systems,
        help="An operating system of the GPU nodes. May be repeated.",
    )
    kernels = click.option(
        "--kernel",
        "kernels",
        multiple=True,
        default=[EXAMPLE_KERNEL],
        show_default=True,
        metavar="VERSION",
        callback=_kernels,
        help="A kernel of the GPU nodes, for a precompiled driver. May be repeated.",
    )
    runtimes = click.option(
        "--runtime",
        "runtimes",
        type=click.Choice(RUNTIMES),
        multiple=True,
        default=["containerd"],
        show_default=True,
        callback=lambda _context, _option, names: tuple(sorted(set(names))),
        help="A container runtime of the GPU nodes. May be repeated.",
    )
    return systems(kernels(runtimes(command)))


release_option = click.option(
    "--release",
    type=release_name,
    default=MAIN_CHART,
    show_default=True,
    metavar="NAME",
    help="The release that the values are for.",
)


def assumption_options(command: Command) -> Command:
    """Gives the command a `stated` argument: the fields of Assumptions that the user typed."""

    @node_options
    @release_option
    @click.option(
        "--chart",
        type=click.Choice([MAIN_CHART, CRDS_CHART]),
        default=MAIN_CHART,
        show_default=True,
        help="The chart that the values are for.",
    )
    @functools.wraps(command)
    def with_stated(**options: Any) -> Any:
        context = click.get_current_context()
        names = ("systems", "kernels", "runtimes", "release", "chart", "namespace")
        stated = {name: context.params[name] for name in filter(was_typed, names)}
        return command(stated=stated, **{name: value for name, value in options.items() if name not in names})

    return with_stated
