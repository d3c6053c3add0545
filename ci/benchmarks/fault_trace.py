"""Replays a real fleet's faults through the real decisions, on a simulated clock and a cluster in memory.

The trace does not say what fixed a fault. FIXED_BY is an assumption, so this shows that the limits hold and that no
repair starves, and nothing about how often a remedy helps.
"""

import argparse
import heapq
import json
import statistics
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.measuring import report
from benchmarks.memory import MemoryCluster
from gpusteward.controllers.recovery.decide import decide_plan
from gpusteward.controllers.recovery.remedies import jobs
from gpusteward.controllers.recovery.remedies.table import REMEDIES
from gpusteward.fleet.holds import all_holds
from gpusteward.fleet.nodes import Node
from gpusteward.runtime.kube.kinds import JOB, NODE, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, format_time, labels_of, name_of, pick, uid_of
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.node_jobs import NODE_NAME, NODE_UID
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.podstatus import Fate, status_for

NODES, MAX_UNAVAILABLE, MAX_QUARANTINED = 400, 2, 40
# By the trace's `Desc`, else its `Class`, else its `Level`: what the monitor advises, and the mildest cure.
# With None a person fixes it, at the time at which the trace has it end. No fault outlasts that time.
FIXED_BY: dict[str, tuple[str, str | None]] = {
    "GPU DBE(Double Bit ECC) > Threshold": ("COMPONENT_RESET", "gpu-reset"),
    "GPU PCI link width low": ("RESTART_BM", None),
    "GPU Lost": ("RESTART_BM", "power-cycle"),
    "GPU": ("COMPONENT_RESET", "reboot"),
    "Unknown Error": ("RESTART_BM", "reboot"),
    "Stress Test Failure": ("REPLACE_VM", "replace"),
    "Software Failure": ("RESTART_BM", "reboot"),
}
OTHERWISE = ("CONTACT_SUPPORT", None)
MINUTES = {"gpu-reset": 1, "reboot": 8, "power-cycle": 8, "replace": 1, "verify": 3}
REPLACEMENT_HOURS = 6
SPEC = {
    "vendor": "nvidia",
    "nodeConditions": [{"type": "Fault"}],
    "maxUnavailable": MAX_UNAVAILABLE,
    "quarantine": {"enable": True, "maxNodes": MAX_QUARANTINED},
    "reboot": {"enable": True},
    "powerCycle": {"image": "example.invalid/bmc:1"},
    "replace": {"image": "example.invalid/cloud:1"},
    "verify": {"image": "example.invalid/verify:1"},
    "attemptCap": {"attempts": 50},
    "approvals": [
        {"id": remedy or "any", "selector": {"recoveryType": remedy} if remedy else {}, "persistent": True}
        for remedy in ("", "power-cycle", "replace")
    ],
}
_BEGINNING = datetime(2024, 3, 30, tzinfo=UTC)


class Replay:
    def __init__(self, trace: list[Obj]) -> None:
        self.now = _BEGINNING
        self.cluster = MemoryCluster(lambda: self.now)
        self.breaches: list[str] = []
        self.most: Counter[str] = Counter()
        self.waits: list[float] = []
        self._agenda: list[tuple[datetime, int, Callable[[], None]]] = []
        self._serial = count()
        self._faults: defaultdict[str, list[Obj]] = defaultdict(list)
        self._seen_jobs: set[str] = set()
        self._blocked_since: dict[str, datetime] = {}
        self._again_at: datetime | None = None
        names = {id: f"node{n:03}" for n, id in enumerate(dict.fromkeys(event["node_id"] for event in trace))}
        for number in range(NODES):
            self._join(f"node{number:03}")
        self.cluster.create(
            {"apiVersion": API_VERSION, "kind": RECOVERY_PLAN.name, "metadata": {"name": "p"}, "spec": SPEC}
        )
        for event in trace:
            change = self._begin if event["event_type"] == "fault_start" else self._end
            self._at(timedelta(days=event["event_time"]), partial(change, names[event["node_id"]], event["fault_type"]))

    def run(self) -> None:
        while self._agenda or self._again_at:
            self.now = min(filter(None, (self._again_at, self._agenda[0][0] if self._agenda else None)))
            while self._agenda and self._agenda[0][0] <= self.now:
                heapq.heappop(self._agenda)[2]()
            self._settle()
        left = [name for name, found in self.cluster.objects[NODE.name].items() if Node.of(found).is_cordoned]
        self.breaches += [f"{name} never returns" for name in left]

    def _settle(self) -> None:
        while self.cluster.perform((decision := decide_plan(Settings(), self.cluster, "p", self.now)).actions):
            self._check_limits()
        self._again_at = decision.again_at
        self._check_nothing_starves()
        for job in self.cluster.objects[JOB.name].values():
            if not job["spec"]["suspend"] and uid_of(job) not in self._seen_jobs:
                self._seen_jobs.add(uid_of(job))
                self._start(job)

    def _check_limits(self) -> None:
        holds = [hold for _, hold in all_holds(self.cluster)]
        repairs, waiting = sum(not hold.waits for hold in holds), sum(hold.waits for hold in holds)
        self.most |= Counter(repairs=repairs, waiting=waiting)
        if repairs > MAX_UNAVAILABLE or len(holds) > MAX_UNAVAILABLE + MAX_QUARANTINED:
            self.breaches.append(f"{self.now}: {repairs} repairs, and {waiting} nodes that wait")

    def _check_nothing_starves(self) -> None:
        events = dig(self.cluster.objects[RECOVERY_PLAN.name]["p"], "status", "events", default=())
        blocked = {event["id"]: event for event in events if event["state"] == "blocked"}
        holds = {found.name: hold for found, hold in all_holds(self.cluster)}
        at_work = sum(bool(hold.step) and not hold.waits for hold in holds.values())
        for event in blocked.values():
            if at_work < MAX_UNAVAILABLE and not ((hold := holds.get(event["nodeName"])) and hold.step):
                self.breaches.append(f"{self.now}: a slot is free, and {event['id']} waits: {event['stateMessage']}")
        for id in self._blocked_since.keys() - blocked.keys():
            self.waits.append((self.now - self._blocked_since.pop(id)).total_seconds() / 60)
        self._blocked_since = dict.fromkeys(blocked, self.now) | self._blocked_since
        for name in (name for name, faults in self._faults.items() if faults and name not in holds):
            if len(holds) < MAX_QUARANTINED:
                self.breaches.append(f"{self.now}: {name} has a fault and is in service")

    def _at(self, delay: timedelta, change: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (self.now + delay, next(self._serial), change))

    def _begin(self, name: str, fault: Obj) -> None:
        self._faults[name].append(fault)
        self._report(name)

    def _end(self, name: str, fault: Obj) -> None:
        if fault in self._faults[name]:
            self._faults[name].remove(fault)
            self._report(name)

    def _start(self, job: Obj) -> None:
        template = job["spec"]["template"]
        own = pick(job["metadata"], "name", "namespace") | {"labels": {"batch.kubernetes.io/job-name": name_of(job)}}
        pod = merged(template, {"apiVersion": "v1", "kind": "Pod", "metadata": own})
        self.cluster.create(pod | {"status": status_for(pod, Fate(), format_time(self.now))})
        self._at(timedelta(minutes=MINUTES[labels_of(job)[jobs.TYPE]]), partial(self._finish, job, pod))
        self._again_at = self.now

    def _finish(self, job: Obj, pod: Obj) -> None:
        self.cluster.delete(pod)
        name, remedy = annotations_of(job)[NODE_NAME], labels_of(job)[jobs.TYPE]
        if name_of(job) in self.cluster.objects[JOB.name]:
            self.cluster.patch(job, {"status": {"conditions": [{"type": "Complete", "status": "True"}]}})
        if remedy == "replace":
            self._at(timedelta(hours=REPLACEMENT_HOURS), partial(self._replace, name, annotations_of(job)[NODE_UID]))
        elif remedy in REMEDIES:
            helping = [each for each in REMEDIES if REMEDIES[each].need <= REMEDIES[remedy].need]
            self._faults[name] = [fault for fault in self._faults[name] if _assumed(fault)[1] not in helping]
            self._report(name, has_booted=REMEDIES[remedy].is_whole_node)

    def _replace(self, name: str, uid: str) -> None:
        if uid_of(old := self.cluster.objects[NODE.name][name]) == uid:
            self.cluster.delete(old)
            self._faults[name] = []
            self._join(name)

    def _join(self, name: str) -> None:
        self.cluster.create(node(name))
        self._report(name, has_booted=True)

    def _report(self, name: str, has_booted: bool = False) -> None:
        message = "".join(f"Recommended Action={_assumed(fault)[0]};" for fault in self._faults[name])
        conditions = [
            {"type": "Ready", "status": "True"},
            {"type": "Fault", "status": str(bool(message)), "message": message},
        ]
        boot = {"nodeInfo": {"bootID": f"boot-{next(self._serial)}"}} if has_booted else {}
        self.cluster.patch(self.cluster.objects[NODE.name][name], {"status": {"conditions": conditions, **boot}})


def _assumed(fault: Obj) -> tuple[str, str | None]:
    return next((FIXED_BY[fault[key]] for key in ("Desc", "Class", "Level") if fault[key] in FIXED_BY), OTHERWISE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, help="fault_trace.json of github.com/stepfun-ai/InfiniteHBD-Trace")
    trace = json.loads(parser.parse_args().trace.read_bytes())
    print(f"\n{len(trace) // 2} faults on {NODES} nodes. Which remedy helps is assumed.")
    replay = Replay(trace)
    replay.run()
    report("Most repairs at once", f"{replay.most['repairs']} of {MAX_UNAVAILABLE}")
    report("Most nodes that only wait", f"{replay.most['waiting']} of {MAX_QUARANTINED}")
    waits = replay.waits or [0]
    report(
        "Waits for a slot",
        f"{len(replay.waits)}: median {statistics.median(waits):.0f} min, longest {max(waits):.0f} min",
    )
    report("Broken limits and starved repairs", str(len(replay.breaches)))
    sys.exit("\n".join(replay.breaches[:10]) or None)


if __name__ == "__main__":
    main()
