"""What the controller would make of changed resources. Its own decisions are taken, in a World."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from gpusteward.controllers.driver_upgrade import reconcilers as upgrading
from gpusteward.controllers.labeling import reconcilers as labeling
from gpusteward.controllers.operands import reconcilers as operands
from gpusteward.controllers.operands.owned import OPERAND_KINDS, source_of
from gpusteward.controllers.recovery import reconcilers as recovery
from gpusteward.controllers.recovery.approvals.limits import MAY_START
from gpusteward.controllers.recovery.approvals.matching import approvals_of
from gpusteward.controllers.recovery.preview import drain_under
from gpusteward.controllers.recovery.records import PLANS, holder_for
from gpusteward.disruption.rollout.forecast import Forecast
from gpusteward.fleet.conventions import conventions_map
from gpusteward.fleet.holds import hold_of, is_repair
from gpusteward.fleet.nodes import NODES
from gpusteward.reports.review import daemons, maintenance_forecast, setup_forecast, upgrade_forecast
from gpusteward.reports.review.disruptions import Disruption
from gpusteward.reports.review.rollouts import forecasts
from gpusteward.reports.review.simulated_cluster import World, with_our_fields
from gpusteward.runtime.engine.preview import preview
from gpusteward.runtime.engine.reconciler import Decision, Reconciler
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import NODE_HISTORY, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, name_of, pick, uid_of
from gpusteward.runtime.kube.patches import difference, merged
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward_render.api.base import API_VERSION
from gpusteward_render.api.registry import definitions

# Labels lead to operands, those to revisions, and those to labels again. An object that never settles stops here.
_MOST_ROUNDS = 12


@dataclass(frozen=True)
class Foresight:
    real: View
    # Our resources, and the conventions.
    old: Sequence[Obj]
    new: Sequence[Obj]
    old_settings: Settings
    settings: Settings
    now: datetime
    # Whatever a dump leaves out is taken to be as the old resources have it.
    is_dump: bool = False

    @cached_property
    def before(self) -> World:
        """With all done that the controller does at once."""
        world, namespace = World(self.real, self.now), self.old_settings.operand_namespace
        if self.is_dump:
            for resource in (resource for resource in self.old if not world.whole(Ref.of(resource))):
                world.put(resource)
            _have_all_applied_again(world, namespace)
        known = {uid_of(d) for d in daemons.drivers_in(world, namespace) if daemons.has_revisions(world, d)}
        self._settle(world, self.old_settings)
        if self.is_dump:
            daemons.assume_running(
                world, namespace, [d for d in daemons.drivers_in(world, namespace) if uid_of(d) not in known]
            )
            self._settle(world, self.old_settings)
        return world

    @cached_property
    def _after(self) -> tuple[World, Decision]:
        world = with_resources(self.before.fork(), self.old, self.new)
        return world, self._settle(world, self.settings)

    @property
    def after(self) -> World:
        return self._after[0]

    @property
    def last_word(self) -> Decision:
        return self._after[1]

    @cached_property
    def disruptions(self) -> list[Disruption]:
        anyway = set(self._disruptions(self.before, self.old_settings))
        spared = {(told.holder, pod) for told in self.rollouts for pod in told.spared}
        return [
            replace(one, is_due_anyway=one in anyway, pods=tuple(p for p in one.pods if (one.holder, p) not in spared))
            for one in self._disruptions(self.after, self.settings)
        ]

    @cached_property
    def rollouts(self) -> list[Forecast]:
        return forecasts(self.settings, self.after, self.now)

    @property
    def changed_rollouts(self) -> list[Forecast]:
        anyway = forecasts(self.old_settings, self.before, self.now) if self.rollouts else []
        return [told for told in self.rollouts if told not in anyway]

    def _disruptions(self, world: World, settings: Settings) -> Iterator[Disruption]:
        yield from upgrade_forecast.outlook(settings, world, self.now)
        yield from setup_forecast.outlook(settings, world, self.now)
        yield from maintenance_forecast.outlook(settings, world, self.now)
        yield from self._repairs(world.fork(), settings)

    def _repairs(self, world: World, settings: Settings) -> Iterator[Disruption]:
        """With no limit to hold them back, all approved repairs begin at once."""
        for each in (plans := world.all(PLANS)):
            if "0" not in (
                str(each["spec"].get(limit)).strip("%") for limit in ("maxUnavailable", "maxUnavailablePercent")
            ):
                unlimited = {"maxUnavailable": 10**6, "maxUnavailablePercent": None, "maintenanceWindows": None}
                world.put(merged(each, {"spec": unlimited}))
        if not plans:
            return
        under_way = {(node, plan) for node, plan, _ in _approved(world) if _is_under_repair(world, node)}
        # To list a fault, to bind an approval to it, and to take its node.
        for _ in range(3):
            world.perform(preview(recovery.reconcilers(settings)[:1], world, self.now).actions)
        for name, plan_name, entry in _approved(world):
            plan, node = world.get(PLANS, plan_name), world.get(NODES, name)
            grants = approvals_of(plan, self.now) if plan else ()
            terms = next((grant.terms for grant in grants if grant.id == entry["approvalId"]), None)
            if not (plan and node and terms) or (name, plan_name) in under_way:
                continue
            verdict = drain_under(terms, world, settings, plan, node, entry["id"], self.now).verdict()
            found = Disruption(name, holder_for(plan_name), "a repair")
            if entry["state"] == "draining":
                yield found.with_drain(verdict)
            elif verdict.blockers and dig(condition_of(plan, MAY_START), "status") == "True":
                yield replace(found, obstacle=f"it waits for {verdict.blocked_by()}", begins=False)

    def _settle(self, world: World, settings: Settings) -> Decision:
        settings = replace(settings, discovery_grace_seconds=0)
        stages: list[Sequence[Reconciler]] = [
            labeling.reconcilers(settings)[:1],
            operands.reconcilers(settings),
            upgrading.reconcilers(settings)[:1],
        ]
        errors, held_back = list[str](), list[str]()
        for _ in range(_MOST_ROUNDS):
            writes, errors = world.writes, []
            for stage in stages:
                earlier = {uid_of(d): d for d in daemons.drivers_in(world, settings.operand_namespace)}
                decision = preview(stage, world, self.now)
                world.perform(decision.actions)
                errors += decision.errors
                held_back += decision.held_back
                for driver in daemons.drivers_in(world, settings.operand_namespace):
                    if driver["spec"] != (was := earlier.get(uid_of(driver), {})).get("spec"):
                        daemons.revise(world, driver, was)
            if world.writes == writes:
                break
        return Decision(errors=errors, held_back=list(dict.fromkeys(held_back)))


def with_resources(world: World, old: Sequence[Obj], new: Sequence[Obj]) -> World:
    """As Helm writes them: a field that neither side names stays as the cluster has it."""
    earlier = {Ref.of(resource): resource for resource in old}
    for resource in new:
        was, live = earlier.pop(Ref.of(resource), {}), world.whole(Ref.of(resource))
        changes = difference(pick(was, "metadata", "spec"), pick(resource, "metadata", "spec"))
        written = merged(merged(live, changes), resource) if live else resource
        is_unseen = live and written.get("spec") != live.get("spec")
        world.put(merged(written, {"status": {"conditions": None}}) if is_unseen else written)
    for resource in earlier.values():
        world.delete(resource)
    return world


def inputs_of(view: View, release: str, operand_namespace: str) -> list[Obj]:
    """Those that the chart has made."""
    kinds = (Kind(API_VERSION, kind) for kind, definition in definitions().items() if not definition.namespaced)
    labels = f"app.kubernetes.io/instance={release}"
    found = [obj for kind in kinds if kind != NODE_HISTORY for obj in view.all(Source(kind, labels=labels))]
    return [
        pick(obj, "apiVersion", "kind", "spec", "data") | {"metadata": pick(obj["metadata"], "name", "namespace")}
        for obj in (*found, *filter(None, [conventions_map(view, operand_namespace)]))
    ]


def _have_all_applied_again(world: World, namespace: str) -> None:
    """A dump seldom says which fields are ours. With the UID among them, the next decision applies the object again."""
    kinds: set[Kind] = {kind for some in OPERAND_KINDS.values() for kind in some}
    for operand in [obj for kind in kinds for obj in world.all(source_of(kind, namespace)) if obj["ourFields"] is None]:
        world.put(with_our_fields(world.whole(Ref.of(operand)) or operand, {"f:metadata": {"f:uid": {}}}))


def _approved(world: World) -> Iterator[tuple[str, str, Obj]]:
    """The node, the plan and the status entry of each event whose approved repair has not run yet."""
    for plan in world.all(PLANS):
        for entry in dig(plan, "status", "events", default=()):
            if entry.get("approvalId") and entry["state"] in ("draining", "blocked") and entry.get("recoveryType"):
                yield entry["nodeName"], name_of(plan), entry


def _is_under_repair(world: World, name: str) -> bool:
    hold = hold_of(node) if (node := world.get(NODES, name)) else None
    return bool(hold and hold.step and is_repair(hold.holder))
