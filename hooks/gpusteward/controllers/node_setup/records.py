"""What a NodeSetup stores on a node: the finished packages in an annotation, and the current one in the hold."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime

from gpusteward.disruption.mig_steps import PARTITIONING
from gpusteward.disruption.reboot_steps import ARMING, DRAINING, PREPARING, REBOOTING, RESTORING, RUNNING
from gpusteward.disruption.stack_ready import GpuStack
from gpusteward.fleet.holds import hold_of, kind_of, with_record
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.records import Record
from gpusteward.runtime.kube.kinds import NODE_SETUP
from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.api.base import GROUP
from gpusteward_render.errors import InputError

PREFIX = f"{GROUP}/setup."
# The MIG layout is recorded as a package of this name, which no package can have.
LAYOUT = "MIG layout"
AFTER_THE_JOB = (ARMING, REBOOTING, PARTITIONING, RESTORING)
STEPS = (DRAINING, PREPARING, RUNNING, *AFTER_THE_JOB)


class PackageFailure(Record):
    # The failure applies for as long as the node's next task has this digest.
    attempt: str
    message: str
    job: str
    at: AwareDatetime | None = None


class SetupRecord(Record):
    format: Literal[1]
    # The version of each package that has run, by name.
    packages: dict[str, str]
    failure: PackageFailure | None = None
    # Packages whose last Job did not succeed. The node may be half changed, so even its earlier version runs again.
    unfinished: tuple[str, ...] = ()
    # The `Task.content` of each package that has run, and the revision of the last one. 0.2.0 stored neither.
    contents: dict[str, str] = {}
    revision: str = ""
    # The MIG layout that the node had before the rollout that changed it.
    earlier_layout: str = ""

    def has(self, package: str, version: str) -> bool:
        return self.packages.get(package) == version and package not in self.unfinished


class PackageRun(Record):
    """The package in progress, stored in the notes of the hold. The spec may have changed since."""

    job: str
    package: str
    version: str
    uninstall: bool
    attempt: str
    title: str
    content: str = ""
    earlier_layout: str = ""
    # Empty for a package of the stable revision, on a new node.
    revision: str = ""
    # For a package that reboots: how long that may take, and what must come back.
    reboot_seconds: int = 0
    stacks: dict[str, GpuStack] = {}


_EMPTY = SetupRecord.model_construct(format=1, packages={})
# An unreadable record may say that a package has run, so nothing runs on that node.
UNREADABLE = _EMPTY.but(
    failure=PackageFailure.model_construct(
        attempt="", message=f"its annotation {PREFIX}* is in an unknown format", job=""
    )
)


def has_record(node: Node, setup: str) -> bool:
    return PREFIX + setup in node.annotations


def record_of(node: Node, setup: str) -> SetupRecord:
    try:
        return SetupRecord.read(node.annotations[PREFIX + setup]) if has_record(node, setup) else _EMPTY
    except InputError:
        return UNREADABLE


def storing(setup: str, record: SetupRecord | None) -> Obj:
    """The merge patch that stores the record on a node, or removes it if `record` is None."""
    return {"metadata": {"annotations": {PREFIX + setup: record and record.stored()}}}


def after_success(before: SetupRecord, run: PackageRun) -> SetupRecord:
    others = {name: version for name, version in before.packages.items() if name != run.package}
    packages = others if run.uninstall else others | {run.package: run.version}
    contents = {
        name: text for name, text in (before.contents | {run.package: run.content}).items() if text and name in packages
    }
    unfinished = tuple(sorted({*before.unfinished} - {run.package}))
    return SetupRecord(
        format=1,
        packages=packages,
        unfinished=unfinished,
        contents=contents,
        revision=run.revision,
        earlier_layout=run.earlier_layout,
    )


def migrate(node: Node, now: datetime) -> Node:
    """Converts a hold of format 1. A drain starts again, because that format does not say which package it is for."""
    hold = hold_of(node)
    if not hold or hold.format > 1 or kind_of(hold.holder) != NODE_SETUP.name:
        return node
    run = hold.notes.get("run", {})
    step = "" if not run else RUNNING if run.get("made") else PREPARING
    # The Job of format 1 was not created suspended, so it may have run.
    unfit = f"{hold.holder}: {run.get('title')} has not succeeded yet" if run and hold.cordoned else ""
    return with_record(node, hold.but(step=step, step_since=now, job=run.get("job", ""), unfit=unfit, notes=run))
