"""Reports what blocks labeling: in the `Labeling` condition of our resources, in Events and in metrics."""

from datetime import datetime

from gpusteward.controllers.labeling.conflicts import OVERLAPPING, Overlaps, bad_default_mode, owner_conflict
from gpusteward.controllers.labeling.discovery import presence, why_discovery_is_down
from gpusteward.controllers.labeling.policy import Policy, read_policy
from gpusteward.fleet.active_policy import elect, why_nvidia_operator_is_active
from gpusteward.fleet.nodes import NODE_METADATA, Node
from gpusteward.fleet.retention import FORCE_REMOVAL, GPUS_IN_USE
from gpusteward.fleet.vendors.nvidia import keys
from gpusteward.runtime.engine.actions import Action, Announce
from gpusteward.runtime.engine.reconciler import Decision, Gauge, Reading
from gpusteward.runtime.engine.status import NewCondition, conditions_with, remove_condition, set_status
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, GPU_CLUSTER, NVIDIA_DRIVER
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, is_deleting
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of
from gpusteward_render.api.common import Status

CONDITION = "Labeling"
OTHER_STACK = "OtherStackActive"

GPU_NODES = Gauge("gpusteward_gpu_nodes", "Nodes with an NVIDIA GPU.")
UNDISCOVERED = Gauge("gpusteward_gpu_nodes_undiscovered", "GPU nodes that have lost their discovery label.")
BLOCKED = Gauge("gpusteward_labeling_blocked", "1 while labeling is held back, wholly or in part.", ("reason",))
GAUGES = (GPU_NODES, UNDISCOVERED, BLOCKED)


def decide_report(settings: Settings, view: View, _key: str, now: datetime) -> Decision:
    policy = read_policy(view, settings.default_mode)
    if not policy.exists:
        drivers, why = view.all(Source(NVIDIA_DRIVER)), "there is no policy to label nodes by"
        return Decision([action for driver in drivers for action in remove_condition(driver, CONDITION, why)])
    condition, is_mistake = _labeling_condition(view, policy, has_grace_period=settings.discovery_grace_seconds > 0)
    subjects = [
        *filter(None, (elect(view.all(Source(kind))) for kind in (CLUSTER_POLICY, GPU_CLUSTER))),
        *(driver for driver in view.all(Source(NVIDIA_DRIVER)) if not is_deleting(driver)),
    ]
    return Decision(
        actions=[action for subject in subjects for action in _record(subject, condition, now)],
        errors=[condition.message] if is_mistake else [],
        warnings=[] if is_mistake or condition.is_true else [condition.message],
        readings=[
            Reading(GPU_NODES, view.count(NODE_METADATA, presence, "gpu")),
            Reading(UNDISCOVERED, view.count(NODE_METADATA, presence, "vanished")),
            *([] if condition.is_true else [Reading(BLOCKED, 1, (condition.reason,))]),
        ],
    )


def _labeling_condition(view: View, policy: Policy, has_grace_period: bool) -> tuple[NewCondition, bool]:
    """The condition, and whether it is about a mistake in the policy."""
    if message := why_nvidia_operator_is_active(view):
        return NewCondition(CONDITION, False, "VendorOperatorActive", message), False
    if conflict := bad_default_mode(policy) or (
        policy.assigns_owners and owner_conflict(view, policy, has_grace_period)
    ):
        message = conflict.message
        if conflict.reason == OVERLAPPING:
            index = Overlaps(policy, has_grace_period)
            nodes = (n for pools in view.groups(NODE_METADATA, index) for n in view.select(NODE_METADATA, index, pools))
            message += f". Nodes: {some_of(node.name for node in nodes)}"
        return NewCondition(CONDITION, False, conflict.reason, message), True
    if has_grace_period and (message := why_discovery_is_down(view)):
        return NewCondition(CONDITION, False, "DiscoveryLost", message), False
    if kept := _marked(view, keys.KEPT_FOR):
        message = (
            f"the labels of the stack stay for {kept}. To remove the stack while those pods run, annotate the node "
            f"{FORCE_REMOVAL}=true"
        )
        return NewCondition(CONDITION, False, GPUS_IN_USE, message), False
    if left := _marked(view, keys.LEFT_TO):
        message = (
            f"nodes that another stack serves are left alone: {left}. To take one over, label it "
            f"{keys.TAKE_OVER}=true; for all, set takeOverNodes in the policy"
        )
        return NewCondition(CONDITION, False, OTHER_STACK, message), False
    return NewCondition(CONDITION, True, "Active", "Nothing blocks labeling."), False


def _by_mark(node: Node) -> list[str]:
    return [key for key in (keys.KEPT_FOR, keys.LEFT_TO) if key in node.annotations]


def _marked(view: View, key: str) -> str:
    return some_of(f"{node.annotations[key]} on {node.name}" for node in view.select(NODE_METADATA, _by_mark, key))


def _record(subject: Obj, condition: NewCondition, now: datetime) -> list[Action]:
    status = Status(conditions=conditions_with(subject, [condition], now))
    actions = set_status(subject, status, f"{CONDITION} is {condition.is_true} ({condition.reason})")
    if dig(condition_of(subject, CONDITION), "reason", default="Active") != condition.reason:
        actions.append(Announce(subject, condition.message, condition.reason, warning=not condition.is_true))
    return actions
