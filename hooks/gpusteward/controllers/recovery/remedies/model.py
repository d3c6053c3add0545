"""What a remedy is: which faults it fixes, the Job that it runs, and the stages of an attempt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from gpusteward.disruption.steps import Step
from gpusteward.fleet.vendors.model import Gates, Need
from gpusteward_render.api.kinds.gpurecoveryplan import EventState, GPURecoveryPlanSpec

if TYPE_CHECKING:
    from gpusteward.controllers.recovery.remedies.attempt import Attempt


class MissingSetting(NamedTuple):
    """A field that a plan must set before an approved remedy can run, and the state of the event until then."""

    why: str
    state: EventState = "blocked"


@dataclass(frozen=True, kw_only=True)
class Remedy:
    # Its `recoveryType` in the API.
    name: str
    # The faults that it is the first repair step for. Escalation goes from lower needs to higher ones.
    need: Need
    # The vendors whose GPUs it can repair. Empty for a remedy that works on any machine.
    vendors: tuple[str, ...] = ()
    # The template of its Job under templates/recovery, and the Job's deadline.
    template: str
    job_seconds: Callable[[GPURecoveryPlanSpec], int] = lambda spec: spec.timeouts.reset_seconds
    # The stages from the drain until the remedy is done. Verification follows them.
    steps: "Callable[[Attempt], list[Step]]"
    # The names of those stages that are not in `Stage`. They come after the Job's start, and are stored on the Node.
    own_stages: tuple[str, ...] = ()

    # Escalation skips a remedy that is not configured, but waits for a setting that is missing.
    is_configured: Callable[[GPURecoveryPlanSpec], bool] = lambda spec: True
    configured_by: str = ""
    missing_setting: Callable[[GPURecoveryPlanSpec], MissingSetting | None] = lambda spec: None
    # Whether a plan chooses it over the vendor's other remedies for the same need.
    is_preferred: Callable[[GPURecoveryPlanSpec], bool] = lambda spec: False
    # False if the plan has it create a remediation object instead of a Job.
    runs_job: Callable[[GPURecoveryPlanSpec], bool] = lambda spec: True
    # The remedies that the default escalation leaves out after this one.
    skips: tuple[str, ...] = ()

    needs_address: bool = False
    evicts: bool = True
    # Whether it takes the whole machine down, and so counts for every fault of the node.
    is_whole_node: bool = False
    # Whether it acts from outside the machine, and so needs no kubelet and ends whatever runs there.
    fences: bool = False
    # The operands that are paused while it runs.
    gates: Gates | None = None
    # Recognises, by its labels, the pod of a DRA plugin that must restart before its device taints clear.
    plugin_to_restart: Callable[[Mapping[str, str]], bool] | None = None

    def serves(self, vendor: str) -> bool:
        return not self.vendors or vendor in self.vendors
