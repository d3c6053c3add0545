"""The step that waits for a node's operands to stop. The step's `labels` must be `gates.closing`."""

from dataclasses import dataclass

from gpusteward.disruption.steps import Advance, Failed, Outcome, StepInputs, Wait
from gpusteward.fleet.pods import pods_on
from gpusteward.fleet.vendors.model import AGENT_APP, AGENT_PAUSED, Gates
from gpusteward.runtime.kube.objects import key_of
from gpusteward.runtime.text import some_of


@dataclass(frozen=True)
class AwaitOperandsStopped:
    gates: Gates

    def __call__(self, inputs: StepInputs) -> Outcome:
        closed = self.gates.apps.keys() & inputs.hold.labels.keys()
        apps = {self.gates.apps[gate] for gate in closed} - {""}
        if AGENT_PAUSED in inputs.hold.labels:
            apps.add(AGENT_APP)
        pods = pods_on(inputs.view, inputs.node.name)
        gated = (pod for pod in pods if pod.labels.get("app") in apps or closed.intersection(pod.spec.selector_keys))
        foreign = self.gates.foreign_work(inputs.node.labels)
        if blockers := some_of(filter(None, (foreign, *(f"pod {key_of(pod)}" for pod in gated)))):
            late = Failed(f"the operands did not stop: {blockers}")
            return Wait(f"pausing the operands, and waiting for {blockers}", late)
        return Advance("its operands have stopped")
