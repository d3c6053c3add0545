"""The `gpusteward` command."""

import os
import signal
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Any, cast

import click

from gpusteward.cli import commands
from gpusteward.cli.groups import LazyGroup
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.text import printable
from gpusteward_render import __version__
from gpusteward_render.errors import InputError


class _Main(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, Problem) as error:
            reason = printable(str(error))
            click.echo(f"Error: {reason}", err=True)
            if termination_log := os.environ.get("GPUSTEWARD_TERMINATION_LOG"):
                Path(termination_log).write_text(reason, encoding="utf-8")
            ctx.exit(2 if isinstance(error, InputError) else 1)


@click.group(
    cls=_Main,
    package=commands.__name__,
    sections=commands.SECTIONS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__)
def main() -> None:
    """Keep the GPU nodes of a Kubernetes cluster in service.

    Exit status 0 means success, 1 means that a problem was found, and 2 means bad usage or input.

    \b
    Example:
      gpusteward status
      gpusteward recovery approve --help
    """
    # Another encoding may lack the characters of a name, or the symbols of the fleet map.
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8")
    # A container's first process ignores a signal that it does not handle, and would keep writing until killed.
    if os.getpid() == 1:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
