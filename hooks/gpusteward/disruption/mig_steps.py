"""Changes a drained node's MIG layout, for a setup or a maintenance."""

from functools import partial

from gpusteward.disruption.stack_ready import stack_outcome
from gpusteward.disruption.steps import Advance, Failed, Outcome, Step, StepInputs, Wait
from gpusteward.fleet.readiness import Operands
from gpusteward.fleet.vendors.nvidia import mig
from gpusteward.runtime.text import some_of

PARTITIONING = "partitioning"


def partitioning_step(layout: str, seconds: int) -> Step:
    return Step(PARTITIONING, partial(_partition, layout), seconds, "its MIG layout is changing")


def await_layout(inputs: StepInputs) -> Outcome:
    if (verdict := mig.last_change_succeeded(inputs.node.labels)) is None:
        return Wait("waiting for the MIG manager", Failed("the MIG manager reported no result in time"))
    if mig.is_stuck(inputs.node.labels):
        # The manager's pod is about to be restarted, and its next result must not be mistaken for that of a later
        # layout.
        late = Failed(f"the MIG manager has left the gates at {mig.PAUSE}; see its pod's log")
        return Wait("waiting for the MIG manager to open the gates", late)
    return Advance("it has its MIG layout") if verdict else Failed("the MIG manager has failed; see its pod's log")


def await_operands(inputs: StepInputs) -> Outcome:
    """Waits for all operands. After a failed layout, the next attempt may have no working stack to compare with."""
    return stack_outcome(some_of(Operands(inputs.view, inputs.settings.operand_namespace).lacking(inputs.node)))


def _partition(layout: str, inputs: StepInputs) -> Outcome:
    if labels := mig.labels_requesting(inputs.node.labels, layout):
        late = Failed("its MIG layout could not be requested")
        return Wait(f"asking for the MIG layout {layout}", late, marks={"metadata": {"labels": labels}})
    return await_layout(inputs)
