"""The disruption budgets that cover a pod."""

from gpusteward.fleet.pods import Pod
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import POD_DISRUPTION_BUDGET
from gpusteward.runtime.kube.objects import Obj, pick
from gpusteward.runtime.kube.selectors import selects
from gpusteward.runtime.kube.source import Source


def _for_matching(budget: Obj) -> Obj:
    return pick(budget, "apiVersion", "kind") | {
        "metadata": pick(budget["metadata"], "name", "namespace", "uid", "resourceVersion"),
        "spec": pick(budget.get("spec"), "selector", "unhealthyPodEvictionPolicy"),
        "status": pick(budget.get("status"), "disruptionsAllowed", "currentHealthy", "desiredHealthy"),
    }


_BUDGETS = Source(POD_DISRUPTION_BUDGET, keep=_for_matching)


def _by_namespace(obj: Obj) -> list[str]:
    return [obj["metadata"]["namespace"]]


def budgets_of(view: View, pod: Pod) -> list[Obj]:
    """The budgets that the API server checks before it evicts the pod."""
    if pod.status.phase == "Pending":
        return []
    budgets = view.select(_BUDGETS, _by_namespace, pod.namespace)
    budgets = [budget for budget in budgets if selects(budget["spec"].get("selector"), pod)]
    return [] if len(budgets) == 1 and not pod.is_true("Ready") and _lets_unready_pods_go(budgets[0]) else budgets


def disruptions_allowed(budget: Obj) -> int:
    return int(budget["status"].get("disruptionsAllowed", 0))


def _lets_unready_pods_go(budget: Obj) -> bool:
    is_healthy = 0 < budget["status"].get("desiredHealthy", 0) <= budget["status"].get("currentHealthy", 0)
    return bool(is_healthy or budget["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow")
