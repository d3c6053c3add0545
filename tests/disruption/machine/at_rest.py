"""What must hold once gpusteward has nothing more to do."""

from gpusteward.controllers.node_setup.records import PREFIX
from gpusteward.controllers.planned_maintenance.decide import is_active
from gpusteward.controllers.planned_maintenance.records import RESULTS
from gpusteward.controllers.recovery.records import RECORD
from gpusteward.disruption.slots import PAUSE_MARKER
from gpusteward.fleet.history.journal import JOURNAL
from gpusteward.fleet.holds import ISOLATED
from gpusteward.fleet.nodes import Node, why_unready
from gpusteward.fleet.vendors.nvidia.keys import UPGRADE_STATE
from gpusteward.fleet.vendors.nvidia.upgrade_marks import REQUESTED
from gpusteward.runtime.kube.kinds import JOB, NODE, NODE_SETUP, PLANNED_MAINTENANCE, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import annotations_of, condition_of, dig, labels_of, name_of, uid_of
from gpusteward_render.node_jobs import NODE_NAME
from tests.disruption.machine.invariants import REPAIR, UPGRADE, entries, operation_on
from tests.disruption.machine.kubernetes import is_driver
from tests.disruption.machine.objects import NVIDIA_NODES, REVISION, new_node
from tests.disruption.stored import hold_on, record_on
from tests.support.objects import is_cordoned

# Labels and annotations that may outlast a hold: records, requests from a person and messages for one.
_MAY_STAY = {RECORD, JOURNAL, f"{PREFIX}base", UPGRADE_STATE, REQUESTED, ISOLATED, RESULTS}


def check_nodes(cluster, kubernetes, invariants):
    """Each node is either back in its original state, or held for a reason."""
    for node in cluster.all(NODE):
        name, hold = name_of(node), hold_on(node)
        if hold is None:
            assert _marks(node) == _marks(new_node(name, "")), (
                f"{name} is not back in its original state: {_marks(node)}"
            )
            assert is_cordoned(node) == (uid_of(node) in invariants.cordoned_by_a_person), (
                f"the cordon of {name} was not restored"
            )
            assert not kubernetes.active_job_on(node) or ISOLATED in annotations_of(node), (
                f"a Job runs on {name} with no hold"
            )
        elif hold.isolated:
            assert is_cordoned(node) and uid_of(node) in invariants.worked_on, f"{name} is isolated for no reason"
            assert operation_on(node) != REPAIR or any(not event.is_repaired for event in record_on(node).events), (
                f"{name} is isolated with no open event"
            )
        else:
            is_in_use = why_unready(Node.of(node)) or any(
                annotations_of(p)[NODE_NAME] == name for p in kubernetes.lingering()
            )
            assert hold.step or hold.queued or is_in_use or operation_on(node) == UPGRADE, (
                f"{name} is held for no reason: {hold}"
            )
    held = {uid_of(node) for node in cluster.all(NODE) if hold_on(node)}
    held |= {PAUSE_MARKER} if entries(cluster.now, "pause") else set()
    assert entries(cluster.now, "slot").keys() <= held, f"a slot is left over: {entries(cluster.now, 'slot')}"


def what_is_left(cluster, kubernetes):
    """A sentence for each piece of work that is not done."""
    wanted = labels_of(kubernetes.revision)[REVISION]
    drivers = {
        name: [labels_of(p)[REVISION] for p in kubernetes.pods_on(name) if is_driver(p)] for name in NVIDIA_NODES
    }
    events = (event for plan in cluster.all(RECOVERY_PLAN) for event in dig(plan, "status", "events", default=()))
    complete = condition_of(cluster.get(NODE_SETUP, "base") or {}, "Complete") or {}
    return [
        *(f"{name_of(node)} has {hold_on(node)}" for node in cluster.all(NODE) if hold_on(node)),
        *(f"{name} has the drivers {found}" for name, found in drivers.items() if found != [wanted]),
        *(f"the event {event} is open" for event in events if event["state"] != "succeeded"),
        *(f"Job {name_of(job)} has not ended" for job in cluster.all(JOB) if not _is_over(job)),
        *(f"a maintenance is at {m.get('status')}" for m in cluster.all(PLANNED_MAINTENANCE) if is_active(m)),
        *([] if complete.get("status") == "True" else [f"the setup is at {complete}"]),
    ]


def _marks(node):
    return {key: value for key, value in (labels_of(node) | annotations_of(node)).items() if key not in _MAY_STAY}


def _is_over(job):
    return dig(job, "status", "conditions") or "gpusteward.dev/cancelled" in annotations_of(job)
