"""What `make e2e` does before it starts anything."""

import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from e2e.__main__ import TESTS, main
from gpusteward_sandbox.fleet import gpu_node


def run(*args, cluster):
    return subprocess.run([sys.executable, "-m", *args], env=cluster.environment(), capture_output=True, text=True)


@pytest.mark.parametrize(("flags", "status"), [((), 1), (("--if-possible",), 0)])
def test_a_machine_that_cannot_host_the_node_says_why(monkeypatch, flags, status):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    result = CliRunner().invoke(main, flags)
    assert result.exit_code == status
    assert "cannot host a node: it needs root" in result.output


def test_the_current_context_is_never_used(bare):
    result = run("pytest", TESTS, "-p", "no:cacheprovider", cluster=bare)
    assert result.returncode == 2
    assert "never use the current context" in result.stdout
    assert bare.writes() == []


def test_a_cluster_with_a_gpu_is_refused(bare):
    bare.create(gpu_node("precious"))
    result = run("e2e", "--context=sandbox", cluster=bare)
    assert result.returncode == 2
    assert "does not look disposable, so nothing was changed: it has Node precious" in result.stdout
    assert bare.writes() == []
