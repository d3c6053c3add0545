"""Keeps a new release of ours from disturbing jobs by what it renders differently.

The driver keeps its template until its spec changes. The toolkit takes the new one, but only on idle nodes.
Operands whose restart can end a job get every change in that way.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gpusteward.controllers.operands.drift import as_applied, drift
from gpusteward.controllers.operands.owned import address_of, component_of
from gpusteward.controllers.operands.removal import is_leaving
from gpusteward.controllers.operands.render_inputs import Basis
from gpusteward.disruption.admission import allowed
from gpusteward.fleet.pods import pods_of
from gpusteward.fleet.retention import Need, cached_need, describe, needs_of
from gpusteward.runtime.engine.actions import Action, Delete
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CONTROLLER_REVISION, DAEMON_SET
from gpusteward.runtime.kube.objects import REVISION_HASH, Obj, condition_of, dig, labels_of, name_of, uid_of
from gpusteward.runtime.kube.source import Source
from gpusteward_render.errors import InputError
from gpusteward_render.operands import marks
from gpusteward_render.operands.site import Site


@dataclass
class Continuity:
    view: View
    owner: Obj
    spec: Obj
    versions: dict[str, str]
    site: Site
    render: Callable[[Obj, Site], list[Obj]]
    actions: list[Action] = field(default_factory=list)
    # What is held back, in sentences.
    notices: list[str] = field(default_factory=list)

    def steady(self, wanted: Sequence[Obj], live: Sequence[Obj]) -> list[Obj]:
        by_address = {address_of(obj): obj for obj in live}
        for obj in (obj for obj in wanted if obj["kind"] == DAEMON_SET.name):
            if component_of(obj) in marks.REPLACED_WHEN_IDLE and (current := by_address.get(address_of(obj))):
                self._catch_up(obj, current)
        return [
            self._steady(obj, by_address.get(address_of(obj)))
            if obj["kind"] == DAEMON_SET.name and component_of(obj) in (marks.DRIVER, marks.TOOLKIT)
            else obj
            for obj in wanted
        ]

    def _catch_up(self, wanted: Obj, live: Obj) -> None:
        status = live.get("status") or {}
        is_behind = status.get("updatedNumberScheduled", 0) < status.get("currentNumberScheduled", 0)
        if is_behind and _is_settled(live, wanted) and dig(self.spec, "daemonsets", "updateStrategy") != "OnDelete":
            self._replace_idle_pods(live, 1)

    def _steady(self, wanted: Obj, live: Obj | None) -> Obj:
        fresh = self._basis(wanted, wanted["spec"]["template"])
        basis = live and (Basis.on(live) or self._guessed_basis(wanted, live))
        if not live or not basis or self._is_asked_for(wanted, basis):
            return fresh.annotating(wanted)
        if basis.versions != fresh.versions:
            basis = self._basis(wanted, basis.template)
        if basis.template == fresh.template:
            return basis.annotating(wanted)
        if component_of(wanted) == marks.DRIVER:
            self.notices.append("this release has a newer template for the driver, which comes with its next change")
            return basis.annotating(_with(wanted, template=basis.template))
        if wanted["spec"]["updateStrategy"]["type"] == "OnDelete":
            return fresh.annotating(wanted)
        gentle = basis.annotating(_with(wanted, updateStrategy={"type": "OnDelete"}))
        if not _is_settled(live, gentle):
            return gentle
        at_a_time = wanted["spec"]["updateStrategy"]["rollingUpdate"]["maxUnavailable"]
        return gentle if self._replace_idle_pods(live, at_a_time) else fresh.annotating(wanted)

    def _basis(self, wanted: Obj, template: Obj) -> Basis:
        site = self.site
        return Basis(
            spec={name: value for name, value in self.spec.items() if name != "configMaps"},
            versions=self.versions if component_of(wanted) == marks.DRIVER else {},
            runtime=site.runtime,
            config_keys=site.config_keys,
            rival_pools=site.rival_pools,
            conventions=site.conventions,
            template=template,
        )

    def _guessed_basis(self, wanted: Obj, live: Obj) -> Basis | None:
        """0.1.0 wrote none. If it had applied the spec that is stored now, whatever differs is our doing."""
        ready = condition_of(self.owner, "Ready") or {}
        was_applied = (ready.get("reason"), ready.get("observedGeneration")) == (
            "Applied",
            self.owner["metadata"].get("generation"),
        )
        found = drift(live, wanted)
        if not was_applied or is_leaving(live) or not (found and found.changes_pods):
            return None
        return self._basis(wanted, as_applied(live, like=wanted)["spec"]["template"])

    def _is_asked_for(self, wanted: Obj, basis: Basis) -> bool:
        """Both specs are rendered by this release, so only a change that someone made can show."""
        then = replace(
            self.site,
            runtime=basis.runtime,
            config_keys=basis.config_keys,
            rival_pools=basis.rival_pools,
            conventions=basis.conventions,
        )
        with suppress(InputError):
            earlier = (obj for obj in self.render(basis.spec, then) if address_of(obj) == address_of(wanted))
            return all(obj["spec"]["template"] != wanted["spec"]["template"] for obj in earlier)
        return True

    def _replace_idle_pods(self, live: Obj, at_a_time: int | str) -> bool:
        """False once no pod is outdated."""
        view, namespace = self.view, self.site.namespace
        revisions = view.fetch(Source(CONTROLLER_REVISION, namespace, f"{marks.OPERAND}={component_of(live)}"))
        own = (r for r in revisions if any(o["uid"] == uid_of(live) for o in r["metadata"].get("ownerReferences", ())))
        newest = max(own, key=lambda revision: revision["revision"], default=None)
        pods = pods_of(view, live)
        if newest is None:
            return True
        outdated = [pod for pod in pods if pod.revision != labels_of(newest).get(REVISION_HASH)]
        needs: dict[str, Need] = {pod.node: cached_need(view, pod.node, namespace) for pod in outdated}
        desired = dig(live, "status", "desiredNumberScheduled", default=0)
        room = allowed(at_a_time, desired) - (desired - sum(pod.is_ready for pod in pods))
        idle = [pod for pod in outdated if not needs[pod.node]]
        chosen = [pod for pod in idle if not pod.is_ready]
        chosen += [pod for pod in idle if pod.is_ready][: max(room, 0)]
        busy = needs_of(view, [pod.node for pod in chosen], namespace)
        why = f"{name_of(live)} has changed, and no job uses the GPUs of its node"
        self.actions += [Delete(pod.identity(), why, independent=True) for pod in chosen if pod.node not in busy]
        if (waiting := describe(needs)) and component_of(live) == marks.TOOLKIT:
            self.notices.append(f"this release has a newer toolkit, which waits for {waiting}")
        return bool(outdated)


def _is_settled(live: Obj, wanted: Obj) -> bool:
    return not drift(live, wanted) and dig(live, "status", "observedGeneration") == live["metadata"].get("generation")


def _with(daemonset: Obj, **fields: Obj) -> Obj:
    return daemonset | {"spec": daemonset["spec"] | fields}
