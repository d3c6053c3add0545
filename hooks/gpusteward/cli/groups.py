"""A command group that imports a subcommand only to run it, so that start-up and `--help` stay fast."""

import importlib
import keyword
from collections.abc import Mapping
from typing import Any

import click

# The headings of a help page. Under each, the names of its commands with their summaries.
Sections = Mapping[str, Mapping[str, str]]


class LazyGroup(click.Group):
    """Each subcommand is the `command` of a module in `package`, and is listed in `sections`."""

    def __init__(self, *args: Any, package: str, sections: Sections, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.package, self.sections = package, sections

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for section in self.sections.values() for name in section)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        # The command `import` is in `import_.py`, and `pre-delete` is in `pre_delete.py`.
        module = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name.replace("-", "_")
        command: click.Command = importlib.import_module(f"{self.package}.{module}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.list_commands(ctx)))
        for heading, summaries in self.sections.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in summaries.items()])
