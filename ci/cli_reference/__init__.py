"""Generates docs/reference/cli.md from the help of the commands."""

import inspect
import textwrap
from collections import Counter
from collections.abc import Iterator

import click

from gpusteward.cli.commands import SECTIONS
from gpusteward.cli.main import main
from gpusteward_render.charts import CHECKOUT
from gpusteward_render.reference import page, table

PAGE = CHECKOUT / "docs" / "reference" / "cli.md"
# An option that at least this many commands have is described once, under "Common options".
_COMMON_FROM = 4

Option = tuple[str, str]


def contexts(context: click.Context | None = None) -> Iterator[click.Context]:
    """A click context for each command. A group comes before its subcommands."""
    context = context or click.Context(main, info_name="gpusteward", help_option_names=[])
    yield context
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            if (command := group.get_command(context, name)) and not command.hidden:
                yield from contexts(click.Context(command, context, name))


def text() -> str:
    return page(_blocks())


def _blocks() -> Iterator[str]:
    root, *commands = contexts()
    uses = Counter(option for context in commands for option in _options(context))
    common = [option for option, count in uses.items() if count >= _COMMON_FROM]
    yield "# Command reference"
    yield from _help(root)
    yield "It also runs as `kubectl gpusteward`. For completion, add one of these to your shell's start-up file:"
    yield _shell(
        'eval "$(_GPUSTEWARD_COMPLETE=bash_source gpusteward)"\n'
        'eval "$(_GPUSTEWARD_COMPLETE=zsh_source gpusteward)"\n'
        "_GPUSTEWARD_COMPLETE=fish_source gpusteward | source"
    )
    for heading, summaries in SECTIONS.items():
        rows = ((f"[`{name}`](#gpusteward-{name})", summary) for name, summary in summaries.items())
        yield table((heading, "Task"), rows)
    yield "## Common options"
    yield _table(common)
    for context in commands:
        options = _options(context)
        arguments = [piece for piece in context.command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
        yield f"{'##' if context.parent is root else '###'} {context.command_path}"
        yield f"`{' '.join([context.command_path, *arguments])}`" if arguments else ""
        yield from _help(context)
        yield _table([option for option in options if option not in common])
        if shared := [flags.split(", ")[-1].split()[0] for flags, meaning in options if (flags, meaning) in common]:
            yield f"[Common options](#common-options): `{'`, `'.join(shared)}`."


def _help(context: click.Context) -> Iterator[str]:
    for paragraph in inspect.cleandoc(context.command.help or "").split("\n\n"):
        # click leaves a paragraph that starts with \b unwrapped.
        heading, _, example = paragraph.removeprefix("\b\n").partition("\n")
        if heading.startswith("Example"):
            yield _shell(textwrap.dedent(example))
        elif paragraph.startswith("\b"):
            yield f"```text\n{paragraph[2:]}\n```"
        else:
            yield paragraph


def _options(context: click.Context) -> list[Option]:
    options = (parameter for parameter in context.command.params if isinstance(parameter, click.Option))
    return list(filter(None, (option.get_help_record(context) for option in options)))


def _table(options: list[Option]) -> str:
    return table(("Option", "Meaning"), ((f"`{flags}`", meaning) for flags, meaning in options))


def _shell(lines: str) -> str:
    return f"```sh\n{lines}\n```"
