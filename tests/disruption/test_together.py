"""Repairs, driver upgrades and setups on one fleet, under the engine."""

import pytest

from gpusteward.disruption.ledger import NAME
from gpusteward.runtime.kube.kinds import CONFIG_MAP, DEPLOYMENT, NODE_SETUP, POD, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import dig, is_deleting, name_of
from gpusteward_sandbox import gpus
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import CAPABILITIES, NEW, OLD, Site, controlled, gpu_pod, policy, witnessed
from tests.controllers.node_setup.builders import node_setup, package, reaches, summary
from tests.controllers.recovery.fleet import NVIDIA, STANDING, plan_of
from tests.disruption.operations import CONDITION
from tests.support.charts import template
from tests.support.objects import NS, needs_dra, pod

PLAN = NVIDIA | {"nodeConditions": [{"type": CONDITION}]}


def events(cluster):
    return dig(cluster.get(RECOVERY_PLAN, "plan"), "status", "events", default=[])


@pytest.mark.parametrize("is_standing", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_repair_goes_before_an_upgrade_that_waits_for_a_hung_job_and_the_upgrade_resumes(
    cluster, steward, is_standing
):
    site, hardware = Site(cluster), gpus.Gpus(cluster)
    with steward.running(*CAPABILITIES, "recovery"):
        site.build(1, policy(waitForCompletion={"podSelector": "job"}))
        plan = cluster.create(
            gpu_pod("hung", "gpu-00", {"job": "x"}), plan_of(PLAN, approvals=[STANDING] * is_standing)
        )
        site.change_driver(version=NEW)
        site.wait_until_told("Upgrading", "waits for the pods default/hung to finish (no time limit)")
        hardware.let_resets("gpu-00", gpus.HANG)
        with witnessed(cluster) as witness:
            hardware.report_xid("gpu-00", 48)
            if not is_standing:
                site.wait_until_told("Upgrading", "waits for its GPU fault xid-48")
                cluster.patch(plan, {"spec": {"approvals": [{"eventId": events(cluster)[0]["id"]}]}})
            wait_for(lambda: [event["state"] for event in events(cluster)] == ["in-progress"])
        assert (site.on_version(OLD), witness.cordons) == (["gpu-00"], {"gpu-00": 1}), "it was never uncordoned"

        hardware.let_resets("gpu-00", None)
        site.wait_for_version(NEW)
    assert ([event["state"] for event in events(cluster)], site.cordoned()) == (["succeeded"], [])


def test_the_one_node_of_a_cluster_is_drained_and_uncordoned_by_the_controller_on_it(cluster, steward):
    (controller,) = (obj for obj in template({}) if obj["kind"] == DEPLOYMENT.name)
    ours = pod("controller", "only", NS, controller["spec"]["template"]["metadata"]["labels"])
    cluster.create(node("only"), ours, controlled(pod("work", "only")), node_setup(package(drain=True)))
    with steward.running("nodesetup"):
        reaches(cluster, "Complete")
    assert [name_of(p) for p in cluster.all(POD) if p["spec"]["restartPolicy"] == "Always" and not is_deleting(p)] == [
        "controller"
    ]


def test_a_cronjobs_next_run_can_start_on_a_node_that_an_earlier_one_has_cordoned():
    (cronjob,) = (obj for obj in template({"controller": {"enabled": False}}) if obj["kind"] == "CronJob")
    tolerations = dig(cronjob, "spec", "jobTemplate", "spec", "template", "spec", "tolerations")
    assert "node.kubernetes.io/unschedulable" in [toleration.get("key") for toleration in tolerations]


def test_watches_and_threads_do_not_grow_with_the_nodes_that_are_drained(cluster, steward):
    def size_with(draining):
        """Each cache is one watch and one thread."""
        cluster.patch(setup, {"spec": {"maxUnavailable": draining}})
        wait_for(lambda: sum(map(is_deleting, cluster.all(POD, "default"))) == draining)
        return len(engine.caches.running())

    cluster.kubelet.holds_termination = lambda pod: True
    cluster.create_many(obj for i in range(15) for obj in (node(f"n{i}"), controlled(pod(f"work-{i}", f"n{i}"))))
    setup = cluster.create(node_setup(package(drain=True)))
    with steward.running("nodesetup") as engine:
        assert size_with(1) == size_with(15)


@needs_dra
@pytest.mark.slow
def test_a_thousand_open_faults_neither_fill_the_ledger_nor_starve_a_rollout(cluster, steward):
    def broken(name):
        published = gpus.intel_slice(name, 4)
        return published | {
            "spec": published["spec"]
            | {"devices": [d | {"taints": [gpus.WEDGED]} for d in published["spec"]["devices"]]}
        }

    hardware, sizes = gpus.Gpus(cluster), []
    cluster.create_many(obj for i in range(250) for obj in (node(f"bad-{i}"), broken(f"bad-{i}")))
    cluster.create_many(node(f"good-{i}", {"pool": "good"}) for i in range(40))
    for number in range(5):
        hardware.let_resets(f"bad-{number}", gpus.HANG)
    cluster.create(plan_of(approvals=[STANDING], maxUnavailable=10, breaker={"enable": False}))
    with steward.running("recovery", "nodesetup"):
        wait_for(lambda: len(events(cluster)) == 1000)
        cluster.create(node_setup(package(drain=True), nodeSelector={"pool": "good"}, maxUnavailable=5))

        def is_rolled_out():
            sizes.append(len(str(cluster.get(CONFIG_MAP, NAME, NS)["data"])))
            return summary(cluster.get(NODE_SETUP, "base")) == "Complete"

        wait_for(is_rolled_out, "the rollout", 300)
        wait_for(lambda: any(event["state"] == "succeeded" for event in events(cluster)), "a repair", 300)
    written = [w["responseStatus"]["code"] for w in cluster.writes() if w["objectRef"].get("name") == NAME]
    print(f"ledger: at most {max(sizes)} bytes, {len(written)} writes, {written.count(409)} lost")
    assert max(sizes) < 5000
    assert written.count(409) < len(written) / 2
