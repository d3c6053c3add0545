"""Runs the demo's commands for real, and shows each with what it printed."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click

from gpusteward.runtime.errors import Problem
from gpusteward.runtime.text import printable


class Narrator:
    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self._folder = folder
        self._environment = environment
        self._steps = 0

    def step(self, title: str) -> None:
        self._steps += 1
        click.secho(f"\n{self._steps}. {title}", bold=True)

    def note(self, text: str) -> None:
        click.echo(printable(text))

    def simulated(self, text: str) -> None:
        click.secho(f"Simulated: {text}", fg="yellow")

    def show(self, command: str, lines: int | None = None) -> str:
        """Prints the command and its output, or only the first lines of that."""
        click.secho(f"$ {command}", fg="cyan")
        output = self.run(command, coloured=sys.stdout.isatty())
        for line in output.splitlines()[:lines]:
            click.echo(f"  {line}".rstrip())
        return output

    def run(self, command: str, coloured: bool = False) -> str:
        program, *args = shlex.split(command)
        launcher = [sys.executable, "-m", program] if program == "gpusteward" else [program]
        width = {"COLUMNS": str(max(shutil.get_terminal_size((120, 0)).columns - 2, 40))}
        result = subprocess.run(
            [*launcher, *args],
            cwd=self._folder,
            env=self._environment | width | ({"FORCE_COLOR": "1"} if coloured else {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if result.returncode:
            raise Problem(f"`{command}` exited with {result.returncode}:\n{result.stdout}")
        return result.stdout
