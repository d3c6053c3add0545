"""Removes the runtime-required taint. It never adds the taint: a node must join with it, or pods could land first."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from gpusteward.controllers.node_setup.admission import may_have_gpus, unmet_requirements
from gpusteward.controllers.node_setup.program import SETUPS, SetupProgram, read_setup
from gpusteward.disruption.ledger import Ledger
from gpusteward.disruption.rollout.storage import watch_revisions
from gpusteward.fleet.nodes import NODE_METADATA, NODES, WAITS_FOR, Node
from gpusteward.runtime.engine.actions import Patch
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.status import has_finalizer
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.objects import Obj, dig, is_deleting, name_of
from gpusteward.runtime.settings import Settings

_TAINTED = "tainted"


@dataclass(frozen=True)
class _Tainted:
    key: str

    def __call__(self, node: Node) -> list[str]:
        return [_TAINTED] if node.is_tainted(self.key) else []


@dataclass(frozen=True)
class _Removable:
    key: str
    required: tuple[SetupProgram, ...]

    def __call__(self, node: Node) -> list[str]:
        if not node.is_tainted(self.key):
            return []
        selecting = [program for program in self.required if program.selects(node)]
        return [_TAINTED] if selecting and all(program.is_set_up(node) for program in selecting) else []


def decide_taints(settings: Settings, view: View, _key: str, now: datetime) -> Decision:
    key, required = settings.runtime_required_taint, _required(settings, view, view.all(SETUPS), now)
    nodes = view.select(NODES, _Removable(key, required), _TAINTED) if required else []
    waiting = {}
    if settings.node_admission:
        gated = list(filter(may_have_gpus, view.select(NODES, _Tainted(key), _TAINTED)))
        waiting = {node.name: why for node in gated if (why := _why_waiting(settings, view, node, required))}
        nodes = [node for node in {n.name: n for n in (*nodes, *gated)}.values() if node.name not in waiting]
    # Removing the taint cannot be undone, and the cache may not show a NodeSetup that was created a moment ago.
    if nodes and _required(settings, view, view.fetch(SETUPS), now) != required:
        return Decision(again_at=now + timedelta(seconds=1))
    untainted = {node.name for node in nodes}
    annotated = (
        view.get(NODES, name) for name in sorted({*waiting, *view.groups(NODE_METADATA, _if_annotated)} - untainted)
    )
    annotations = (action for node in annotated if node for action in _annotate(node, waiting.get(node.name)))
    return Decision([*(_remove_taint(node, key) for node in nodes), *annotations])


def _why_waiting(settings: Settings, view: View, node: Node, required: tuple[SetupProgram, ...]) -> str:
    setups = (f"{p.holder} is not complete there" for p in required if p.selects(node) and not p.is_set_up(node))
    return "; ".join((*setups, *unmet_requirements(settings, view, node)))


def _if_annotated(node: Node) -> list[str]:
    return [node.name] if WAITS_FOR in node.annotations else []


def _annotate(node: Node, why: str | None) -> list[Patch]:
    message = f"it keeps its taint, as {why}" if why else "it no longer waits for its admission"
    changes = {"metadata": {"annotations": {WAITS_FOR: why}}}
    return (
        [] if node.annotations.get(WAITS_FOR) == why else [Patch(node.identity(), message, changes, independent=True)]
    )


def staying_tainted(settings: Settings, view: View, leaving: SetupProgram, now: datetime) -> list[str]:
    """The nodes whose taint nothing will remove once this NodeSetup is gone."""
    if not leaving.spec.runtime_required:
        return []
    others = [program for program in _required(settings, view, view.all(SETUPS), now) if not program.is_removing]
    return [
        node.name
        for node in view.select(NODES, _Tainted(settings.runtime_required_taint), _TAINTED)
        if leaving.selects(node) and not any(program.selects(node) for program in others)
    ]


def _required(settings: Settings, view: View, setups: Iterable[Obj], now: datetime) -> tuple[SetupProgram, ...]:
    """The NodeSetups with `runtimeRequired`. One that is being deleted keeps the taint until its Jobs are over."""
    present = (setup for setup in sorted(setups, key=name_of) if not is_deleting(setup) or has_finalizer(setup))
    if not (required := [setup for setup in present if dig(setup, "spec", "runtimeRequired")]):
        return ()
    watch_revisions(view, settings.namespace)
    ledger = Ledger(view.without_waking(), settings.namespace)
    return tuple(read_setup(ledger, setup, now)[0] for setup in required)


def _remove_taint(node: Node, key: str) -> Patch:
    others = [taint for taint in node.taints if (taint.get("key"), taint.get("effect")) != (key, "NoSchedule")]
    annotated = {"metadata": {"annotations": {WAITS_FOR: None}}} if _if_annotated(node) else {}
    changes = {"spec": {"taints": others or None}, **annotated}
    return Patch(node.identity(), f"remove the taint {key}, as the node is set up", changes, independent=True)
