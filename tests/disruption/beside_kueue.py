"""Scenarios for the sandbox's Kueue and, in ci/peers, for the real one."""

import json
import re

import yaml

from gpusteward.controllers.recovery.remedies import jobs
from gpusteward.disruption.jobs import CANCELLED, STARTED
from gpusteward.lifecycle.helm.search import find_release
from gpusteward.lifecycle.helm.state import ReleaseId
from gpusteward.runtime.kube.kinds import JOB, NAMESPACE
from gpusteward.runtime.kube.objects import annotations_of, dig, is_deleting, labels_of, uid_of
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.recovery.fleet import NVIDIA, plan_of
from tests.controllers.recovery.stage import standing
from tests.disruption.operations import CONDITION
from tests.disruption.stored import hold_on, record_on
from tests.support.cli import gpusteward
from tests.support.objects import NS


def follow_the_fix(kueue, message):
    kueue.select_namespaces(
        yaml.safe_load(re.search(r"Add (\{.*?\}) to Kueue's managedJobsNamespaceSelector", message)[1])
    )


def a_reset_is_due(fleet, **spec):
    """A reboot is approved too. Returns the UIDs of the pods of Jobs that the kubelet has been given, as they come."""
    pods = set()

    def script(pod):
        if jobs.TYPE in labels_of(pod):
            pods.add(uid_of(pod))
            return fleet.fate
        return None

    fleet.cluster.kubelet.scripts.append(script)
    fleet.cluster.create(node("a"))
    fleet.boot("first")
    spec = {"approvals": standing("gpu-reset", "reboot"), "reboot": {"enable": True}} | spec
    fleet.cluster.create(plan_of(NVIDIA, nodeConditions=[{"type": CONDITION}], **spec))
    fleet.gpus.report_xid("a", 119)
    return pods


def a_suspended_reset_waits_and_runs_after_the_printed_fix(fleet, kueue):
    # A real kubelet is slower than Kueue, which deletes the first pod.
    fleet.fate = Fate(waiting="ContainerCreating")
    a_reset_is_due(fleet)
    first = uid_of(fleet.until(fleet.jobs)[0])
    fleet.reach("blocked", saying="has not started: Kueue keeps it suspended")
    assert hold_on(fleet.node()).stuck_lookup, "or every decision would list the Job's Events again"

    fleet.skip(1800)
    fleet.until(lambda: [job for job in fleet.jobs() if uid_of(job) != first and STARTED in annotations_of(job)])
    fleet.skip(5)
    event = fleet.reach("blocked", saying="has not started: Kueue keeps it suspended")
    assert (event["recoveryType"]["type"], event.get("retryCount", 0), event["needsPerson"]) == ("gpu-reset", 0, True)
    status = gpusteward("status", "-n", NS, "-o", "json", cluster=fleet.cluster).stdout
    assert "managedJobsNamespaceSelector" in status

    follow_the_fix(kueue, event["stateMessage"])
    fleet.let_go()
    fleet.skip(121)
    fleet.reach("succeeded")
    assert [labels_of(job)[jobs.TYPE] for job in fleet.jobs()] == ["gpu-reset"]
    assert (len(record_on(fleet.node()).attempts), fleet.is_untouched()) == (1, True)


def a_queue_starts_a_reset_only_once_it_is_recorded(fleet, kueue):
    kueue.add_default_queue(NS)
    pods = a_reset_is_due(fleet)
    (job,) = fleet.until(fleet.jobs)
    # Kueue admits this one after it has looked at ours.
    later = job | {"metadata": {"name": "later", "namespace": NS}}
    pod = {"restartPolicy": "Never", "containers": [{"name": "c", "image": "example.invalid/c:1"}], "nodeName": "b"}
    fleet.cluster.create(later | {"spec": {"template": {"spec": pod}}, "status": {}})
    wait_for(lambda: dig(fleet.cluster.get(JOB, "later", NS), "status", "succeeded"), "Kueue to admit another Job")
    assert pods == set()

    fleet.reach("succeeded")
    assert (len(pods), fleet.jobs_made(), fleet.is_untouched()) == (1, 1, True)


def a_withdrawn_reset_cannot_start_on_the_returned_node(fleet, kueue):
    fleet.fate = Fate(waiting="ContainerCreating")
    pods = a_reset_is_due(fleet)
    fleet.reach("blocked", saying="Kueue keeps it suspended")
    fleet.edit(approvals=[])
    fleet.until(fleet.is_untouched)
    (job,) = fleet.jobs()
    assert CANCELLED in annotations_of(job) and record_on(fleet.node()).attempts == ()

    pods.clear()
    kueue.add_default_queue(NS)
    fleet.cluster.patch(job, {"metadata": {"labels": {"kueue.x-k8s.io/queue-name": "default"}}})
    wait_for(lambda: dig(fleet.jobs()[0], "status", "startTime") and not fleet.jobs()[0]["spec"]["suspend"], "Kueue")
    fleet.settle()
    assert (pods, [pod for pod in fleet.job_pods() if not is_deleting(pod)]) == (set(), [])


def install_and_doctor_name_kueue_and_the_fix_works(cluster, kueue):
    """With a timeout that would outlast the test, had `install` to wait for it."""

    def install():
        return gpusteward("install", "--set=controller.enabled=false", "--timeout-seconds=3600", cluster=cluster)

    def problems():
        checks = json.loads(gpusteward("doctor", "-o", "json", cluster=cluster).stdout)["checks"]
        return [check for check in checks if check["check"] == "quotas" and check["state"] != "ok"]

    cluster.create(node("system"))
    (problem,) = problems()
    assert (problem["state"], "Kueue keeps it suspended" in problem["message"]) == ("problem", True)

    assert not cluster.get(NAMESPACE, NS), "so that no dry run can foresee it"
    first = install()
    assert first.exit_code == 1 and "Kueue cannot admit the hook Job" in first.stderr, first.stderr
    assert "managedJobsNamespaceSelector" in first.stderr
    assert find_release(cluster.client, ReleaseId("gpusteward", NS)).status == "failed"
    assert "Kueue keeps it suspended" in gpusteward("status", "-o", "json", cluster=cluster).stdout
    again = install()
    assert again.exit_code == 1 and "nothing was changed, because Kueue suspends" in again.stderr, again.stderr

    follow_the_fix(kueue, problem["fix"])
    assert problems() == []
    assert (last := install()).exit_code == 0, last.stderr


REPAIRS = (
    a_suspended_reset_waits_and_runs_after_the_printed_fix,
    a_queue_starts_a_reset_only_once_it_is_recorded,
    a_withdrawn_reset_cannot_start_on_the_returned_node,
)
