"""The step that empties a node, through the Eviction API."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

from gpusteward.disruption.jobs import is_a_jobs
from gpusteward.disruption.steps import Advance, Failed, Outcome, Visit, Wait
from gpusteward.fleet.disruption_budgets import budgets_of
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import Pod, fetch_by_node, pods_on
from gpusteward.fleet.resource_claims import CLAIMS, devices_of, held_on_node
from gpusteward.runtime.engine.actions import Action, Announce, Evict
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.objects import Obj, key_of, name_of
from gpusteward.runtime.settings import Settings
from gpusteward.runtime.text import some_of

EVICTION_RETRY = timedelta(seconds=5)


@dataclass(frozen=True)
class Drain:
    """Evicts the `wanted` pods, but never a finished, static or DaemonSet pod, nor one of our own.

    It is over once they are gone, and no claim holds an allocation result that `devices` accepts (admin access aside).
    Without `force`, a pod with no controller blocks, and without `delete_empty_dir` one with an emptyDir does. So does
    a pod under several budgets. Nothing is evicted then, as the node could not be emptied anyway.
    """

    wanted: Callable[[Pod], bool] = lambda pod: True
    devices: Callable[[Obj], bool] | None = None
    force: bool = True
    delete_empty_dir: bool = True
    # Given what is still in the way, the outcome at the deadline. It comes at once if the two options forbid the drain.
    late: Callable[[str], Advance | Failed] = lambda left: Failed(f"the drain timed out, waiting for {left}")
    # For work that ends every process anyway: a pod past its grace period does not block, and nor do its claims.
    leaves_hung_pods: bool = False

    def chosen(self, pods: list[Pod], settings: Settings) -> list[Pod]:
        return [pod for pod in pods if pod.is_evictable and not _is_ours(pod, settings) and self.wanted(pod)]

    def refusal(self, view: View, settings: Settings, node: str, but: Callable[[Pod], bool]) -> str:
        """A phrase with the pods that it is known not to evict, other than those that are expected to end first."""
        pods = (pod for pod in self.chosen(pods_on(view, node), settings) if not (pod.is_deleting or but(pod)))
        refused = []
        for pod in pods:
            budgets = _budgets_over(view, pod)
            if why := self._option_against(pod) or (len(budgets) > 1 and _budgets_against(budgets)):
                refused.append(f"pod {key_of(pod)}{why}")
        return some_of(refused, limit=3)

    def __call__(self, visit: Visit) -> Outcome:
        view, name = visit.view, visit.node.name
        # The cache may not show a pod that was bound just before the cordon, so only the API server can say "empty".
        cached = pods_on(view, name)
        hung = {pod.uid for pod in cached if self.leaves_hung_pods and is_hung(pod, visit.now)}

        def left_of(pods: list[Pod]) -> list[Pod]:
            return [pod for pod in self.chosen(pods, visit.settings) if pod.uid not in hung]

        pods = left_of(cached) or left_of(fetch_by_node(view, [name])[name])
        if spared := some_of(key_of(pod) for pod in pods if visit.spares(pod) and not pod.is_deleting):
            return Wait(f"waiting for the protected pod {spared}")
        blockers = [f"pod {key_of(pod)} (terminating)" for pod in pods if pod.is_deleting]
        evictions, is_forbidden, is_hopeless = [], False, False
        for pod in (pod for pod in pods if not pod.is_deleting):
            budgets = _budgets_over(view, pod)
            is_forbidden |= bool(option := self._option_against(pod))
            is_hopeless |= len(budgets) > 1
            blockers.append(f"pod {key_of(pod)}{option or _budgets_against(budgets)}")
            refused = partial(_refused, visit.node, pod)
            evictions.append(Evict(pod.identity(), f"drain node {name}", independent=True, if_refused=refused))
        blockers += _held_claims(view, name, self.devices, hung) if self.devices else []
        if not (left := some_of(blockers, limit=10)):
            return Advance("it is drained")
        if is_hopeless or not evictions:
            graces = (pod.deletion_deadline for pod in pods if self.leaves_hung_pods and pod.deletion_deadline)
            return Wait(f"waiting for {left}", self.late(left), again_at=min(graces, default=None))
        evicting = Wait(f"waiting for {left}", self.late(left), evictions, again_at=visit.now + EVICTION_RETRY)
        return self.late(left) if is_forbidden else evicting

    def _option_against(self, pod: Pod) -> str:
        if not self.force and not pod.controller:
            return " (it has no controller, and force is off)"
        is_lossy = not self.delete_empty_dir and pod.spec.has_empty_dir
        return " (it has an emptyDir, and deleteEmptyDir is off)" if is_lossy else ""


def is_hung(pod: Pod, now: datetime) -> bool:
    return pod.deletion_deadline is not None and now >= pod.deletion_deadline


def _is_ours(pod: Pod, settings: Settings) -> bool:
    """Without the controller, nobody would give the node back. The pods of our Jobs are waited for elsewhere."""
    namespace = pod.namespace
    is_the_charts = (namespace, pod.labels.get("app.kubernetes.io/name")) == (settings.namespace, "gpusteward")
    return is_the_charts or (namespace == settings.operand_namespace and is_a_jobs(pod))


def _budgets_over(view: View, pod: Pod) -> list[Obj]:
    """The API server lets a pending pod go whatever its budgets say."""
    return [] if (pod.status.phase == "Pending") else budgets_of(view, pod)


def _budgets_against(budgets: list[Obj]) -> str:
    if len(budgets) > 1:
        return f" (Kubernetes evicts no pod under several PodDisruptionBudgets: {some_of(map(name_of, budgets))})"
    is_spent = budgets and not budgets[0]["status"].get("disruptionsAllowed")
    return f" (PodDisruptionBudget {name_of(budgets[0])} allows no disruption)" if is_spent else ""


def _refused(node: Node, pod: Pod, error: ApiError) -> list[Action]:
    why = f"Pod {key_of(pod)} could not be evicted: {error.message}"
    return (
        [] if error.code == 429 else [Announce(node.identity(), why, "EvictionRefused", warning=True, lane=node.name)]
    )


def _held_claims(view: View, node: str, devices: Callable[[Obj], bool], hung: set[str]) -> list[str]:
    return [
        f"claim {key_of(claim)} (reserved for {some_of(user['name'] for user in claim['status']['reservedFor'])})"
        for claim in view.select(CLAIMS, held_on_node, node)
        if any(devices(device) and not device.get("adminAccess") for device in devices_of(claim))
        and not hung.issuperset(user["uid"] for user in claim["status"]["reservedFor"])
    ]
