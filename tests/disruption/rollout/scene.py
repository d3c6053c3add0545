"""A sandbox whose jobs the real scheduler places, and whose rollouts decide at a time that the test sets."""

from datetime import UTC, datetime, timedelta

from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.fleet.holds import MAINTENANCE
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.kinds import JOB, NODE, POD, Ref
from gpusteward.runtime.kube.objects import annotations_of, condition_of, dig, is_deleting, labels_of, name_of
from gpusteward_render.node_jobs import NODE_NAME
from gpusteward_render.setup_jobs import STEP
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.gpus import Gpus
from gpusteward_sandbox.machines import Machines
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import gpu_pod
from tests.disruption.stored import hold_on
from tests.support.cli import gpusteward
from tests.support.memory import Workers
from tests.support.objects import NS, is_cordoned, resource

PROTECT = {"podSelector": "job"}
VERIFY = {"image": "example.invalid/burn:1"}


def maintenance(name="work", **spec):
    return resource("PlannedMaintenance", name, {"nodeSelector": {"pool": "gpu"}, **spec})


def with_a_gpu(name, labels=None):
    made = gpu_node(name, {"pool": "gpu", **(labels or {})})
    room = made["status"]["capacity"] | {"nvidia.com/gpu": "1"}
    return made | {"status": made["status"] | {"capacity": room, "allocatable": room}}


def worker(job, name, node=None):
    """A pod of a job, for the scheduler to place. Its own controller is not the top-level one."""
    selector = {"nodeSelector": {"kubernetes.io/hostname": node or "none"}}
    made = gpu_pod(name, None, {"job": "train", "jobset.sigs.k8s.io/jobset-name": job}, **selector)
    made["metadata"]["ownerReferences"][0]["name"] = name
    return made


class Scene:
    def __init__(self, steward, *capabilities):
        self.cluster, self.ahead = steward.cluster, timedelta()
        self.gpus = Gpus(self.cluster)
        self.machines = Machines(self.cluster, self.gpus)
        self.workers = Workers(Client(Connection(str(steward.kubeconfig()))), [], self._done)
        self.settings = steward.settings
        self.run(*capabilities or ("nodesetup", "maintenance", "recovery"))
        # In order: each Job that was started as `node what`, and the nodes that each round has begun work on.
        self.ran, self.waves, self.evicted = [], [], []
        # By a part of `node what`.
        self.fates = {}
        self.cluster.kubelet.scripts.append(self._fate)

    def run(self, *capabilities):
        self.workers.reconcilers = reconcilers_for(capabilities, self.settings)

    def add_nodes(self, *names, **labels):
        self.cluster.create(*(with_a_gpu(name, labels) for name in names))

    def train(self, job, *nodes):
        self.cluster.create(*(worker(job, f"{job}-{node}", node) for node in nodes))
        wait_for(lambda: [dig(pod, "status", "phase") for pod in self.pods(job)] == ["Running"] * len(nodes))

    def pods(self, job):
        return self.cluster.all(POD, "default", f"jobset.sigs.k8s.io/jobset-name={job}")

    def end(self, job):
        for pod in self.pods(job):
            self.cluster.client.delete(Ref.of(pod), grace_seconds=0)

    def let(self, **fates):
        self.fates = fates
        self.cluster.kubelet.revisit()

    def step(self):
        before = self.at_work()
        view = Snapshot.of_cluster(self.workers.client)
        is_busy = self.workers.step(lambda: view, datetime.now(UTC) + self.ahead)
        self.waves += [wave] if (wave := sorted({*self.at_work()} - {*before})) else []
        return is_busy

    def settle(self):
        wait_for(lambda: not self.step(), "it to settle")

    def until(self, probe, about=None):
        try:
            return wait_for(lambda: (self.step(), probe())[1], seconds=90)
        except TimeoutError as error:
            raise AssertionError(f"{error}\n{about and self.status(about)}") from None

    def reach(self, about, reason, saying=""):
        def told():
            found = self.condition(about)
            return found.get("reason") == reason and saying in found["message"] and found["message"]

        return self.until(told, about)

    def reach_phase(self, about, phase):
        self.until(lambda: self.rollout(about).get("phase") == phase, about)
        self.settle()

    def wait_for_deletion(self, about):
        wait_for(lambda: not self.cluster.client.get(Ref.of(about)), "it to be gone")

    def skip(self, seconds):
        self.ahead += timedelta(seconds=seconds)

    def edit(self, about, **spec):
        self.cluster.patch(about, {"spec": spec})

    def cli(self, *args, code=0, **options):
        result = gpusteward(*args, cluster=self.cluster, **options)
        assert result.exit_code == code, result.output
        return result.output

    def status(self, about):
        return self.cluster.client.get(Ref.of(about)).get("status", {})

    def rollout(self, about):
        return self.status(about).get("rollout", {})

    def waits(self, about):
        return {node: wait["reason"] for wait in self.rollout(about).get("waits", ()) for node in wait["nodes"]}

    def condition(self, about):
        found = self.cluster.client.get(Ref.of(about))
        return condition_of(found, "Complete") or condition_of(found, "DriverUpgrade") or {}

    def node(self, name):
        return self.cluster.get(NODE, name)

    def cordoned(self):
        return [name_of(node) for node in self.cluster.all(NODE) if is_cordoned(node)]

    def at_work(self):
        return [name_of(node) for node in self.cluster.all(NODE, labels=MAINTENANCE) if hold_on(node).step]

    def holds_no_node(self):
        return not self.cluster.all(NODE, labels=MAINTENANCE)

    def jobs(self):
        return [job for job in self.cluster.all(JOB, NS) if not is_deleting(job)]

    def _done(self, action):
        if action.verb == "evict":
            self.evicted.append(name_of(action.target))
        elif action.verb == "patch" and dig(action.changes, "spec", "suspend") is False:
            self.ran.append(_words(action.target))

    def _fate(self, pod):
        if labels_of(pod).get(STEP) == "reboot" or not {STEP, "gpusteward.dev/package"} & labels_of(pod).keys():
            return None
        return next((fate for part, fate in self.fates.items() if part in _words(pod).split()), Fate(exit_code=0))


def _words(obj):
    return (
        f"{annotations_of(obj)[NODE_NAME]} {labels_of(obj).get(STEP) or labels_of(obj).get('gpusteward.dev/package')}"
    )
