import os
import pkgutil
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import cli_reference
from gpusteward.cli import commands, hooks
from gpusteward.cli.main import main
from tests.support.cli import gpusteward

CONTEXTS = {context.command_path: context for context in cli_reference.contexts()}
COMMANDS = list(CONTEXTS)
GROUPS = [path for path, context in CONTEXTS.items() if isinstance(context.command, click.Group)]


def parse(words):
    """Raises a usage error for an unknown command or option. It converts no value, so the files need not exist."""
    command, rest = main, words
    while isinstance(command, click.Group) and rest and not rest[0].startswith("-"):
        _, command, rest = command.resolve_command(click.Context(command), rest)
    command.make_parser(click.Context(command)).parse_args(rest)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_help_has_an_example_whose_options_exist(command):
    result = gpusteward(*command.split()[1:], "--help")
    assert result.exit_code == 0
    example = result.stdout.partition("Example:\n")[2].partition("\n\n")[0].replace("\\\n", "")
    assert command in example
    for line in example.splitlines():
        for step in line.split(" | "):
            program, *words = shlex.split(step, comments=True) or [""]
            if program == "gpusteward":
                parse(words)


def help_at_80_columns(command):
    # On a terminal of 80 columns, click wraps at 78.
    return CliRunner().invoke(main, [*command.split()[1:], "--help"], terminal_width=78).stdout


def test_the_commands_are_grouped_by_task():
    headings = [line for line in help_at_80_columns("gpusteward").splitlines()[1:] if line[:1].isalpha()]
    assert headings == ["Options:", "Look:", "Operate:", "Review:", "Install:", "Internal:"]


@pytest.mark.parametrize("group", GROUPS)
def test_each_summary_is_the_first_sentence_of_its_help_and_fits_one_line(group):
    context = CONTEXTS[group]
    listed = [line.split(maxsplit=1) for line in help_at_80_columns(group).splitlines()]
    for name in context.command.list_commands(context):
        task = context.command.get_command(context, name).help.partition("\n\n")[0]
        assert task.endswith(".") and [name, task] in listed


@pytest.mark.parametrize("package", [commands, hooks], ids=["commands", "hooks"])
def test_every_module_is_listed_once(package):
    modules = [module.name.strip("_").replace("_", "-") for module in pkgutil.iter_modules(package.__path__)]
    assert sorted(name for section in package.SECTIONS.values() for name in section) == sorted(modules)


def test_listing_the_commands_imports_none_of_them():
    program = (
        "import sys; from gpusteward.cli.main import main; main(['-h'], standalone_mode=False); print(*sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    modules = result.stdout.splitlines()[-1].split()
    assert "gpusteward.cli.main" in modules
    assert [name for name in modules if name.startswith(("gpusteward.cli.commands.", "pydantic", "kubernetes"))] == []


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("reconc", ["reconcile"]),
        ("hook post", ["post-upgrade"]),
        ("plan --kube", ["--kubeconfig"]),
        ("plan -o j", ["json"]),
    ],
)
def test_bash_completes_commands_options_and_values(typed, offered):
    script = """
        eval "$(_GPUSTEWARD_COMPLETE=bash_source gpusteward)"
        COMP_WORDS=(gpusteward "$@") COMP_CWORD=$#
        _gpusteward_completion gpusteward
        echo "${COMPREPLY[@]}"
    """
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "KUBECONFIG": "/nonexistent"}
    result = subprocess.run(["bash", "-c", script, "bash", *typed.split()], env=env, capture_output=True, text=True)
    assert result.stdout.split() == offered, result.stderr


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_other_shells_get_a_completion_script(shell, monkeypatch, capsys):
    monkeypatch.setenv("_GPUSTEWARD_COMPLETE", f"{shell}_source")
    with pytest.raises(SystemExit, match="0"):
        main([], prog_name="gpusteward")
    assert f"_GPUSTEWARD_COMPLETE={shell}_complete" in capsys.readouterr().out
