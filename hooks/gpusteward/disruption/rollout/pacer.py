"""One decision of a rollout, on the runner: first `tend` for each node that it holds, and then `admit`."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gpusteward.disruption.global_pause import why_braked
from gpusteward.disruption.job_steps import is_a_start
from gpusteward.disruption.node_update import Turn
from gpusteward.disruption.rollout import order
from gpusteward.disruption.rollout.campaign import Campaign, Census, Standing
from gpusteward.disruption.rollout.cluster import ClusterFleet, Protection
from gpusteward.disruption.rollout.halts import remember_halt, with_lost_halt
from gpusteward.disruption.rollout.model import Fleet, Verdict
from gpusteward.disruption.rollout.rules import recalled
from gpusteward.disruption.runner import Runner
from gpusteward.disruption.steps import Restraint
from gpusteward.fleet.holds import hold_of
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.pods import PODS
from gpusteward.runtime.engine.actions import Evict, Require
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.kube.objects import key_of
from gpusteward.runtime.text import cut, sentence, some_of
from gpusteward_render.api.rollout import MAX_GROUPS, MAX_NAMED, MAX_WAITS, GroupProgress, RolloutStatus, Waiting


class Pacer:
    def __init__(self, runner: Runner, campaign: Campaign) -> None:
        self.runner, self.campaign, self._rules = runner, campaign, campaign.rules
        self.status = with_lost_halt(recalled(campaign.resource, campaign.version, runner.now), runner.ledger, campaign)
        end, protect = self._rules.patience_ends(self.status), self._rules.policy.protect
        is_patient = not (end and runner.now >= end)
        self._protection = Protection(protect.pod_selector if protect and is_patient else "")
        self._has_made_way = False
        runner.restraint = Restraint(self._why_stalled, self._why_called_off, self._protection.covers)

    def tend(self) -> list[Node]:
        """Gives back the nodes whose work is called off. Returns those whose work is to go on."""
        going_on = []
        for node in self.runner.held_nodes():
            hold = hold_of(node)
            if hold and hold.format > 1 and hold.queued:
                continue
            is_untouched = bool(hold and hold.format > 1 and hold.is_untouched)
            if is_untouched and (why := self._why_called_off(node) or self._why_make_way()):
                self.runner.turn(node, partial(_give_back, why))
            else:
                going_on.append(node)
        return going_on

    def fleet(self, start: Callable[[Node], str]) -> ClusterFleet:
        return ClusterFleet(self.runner, self.campaign, self._protection.covers, start, self.status)

    def admit(self, start: Callable[[Node], str], stop: str = "") -> Verdict:
        """`start` takes a node, or says why not as a predicate. `stop` says why none may start."""
        runner, fleet = self.runner, self.fleet(start)
        rules = replace(self._rules, stopped=stop or why_braked(runner.ledger) or self._why_limit_is_zero())
        verdict = order.admit(rules, fleet, self.status, runner.now)
        for name in verdict.queue:
            runner.turn(fleet.nodes[name], lambda turn: turn.queue("keep new work off it until its turn"))
        for node in runner.held_nodes():
            if node.name in fleet.queued - {*verdict.queue, *verdict.started}:
                runner.turn(node, partial(_give_back, "it no longer waits cordoned"))
        runner.wake_at(verdict.again_at)
        verdict.status = _told(verdict, fleet)
        remember_halt(verdict.status, runner.ledger, self.campaign)
        return verdict

    def requiring_the_present_spec(self, decision: Decision) -> Decision:
        """Our cache may show a spec that has changed since. So the spec is checked before anything is disrupted."""
        starts_disruption = self.runner.taken_now or any(
            isinstance(action, Evict) or is_a_start(action) for action in decision.actions
        )
        check = Require(self.campaign.resource, "its spec has not changed")
        return replace(decision, actions=[check, *decision.actions]) if starts_disruption else decision

    def _why_limit_is_zero(self) -> str:
        limits = {
            "maxUnavailable": self.campaign.max_unavailable,
            "maintenance.maxUnavailable": self.runner.admission.shared.most,
        }
        return next((f"{name} allows 0 out of service" for name, limit in limits.items() if limit == 0), "")

    def _why_stalled(self, node: Node) -> str:
        pods = self.runner.view.select(PODS, self._protection, f"on {node.name}") if self._protection.selector else ()
        return self._rules.paused or (f"it has the protected pod {some_of(map(key_of, pods))}" if pods else "")

    def _why_called_off(self, node: Node) -> str:
        is_new = self.campaign.standing(node) == Standing.NEW
        is_unproven = self._rules.policy.canary and not self.status.promoted
        is_held_back = is_unproven and (self.status.halted_by or not Census.of(self.campaign).is_canary(node))
        closed = "" if is_new else self._rules.closed
        return (
            self._why_stalled(node) or closed or ("this version has yet to pass its canaries" if is_held_back else "")
        )

    def _why_make_way(self) -> str:
        """For one node in each decision, so that the next one counts anew."""
        admission = self.runner.admission
        why = "" if self._has_made_way else admission.shared.why_make_way(admission.at_work())
        self._has_made_way |= bool(why)
        return why


def _give_back(why: str, turn: Turn) -> None:
    turn.rest(why)
    turn.give_back(f"give it back, as {why}" if turn.hold and not turn.hold.queued else why)


def _told(verdict: Verdict, fleet: Fleet) -> RolloutStatus:
    status, started, queue = verdict.status, set(verdict.started), set(verdict.queue)
    progress, waits = [], defaultdict(list)
    for group in sorted(fleet.groups, key=lambda group: (not group.is_open, group.name != status.group)):
        due = [node for node in group.due if node not in started]
        is_its_turn = group.name == status.group and status.phase in ("Rolling", "Canary")
        shared = verdict.full if is_its_turn else verdict.why or f"it is the turn of {status.group}"
        for node in due:
            waits[verdict.waits.get(node, shared) + ", cordoned" * (node in queue)].append(node)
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
    told = [Waiting(reason=cut(why, 512), count=len(some), nodes=some[:MAX_NAMED]) for why, some in waits.items()]
    message = " ".join(sentence(phrase) for phrase in (verdict.why, *verdict.notes) if phrase)
    return status.model_copy(
        update={"message": cut(message, 1024) or None, "groups": progress[:MAX_GROUPS], "waits": told[:MAX_WAITS]}
    )


def why_waiting(verdict: Verdict) -> str:
    """One phrase for a condition's message."""
    nodes = some_of((f"{name} {why}" for name, why in verdict.waits.items()), limit=3)
    return "; ".join(filter(None, (verdict.why, verdict.full, nodes, *verdict.notes)))
