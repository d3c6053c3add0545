"""A fleet on which a repair or a setup can be brought to a Job that hangs."""

from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.disruption.ledger import NAME
from gpusteward.fleet.holds import MAINTENANCE
from gpusteward.runtime.kube.kinds import CONFIG_MAP, JOB, NODE_SETUP, POD
from gpusteward.runtime.kube.objects import annotations_of, dig, is_deleting, labels_of
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.node_setup.builders import node_setup, package
from tests.controllers.recovery.fleet import NVIDIA, STANDING, Fleet, plan_of
from tests.support.objects import NS, is_cordoned

CONDITION = "SysLogsXIDError"
KINDS = ["reset", "verify", "setup"]


class Operations(Fleet):
    def __init__(self, steward):
        super().__init__(steward)
        self.workers.reconcilers = reconcilers_for(["recovery", "nodesetup"], steward.settings)
        self.fate = None

    def hang(self, kind, fate=None, **spec):
        """Returns the Job once its pod has the fate. The plan's standing approval would allow a second reset."""

        def is_ours(pod):
            return "batch.kubernetes.io/job-name" in labels_of(pod) and (kind != "verify" or "verify" in str(pod))

        self.fate = fate or Fate()
        self.cluster.kubelet.scripts.append(lambda pod: self.fate if is_ours(pod) else None)
        self.cluster.create(node("a"))
        self.boot("first")
        if kind == "setup":
            self.cluster.create(node_setup(package(drain=True)))
        else:
            spec |= {"verify": {"image": "example.invalid/verify:1"}} if kind == "verify" else {}
            self.cluster.create(
                plan_of(NVIDIA | {"approvals": [STANDING]}, nodeConditions=[{"type": CONDITION}], **spec)
            )
            self.gpus.report_xid("a", 119)
        self.until(lambda: [pod for pod in self.job_pods() if is_ours(pod) and dig(pod, "status", "containerStatuses")])
        self.settle()
        return self.all_jobs()[-1]

    def let_go(self):
        self.fate, self.cluster.kubelet.holds_termination = None, lambda pod: False
        self.cluster.kubelet.revisit()

    def linger(self, job):
        """Deletes the Job's pod, which then never stops."""
        self.cluster.kubelet.holds_termination = lambda pod: True
        for pod in self.cluster.all(POD, NS, f"batch.kubernetes.io/job-name={job['metadata']['name']}"):
            self.cluster.delete(pod)
        wait_for(lambda: any(map(is_deleting, self.job_pods())))

    def ask_again(self):
        """Does all that could cause another attempt: a retry, and hours of waiting."""
        self.settle()
        self.skip(7200)
        if setup := self.cluster.get(NODE_SETUP, "base"):
            self.cluster.patch(setup, {"metadata": {"annotations": {"gpusteward.dev/retry": "1"}}})
        self.settle()
        self.skip(7200)
        self.settle()

    def boot(self, id):
        self.cluster.patch(self.node(), {"status": {"nodeInfo": {"bootID": id}}}, "status")

    def all_jobs(self):
        return self.cluster.all(JOB, NS)

    def job_pods(self):
        return self.cluster.all(POD, NS, "batch.kubernetes.io/job-name")

    def jobs_made(self):
        writes = (w for w in self.cluster.writes() if w["responseStatus"]["code"] == 201)
        return sum(write["objectRef"]["resource"] == "jobs" for write in writes)

    def is_held(self):
        return is_cordoned(self.node()) and MAINTENANCE in annotations_of(self.node())

    def ledger(self):
        return self.cluster.get(CONFIG_MAP, NAME, NS)
