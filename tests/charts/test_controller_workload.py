"""The Deployment and the CronJob, with their pods run by the sandbox."""

from gpusteward.fleet.holds import MAINTENANCE
from gpusteward.runtime.kube.kinds import CRON_JOB, JOB, NODE, POD
from gpusteward.runtime.kube.objects import condition_of, name_of, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.charts import main_chart
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.support.labels import wait_for_label
from tests.support.objects import NS, pod

RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


def install(cluster, *flags):
    cluster.create(node("system"))
    cluster.create_namespace("locked", RESTRICTED)
    common = ("-n", "locked", "--no-hooks", "--skip-crds", "--timeout=120s", f"--set=operandNamespace={NS}")
    cluster.run("helm4", "install", "steward", main_chart(), *common, *flags)


def test_two_replicas_become_ready_in_a_restricted_namespace_and_label_a_new_node(cluster):
    install(cluster, "--set=controller.replicas=2", "--wait")
    cluster.create(gpu_node("gpu"))

    wait_for_label(cluster, "gpu")

    assert sorted('"leading"' in cluster.kubelet.log_of(pod) for pod in cluster.all(POD, "locked")) == [False, True]


def test_without_the_controller_the_cronjobs_pod_labels_a_new_node(cluster):
    install(cluster, "--set=controller.enabled=false")
    cluster.create(gpu_node("gpu"))
    (cron_job,) = cluster.all(CRON_JOB, "locked")

    cluster.run("kubectl", "create", "job", "now", "-n", "locked", f"--from=cronjob/{cron_job['metadata']['name']}")

    wait_for(lambda: condition_of(cluster.get(JOB, "now", "locked"), "Complete"))
    wait_for_label(cluster, "gpu")


def test_the_cronjob_avoids_a_held_node_and_goes_on_though_a_run_hangs_on_a_dead_one(cluster):
    def run_by_hand(name):
        cluster.run("kubectl", "create", "job", name, "-n", "locked", f"--from=cronjob/{name_of(cron_job)}")
        pods = wait_for(
            lambda: [p for p in cluster.all(POD, "locked", f"job-name={name}") if p["spec"].get("nodeName")]
        )
        return pods[0]["spec"]["nodeName"]

    cluster.kubelet.scripts.append(lambda pod: Fate(waiting="ContainerCreating"))
    cluster.kubelet.holds_termination = lambda pod: True
    install(cluster, "--set=controller.enabled=false")
    (cron_job,) = cluster.all(CRON_JOB, "locked")
    cluster.patch(cron_job, {"spec": {"suspend": True}})
    held = {"metadata": {"labels": {MAINTENANCE: "active"}}, "spec": {"unschedulable": True}}
    cluster.patch(cluster.get(NODE, "system"), held)
    assert run_by_hand("alone") == "system", "on a cluster of one node, only a run there can uncordon it"

    # Drained, it is emptier than the other.
    busy = pod("busy", "other")
    busy["spec"]["containers"][0]["resources"] = {"requests": {"cpu": "1", "memory": "1Gi"}}
    cluster.create(node("other"), merged(node("drained"), held), busy)
    assert run_by_hand("hung") == "other"

    before = {name_of(job) for job in cluster.all(JOB, "locked")}
    hung = cluster.get(JOB, "hung", "locked")
    active = pick(hung, "apiVersion", "kind") | pick(hung["metadata"], "name", "namespace", "uid")
    cluster.patch(cron_job, {"status": {"active": [active], "lastScheduleTime": "2020-01-01T00:00:00Z"}}, "status")
    cluster.patch(cron_job, {"spec": {"suspend": False}})
    wait_for(lambda: {name_of(job) for job in cluster.all(JOB, "locked")} - before, "the next run")
