"""One operation on many nodes, in a cluster whose pods move only when they are told to.

A Job's pod, a new driver pod and a pod that is terminating all hang until the release has done all that it can. So it
has every chance to uncordon a node too early, and its writes come in the same order in each run.
"""

from collections import defaultdict
from contextlib import suppress

from gpusteward.runtime.kube.kinds import CONFIG_MAP, DAEMON_SET, JOB, NODE, POD
from gpusteward.runtime.kube.objects import annotations_of, dig, has_labels, is_deleting, labels_of, name_of
from gpusteward_sandbox.gpus import Gpus
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.released.gate import Gate
from tests.released.marks import HOLD, ISOLATED, LEDGER, case_of, is_cordoned, is_ready, may_run
from tests.released.operations import DRIVER, is_new_driver, role_of
from tests.support.objects import NS, is_finished

_MOST_TURNS = 30
_LONGEST_STANDSTILL = 60


def uid_of(obj):
    return obj["metadata"]["uid"]


def _by_case(objects):
    groups = defaultdict(list)
    for obj in objects:
        groups[case_of(obj)].append(obj)
    return groups


class ClusterState:
    """What the cluster holds now, by case."""

    def __init__(self, cluster, kind):
        self.nodes = {name_of(node): node for node in cluster.all(NODE)}
        self.resources = {name_of(obj): obj for obj in cluster.all(kind)}
        self.jobs = _by_case(cluster.all(JOB, NS))
        self.pods = _by_case(cluster.all(POD))
        self.ledger = dig(cluster.get(CONFIG_MAP, LEDGER, NS), "data", default={})

    def pods_of(self, case, role):
        return [pod for pod in self.pods[case] if role_of(pod) == role]


class Scene:
    def __init__(self, cluster, operation, cases, program):
        self.cluster = cluster
        self.operation = operation
        self.cases = list(cases)
        self.gpus = Gpus(cluster)
        # The ids of the approvals given on the command line, by case.
        self.approvals = defaultdict(list)
        self._terminated = set()
        self._let_go = set()
        self._failing = set()
        self._has_run_a_job = set()
        # The fixtures hold only what gpusteward writes to a Node.
        cluster.kubelet.plays_node_software = False
        cluster.kubelet.scripts.append(self._fate)
        cluster.kubelet.holds_termination = lambda pod: uid_of(pod) not in self._terminated
        operation.prepare(self, program)
        self.wait_until_settled()
        self.at_first = self.look()

    def create_for_each(self, *builders):
        for build in builders:
            self.cluster.create_many(map(build, self.cases))

    def look(self):
        return ClusterState(self.cluster, self.operation.kind)

    def run(self, program, until, *, with_admin=False, after_each=lambda: None):
        """Lets a release and the pods take turns, until `until(seen, case)` holds for every case."""
        waiting = []

        def turn():
            program.reconcile()
            self.wait_until_settled()
            after_each()
            seen = self.look()
            waiting[:] = [case for case in self.cases if not until(seen, case)]
            if waiting:
                self._move_on(program if with_admin else None, self.cases)
            return not waiting

        assert self._take_turns(turn), f"{waiting} did not get there. The first is at: {self.describe(waiting[0])}"

    def run_until_idle(self, program, *, with_jobs_hanging=False, may_fail=False, after_each=lambda: None):
        def turn():
            before = self._versions()
            program.reconcile(may_fail=may_fail)
            self.wait_until_settled()
            after_each()
            self.move_pods(self.cases, only_terminating=with_jobs_hanging)
            return self._versions() == before

        assert self._take_turns(turn), "the program never stops writing"

    def run_and_stop(self, program, at_each_stop=lambda gate: None):
        """Stops each case after its number of writes. Returns how many each has had.

        That is fewer if the work is done by then, or if its next write is shared with a case that has stopped.
        `at_each_stop` is called wherever a case could be stopped: before a write, and before the pods move on.
        """
        with Gate(self.cluster, at_each_stop) as gate:

            def turn():
                before = self._versions()
                program.reconcile(gate, may_fail=True)
                self.wait_until_settled()
                at_each_stop(gate)
                seen = self.look()
                going = [case for case in self.cases if not gate.has_stopped(case) and not self.is_done(seen, case)]
                self._move_on(program, going)
                return not going or (self._versions() == before and any(map(gate.has_stopped, self.cases)))

            assert self._take_turns(turn), "no case gets to its stop"
            return {case: gate.writes(case) for case in self.cases}

    def is_done(self, seen, case):
        return self.operation.has_succeeded(seen, case) and not self.leftovers(seen, case)

    def leftovers(self, seen, case):
        """How the node differs from one that is back in service."""
        node, first = seen.nodes[case], self.at_first.nodes[case]

        def annotations(of):
            # Our other annotations are records, which stay.
            stays = {key for key in annotations_of(of) if key.startswith("gpusteward.dev/")} - {HOLD, ISOLATED}
            return {key: value for key, value in annotations_of(of).items() if key not in stays}

        found = {
            "cordon": is_cordoned(node),
            "taints": node["spec"].get("taints"),
            "labels": sorted(labels_of(node).items() ^ labels_of(first).items()),
            "annotations": sorted(annotations(node).items() ^ annotations(first).items()),
            "slot": [
                v for key, v in seen.ledger.items() if key.startswith("slot.") and (uid_of(node) in key or case in v)
            ],
        }
        return {what: value for what, value in found.items() if value}

    def describe(self, case):
        seen = self.look()
        return {"left on the node": self.leftovers(seen, case), "status": seen.resources[case].get("status")}

    def move_pods(self, cases, *, only_terminating=False):
        """Ends the wait of each pod that hangs now, but not of those that follow from it."""
        pods = [pod for pod in self.cluster.all(POD) if case_of(pod) in cases]
        self.let_go(pod for pod in pods if is_deleting(pod) or (self.hangs(pod) and not only_terminating))

    def let_go(self, pods):
        for pod in pods:
            if is_deleting(pod):
                self._terminated.add(uid_of(pod))
                continue
            if self.operation.first_job_fails and case_of(pod) not in self._has_run_a_job:
                self._failing.add(uid_of(pod))
            self._has_run_a_job.add(case_of(pod))
            self._let_go.add(uid_of(pod))
        self.cluster.kubelet.revisit()
        self.wait_until_settled()

    def hangs(self, pod):
        is_slow = is_new_driver(pod) if role_of(pod) == DRIVER else pod["spec"]["restartPolicy"] == "Never"
        return is_slow and uid_of(pod) not in self._let_go

    def wait_until_settled(self):
        """Waits until Kubernetes' controllers and the kubelet have done all that follows from what is stored."""
        try:
            wait_for(lambda: not any(self._unsettled()), "the controllers")
        except TimeoutError:
            raise AssertionError(f"the cluster does not settle: {list(self._unsettled())}") from None

    def _take_turns(self, turn):
        """Whether a turn returned true. Only turns and time without change are limited, so a busy machine is fine."""

        def outcome():
            before = self._versions()
            return "over" if turn() else "moved" if self._versions() != before else None

        with suppress(TimeoutError):
            return any(wait_for(outcome, "a change", _LONGEST_STANDSTILL) == "over" for _ in range(_MOST_TURNS))
        return False

    def _versions(self):
        kinds = (NODE, CONFIG_MAP, JOB, POD, DAEMON_SET, self.operation.kind)
        objects = (obj for kind in kinds for obj in self.cluster.client.items(kind, metadata_only=True))
        return {uid_of(obj): obj["metadata"]["resourceVersion"] for obj in objects}

    def _move_on(self, admin_program, cases):
        if admin_program:
            self.operation.act_as_admin(self, admin_program, cases)
        self.move_pods(cases)

    def _fate(self, pod):
        if self.hangs(pod):
            return Fate(ready=role_of(pod) != DRIVER)
        return Fate(exit_code=1) if uid_of(pod) in self._failing else None

    def _unsettled(self):
        jobs, pods = self.cluster.all(JOB, NS), self.cluster.all(POD)
        owned = defaultdict(list)
        for pod in pods:
            owned[pod["metadata"]["ownerReferences"][0]["uid"]].append(pod)
            if uid_of(pod) in self._terminated or not (is_deleting(pod) or self._has_its_fate(pod)):
                yield f"pod {name_of(pod)}"
        yield from (f"Job {name_of(job)}" for job in jobs if may_run(job) and all(map(is_finished, owned[uid_of(job)])))
        nodes = self.cluster.all(NODE)
        for daemons in self.cluster.all(DAEMON_SET, NS):
            selector = dig(daemons, "spec", "template", "spec", "nodeSelector", default={})
            wanted = {name_of(node) for node in nodes if has_labels(node, selector)}
            own, status = owned[uid_of(daemons)], daemons["status"]
            if not (
                status.get("observedGeneration") == daemons["metadata"]["generation"]
                and {case_of(pod) for pod in own if not is_deleting(pod)} <= wanted <= set(map(case_of, own))
            ):
                yield f"DaemonSet {name_of(daemons)}"

    def _has_its_fate(self, pod):
        if self.hangs(pod):
            return pod["status"]["phase"] == "Running"
        return is_finished(pod) if pod["spec"]["restartPolicy"] == "Never" else is_ready(pod)
