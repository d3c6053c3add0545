"""What a maintenance remembers about the edits to its spec.

A node stores a digest of the spec as it was typed, reason included. This history says which revision each digest
stands for, so that an edit which changes nothing for a node leaves that node alone.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Self

from gpusteward.disruption.rollout.revisions import Revision
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.records import Record, digest
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.kube.objects import Obj, pick
from gpusteward.runtime.text import cut
from gpusteward_render.api.kinds.plannedmaintenance import PlannedMaintenanceSpec

_MAX_EDITS = 50
# The name of a package whose version is the release of the kernel that it installs.
_KERNEL = "kernel"


class Edit(NamedTuple):
    revision: str
    # A digest of everything that could make a failed node succeed.
    attempt: str


class VisibleState(NamedTuple):
    """What a Node shows of the things that a maintenance may change."""

    kernel: str = ""
    layout: str = ""

    @classmethod
    def of(cls, node: Node) -> "VisibleState":
        has_failed = node.labels.get(keys.MIG_STATE) != "success"
        return cls(node.kernel_version, "" if has_failed else node.labels.get(keys.MIG_CONFIG, ""))

    def meets(self, goal: "VisibleState") -> bool:
        """A package's version names a kernel with or without its flavour, as in 6.8.0-60 and 6.8.0-60-generic."""
        return (not goal.kernel or f"{self.kernel}-".startswith(f"{goal.kernel}-")) and goal.layout in ("", self.layout)


class EditHistory(Record):
    # A digest of the reason and the selector. A resource that is created with others is another maintenance.
    purpose: str = ""
    first_revision: str = ""
    first_goal: VisibleState | None = None
    # By the digest of the typed spec, the oldest first.
    edits: dict[str, Edit] = {}
    # Whether there has been more than one. The rollout then keeps a copy of this history.
    edited: bool = False
    # What most of its nodes had when it began.
    before: VisibleState | None = None

    def with_spec(self, typed: Obj, spec: PlannedMaintenanceSpec) -> Self:
        revision, attempted = revision_of(typed, spec).digest, pick(spec.without_defaults(), "packages", "verify")
        edits = self.edits | {work_of(typed): Edit(revision, digest(revision, attempted))}
        return self.but(
            purpose=purpose_of(spec),
            first_revision=self.first_revision or revision,
            first_goal=self.first_goal if self.first_revision else goal_of(spec),
            edits=dict(list(edits.items())[-_MAX_EDITS:]),
            edited=len(edits) > 1,
        )

    def is_way_back(self, goal: VisibleState) -> bool:
        """Whether the maintenance set out to change what its nodes had, and now asks for just that."""
        return bool(
            self.before and self.first_goal and self.before.meets(goal) and not self.before.meets(self.first_goal)
        )

    def with_nodes(self, nodes: Iterable[Node]) -> Self:
        if self.before:
            return self
        commonest = Counter(map(VisibleState.of, nodes)).most_common(1)
        return self.but(before=commonest[0][0]) if commonest else self


def work_of(typed: Obj) -> str:
    """Nodes store this digest, so how it is made must never change."""
    return digest(pick(typed, "nodeSelector", "reason", "packages", "reboot", "migConfig", "verify"))


def purpose_of(spec: PlannedMaintenanceSpec) -> str:
    return digest(spec.reason, spec.node_selector)


def revision_of(typed: Obj, spec: PlannedMaintenanceSpec) -> Revision:
    packages = [f"{package.name} {package.version}" for package in spec.packages]
    parts = (*packages, "reboot" * spec.reboot, spec.mig_config and f"MIG layout {spec.mig_config}")
    effect = digest([package.effect for package in spec.packages], spec.reboot, spec.mig_config)
    return Revision(digest=effect, id=work_of(typed), name=cut(", ".join(filter(None, parts)) or "drain", 200))


def goal_of(spec: PlannedMaintenanceSpec) -> VisibleState | None:
    """The state that the work leads to, if a Node can show all of it: the kernel, a MIG layout, or both."""
    if spec.hold or any(package.name != _KERNEL for package in spec.packages) or not (spec.packages or spec.mig_config):
        return None
    return VisibleState(spec.packages[0].version if spec.packages else "", spec.mig_config or "")
