"""The tasks that a NodeSetup wants to run on each node. A Program is also an index of nodes, by their progress."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from gpusteward.controllers.node_setup.records import UNREADABLE, PackageFailure, has_record, record_of
from gpusteward.disruption.drain import Drain
from gpusteward.disruption.node_status import RETRY
from gpusteward.fleet.nodes import Node, is_control_plane, is_selected_for_work
from gpusteward.fleet.records import digest
from gpusteward.runtime.kube.kinds import NODE_SETUP
from gpusteward.runtime.kube.objects import Obj, annotations_of, has_labels, is_deleting, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward_render.api.kinds.nodesetup import NodeSetupSpec
from gpusteward_render.api.node_work import Package

SETUPS = Source(NODE_SETUP)
HOLDER_PREFIX = f"{NODE_SETUP.name}/"
_OS = "kubernetes.io/os"

SELECTED, COMPLETE, PENDING, FAILED, RECORDED = "selected", "complete", "pending", "failed", "recorded"
# The control-plane nodes that have the selector's labels, but that it does not name.
UNNAMED = "unnamed"


@dataclass(frozen=True)
class Task:
    package: Package = field(compare=False)
    uninstall: bool
    # A digest of everything that could make a failed task succeed.
    attempt: str

    def __str__(self) -> str:
        name = self.package.name
        return f"the uninstall step of {name}" if self.uninstall else f"package {name} {self.package.version}"


@dataclass(frozen=True)
class SetupProgram:
    name: str
    selector: tuple[tuple[str, str], ...]
    tasks: tuple[Task, ...]
    is_removing: bool
    spec: NodeSetupSpec = field(compare=False)

    @classmethod
    def of(cls, setup: Obj) -> "SetupProgram":
        spec, is_removing = NodeSetupSpec.from_stored(setup.get("spec")), is_deleting(setup)
        packages = [p for p in reversed(spec.packages) if p.uninstall] if is_removing else spec.packages
        tasks = tuple(Task(package, is_removing, _attempt(setup, package)) for package in packages)
        return cls(name_of(setup), tuple(sorted(spec.node_selector.items())), tasks, is_removing, spec)

    @property
    def holder(self) -> str:
        return HOLDER_PREFIX + self.name

    @property
    def version(self) -> str:
        """The rollout's version. Promotions and halts are stored under it, so these texts must never change."""
        packages = (task.package for task in self.tasks)
        if self.is_removing:
            return digest([f"the uninstall step of {package.name}" for package in packages])
        return digest([f"package {package.name} {package.version}" for package in packages])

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
            return (task for task in self.tasks if task.package.name in record.packages)
        missing = (task for task in self.tasks if not record.has(task.package.name, task.package.version))
        return missing if self.selects(node) else iter(())

    def drains(self, node: Node) -> bool:
        return any(task.package.drains for task in self.tasks_for(node))

    @property
    def drain(self) -> Drain:
        return Drain(self.spec.drain)

    def failure_on(self, node: Node) -> PackageFailure | None:
        """The failure that blocks the node's next task, or None."""
        record, task = record_of(node, self.name), self.next_task(node)
        if record is UNREADABLE:
            return record.failure if self.is_removing or self.selects(node) else None
        return record.failure if record.failure and task and record.failure.attempt == task.attempt else None

    def __call__(self, node: Node) -> list[str]:
        record = record_of(node, self.name)
        succeeded = (ran_key(package) for package in self.spec.packages if record.has(package.name, package.version))
        return [*succeeded, *self._groups(node)]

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


def ran_key(package: Package) -> str:
    """The index key of the nodes on which the package has succeeded."""
    return f"ran {package.name}"


def _attempt(setup: Obj, package: Package) -> str:
    # The package is taken as it was typed. With a later release's defaults in it, an upgrade would retry every failure.
    typed = next(entry for entry in setup["spec"]["packages"] if entry["name"] == package.name)
    secrets = setup["spec"].get("imagePullSecrets")
    return digest(typed, secrets, is_deleting(setup), annotations_of(setup).get(RETRY))
