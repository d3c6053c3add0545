"""The options that select the cluster and the namespace."""

import click
import pytest
from click.shell_completion import ShellComplete

import cli_reference
from gpusteward.cli.main import main
from tests.support.cli import gpusteward


@pytest.mark.parametrize(
    "option",
    [
        "reconcile -n",
        "reconcile --operand-namespace",
        "reconcile --workload-namespace",
        "release check it --storage-namespace",
        "hook pre-upgrade --adopt-namespace",
        "hook pre-upgrade --operand-namespace",
        "render -f - -n",
    ],
)
@pytest.mark.parametrize("name", ["", "Team", "a,b", "a\n", "n" * 64])
def test_what_cannot_name_a_namespace_is_bad_usage(option, name):
    result = gpusteward(*option.split(), name)
    assert result.exit_code == 2
    assert f"{name!r} is not the name of a namespace" in result.stderr


def test_kubeconfig_completes_to_files():
    completions = ShellComplete(main, {}, "gpusteward", "").get_completions(["plan", "--kubeconfig"], "")
    assert [completion.type for completion in completions] == ["file"]


def test_every_number_has_an_upper_bound():
    """A huge number overflows when it is added to a time."""
    options = [(context.command_path, p) for context in cli_reference.contexts() for p in context.command.params]
    numbers = [(command, p) for command, p in options if isinstance(p.type, click.types.IntParamType)]
    assert len(numbers) > 10
    assert [(command, p.name) for command, p in numbers if getattr(p.type, "max", None) is None] == []
