"""The list of remedies, and questions about a remedy by its name."""

from gpusteward.controllers.recovery.events import Stage
from gpusteward.controllers.recovery.remedies.gpu_reset import GPU_RESET
from gpusteward.controllers.recovery.remedies.intel import AMC, REFLASH, SBR, SLOT
from gpusteward.controllers.recovery.remedies.model import Remedy
from gpusteward.controllers.recovery.remedies.power_cycle import POWER_CYCLE
from gpusteward.controllers.recovery.remedies.reboot import REBOOT
from gpusteward.controllers.recovery.remedies.replace import REPLACE

# Among the remedies that work on any machine, this is the order of the default escalation.
REMEDIES = {remedy.name: remedy for remedy in (SBR, SLOT, AMC, REFLASH, GPU_RESET, REBOOT, POWER_CYCLE, REPLACE)}


def remedies_of(vendor: str) -> list[Remedy]:
    return [remedy for remedy in REMEDIES.values() if remedy.serves(vendor)]


def all_stages() -> set[str]:
    return {*Stage, *(stage for remedy in REMEDIES.values() for stage in remedy.own_stages)}


def may_override(suggested: str, override: str) -> bool:
    """Whether an approval may run `override` instead: both must be the same vendor's remedies for the same need."""
    one, other = REMEDIES.get(suggested), REMEDIES.get(override)
    are_alike = one and other and one.vendors and (one.vendors, one.need) == (other.vendors, other.need)
    return override == suggested or bool(are_alike)


def is_whole_node(remedy: str) -> bool:
    return remedy in REMEDIES and REMEDIES[remedy].is_whole_node


def fences(remedy: str) -> bool:
    return remedy in REMEDIES and REMEDIES[remedy].fences
