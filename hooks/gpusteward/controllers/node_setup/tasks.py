"""What a NodeSetup runs on a node: a task for each package, and one for its MIG layout."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gpusteward.controllers.node_setup.records import LAYOUT
from gpusteward.disruption.rollout.revisions import Revision
from gpusteward.fleet.records import digest
from gpusteward.runtime.kube.objects import Obj, dig, is_deleting
from gpusteward.runtime.text import cut
from gpusteward_render.api.kinds.nodesetup import NodeSetupSpec
from gpusteward_render.api.node_work import Package


@dataclass(frozen=True)
class Task:
    # The node records `version` under this name.
    name: str
    version: str
    # A digest of what the package does. Only a new version runs it again, except on the canaries.
    content: str
    # A digest of everything that could make a failed task succeed.
    attempt: str
    # None for the MIG layout.
    package: Package | None = field(default=None, compare=False)
    uninstall: bool = False
    # Whether it is of the stable revision, for a new node while the spec is on trial.
    is_stable: bool = False
    # `attempt` as 0.2.0 stored it, if the spec spells out a default.
    typed_attempt: str = ""

    def __str__(self) -> str:
        if not self.package:
            return f"the MIG layout {self.version}"
        return f"the uninstall step of {self.name}" if self.uninstall else f"package {self.name} {self.version}"

    @property
    def drains(self) -> bool:
        return not self.package or self.package.drains

    def is_attempt(self, stored: str) -> bool:
        return bool(stored) and stored in (self.attempt, self.typed_attempt)


def tasks_of(setup: Obj, spec: NodeSetupSpec, retry: str | None) -> tuple[Task, ...]:
    is_removing, secrets = is_deleting(setup), dig(setup, "spec", "imagePullSecrets")
    typed = {entry["name"]: entry for entry in dig(setup, "spec", "packages") or ()}
    tasks = [
        Task(
            package.name,
            package.version,
            digest(package.effect),
            digest(package.without_defaults(), secrets or None, is_removing, retry),
            package,
            uninstall=is_removing,
            typed_attempt=digest(typed[package.name], secrets, is_removing, retry),
        )
        for package in spec.packages
    ]
    if is_removing:
        return tuple(task for task in reversed(tasks) if task.package and task.package.uninstall)
    layouts = [spec.mig_config] if spec.mig_config else []
    return (*tasks, *(layout_task(layout, retry) for layout in layouts))


def layout_task(layout: str, retry: str | None) -> Task:
    return Task(LAYOUT, layout, "", digest(layout, retry))


def revision_of(spec: NodeSetupSpec, tasks: Sequence[Task]) -> Revision:
    name = ", ".join(str(task).removeprefix("package ").removeprefix("the ") for task in tasks)
    work = {"packages": [package.without_defaults() for package in spec.packages], "migConfig": spec.mig_config}
    # 0.2.0 has the same ID, so that a promotion outlasts a rollback.
    id = digest(list(map(str, tasks)))
    return Revision(digest=digest([(str(task), task.content) for task in tasks]), id=id, name=cut(name, 200), work=work)


def stable_tasks(setup: Obj, stable: Revision, retry: str | None) -> tuple[Task, ...]:
    earlier = setup | {"spec": setup["spec"] | stable.work}
    return tuple(
        replace(task, is_stable=True) for task in tasks_of(earlier, NodeSetupSpec.from_stored(earlier["spec"]), retry)
    )
