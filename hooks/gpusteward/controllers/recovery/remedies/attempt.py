"""What every remedy's steps are made from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from gpusteward.controllers.recovery.context import Context
from gpusteward.controllers.recovery.detection.health import NodeHealth
from gpusteward.controllers.recovery.events import Event, Stage
from gpusteward.controllers.recovery.records import Notes
from gpusteward.controllers.recovery.remedies.jobs import job_for
from gpusteward.disruption.drain import Drain
from gpusteward.disruption.job_steps import FollowJob, MakeJob
from gpusteward.disruption.steps import Check, Step
from gpusteward.fleet.gpu_users import gpu_users
from gpusteward.fleet.history.store import serials_of
from gpusteward.fleet.pods import Pod
from gpusteward.fleet.vendors.model import Remedy
from gpusteward.fleet.vendors.table import REMEDIES, VENDORS
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec

# Of the operands, and of a Job's creation: a webhook that is down answers 500, which is tried again.
WAIT_SECONDS = 300


def evicts(view: View, spec: GPURecoveryPlanSpec, settings: Settings, remedy: str) -> Callable[[Pod], bool]:
    """Which pods a repair evicts."""

    def is_wanted(pod: Pod) -> bool:
        namespace = pod.namespace
        is_ours = namespace in (settings.namespace, settings.operand_namespace) and not gpu_users(
            view, pod.node, [pod], settings.operand_namespace, VENDORS[spec.vendor]
        )
        is_skipped = is_ours or namespace in spec.drain.namespaces_to_skip
        return spec.drain.enable and REMEDIES[remedy].evicts and not is_skipped

    return is_wanted


@dataclass(frozen=True)
class Attempt:
    ctx: Context
    event: Event
    health: NodeHealth
    notes: Notes
    # Asked just before the remedy starts.
    objection: Callable[[], str]

    @property
    def remedy(self) -> Remedy:
        return REMEDIES[self.event.run]

    @property
    def why(self) -> str:
        node = f"node {self.health.node.name}"
        what = f"{node} for {self.event.reason}" if self.remedy.is_whole_node else f"{self.event.gpu} on {node}"
        return f"{self.remedy.name} of {what}, approved by {self.event.approval_id}"

    @property
    def work(self) -> str:
        if self.notes.by_template:
            return f"the {self.event.run} of the node"
        return self.event.but(job=self.event.job_name()).work

    @property
    def drain(self) -> Drain:
        ctx, remedy, driver = self.ctx, self.remedy, self.ctx.vendor.dra_drivers[0]
        names = set() if remedy.is_whole_node else {device.name for device, _ in self.health.devices_of(self.event)}
        return Drain(
            evicts(ctx.view, ctx.spec, ctx.settings, remedy.name),
            devices=lambda held: held["driver"] == driver and (not names or held["device"] in names),
            leaves_hung_pods=remedy.is_whole_node,
        )

    @property
    def draining(self) -> Step:
        return Step(Stage.DRAINING, self.drain, self.ctx.spec.drain.timeout_seconds, fences=self.remedy.fences)

    def preparing(self, needs: Check) -> Step:
        making = MakeJob(self.event.job_name(), self._job, self.why, needs, self.remedy.fences)
        return Step(Stage.PREPARING, making, WAIT_SECONDS)

    def following(self, needs: Check) -> FollowJob:
        return FollowJob(lambda _: self.objection(), needs)

    def _job(self) -> Obj:
        ctx, event, node = self.ctx, self.event, self.health.node
        comment = next((grant.terms.comment or "" for grant in ctx.approvals.live if grant.key == event.approval), "")
        job = partial(job_for, ctx.spec, event, node, ctx.settings.operand_namespace, comment=comment)
        if not self.remedy.fences:
            return job()
        serials = {
            event.serial,
            *(fault.serial for fault in self.health.faults),
            *serials_of(ctx.view, node.machine_id),
        }
        return job(serials=tuple(sorted(serials - {""})))
