"""Writes the fixtures anew, from the released commit."""

from gpusteward_sandbox.released import released_tree
from gpusteward_sandbox.sandbox import start_sandbox
from tests.released import surface
from tests.released.marks import case_name
from tests.released.operations import OPERATIONS
from tests.released.programs import Released
from tests.released.scene import Scene
from tests.released.stored import FOLDER, capture, text_of

_MORE_THAN_ENOUGH = 25


def record(cluster, operation):
    released = Released(cluster, released_tree("0.1.0"))
    released.install()
    scene = Scene(cluster, operation, map(case_name, range(_MORE_THAN_ENOUGH + 1)), released)
    last, statuses = scene.cases[-1], {}

    def note_status(gate):
        # Once more, for what Kubernetes' controllers did after the release had left.
        released.reconcile(gate, may_complain=True)
        scene.calm_down()
        statuses[gate.writes(last)] = capture(scene, scene.look(), last)["resource"]["status"]

    statuses[0] = capture(scene, scene.look(), last)["resource"]["status"]
    writes = scene.run_and_stop(released, note_status)
    seen = scene.look()
    assert scene.is_done(seen, last), scene.describe(last)
    assert list(writes.values()) == [min(number, writes[last]) for number in range(len(writes))], writes
    steps = [capture(scene, seen, case) for case in scene.cases[: writes[last] + 1]]
    # Between two waits it is a race which writes of the status land, so a step has that of the wait before it.
    for number, step in enumerate(steps):
        step["resource"]["status"] = statuses[max(at for at in statuses if at <= number)]
    return steps


def main():
    surface.FIXTURE.write_text(surface.text_of(released_tree("0.1.0")))
    for operation in OPERATIONS:
        with start_sandbox(audit=False) as cluster:
            steps = record(cluster, operation)
        (FOLDER / f"{operation}.yaml").write_text(text_of(steps))
        print(f"{operation}: {len(steps) - 1} writes")


if __name__ == "__main__":
    main()
