"""A resource that is removed under a job, and put back."""

import json
import re

import pytest

from gpusteward.controllers.operands.removal import is_leaving
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, NODE_SETUP, NVIDIA_DRIVER, POD, RECOVERY_PLAN, SERVICE_ACCOUNT
from gpusteward.runtime.kube.objects import dig, is_deleting, labels_of, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.api.base import FINALIZER
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import only, operands
from tests.lifecycle.uninstall.installation import IDLE
from tests.safety.busy import BOTH, SPEC, end_the_job, stack_on, start_a_job
from tests.safety.test_releases import upgrade
from tests.support.cli import gpusteward
from tests.support.objects import NS, pod, resource

FORCE = {"helm3": [], "helm4": ["--force-conflicts"]}
POOLED = merged(SPEC, {"driver": {"useNvidiaDriverCRD": True}})


@pytest.mark.parametrize("kind", [CLUSTER_POLICY, NVIDIA_DRIVER])
def test_a_deleted_resource_goes_at_once_and_comes_back_with_no_restart_under_the_job(cluster, steward, kind):
    policy, pool = resource("ClusterPolicy", "p", POOLED), resource("NVIDIADriver", "p")
    subject = policy if kind == CLUSTER_POLICY else pool
    with steward.running(*BOTH) as engine:
        before = start_a_job(cluster, pool, resource("NVIDIADriver", "rest", {"default": True}), policy)
        cluster.delete(subject)
        wait_for(lambda: not cluster.get(kind, "p"), "the resource to go", 30)
        rollouts = json.loads(gpusteward("status", "-o", "json", cluster=cluster).stdout)["rollouts"]
        assert [
            each["kind"]
            for each in rollouts
            if re.search("its operands stay for .*pod default/trainer", str(each["notes"]))
        ] == [kind.name]

        cluster.create(subject)

        wait_for(lambda: dig(cluster.get(kind, "p"), "status", "state") == "ready")
        assert stack_on(cluster, "busy") == before
        end_the_job(cluster)
        wait_for(lambda: not cluster.all(POD, "default") and len(stack_on(cluster, "idle")) == 3)
        assert engine.settle(60)
    assert stack_on(cluster, "busy") == before
    assert not any(map(is_leaving, operands(cluster, kind)))


def test_a_driver_pod_without_a_daemonset_is_removed_after_its_job_though_the_policy_is_gone(cluster, steward):
    with steward.running(*BOTH):
        policy = resource("ClusterPolicy", "p", only() | {"driver": {"useNvidiaDriverCRD": True}})
        start_a_job(cluster, policy, pods=0)
        account = wait_for(lambda: cluster.get(SERVICE_ACCOUNT, "nvidia-driver", NS))
        cluster.create(pod("stray", "busy", NS, labels_of(account)))
        cluster.delete(policy)
        wait_for(lambda: not cluster.get(CLUSTER_POLICY, "p"), "the policy to go", 30)
        assert list(stack_on(cluster, "busy")) == ["driver"]

        end_the_job(cluster)

        wait_for(lambda: not stack_on(cluster, "busy") and not operands(cluster, CLUSTER_POLICY))


@pytest.mark.parametrize(("kind", "spec"), [(RECOVERY_PLAN, {"vendor": "nvidia"}), (NVIDIA_DRIVER, {})])
def test_the_hook_removes_our_finalizer_and_refuses_to_go_on_while_another_remains(cluster, kind, spec):
    for name, finalizers in (("ours", [FINALIZER]), ("theirs", [FINALIZER, "example.com/hold"])):
        cluster.delete(cluster.create(resource(kind.name, name, spec, finalizers=finalizers)))
    cluster.create(resource(kind.name, "live", spec, finalizers=[FINALIZER]))
    flags = (f"--resource={kind.name}/{name}" for name in ("ours", "theirs", "live", "new"))

    result = gpusteward("hook", "pre-upgrade", "--wait-seconds=0", *flags, cluster=cluster)

    assert (result.exit_code, f"{kind.name} theirs (example.com/hold)" in result.stderr) == (1, True)
    left = {name_of(obj): obj["metadata"]["finalizers"] for obj in cluster.all(kind)}
    assert left == {"live": [FINALIZER], "theirs": ["example.com/hold"]}


@pytest.mark.slow
@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_a_revert_that_overtakes_the_controller_brings_every_resource_back(cluster, steward, helm):
    setup = {"nodeSelector": {"no": "node"}, "packages": [{"name": "a", "image": "example.invalid/a", "version": "1"}]}
    values = {"clusterPolicy": {"spec": {"driver": {"enabled": True}}}, "nodeSetups": {"base": setup}}
    assert upgrade(cluster, helm, values | IDLE, "--no-hooks", "--take-ownership", *FORCE[helm]).returncode == 0
    with steward.running(*BOTH, "nodesetup"):
        before = start_a_job(cluster, pods=2)
        wait_for(lambda: cluster.get(NODE_SETUP, "base")["metadata"].get("finalizers"))
    assert upgrade(cluster, helm, {"clusterPolicy": {"enabled": False}} | IDLE, "--no-hooks").returncode == 0
    assert is_deleting(cluster.get(CLUSTER_POLICY, "cluster-policy"))

    result = upgrade(cluster, helm, values)

    assert result.returncode == 0, result.stderr
    assert [is_deleting(obj) for kind in (CLUSTER_POLICY, NODE_SETUP) for obj in cluster.all(kind)] == [False, False]
    wait_for(lambda: dig(cluster.get(CLUSTER_POLICY, "cluster-policy"), "status", "state") == "ready")
    assert stack_on(cluster, "busy") == before
