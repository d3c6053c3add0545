from collections import Counter

import pytest

from gpusteward_sandbox.sandbox import start_sandbox
from tests.chaos.disturbances import undisturbed
from tests.support.recycler import Recycler

_RUNS = "disturbed runs"


@pytest.fixture(scope="session")
def undisturbed_runs():
    """By scenario: its outcome, and how many writes it took."""
    return {}


@pytest.fixture
def survives(recycler, undisturbed_runs, record_property):
    """Runs a scenario under a disturbance, and asserts that it ends as an undisturbed run does.

    Returns whether the disturbance happened. It does not if the work ends before the write that triggers it.
    """

    def run(kind, disturbance, arguments, sandbox):
        print(f"--- {kind.__name__}: {disturbance.__name__} {arguments}")
        scenario = kind(sandbox)
        with scenario.watched():
            was_disturbed = disturbance(scenario, *arguments)
        return scenario.outcome(), was_disturbed, len(scenario.writes)

    def survives(kind, disturbance, *arguments, sandbox=recycler):
        if kind not in undisturbed_runs:
            outcome, _, writes = run(kind, undisturbed, (), recycler)
            undisturbed_runs[kind] = outcome, writes
        outcome, was_disturbed, _ = run(kind, disturbance, arguments, sandbox)
        assert outcome == undisturbed_runs[kind][0]
        if was_disturbed:
            record_property(_RUNS, f"{kind.__name__} {disturbance.__name__}")
        return was_disturbed

    return survives


@pytest.fixture
def own_sandbox():
    """For a test that stops the API server. Its etcd syncs to disk, as a real one does."""
    with start_sandbox(durable=True) as sandbox:
        yield Recycler(sandbox)


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.getreports("passed")
    runs = Counter(value for report in reports for name, value in report.user_properties if name == _RUNS)
    if runs:
        terminalreporter.section(f"{runs.total()} disturbed runs ended as an undisturbed one does")
        for name, count in sorted(runs.items()):
            terminalreporter.line(f"{count:4} {name}")
