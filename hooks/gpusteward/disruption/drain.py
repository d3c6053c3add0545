"""The step that empties a node, through the Eviction API."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from gpusteward.disruption.jobs import is_pod_of_our_job
from gpusteward.disruption.steps import Advance, Failed, Outcome, StepInputs, Wait
from gpusteward.fleet.disruption_budgets import budgets_of
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import Pod, fetch_by_node, pods_on
from gpusteward.fleet.resource_claims import CLAIMS, by_reserved_node, devices_of
from gpusteward.runtime.engine.actions import Action, Announce, Evict
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.objects import Obj, key_of, name_of
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of

EVICTION_RETRY = timedelta(seconds=5)


@dataclass(frozen=True)
class Drain:
    """Evicts the `wanted` pods, except finished, static and DaemonSet pods, and gpusteward's own.

    The drain is over once those pods are gone and no claim has a device that `devices` accepts, apart from admin
    access. A pod blocks the drain if it has no controller and `force` is off, has an emptyDir and `delete_empty_dir` is
    off, or is under several PodDisruptionBudgets. Nothing is evicted then, because the node could not be emptied.
    """

    wanted: Callable[[Pod], bool] = lambda pod: True
    devices: Callable[[Obj], bool] | None = None
    force: bool = True
    delete_empty_dir: bool = True
    # Builds the outcome at the deadline from what is left. It applies at once if the two options above block the drain.
    late: Callable[[str], Advance | Failed] = lambda left: Failed(f"the drain timed out, waiting for {left}")
    # For work that ends every process anyway: a pod past its grace period does not block, and nor do its claims.
    leaves_hung_pods: bool = False

    def chosen(self, pods: list[Pod], settings: Settings) -> list[Pod]:
        return [pod for pod in pods if pod.is_evictable and not _is_ours(pod, settings) and self.wanted(pod)]

    def pods_to_evict(self, view: View, settings: Settings, node: Node) -> list[Pod]:
        return self.chosen(pods_on(view, node.name), settings)

    def objection(self, view: View, settings: Settings, node: Node, ends_first: Callable[[Pod], bool]) -> str:
        """Why the drain is known to fail, to follow a node's name. Pods that `ends_first` accepts do not count."""
        refused = []
        for pod in self.pods_to_evict(view, settings, node):
            if not (pod.is_deleting or ends_first(pod)):
                budgets = _budgets_over(view, pod)
                if why := self._option_against(pod) or (len(budgets) > 1 and _budgets_against(budgets)):
                    refused.append(f"pod {key_of(pod)}{why}")
        return f"cannot be drained of {some_of(refused, limit=3)}" if refused else ""

    def what_is_left(self, inputs: StepInputs) -> str:
        """The pods and claims that the drain still waits for, as text. Empty once the node is drained."""
        return self._describe(inputs, self._remaining_pods(inputs))

    def __call__(self, inputs: StepInputs) -> Outcome:
        pods = self._remaining_pods(inputs)
        running = [pod for pod in pods if not pod.is_deleting]
        if protected := some_of(key_of(pod) for pod in running if inputs.is_protected(pod)):
            return Wait(f"waiting for the protected pod {protected}")
        if not (left := self._describe(inputs, pods)):
            return Advance("it is drained")
        if not running or any(len(_budgets_over(inputs.view, pod)) > 1 for pod in running):
            graces = (pod.deletion_deadline for pod in pods if self.leaves_hung_pods and pod.deletion_deadline)
            return Wait(f"waiting for {left}", self.late(left), again_at=min(graces, default=None))
        if any(map(self._option_against, running)):
            return self.late(left)
        node, why = inputs.node, f"drain node {inputs.node.name}"
        evictions = [
            Evict(pod.identity(), why, independent=True, if_refused=partial(_refused, node, pod)) for pod in running
        ]
        return Wait(f"waiting for {left}", self.late(left), evictions, again_at=inputs.now + EVICTION_RETRY)

    def _hung_pod_uids(self, inputs: StepInputs) -> set[str]:
        pods = pods_on(inputs.view, inputs.node.name) if self.leaves_hung_pods else ()
        return {pod.uid for pod in pods if is_hung(pod, inputs.now)}

    def _remaining_pods(self, inputs: StepInputs) -> list[Pod]:
        view, name, hung = inputs.view, inputs.node.name, self._hung_pod_uids(inputs)

        def remaining(pods: list[Pod]) -> list[Pod]:
            return [pod for pod in self.chosen(pods, inputs.settings) if pod.uid not in hung]

        # The cache may not show a pod that was bound just before the cordon, so only the API server can say "empty".
        return remaining(pods_on(view, name)) or remaining(fetch_by_node(view, [name])[name])

    def _describe(self, inputs: StepInputs, pods: list[Pod]) -> str:
        def detail(pod: Pod) -> str:
            if pod.is_deleting:
                return " (terminating)"
            return self._option_against(pod) or _budgets_against(_budgets_over(inputs.view, pod))

        blockers = [f"pod {key_of(pod)}{detail(pod)}" for pod in pods]
        if self.devices:
            blockers += _held_claims(inputs.view, inputs.node.name, self.devices, self._hung_pod_uids(inputs))
        return some_of(blockers, limit=10)

    def _option_against(self, pod: Pod) -> str:
        if not self.force and not pod.controller:
            return " (it has no controller, and force is off)"
        is_lossy = not self.delete_empty_dir and pod.spec.has_empty_dir
        return " (it has an emptyDir, and deleteEmptyDir is off)" if is_lossy else ""


def is_hung(pod: Pod, now: datetime) -> bool:
    return pod.deletion_deadline is not None and now >= pod.deletion_deadline


def _is_ours(pod: Pod, settings: Settings) -> bool:
    """Evicting the controller would leave the node cordoned. The pods of our Jobs are waited for elsewhere."""
    namespace = pod.namespace
    is_the_charts = (namespace, pod.labels.get("app.kubernetes.io/name")) == (settings.namespace, "gpusteward")
    return is_the_charts or (namespace == settings.operand_namespace and is_pod_of_our_job(pod))


def _budgets_over(view: View, pod: Pod) -> list[Obj]:
    """The budgets that protect the pod. The API server evicts a pending pod whatever its budgets say."""
    return [] if pod.status.phase == "Pending" else budgets_of(view, pod)


def _budgets_against(budgets: list[Obj]) -> str:
    if len(budgets) > 1:
        return f" (Kubernetes evicts no pod under several PodDisruptionBudgets: {some_of(map(name_of, budgets))})"
    is_spent = budgets and not budgets[0]["status"].get("disruptionsAllowed")
    return f" (PodDisruptionBudget {name_of(budgets[0])} allows no disruption)" if is_spent else ""


def _refused(node: Node, pod: Pod, error: ApiError) -> list[Action]:
    why = f"Pod {key_of(pod)} could not be evicted: {error.message}"
    warning = Announce(node.identity(), why, "EvictionRefused", warning=True, lane=node.name)
    return [] if error.code == 429 else [warning]


def _held_claims(view: View, node: str, devices: Callable[[Obj], bool], hung: set[str]) -> list[str]:
    return [
        f"claim {key_of(claim)} (reserved for {some_of(user['name'] for user in claim['status']['reservedFor'])})"
        for claim in view.select(CLAIMS, by_reserved_node, node)
        if any(devices(device) and not device.get("adminAccess") for device in devices_of(claim))
        and not hung.issuperset(user["uid"] for user in claim["status"]["reservedFor"])
    ]
