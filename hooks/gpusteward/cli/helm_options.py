"""Options of the commands that deal with Helm."""

import re
from pathlib import Path

import click

from gpusteward.cli.options import Command, namespace_name

_RELEASE_NAME = re.compile(r"(?=.{1,53}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


def release_name(text: str) -> str:
    """A click type."""
    if not _RELEASE_NAME.fullmatch(text):
        raise ValueError(f"{text!r} is not a Helm release name: up to 53 lower-case letters, digits, hyphens and dots")
    return text


def values_options(command: Command) -> Command:
    """Gives the command `files` and `assignments` arguments."""
    files = click.option(
        "-f",
        "--values",
        "files",
        multiple=True,
        type=click.Path(path_type=Path),
        help="A values file, or - for standard input. May be repeated.",
    )
    assignments = click.option(
        "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="A value, as for Helm. May be repeated."
    )
    return files(assignments(command))


storage_option = click.option(
    "--storage-namespace",
    "record_namespaces",
    type=namespace_name,
    multiple=True,
    metavar="NAME",
    help="Look for Helm's records here too, as with Flux's storageNamespace. May be repeated.",
)
from_release_option = click.option(
    "--from-release",
    "from_releases",
    multiple=True,
    metavar="[NAMESPACE/]NAME",
    help="Take the CRDs over from this installed release. May be repeated.",
)
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Run every check and show what would be done, but change nothing."
)


account_option = click.option(
    "--account", metavar="NAME", help="The hook's ServiceAccount, which shows which installer runs the hook."
)
declared_option = click.option(
    "--declared",
    metavar="KIND/[NAMESPACE/]NAME,...",
    help="The objects of this revision. With --account, other objects of an earlier installer are deleted.",
)
