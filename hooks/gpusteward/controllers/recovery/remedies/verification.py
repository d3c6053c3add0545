"""Before a node returns to service, its GPU stack must be back, the fault gone and the verify Job passed."""

from dataclasses import dataclass, replace
from functools import partial

from gpusteward.controllers.recovery.context import Context
from gpusteward.controllers.recovery.detection.health import NodeHealth
from gpusteward.controllers.recovery.detection.unverified import restarts_plugin
from gpusteward.controllers.recovery.events import Event
from gpusteward.controllers.recovery.records import Notes
from gpusteward.controllers.recovery.remedies.jobs import job_for
from gpusteward.disruption.drain import EVICTION_RETRY
from gpusteward.disruption.job_steps import MakeJob
from gpusteward.disruption.stack_ready import AwaitStack
from gpusteward.disruption.steps import Advance, Done, Failed, Outcome, Visit, Wait
from gpusteward.fleet.pods import pods_on
from gpusteward.fleet.vendors.table import REMEDIES, is_whole_node
from gpusteward.runtime.engine.actions import Evict
from gpusteward.runtime.kube.objects import key_of
from gpusteward_render.recovery import VERIFY


@dataclass(frozen=True)
class Proof:
    ctx: Context
    event: Event
    health: NodeHealth
    notes: Notes

    def stays_clear(self, visit: Visit) -> Outcome:
        """For a proof with no remedy, which may have begun on a cache that is behind."""
        live = self.ctx.detector.confirm(visit.node)
        if self.ctx.is_leaving or not live or live.faults_of(self.event):
            return Failed("its fault is back, or its plan is going", is_cancelled=True)
        return Advance(f"{self.event.reason} has cleared")

    def restore(self, visit: Visit) -> Outcome:
        # The operands may be going too.
        if self.ctx.is_leaving:
            return Advance("its plan is going")
        return AwaitStack(self.notes.stack, self.ctx.vendor)(visit)

    def clear(self, visit: Visit) -> Outcome:
        event = self.event
        if restarts_plugin(event) and (restarting := self._restart_plugin(visit)):
            return restarting
        live = self.ctx.detector.confirm(visit.node) if self.health.is_clear(event) else None
        if live and live.is_clear(event):
            return (Advance if self.ctx.spec.verify or event.verifies else Done)(f"{event.reason} has cleared")
        faults = (live or self.health).faults_of(event)
        return self._waiting(f"{faults[0].reason} is still reported" if faults else f"nothing reports on {event.gpu}")

    def prepare_verify(self, visit: Visit) -> Outcome:
        ctx, event, name = self.ctx, self.event, self.event.job_name(VERIFY)
        never_ran = f"{self._so_far}, but Job {name} never ran"
        if not visit.jobs.cached(name):
            if ctx.is_leaving:
                return Failed(never_ran)
            if not ctx.spec.verify:
                return Done(f"{event.reason} has cleared")
            if self._lacks_device_plugin(visit):
                late = Failed(f"{never_ran}, as the device plugin is not Ready")
                return Wait(f"Job {name} waits for the device plugin", late)
        job = partial(job_for, ctx.spec, event, visit.node, ctx.settings.operand_namespace, verify=True)
        return MakeJob(name, job, f"verify {event.gpu} on node {visit.node.name}")(visit)

    def is_still_clear(self, visit: Visit) -> Outcome:
        if faults := (self.ctx.detector.confirm(visit.node) or self.health).faults_of(self.event):
            return Failed(f"Job {visit.hold.job} passed, but {faults[0].reason} is reported again")
        return Done(f"Job {visit.hold.job} passed")

    @property
    def _so_far(self) -> str:
        if self.event.run == VERIFY:
            return f"{self.event.reason} has cleared"
        return (
            f"the node is back from its {self.event.run}"
            if is_whole_node(self.event.run)
            else f"Job {self.event.job} completed"
        )

    def _waiting(self, awaited: str) -> Wait:
        why = f"{self._so_far}, but {awaited}"
        return Wait(why, Failed(why))

    def _restart_plugin(self, visit: Visit) -> Wait | None:
        is_plugin, notes = REMEDIES[self.event.run].forgetful_plugin, self.notes
        plugins = [pod for pod in pods_on(visit.view, visit.node.name) if is_plugin and is_plugin(pod.labels)]
        if not notes.plugin_pods and not plugins:
            is_clear = self.health.is_clear(self.event)
            return None if is_clear else self._waiting("the node has no pod of the DRA plugin to restart")
        notes = notes.but(plugin_pods=notes.plugin_pods or tuple(pod.uid for pod in plugins))
        if old := [pod for pod in plugins if pod.uid in notes.plugin_pods]:
            why = "restart it, so that it drops its taints"
            return replace(
                self._waiting(f"the DRA plugin {key_of(old[0])} has not stopped"),
                actions=[
                    Evict(p.identity(), why, independent=True, if_refused=lambda _: ())
                    for p in old
                    if not p.is_deleting
                ],
                record={"notes": notes.as_notes()},
                again_at=visit.now + EVICTION_RETRY,
            )
        return None if any(pod.is_ready for pod in plugins) else self._waiting("the DRA plugin is not Ready again")

    def _lacks_device_plugin(self, visit: Visit) -> bool:
        """The kubelet refuses a pod that asks for a GPU until the device plugin is back."""
        vendor, verify = self.ctx.vendor, self.ctx.spec.verify
        limits = verify.resources.limits if verify and verify.resources else None
        if not vendor.device_plugin or not any(name.startswith(vendor.resources) for name in limits or ()):
            return False
        gate, app = vendor.device_plugin
        plugins = (pod for pod in pods_on(visit.view, visit.node.name) if pod.labels.get("app") == app)
        return visit.node.labels.get(gate) == "true" and not any(pod.is_ready for pod in plugins)
