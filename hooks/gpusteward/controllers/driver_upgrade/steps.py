"""The steps of one node's upgrade. Each is named after the value that it gives the state label."""

from dataclasses import dataclass, replace
from datetime import datetime

from gpusteward.controllers.driver_upgrade.context import UpgradeContext
from gpusteward.controllers.driver_upgrade.driver_pods import MAX_RESTARTS, cannot_start, is_crashing, waiting_reason
from gpusteward.controllers.driver_upgrade.records import UpgradeNotes
from gpusteward.controllers.driver_upgrade.revisions import NodeDriver, validator_selectors
from gpusteward.controllers.labeling.migration import serve, served_by
from gpusteward.disruption.drain import Drain, DrainVerdict
from gpusteward.disruption.protection import Protection
from gpusteward.disruption.steps import Advance, Check, Done, Failed, Outcome, Step, StepInputs, Wait
from gpusteward.fleet.agents import agents_on
from gpusteward.fleet.gpu_users import gpu_users
from gpusteward.fleet.holds import DrainProgress
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import Pod, fetch_by_node, pods_on
from gpusteward.fleet.vendors.model import AGENT_PAUSED
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.fleet.vendors.nvidia.upgrade_marks import OWN_PAUSE, PAUSE, SKIP_DRAIN, UpgradeState, pauses_on
from gpusteward.fleet.vendors.nvidia.vendor import NVIDIA
from gpusteward.runtime.engine.actions import Delete
from gpusteward.runtime.kube.objects import Obj, key_of
from gpusteward.runtime.kube.selectors import selects
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of
from gpusteward_render.operands.marks import NOBODY, THEIRS

VALIDATION_SECONDS = 600
_VALIDATOR = "nvidia-operator-validator"
# While the node may have no working driver, an uninstall must not uncordon it and leave.
_REPLACING = "its driver is being replaced, unless you turn autoUpgrade off"


@dataclass(frozen=True)
class UpgradeSteps:
    context: UpgradeContext
    driver: NodeDriver
    notes: UpgradeNotes

    def by_state(self) -> dict[str, Step]:
        def step(state: UpgradeState, check: Check, seconds: int = 0, disruptive: str = "") -> Step:
            labels = {keys.UPGRADE_STATE: state.value} | (
                {AGENT_PAUSED: "true"} if state == UpgradeState.POD_RESTART else {}
            )
            return Step(state.value, check, seconds, disruptive, lambda _: labels)

        policy = self.context.rules.policy
        steps = (
            step(UpgradeState.CORDON, self._begin),
            step(UpgradeState.WAIT_FOR_JOBS, self._wait_for_jobs, policy.wait_for_completion.timeout_seconds),
            step(UpgradeState.POD_DELETION, self._evict_gpu_pods, policy.pod_deletion.timeout_seconds),
            step(UpgradeState.DRAIN, self._drain, policy.drain.timeout_seconds),
            step(UpgradeState.POD_RESTART, self._restart_pod, disruptive=_REPLACING),
            step(UpgradeState.VALIDATION, self._validate, VALIDATION_SECONDS, _REPLACING),
            step(UpgradeState.UNCORDON, lambda _: Done("the driver works")),
        )
        return {step.name: step for step in steps}

    @property
    def is_up_to_date(self) -> bool:
        return self.driver.is_ready and not self._pods_to_replace

    def drain_verdict(self, settings: Settings, node: Node, now: datetime) -> DrainVerdict:
        """The verdict of the eviction of the GPU pods or, if its options refuse a pod, of the drain that follows."""
        if self.notes.keeps:
            return DrainVerdict()
        verdict = self._gpu_pod_eviction.verdict(self.context.view, settings, node.name, now)
        is_refused = any(pod.key in verdict.unconsented and not self._ends_first(pod) for pod in verdict.pods)
        falls_back = is_refused and self.context.rules.policy.drain.enable
        return self._full_drain.verdict(self.context.view, settings, node.name, now) if falls_back else verdict

    def _ends_first(self, pod: Pod) -> bool:
        """Whether the upgrade waits for the pod before it evicts any."""
        policy = self.context.rules.policy
        protect = policy.rollout.protect if policy.rollout else None
        selectors = (self.context.rules.awaited_without_limit, protect.pod_selector if protect else "")
        return pod.asks_not_to_be_evicted or any(Protection(selector).covers(pod) for selector in selectors)

    def gpus_in_use_by(self, inputs: StepInputs) -> str:
        """Names the pods and claims that use a GPU of the node. Empty if there are none."""
        return self._gpu_pod_eviction.what_is_left(inputs)

    def awaited_proof(self, node: Node) -> str:
        """What the node still waits for before the new driver counts as working. Empty if it works."""
        pod = self.driver.current
        if self.driver.is_inherited:
            return "NVIDIA's pods to end"
        if self.driver.terminating:
            return f"the old driver pod {self.driver.terminating[0].name} to end"
        if pod is None:
            unplaced = self.driver.unschedulable
            return f"the driver pod {unplaced.name} to be scheduled (Unschedulable)" if unplaced else "a new driver pod"
        if not pod.is_true("Ready"):
            return f"the driver pod {pod.name} to be ready" + (f" ({why})" if (why := waiting_reason(pod)) else "")
        if any(OWN_PAUSE in value for value in pauses_on(node).values()):
            return "the driver manager to resume the other operands"
        return "the validator to be ready" if self._has_validator(node) and not self._is_validated(node) else ""

    @property
    def _pods_to_replace(self) -> list[Pod]:
        current = self.driver.current
        return [*self.driver.outdated, *([current] if current and current.uid == self.notes.replaces else [])]

    def _begin(self, _inputs: StepInputs) -> Outcome:
        if self.notes.keeps:
            return Advance("the modules stay loaded, so no pod is evicted", UpgradeState.POD_RESTART)
        return Advance("it is cordoned")

    def _wait_for_jobs(self, inputs: StepInputs) -> Outcome:
        def awaited(pods: list[Pod]) -> list[Pod]:
            return [pod for pod in pods if pod.is_evictable and selects(selector, pod)]

        name, selector = inputs.node.name, self.context.rules.jobs
        if jobs := selector and (
            awaited(pods_on(inputs.view, name)) or awaited(fetch_by_node(inputs.view, [name])[name])
        ):
            late = Advance("the wait for its jobs has timed out")
            return Wait(f"waits for the pods {some_of(map(key_of, jobs))} to finish", late)
        return Advance("there is no job to wait for")

    @property
    def _gpu_pod_eviction(self) -> Drain:
        policy = self.context.rules.policy

        def late(left: str) -> Advance | Failed:
            why = f"its GPUs could not be freed of {left}"
            return Advance(why, UpgradeState.DRAIN) if policy.drain.enable else Failed(why)

        return Drain(policy.pod_deletion, self._uses_a_gpu, devices=_is_gpu, late=late, field_prefix="podDeletion.")

    @property
    def _full_drain(self) -> Drain:
        def is_selected(pod: Pod) -> bool:
            return selects(self.context.rules.drained, pod) and pod.labels.get(SKIP_DRAIN) != "true"

        return Drain(
            self.context.rules.policy.drain,
            lambda pod: (pod.is_evictable and is_selected(pod)) or self._uses_a_gpu(pod),
            lambda pod: "" if is_selected(pod) else f"it uses a GPU, and drain.podSelector or {SKIP_DRAIN} spares it",
            devices=_is_gpu,
            late=lambda left: Failed(f"it could not be drained of {left}"),
        )

    def _evict_gpu_pods(self, inputs: StepInputs) -> Outcome:
        outcome = _without_waiting_for_consent(self._gpu_pod_eviction, inputs)
        if isinstance(outcome, Advance) and not outcome.to:
            return Advance("nothing uses its GPUs", UpgradeState.POD_RESTART, outcome.record)
        # The drain evicts other pods, so it gives a notice of its own.
        return replace(outcome, record={"drain": DrainProgress()}) if isinstance(outcome, Advance) else outcome

    def _drain(self, inputs: StepInputs) -> Outcome:
        if not self.context.rules.policy.drain.enable:
            return Advance("the drain was turned off", UpgradeState.POD_DELETION)
        return _without_waiting_for_consent(self._full_drain, inputs)

    def _restart_pod(self, inputs: StepInputs) -> Outcome:
        keeps, pod = self.notes.keeps, self.driver.current
        if keeps and keeps != self.driver.target.digest:
            record = {"notes": self.notes.but(keeps="").as_notes()}
            return Advance("the driver has changed again, and must be unloaded", UpgradeState.WAIT_FOR_JOBS, record)
        is_served_by_nvidia = served_by(inputs.node) == THEIRS
        if (old_pods := self._pods_to_replace) or is_served_by_nvidia:
            if not keeps and (users := self.gpus_in_use_by(inputs)):
                return Advance(f"its GPUs are in use again, by {users}", UpgradeState.WAIT_FOR_JOBS)
            if not keeps and (agent := next(iter(agents_on(inputs.view, inputs.node.name)), None)):
                return Wait(f"waits for the pod {key_of(agent)} to end")
            if not self.context.is_confirmed(self.driver.target):
                return Wait("its DaemonSet is changing")
            if is_served_by_nvidia:
                return Wait("waits for NVIDIA's pods to end", marks=serve(NOBODY))
            # With the new owner on the node, each pool's DaemonSet does the rest.
            gate = {keys.DRIVER: "true"} if self.driver.leaves_stable else {}
            if pool := inputs.node.annotations.get(keys.NEXT_OWNER):
                marks = {"metadata": {"labels": gate | {keys.OWNER: pool}, "annotations": {keys.NEXT_OWNER: None}}}
                return Wait(f"moves to the pool {pool}", marks=marks)
            if gate:
                return Wait("leaves the stable driver", marks={"metadata": {"labels": gate}})
            deletions = [Delete(old.identity(), f"upgrade the driver of node {inputs.node.name}") for old in old_pods]
            return Wait("waits for the old driver pod to end", actions=deletions)
        if self.driver.is_ready:
            return Advance("the new driver pod is ready")
        if pod and is_crashing(pod):
            return Failed(f"the driver pod {pod.name} has restarted over {MAX_RESTARTS} times")
        is_stuck = cannot_start(pod) if pod else self.driver.unschedulable is not None
        return Wait(f"waits for {self.awaited_proof(inputs.node)}", is_stuck=is_stuck)

    def _validate(self, inputs: StepInputs) -> Outcome:
        if self.driver.outdated:
            record = {"notes": self.notes.for_attempt(self.driver, is_forced=False).as_notes()}
            return Advance("the driver has changed again", UpgradeState.CORDON, record)
        if awaited_proof := self.awaited_proof(inputs.node):
            return Wait(f"waits for {awaited_proof}", Failed(f"it waited {VALIDATION_SECONDS} s for {awaited_proof}"))
        return Advance("the driver works") if inputs.hold.cordoned else Done("the driver works")

    def _uses_a_gpu(self, pod: Pod) -> bool:
        return bool(gpu_users(self.context.view, pod.node, [pod], self.context.namespace))

    def _has_validator(self, node: Node) -> bool:
        labels = node.labels
        return any(
            all(labels.get(key) == value or labels.get(key, "").startswith(PAUSE) for key, value in selector.items())
            for selector in validator_selectors(self.context.view, self.context.namespace)
        )

    def _is_validated(self, node: Node) -> bool:
        return any(
            (pod.namespace, pod.labels.get("app")) == (self.context.namespace, _VALIDATOR) and pod.is_ready
            for pod in pods_on(self.context.view, node.name)
        )


def _without_waiting_for_consent(drain: Drain, inputs: StepInputs) -> Outcome:
    """As in NVIDIA's operator, a pod that the options refuse ends the step at once."""
    outcome = drain(inputs)
    if isinstance(outcome, Wait) and outcome.overdue:
        return outcome.overdue if drain.verdict_for(inputs).unconsented else outcome
    return outcome


def _is_gpu(device: Obj) -> bool:
    return bool(device["driver"] == NVIDIA.dra_drivers[0])
