"""The tasks that a NodeSetup wants to run on each node. A Program is also an index of nodes, by their progress."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from gpusteward.controllers.node_setup.records import UNREADABLE, PackageFailure, SetupRecord, has_record, record_of
from gpusteward.controllers.node_setup.tasks import Task, revision_of, stable_tasks, tasks_of
from gpusteward.disruption.drain import Drain
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.node_status import RETRY
from gpusteward.disruption.rollout.revisions import RolloutRecord
from gpusteward.disruption.rollout.storage import StoredRollout
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import Node, is_control_plane, is_selected_for_work
from gpusteward.fleet.vendors.nvidia import mig
from gpusteward.runtime.kube.kinds import NODE_SETUP
from gpusteward.runtime.kube.objects import Obj, has_labels, is_deleting, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward_render.api.kinds.nodesetup import NodeSetupSpec

SETUPS = Source(NODE_SETUP)
HOLDER_PREFIX = f"{NODE_SETUP.name}/"
_OS = "kubernetes.io/os"

SELECTED, COMPLETE, PENDING, FAILED, RECORDED = "selected", "complete", "pending", "failed", "recorded"
# The control-plane nodes that have the selector's labels, but that it does not name.
UNNAMED = "unnamed"


def read_setup(ledger: Ledger, setup: Obj, now: datetime) -> tuple["SetupProgram", StoredRollout]:
    """The NodeSetup's program, and its rollout's record with the revision of the spec."""
    spec, stored = NodeSetupSpec.from_stored(setup.get("spec")), StoredRollout(ledger, setup)
    retry = stored.annotations.get(RETRY)
    tasks = tasks_of(setup, spec, retry)
    if is_deleting(setup):
        # A removal is no revision. The record stays as it is, for a NodeSetup that Git brings back.
        stored.record, stored.is_read_only = (
            RolloutRecord(holder=stored.record.holder, stable=revision_of(spec, tasks)),
            True,
        )
    else:
        stored.want(revision_of(spec, tasks), now)
    contents = stored.record.notes.get("contents") or {f"{task.name} {task.version}": task.content for task in tasks}
    record = stored.record = stored.record.but(notes={"contents": contents})
    canary, stable = spec.rollout.canary, record.for_new_nodes
    for_new_nodes = stable_tasks(setup, stable, retry) if stable else ()
    # With the same versions and no canary, no node in service runs the candidate. So new nodes must try it.
    is_only_for_new_nodes = not canary and list(map(str, for_new_nodes)) == list(map(str, tasks))
    if is_only_for_new_nodes:
        # A canary that is added later must not run the packages again.
        record = stored.record = record.but(trial=record.trial.but(promoted=True))
    is_on_trial = record.is_returning or (record.candidate and not record.trial.promoted)
    program = SetupProgram(
        name_of(setup),
        tuple(sorted(spec.node_selector.items())),
        tasks,
        is_deleting(setup),
        spec,
        revision=record.wanted.digest if record.wanted else "",
        stable_tasks=() if is_only_for_new_nodes and not record.trial.is_held else for_new_nodes,
        canary=tuple(sorted(canary.node_selector.items())) if canary and is_on_trial else (),
        first_contents=tuple(sorted(contents.items())),
    )
    return program, stored


@dataclass(frozen=True)
class SetupProgram:
    name: str
    selector: tuple[tuple[str, str], ...]
    tasks: tuple[Task, ...]
    is_removing: bool
    spec: NodeSetupSpec = field(compare=False)
    revision: str
    # What a new node gets first, while `tasks` are on trial.
    stable_tasks: tuple[Task, ...]
    # The labels of the nodes that must run exactly these packages, and not only these versions.
    canary: tuple[tuple[str, str], ...]
    # What each version of a package did when we first saw the NodeSetup. Nodes set up by 0.2.0 do not record that.
    first_contents: tuple[tuple[str, str], ...]

    @property
    def holder(self) -> str:
        return HOLDER_PREFIX + self.name

    def selects(self, node: Node) -> bool:
        """Whether the NodeSetup selects the node. It selects only Linux nodes, unless its selector names another OS."""
        is_right_os = node.labels.get(_OS, "linux") == dict(self.selector).get(_OS, "linux")
        return is_right_os and is_selected_for_work(node, dict(self.selector))

    def next_task(self, node: Node) -> Task | None:
        return next(self.tasks_for(node), None)

    def tasks_for(self, node: Node) -> Iterator[Task]:
        """The tasks left for the node. Packages are uninstalled wherever they ran, even if the node is deselected."""
        record = record_of(node, self.name)
        if self.is_removing:
            return (task for task in self.tasks if task.name in record.packages)
        if not self.selects(node):
            return iter(())
        if stable := self._stable_tasks_for(node, record):
            return iter(stable)
        is_canary = bool(self.canary) and has_labels(node, dict(self.canary))
        return (task for task in self.tasks if not self._has_run(task, node, record, exactly=is_canary))

    def has_run_all(self, node: Node) -> bool:
        """Whether the node has run exactly these packages."""
        return all(self._has_run(task, node, record_of(node, self.name), exactly=True) for task in self.tasks)

    def is_set_up(self, node: Node) -> bool:
        """Whether the node may take work. The stable revision will do while the spec is on trial."""
        record = record_of(node, self.name)
        if self.is_removing or not self.selects(node) or record is UNREADABLE:
            return False
        has_stable = self.stable_tasks and all(self._has_run(task, node, record) for task in self.stable_tasks)
        return not self.next_task(node) or bool(has_stable and not (record.failure or self._run_on(node)))

    def drains(self, node: Node) -> bool:
        return any(task.drains for task in self.tasks_for(node))

    @property
    def drain(self) -> Drain:
        return Drain(self.spec.drain)

    def failure_on(self, node: Node) -> PackageFailure | None:
        """The failure that blocks the node's next task, or None."""
        record, task = record_of(node, self.name), self.next_task(node)
        if record is UNREADABLE:
            return record.failure if self.is_removing or self.selects(node) else None
        return record.failure if record.failure and task and task.is_attempt(record.failure.attempt) else None

    def __call__(self, node: Node) -> list[str]:
        record = record_of(node, self.name)
        succeeded = (ran_key(task) for task in self.tasks if self._has_run(task, node, record, exactly=True))
        return [*succeeded, *self._groups(node)]

    def _stable_tasks_for(self, node: Node, record: SetupRecord) -> list[Task]:
        """A node that fails on the stable revision waits for the candidate, which may be the fix."""
        if (
            not self.stable_tasks
            or record.failure
            or self.revision in (record.revision, self._run_on(node).get("revision"))
        ):
            return []
        had = {*record.packages, *(task.name for task in self.tasks if self._has_run(task, node, record))}
        return [task for task in self.stable_tasks if task.name not in had and not self._has_run(task, node, record)]

    def _has_run(self, task: Task, node: Node, record: SetupRecord, *, exactly: bool = False) -> bool:
        if task.package:
            content = record.contents.get(task.name) or dict(self.first_contents).get(f"{task.name} {task.version}")
            return record.has(task.name, task.version) and (not exactly or content in (task.content, None))
        is_changing = task.name in (*record.unfinished, self._run_on(node).get("package"))
        had_it = task.name not in record.packages and mig.has_layout(node.labels, task.version) and not is_changing
        return had_it or record.has(task.name, task.version)

    def _run_on(self, node: Node) -> Obj:
        """The notes of our work in progress on the node."""
        hold = hold_of(node)
        return hold.notes if hold and hold.holder == self.holder and hold.step else {}

    def _groups(self, node: Node) -> list[str]:
        groups = [SELECTED] if self.selects(node) else []
        if self.failure_on(node):
            return [*groups, FAILED]
        if self.next_task(node):
            return [*groups, PENDING]
        if self.is_removing:
            return [*groups, RECORDED] if has_record(node, self.name) else groups
        if groups:
            return [SELECTED, COMPLETE]
        return [UNNAMED] if is_control_plane(node) and has_labels(node, dict(self.selector)) else []


def ran_key(task: Task) -> str:
    """The index key of the nodes on which the task has succeeded."""
    return f"ran {task.name}"
