"""One decision of a rollout. Call `nodes_to_continue` for the nodes in progress, and then `admit` to start more."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gpusteward.disruption.global_pause import why_fleet_is_paused
from gpusteward.disruption.job_steps import is_job_start
from gpusteward.disruption.node_update import NodeUpdate
from gpusteward.disruption.protection import Protection, by_node_if_annotated
from gpusteward.disruption.rollout import order
from gpusteward.disruption.rollout.cluster import ClusterFleet
from gpusteward.disruption.rollout.definition import GroupIndex, NodeProgress, RolloutDefinition
from gpusteward.disruption.rollout.halts import remember_halt, with_restored_halt
from gpusteward.disruption.rollout.model import RolloutFleet, Verdict
from gpusteward.disruption.rollout.rules import stored_status
from gpusteward.disruption.runner import Runner
from gpusteward.disruption.steps import RolloutConstraints
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import PODS, Pod
from gpusteward.runtime.engine.actions import Evict, Require
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.text import cut, sentence, some_of
from gpusteward_render.api.rollout import MAX_GROUPS, MAX_NAMED, MAX_WAITS, GroupProgress, RolloutStatus, Waiting


class RolloutCoordinator:
    def __init__(self, runner: Runner, definition: RolloutDefinition) -> None:
        self.runner, self.definition, self._rules = runner, definition, definition.rules
        self.status = with_restored_halt(
            stored_status(definition.resource, definition.version, runner.now), runner.ledger, definition
        )
        end, protect = self._rules.protection_ends_at(self.status), self._rules.policy.protect
        self._still_protects = not (end and runner.now >= end)
        self._protection = Protection(protect.pod_selector if protect and self._still_protects else "")
        self._has_made_room = False
        runner.constraints = RolloutConstraints(self._why_paused, self._why_cancelled, self._is_protected)

    def nodes_to_continue(self) -> list[Node]:
        """Returns the nodes whose work continues. Nodes whose work is cancelled return to service."""
        continuing = []
        for node in self.runner.held_nodes():
            hold = hold_of(node)
            # The cache of held nodes and that of all nodes may lag by different amounts.
            if not hold or hold.holder != self.runner.holder:
                continue
            if hold.format > 1 and hold.queued:
                continue
            is_untouched = hold.format > 1 and hold.is_untouched
            if is_untouched and (why := self._why_cancelled(node) or self._why_make_room()):
                self.runner.update_node(node, partial(_cancel, why))
            else:
                continuing.append(node)
        return continuing

    def fleet(self, start: Callable[[Node], str]) -> ClusterFleet:
        return ClusterFleet(self.runner, self.definition, self._is_protected, start, self.status)

    def admit(self, start: Callable[[Node], str], stop: str = "") -> Verdict:
        """Starts the nodes that may start, and builds the rollout's status.

        `start` takes a node, and returns why it did not, as text to follow its name. If `stop` is not empty, it says
        why no node may start.
        """
        runner, fleet = self.runner, self.fleet(start)
        rules = replace(self._rules, stopped=stop or why_fleet_is_paused(runner.ledger) or self._why_limit_is_zero())
        verdict = order.admit(rules, fleet, self.status, runner.now)
        for name in verdict.queue:
            runner.update_node(fleet.nodes[name], lambda update: update.queue("keep new work off it while it waits"))
        for node in runner.held_nodes():
            if node.name in fleet.queued - {*verdict.queue, *verdict.started}:
                runner.update_node(node, partial(_cancel, "it no longer waits cordoned"))
        runner.wake_at(verdict.again_at)
        verdict.status = _status_with_progress(verdict, fleet)
        remember_halt(verdict.status, runner.ledger, self.definition)
        return verdict

    def require_current_spec(self, decision: Decision) -> Decision:
        """Our cache may show a spec that has changed since. So the spec is checked before anything is disrupted."""
        starts_disruption = self.runner.started_count or any(
            isinstance(action, Evict) or is_job_start(action) for action in decision.actions
        )
        check = Require(self.definition.resource, "its spec has not changed")
        return replace(decision, actions=[check, *decision.actions]) if starts_disruption else decision

    def _why_limit_is_zero(self) -> str:
        limits = {
            "maxUnavailable": self.definition.max_unavailable,
            "maintenance.maxUnavailable": self.runner.admission.shared.max_nodes,
        }
        return next((f"{name} allows 0 out of service" for name, limit in limits.items() if limit == 0), "")

    def _why_paused(self, node: Node) -> str:
        view = self.runner.view
        pods = view.select(PODS, self._protection, f"on {node.name}") if self._protection.selector else []
        if self._still_protects and self.definition.drains and view.count(PODS, by_node_if_annotated, node.name):
            pods = [*pods, *self.definition.annotated_pods(node)]
        return self._rules.paused or (f"it has the protected pod {some_of({pod.key for pod in pods})}" if pods else "")

    def _is_protected(self, pod: Pod) -> bool:
        return self._protection.covers(pod) or (self._still_protects and pod.asks_not_to_be_evicted)

    def _why_cancelled(self, node: Node) -> str:
        is_new = self.definition.progress(node) == NodeProgress.NEW
        is_unproven = self._rules.policy.canary and not self.status.promoted
        awaits_canaries = is_unproven and (self.status.halted_by or not GroupIndex.of(self.definition).is_canary(node))
        closed = "" if is_new else self._rules.closed
        return (
            self._why_paused(node)
            or closed
            or ("this version has not passed its canaries yet" if awaits_canaries else "")
        )

    def _why_make_room(self) -> str:
        """Why a node must make room for a repair. It applies to one node in each decision, so the next one recounts."""
        admission = self.runner.admission
        why = "" if self._has_made_room else admission.shared.why_make_room(admission.working_nodes())
        self._has_made_room |= bool(why)
        return why


def _cancel(why: str, update: NodeUpdate) -> None:
    update.end_operation(why)
    update.return_to_service(f"return it to service, as {why}" if update.hold and not update.hold.queued else why)


def _status_with_progress(verdict: Verdict, fleet: RolloutFleet) -> RolloutStatus:
    status, started, queue = verdict.status, set(verdict.started), set(verdict.queue)
    progress, waits = [], defaultdict(list)
    for group in sorted(fleet.groups, key=lambda group: (not group.is_open, group.name != status.group)):
        due = [node for node in group.due if node not in started]
        is_current = group.name == status.group and status.phase in ("Rolling", "Canary")
        shared = verdict.full if is_current else verdict.why or f"the rollout is working on {status.group}"
        for node in due:
            waits[verdict.waits.get(node, shared) + (", cordoned" if node in queue else "")].append(node)
        progress.append(
            GroupProgress(
                name=group.name,
                canary=group.is_canary,
                done=group.done,
                under_way=len(group.under_way) + len(group.due) - len(due),
                waiting=len(due),
                set_aside=len(group.failed) + group.quarantined,
            )
        )
    for node in (node for node in fleet.newcomers if node not in started):
        waits[verdict.waits.get(node) or verdict.full or verdict.why].append(node)
    entries = [Waiting(reason=cut(why, 512), count=len(nodes), nodes=nodes[:MAX_NAMED]) for why, nodes in waits.items()]
    message = " ".join(sentence(phrase) for phrase in (verdict.why, *verdict.notes) if phrase)
    return status.model_copy(
        update={"message": cut(message, 1024) or None, "groups": progress[:MAX_GROUPS], "waits": entries[:MAX_WAITS]}
    )


def why_waiting(verdict: Verdict) -> str:
    """Why nodes wait, as one phrase for a condition's message."""
    nodes = some_of((f"{name} {why}" for name, why in verdict.waits.items()), limit=3)
    return "; ".join(filter(None, (verdict.why, verdict.full, nodes, *verdict.notes)))
