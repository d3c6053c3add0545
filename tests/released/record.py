"""Rewrites the fixtures of the last release, from its commit. Those of earlier ones stay as they were recorded."""

import sys
from functools import partial

from gpusteward_sandbox.released import VERSION, released_tree
from gpusteward_sandbox.sandbox import start_sandbox
from tests.released import at_rest, surface
from tests.released.marks import case_name
from tests.released.operations import OPERATIONS
from tests.released.programs import Released
from tests.released.scene import Scene
from tests.released.stored import FOLDER, capture, text_of

_NEVER_STOPPED = case_name(999)


def record_steps(operation, cluster, released):
    scene, steps = Scene(cluster, operation, [_NEVER_STOPPED], released), {}

    def note(gate):
        if (writes := gate.writes(_NEVER_STOPPED)) not in steps:
            scene.wait_until_settled()
            steps[writes] = capture(scene, scene.look(), _NEVER_STOPPED)

    scene.run_and_stop(released, note)
    assert scene.is_done(scene.look(), _NEVER_STOPPED), scene.describe(_NEVER_STOPPED)
    assert list(steps) == list(range(len(steps)))
    return text_of(list(steps.values()))


def record_at_rest(cluster, released):
    fleet = at_rest.Fleet(cluster)
    fleet.make(released)
    return fleet.as_fixture()


def main(names):
    """Records the named fixtures, or all of them if none is named."""
    (FOLDER / VERSION).mkdir(exist_ok=True)
    surface.fixture_of(VERSION).write_text(surface.text_of(released_tree()))
    recordings = {each.name: partial(record_steps, each) for each in OPERATIONS} | {at_rest.NAME: record_at_rest}
    for name, record in recordings.items():
        if name in names or not names:
            with start_sandbox(audit=False) as cluster:
                released = Released(cluster)
                released.install()
                (FOLDER / VERSION / f"{name}.yaml").write_text(record(cluster, released))
            print(f"Recorded {name}.", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
