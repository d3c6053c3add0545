import pytest

from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DAEMON_SET, NODE
from gpusteward.runtime.kube.objects import annotations_of, dig, labels_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.operands import marks
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import operands
from tests.restore.backup import Backup, as_restored
from tests.safety.busy import BOTH, SPEC, end_the_job, stack_on, start_a_job
from tests.support.cli import gpusteward
from tests.support.labels import set_labels
from tests.support.objects import NS, resource

PLUGIN = "nvidia-device-plugin-daemonset"
WITH_A_VARIABLE = merged(SPEC, {"devicePlugin": {"env": [{"name": "EXTRA", "value": "1"}]}})


def variables(cluster):
    containers = cluster.get(DAEMON_SET, PLUGIN, NS)["spec"]["template"]["spec"]["containers"]
    return [variable["name"] for container in containers for variable in container.get("env", ())]


def change(cluster, **spec):
    cluster.patch(cluster.get(CLUSTER_POLICY, "p"), {"spec": spec})


def test_restored_operands_restart_nothing_and_follow_the_spec_again(cluster, steward):
    backup = Backup(cluster)
    with steward.running(*BOTH):
        start_a_job(cluster, resource("ClusterPolicy", "p", WITH_A_VARIABLE))
    cluster.patch(cluster.get(DAEMON_SET, PLUGIN, NS), {"metadata": {"annotations": {"example.com/team": "ml"}}})
    backup.restore()
    before = [stack_on(cluster, node) for node in ("busy", "idle")]

    with steward.running(*BOTH) as engine:
        wait_for(lambda: dig(cluster.get(CLUSTER_POLICY, "p"), "status", "state") == "ready")
        assert engine.settle(60)
        assert [stack_on(cluster, node) for node in ("busy", "idle")] == before
        assert {daemonset["metadata"]["generation"] for daemonset in cluster.all(DAEMON_SET, NS)} == {1}

        change(cluster, devicePlugin={"env": None}, toolkit={"enabled": False})
        wait_for(lambda: "EXTRA" not in variables(cluster) and "toolkit" not in stack_on(cluster, "idle"))
    assert annotations_of(cluster.get(DAEMON_SET, PLUGIN, NS))["example.com/team"] == "ml"


@pytest.mark.slow
def test_what_the_spec_no_longer_wants_goes_though_it_changed_before_the_controller_was_back(cluster, steward):
    backup = Backup(cluster)
    with steward.running(*BOTH):
        start_a_job(cluster, resource("ClusterPolicy", "p", WITH_A_VARIABLE))
        change(cluster, driver={"enabled": False})
        wait_for(lambda: "driver" not in stack_on(cluster, "idle"))
    backup.restore()
    driver = stack_on(cluster, "busy")["driver"]
    change(cluster, driver={"enabled": True}, devicePlugin={"env": None})

    with steward.running(*BOTH):
        wait_for(lambda: "EXTRA" not in variables(cluster) and "driver" in stack_on(cluster, "idle"))
    assert stack_on(cluster, "busy")["driver"] == driver


def test_an_uninstall_after_a_restore_leaves_only_what_is_not_ours_and_names_it(cluster, steward):
    backup = Backup(cluster)
    with steward.running(*BOTH):
        start_a_job(cluster, resource("ClusterPolicy", "p", SPEC))
    end_the_job(cluster)
    theirs = {"gpusteward.dev/take-over": "true", "nvidia.com/gpu.deploy.dcgm": "false", "team": "ml"}
    set_labels(cluster, "idle", theirs)
    backup.restore()
    (account,) = (obj for obj in operands(cluster, CLUSTER_POLICY) if obj["metadata"]["name"] == "nvidia-driver")
    cluster.create(merged(as_restored(account), {"metadata": {"name": "copy"}}))
    cluster.delete(cluster.get(CLUSTER_POLICY, "p"))

    result = gpusteward("uninstall", cluster=cluster)

    assert result.exit_code == 0, result.output
    assert f"so they stay: ServiceAccount {NS}/copy" in " ".join(result.stderr.split())
    assert [labels_of(obj)[marks.OPERAND] for obj in operands(cluster, CLUSTER_POLICY)] == ["driver"]
    node = cluster.get(NODE, "idle")
    left = {k: v for k, v in labels_of(node).items() if k.startswith(("nvidia.com/", "gpusteward.dev/", "team"))}
    assert (left, annotations_of(node)) == (theirs, {})
