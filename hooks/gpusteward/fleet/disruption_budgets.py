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
        "spec": pick(budget.get("spec"), "selector"),
        "status": pick(budget.get("status"), "disruptionsAllowed"),
    }


_BUDGETS = Source(POD_DISRUPTION_BUDGET, keep=_for_matching)


def _by_namespace(obj: Obj) -> list[str]:
    return [obj["metadata"]["namespace"]]


def budgets_of(view: View, pod: Pod) -> list[Obj]:
    budgets = view.select(_BUDGETS, _by_namespace, pod.namespace)
    return [budget for budget in budgets if selects(budget["spec"].get("selector"), pod)]
