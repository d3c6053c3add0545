import json

import pytest

from gitops.applications import CRDS, MAIN
from gitops.argocd import ArgoCD
from gitops.status import is_synced
from gpusteward.runtime.kube.kinds import RECOVERY_PLAN
from gpusteward.runtime.kube.objects import ARGO_TRACKING, Obj, annotations_of, dig, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_sandbox.gpus import INTEL_DEVICE_ID
from gpusteward_sandbox.waiting import wait_for

PLAN = {"deviceId": INTEL_DEVICE_ID}
APPROVED = PLAN | {"approvals": [{"id": "standing", "selector": {}, "persistent": True}]}


# tests/gitops covers the client-side move, with the kubectl code that Argo CD runs.
@pytest.mark.parametrize(
    "server_side", [True, pytest.param(False, marks=pytest.mark.exhaustive)], ids=["server-side", "client-side"]
)
def test_a_move_from_helm_and_back_leaves_what_is_declared(argo: ArgoCD, server_side: bool) -> None:
    cluster = argo.cluster

    def helm(plans: Obj) -> None:
        flags = ("upgrade", "--install", "-n", MAIN, "--create-namespace", "--take-ownership")
        values = {"crds": {"enabled": False}, "recoveryPlans": plans}
        cluster.run("helm4", *flags, CRDS, crds_chart())
        cluster.run("helm4", *flags, MAIN, main_chart(), "-f", "-", stdin=json.dumps(values))

    def specs() -> Obj:
        return {name_of(plan): plan["spec"] for plan in cluster.all(RECOVERY_PLAN)}

    helm({"kept": APPROVED, "dropped": APPROVED | {"deviceId": "0xe212"}})
    wanted = PLAN | {"defaultResetType": "slot"}
    app = argo.example(MAIN, values={"recoveryPlans": {"kept": wanted}})
    argo.commit(argo.example(CRDS), app if server_side else merged(app, {"spec": {"syncPolicy": {"syncOptions": []}}}))
    argo.wait_synced()

    wait_for(lambda: specs() == {"kept": wanted}, "the plans to be as declared")
    assert all(is_synced(argo.refresh(name)) for name in (CRDS, MAIN))

    for name in (MAIN, CRDS):
        argo.delete(name, "non-cascading")
        argo.wait_gone(name)
    helm({"kept": PLAN})

    (plan,) = cluster.all(RECOVERY_PLAN)
    assert (plan["spec"], ARGO_TRACKING in annotations_of(plan)) == (PLAN, False)
    assert dig(plan, "metadata", "finalizers")
