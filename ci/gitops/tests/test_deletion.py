"""Argo CD may go on whatever becomes of the pre-delete hook."""

from gitops.applications import CRDS, MAIN
from gitops.argocd import ArgoCD
from gitops.observed import uids
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DEPLOYMENT, JOB, NODE, POD, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import annotations_of, condition_of, is_deleting
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.waiting import wait_for
from journey.story import NS, VALUES

HOOK = "app.kubernetes.io/component=pre-delete"
WAIT_FOR_THE_HOOK = "pre-delete-finalizer.argocd.argoproj.io"


def test_a_reset_runs_to_its_end_though_argo_cd_skips_the_blocked_hook(argo: ArgoCD) -> None:
    cluster, hardware = argo.cluster, gpus.Gpus(argo.cluster)
    cluster.create(node("system", {"pool": "system"}))
    argo.commit(argo.example(CRDS), argo.example(MAIN, values=VALUES | {"hooks": {"deadlineSeconds": 60}}))
    argo.wait_synced(CRDS, MAIN)
    hardware.let_resets("gpu", gpus.HANG)
    hardware.report_xid("gpu", 119)
    wait_for(lambda: cluster.all(POD, NS, "gpusteward.dev/recovery-plan"), "the reset")

    def at_work() -> list[str]:
        pods = cluster.all(POD, NS, "gpusteward.dev/recovery-plan") + cluster.all(
            POD, NS, "gpusteward.dev/operand=driver"
        )
        return [pod["metadata"]["uid"] for pod in pods if not is_deleting(pod)]

    before, controller = at_work(), uids(cluster, DEPLOYMENT)
    argo.delete(MAIN, "foreground")
    wait_for(lambda: cluster.all(JOB, NS, HOOK), "the hook")
    # Argo CD does this by itself, but only when it loses a race with its own cache.
    others = [name for name in argo.get(MAIN)["metadata"]["finalizers"] if name != WAIT_FOR_THE_HOOK]
    cluster.patch(argo.get(MAIN), {"metadata": {"finalizers": others}})
    wait_for(lambda: any(condition_of(job, "Failed") for job in cluster.all(JOB, NS, HOOK)), "the hook to give up")
    wait_for(lambda: not cluster.all(CLUSTER_POLICY), "the policy to go")

    assert (len(before), at_work(), uids(cluster, DEPLOYMENT)) == (2, before, controller)
    assert [is_deleting(plan) for plan in cluster.all(RECOVERY_PLAN)] == [True]

    hardware.let_resets("gpu", None)
    argo.wait_gone(MAIN)
    repaired = cluster.get(NODE, "gpu") or {}
    assert not repaired["spec"].get("unschedulable")
    assert "gpusteward.dev/maintenance" not in annotations_of(repaired)
    assert cluster.gpusteward("uninstall").returncode == 0
    wait_for(lambda: not cluster.all(POD, NS), "the operands to go")


def test_the_command_refuses_a_live_application_and_frees_one_whose_hook_cannot_run(argo: ArgoCD) -> None:
    cluster = argo.cluster
    system = cluster.create(node("system", {"pool": "system"}))
    argo.commit(argo.example(CRDS), argo.example(MAIN, values=VALUES))
    argo.wait_synced(CRDS, MAIN)
    refused = cluster.gpusteward("uninstall")
    assert (refused.returncode, "Application argocd/gpusteward would install it again" in refused.stderr) == (1, True)

    cluster.patch(system, {"metadata": {"labels": {"pool": None}}})
    argo.delete(MAIN, "foreground")
    wait_for(lambda: cluster.all(POD, NS, HOOK), "the hook's pod, which fits no node")
    result = cluster.gpusteward("uninstall")

    assert result.returncode == 0, result.stderr
    argo.wait_gone(MAIN)
    assert uids(cluster, CLUSTER_POLICY, RECOVERY_PLAN, DEPLOYMENT) == {}
