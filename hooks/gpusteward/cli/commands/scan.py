import io
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from gpusteward.agent.health_check import HealthCheck, HealthChecker
from gpusteward.agent.scan import IGNORE, findings, messages_in_file, messages_of_machine
from gpusteward.cli.options import host_root_option, output_option
from gpusteward.cli.terminal import print_data, print_table, say, warn
from gpusteward.fleet.vendors.table import AGENT_PROBE
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.text import sentence
from gpusteward_render.errors import InputError


@click.command("scan")
@click.option(
    "-f",
    "--file",
    "files",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Read a saved dmesg, journal or syslog instead of this machine; - is standard input. May be repeated.",
)
@host_root_option
@output_option
def command(files: tuple[Path, ...], host_root: Path, output: str) -> None:
    """Find GPU faults on this machine or in a saved log.

    It finds the faults of NVIDIA GPUs, and exits 1 if a GPU needs attention. It needs no cluster, and changes nothing.
    A saved log does not show whether a fault has been repaired since.

    \b
    Example:
      gpusteward scan
      journalctl -k | gpusteward scan -f -
    """
    check = HealthCheck() if files else HealthChecker(host_root).check()
    if check.trouble:
        warn(f"{AGENT_PROBE.library} was not asked, or gave no answer: {check.trouble}")
    try:
        found = findings(_messages_in(files) if files else messages_of_machine(host_root), check)
    except Problem as problem:
        raise InputError(f"{problem}. Run it as root, or give a saved log with -f") from problem
    if output != "table":
        print_data({"findings": found}, output)
    elif found:
        print_table(("fault", "pci", "uuid", "times", "remedy", "meaning"), map(_row, found))
    else:
        say("No fault was found.")
    click.get_current_context().exit(int(any(finding["action"] != IGNORE for finding in found)))


def _messages_in(files: tuple[Path, ...]) -> Iterator[str]:
    for path in files:
        try:
            with io.BufferedReader(sys.stdin.buffer if str(path) == "-" else path.open("rb", buffering=0)) as stream:  # type: ignore[type-var]
                yield from messages_in_file(stream, str(path))
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error


def _row(finding: Obj) -> list[object]:
    return [
        *(finding[field] or "-" for field in ("reason", "pci", "uuid", "count", "action")),
        sentence(finding["note"]),
    ]
