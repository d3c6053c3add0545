"""The tasks that a NodeSetup wants to run on each node. A Program is also an index of nodes, by their progress."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain

from gpusteward.controllers.node_setup.records import (
    LAYOUT,
    UNREADABLE,
    PackageFailure,
    SetupRecord,
    has_record,
    record_of,
)
from gpusteward.controllers.node_setup.tasks import Task, layout_task, revision_of, stable_tasks, tasks_of
from gpusteward.disruption.drain import Drain
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.node_status import RETRY
from gpusteward.disruption.rollout.revisions import RolloutRecord
from gpusteward.disruption.rollout.storage import StoredRollout
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import Node, is_control_plane, is_selected_for_work
from gpusteward.fleet.vendors.nvidia import keys, mig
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
    added = _added_layouts(stored.record, spec)
    record = stored.record = stored.record.but(notes={"contents": contents} | ({"added": list(added)} if added else {}))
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
        added_layouts=added,
        is_returning=record.is_returning,
        retry=retry,
    )
    return program, stored


def _added_layouts(record: RolloutRecord, spec: NodeSetupSpec) -> tuple[str, ...]:
    is_changing = record.candidate or record.is_returning
    if not (is_changing and record.stable) or record.stable.work.get("migConfig"):
        return ()
    return tuple(dict.fromkeys(filter(None, (*record.notes.get("added", ()), spec.mig_config))))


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
    # The layouts that have been on trial since a stable revision with none. On the way back, each is undone.
    added_layouts: tuple[str, ...]
    is_returning: bool
    retry: str | None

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
        missing = (task for task in self.tasks if not self._has_run(task, node, record, exactly=is_canary))
        if self.is_returning and self._has_an_added_layout(record):
            return chain(missing, [replace(layout_task(record.earlier_layout, self.retry), uninstall=True)])
        return missing

    def earlier_layout(self, node: Node, task: Task) -> str:
        """The layout to go back to, once this task has begun on the node."""
        record = record_of(node, self.name)
        is_known = task.package or self._has_an_added_layout(record)
        return record.earlier_layout if is_known else node.labels.get(keys.MIG_CONFIG) or "all-disabled"

    def _has_an_added_layout(self, record: SetupRecord) -> bool:
        has_one = record.packages.get(LAYOUT) in self.added_layouts or (
            self.added_layouts and LAYOUT in record.unfinished
        )
        return bool(has_one and record.earlier_layout)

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
