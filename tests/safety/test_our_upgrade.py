"""A later release of ours, simulated by a copy of this checkout with other defaults and templates."""

import os
import shutil
import subprocess
import sys

import pytest

from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DAEMON_SET, NODE, NVIDIA_DRIVER, POD
from gpusteward.runtime.kube.objects import dig, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.api.driver import Driver
from gpusteward_render.charts import CHECKOUT
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import RHEL, only, running
from tests.safety.busy import BOTH, SPEC, conditions, end_the_job, stack_on, start_a_job
from tests.support.cli import gpusteward
from tests.support.objects import NS, resource

DEFAULT, LATER = Driver.model_fields["version"].default, "999.1"
EDITS = [
    ("api/driver.py", f'"{DEFAULT}"', f'"{LATER}"'),
    ("api/driver.py", '"v0.12.0"', '"v9"'),
    (
        "templates/operands/_parts.yaml.j2",
        "      serviceAccountName:",
        "      enableServiceLinks: false\n      serviceAccountName:",
    ),
]


@pytest.fixture(scope="module")
def later_tree(tmp_path_factory):
    tree = tmp_path_factory.mktemp("later")
    package = shutil.copytree(CHECKOUT / "render" / "gpusteward_render", tree / "gpusteward_render")
    for file, old, new in EDITS:
        text = (package / file).read_text()
        assert old in text
        (package / file).write_text(text.replace(old, new))
    return tree


@pytest.fixture
def later(cluster, later_tree):
    def reconcile():
        env = cluster.environment() | {
            "PYTHONPATH": os.pathsep.join([str(later_tree), os.environ.get("PYTHONPATH", "")])
        }
        command = [sys.executable, "-m", "gpusteward", "reconcile", *BOTH]
        result = subprocess.run(command, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return reconcile


def driver_images(cluster):
    daemonsets = cluster.all(DAEMON_SET, NS, "gpusteward.dev/operand=driver")
    return {daemonset["spec"]["template"]["spec"]["containers"][0]["image"].split(":")[1] for daemonset in daemonsets}


def forget_what_it_was_rendered_from(cluster):
    """As 0.1.0 left its DaemonSets."""
    for daemonset in cluster.all(DAEMON_SET, NS):
        cluster.patch(daemonset, {"metadata": {"annotations": {"gpusteward.dev/rendered-from": None}}})


@pytest.mark.parametrize("earlier", ["this release", pytest.param("0.1.0", marks=pytest.mark.slow)])
def test_a_new_default_and_a_new_template_change_no_driver_until_someone_asks(cluster, steward, later, earlier):
    policy = resource("ClusterPolicy", "p", only() | {"driver": {"useNvidiaDriverCRD": True}})
    with steward.running(*BOTH) as engine:
        before = start_a_job(cluster, policy, resource("NVIDIADriver", "d"), pods=1), stack_on(cluster, "idle")
        assert engine.settle(60)
    if earlier == "0.1.0":
        forget_what_it_was_rendered_from(cluster)
    (template,) = (daemonset["spec"]["template"] for daemonset in cluster.all(DAEMON_SET, NS))

    later()
    cluster.patch(cluster.get(NVIDIA_DRIVER, "d"), {"spec": {"upgradePolicy": {"autoUpgrade": False}}})
    tampered = {"spec": {"template": {"spec": {"priorityClassName": "system-cluster-critical"}}}}
    cluster.patch(cluster.all(DAEMON_SET, NS)[0], tampered)
    later()

    assert [daemonset["spec"]["template"] for daemonset in cluster.all(DAEMON_SET, NS)] == [template]
    assert (stack_on(cluster, "busy"), stack_on(cluster, "idle")) == before
    assert list(map(name_of, cluster.all(POD, "default"))) == ["trainer"]
    assert f"newer default {LATER}" in conditions(cluster, "NVIDIADriver", "d")
    wait_for(lambda: "Changes: none" in later(), "a settled cluster")

    cluster.create(gpu_node("rhel", running(RHEL)))
    cluster.patch(cluster.get(NVIDIA_DRIVER, "d"), {"spec": {"labels": {"team": "a"}}})
    later()
    assert driver_images(cluster) == {f"{DEFAULT}-ubuntu24.04", f"{DEFAULT}-rhel9"}
    assert all(dig(d, "spec", "template", "spec", "enableServiceLinks") is False for d in cluster.all(DAEMON_SET, NS))

    cluster.patch(cluster.get(NVIDIA_DRIVER, "d"), {"spec": {"version": LATER}})
    later()
    assert driver_images(cluster) == {f"{LATER}-ubuntu24.04", f"{LATER}-rhel9"}
    assert "NewerDefault" not in conditions(cluster, "NVIDIADriver", "d")


@pytest.mark.slow
def test_a_revert_under_a_later_release_restores_the_very_driver_that_the_fleet_runs(cluster, steward, later):
    policy = resource("ClusterPolicy", "p", only() | {"driver": {"useNvidiaDriverCRD": True}})
    pool = resource("NVIDIADriver", "d", {"upgradePolicy": {"rollout": {"paused": True}}})
    with steward.running(*BOTH):
        start_a_job(cluster, policy, pool, pods=1)
        wait_for(lambda: dig(cluster.get(NVIDIA_DRIVER, "d"), "status", "rollout", "stableRevision"))
    (template,) = (daemonset["spec"]["template"] for daemonset in cluster.all(DAEMON_SET, NS))

    for version in ("600.1", "600.2", None):
        cluster.patch(pool, {"spec": {"version": version}})
        later()
        assert driver_images(cluster) == {f"{version or DEFAULT}-ubuntu24.04"}
    assert [daemonset["spec"]["template"] for daemonset in cluster.all(DAEMON_SET, NS)] == [template]


@pytest.mark.slow
def test_a_new_toolkit_reaches_idle_nodes_and_waits_on_a_busy_one(cluster, steward, later):
    spec = merged(SPEC, {"devicePlugin": {"enabled": False}, "driver": {"upgradePolicy": {"autoUpgrade": True}}})
    with steward.running(*BOTH) as engine:
        before, idle = start_a_job(cluster, resource("ClusterPolicy", "p", spec), pods=2), stack_on(cluster, "idle")
        assert engine.settle(60)
    # Another component's change asks nothing of the driver or the toolkit.
    cluster.patch(cluster.get(CLUSTER_POLICY, "p"), {"spec": {"gfd": {"version": "v1"}}})

    gpusteward("pause", cluster=cluster)
    wait_for(lambda: later() and "the whole fleet is paused" in conditions(cluster, "ClusterPolicy", "p"))
    assert stack_on(cluster, "idle") == idle
    gpusteward("resume", cluster=cluster)

    wait_for(
        lambda: later() and stack_on(cluster, "idle").get("toolkit") not in (None, idle["toolkit"]), "the idle node"
    )
    later()
    assert (stack_on(cluster, "busy"), stack_on(cluster, "idle")["driver"]) == (before, idle["driver"])
    assert "newer toolkit, which waits for pod default/trainer on busy" in conditions(cluster, "ClusterPolicy", "p")
    assert not any(found["spec"].get("unschedulable") for found in cluster.all(NODE))

    end_the_job(cluster)

    def strategy():
        return cluster.get(DAEMON_SET, "nvidia-container-toolkit-daemonset", NS)["spec"]["updateStrategy"]["type"]

    wait_for(lambda: later() and strategy() == "RollingUpdate", "the rollout to end")
    wait_for(lambda: stack_on(cluster, "busy").get("toolkit") not in (None, before["toolkit"]))
