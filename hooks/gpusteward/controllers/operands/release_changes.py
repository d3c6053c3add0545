"""Keeps a new gpusteward release from disturbing jobs where it renders an operand differently.

The driver keeps its old template until its spec changes. The toolkit gets the new template, but only on idle nodes.
Operands whose restart can end a job get every change only on idle nodes.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from gpusteward.controllers.operands.drift import as_applied, drift
from gpusteward.controllers.operands.owned import address_of, component_of
from gpusteward.controllers.operands.removal import is_leaving
from gpusteward.controllers.operands.render_inputs import RenderInputs
from gpusteward.disruption.shared_limit import allowed
from gpusteward.disruption.unslotted import room_for_restarts
from gpusteward.fleet.pods import pods_of
from gpusteward.fleet.retention import RemovalBlockers, cached_blockers, describe, removal_blockers
from gpusteward.runtime.engine.actions import Action, Delete
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CONTROLLER_REVISION, DAEMON_SET
from gpusteward.runtime.kube.objects import REVISION_HASH, Obj, condition_of, dig, labels_of, name_of, uid_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings
from gpusteward_render.errors import InputError
from gpusteward_render.operands import marks
from gpusteward_render.operands.site import Site


@dataclass
class ReleaseChanges:
    settings: Settings
    view: View
    owner: Obj
    spec: Obj
    versions: dict[str, str]
    site: Site
    render: Callable[[Obj, Site], list[Obj]]
    actions: list[Action] = field(default_factory=list)
    # A sentence for each change that is postponed.
    notices: list[str] = field(default_factory=list)

    def adjust(self, wanted: Sequence[Obj], live: Sequence[Obj]) -> list[Obj]:
        """The wanted objects, with the changes that must wait taken out. Adds to `actions` and `notices`."""
        by_address = {address_of(obj): obj for obj in live}
        for obj in (obj for obj in wanted if obj["kind"] == DAEMON_SET.name):
            if component_of(obj) in marks.REPLACED_WHEN_IDLE and (current := by_address.get(address_of(obj))):
                self._replace_outdated_pods(obj, current)
        return [
            self._adjust(obj, by_address.get(address_of(obj)))
            if obj["kind"] == DAEMON_SET.name and component_of(obj) in (marks.DRIVER, marks.TOOLKIT)
            else obj
            for obj in wanted
        ]

    def _replace_outdated_pods(self, wanted: Obj, live: Obj) -> None:
        status = live.get("status") or {}
        is_behind = status.get("updatedNumberScheduled", 0) < status.get("currentNumberScheduled", 0)
        if is_behind and _is_settled(live, wanted) and dig(self.spec, "daemonsets", "updateStrategy") != "OnDelete":
            self._replace_idle_pods(live, 1)

    def _adjust(self, wanted: Obj, live: Obj | None) -> Obj:
        fresh = self._inputs(wanted, wanted["spec"]["template"])
        inputs = live and (RenderInputs.on(live) or self._guessed_inputs(wanted, live))
        if not live or not inputs:
            return fresh.annotating(wanted)
        if self._is_changed_by_user(wanted, inputs):
            if not inputs.before or self._is_changed_by_user(wanted, inputs.before):
                return self._remembering(fresh, inputs, wanted).annotating(wanted)
            inputs = inputs.before
        if inputs.versions != fresh.versions:
            inputs = self._inputs(wanted, inputs.template)
        if inputs.template == fresh.template:
            return inputs.annotating(wanted)
        if component_of(wanted) == marks.DRIVER:
            self.notices.append("this release has a newer template for the driver, which comes with its next change")
            return inputs.annotating(_with(wanted, template=inputs.template))
        if wanted["spec"]["updateStrategy"]["type"] == "OnDelete":
            return fresh.annotating(wanted)
        on_delete = inputs.annotating(_with(wanted, updateStrategy={"type": "OnDelete"}))
        if not _is_settled(live, on_delete):
            return on_delete
        at_a_time = wanted["spec"]["updateStrategy"]["rollingUpdate"]["maxUnavailable"]
        return on_delete if self._replace_idle_pods(live, at_a_time) else fresh.annotating(wanted)

    def _remembering(self, fresh: RenderInputs, inputs: RenderInputs, wanted: Obj) -> RenderInputs:
        is_kept = component_of(wanted) == marks.DRIVER and self._template_from(inputs, wanted) not in (
            None,
            inputs.template,
        )
        return fresh.model_copy(
            update={"before": inputs.model_copy(update={"before": None}) if is_kept else inputs.before}
        )

    def _inputs(self, wanted: Obj, template: Obj) -> RenderInputs:
        site = self.site
        return RenderInputs(
            spec={name: value for name, value in self.spec.items() if name != "configMaps"},
            versions=self.versions if component_of(wanted) == marks.DRIVER else {},
            runtime=site.runtime,
            config_keys=site.config_keys,
            rival_pools=site.rival_pools,
            conventions=site.conventions,
            template=template,
        )

    def _guessed_inputs(self, wanted: Obj, live: Obj) -> RenderInputs | None:
        """Version 0.1.0 recorded no inputs. If it had applied the current spec, any difference comes from us."""
        ready = condition_of(self.owner, "Ready") or {}
        was_applied = (ready.get("reason"), ready.get("observedGeneration")) == (
            "Applied",
            self.owner["metadata"].get("generation"),
        )
        found = drift(live, wanted)
        if not was_applied or is_leaving(live) or not (found and found.changes_pods):
            return None
        return self._inputs(wanted, as_applied(live, like=wanted)["spec"]["template"])

    def _is_changed_by_user(self, wanted: Obj, inputs: RenderInputs) -> bool:
        """Renders the old and the new inputs with this release, so that only a user's change makes them differ."""
        return bool(self._template_from(inputs, wanted) != wanted["spec"]["template"])

    def _template_from(self, inputs: RenderInputs, wanted: Obj) -> Obj | None:
        then = replace(
            self.site,
            runtime=inputs.runtime,
            config_keys=inputs.config_keys,
            rival_pools=inputs.rival_pools,
            conventions=inputs.conventions,
        )
        with suppress(InputError):
            earlier = (obj for obj in self.render(inputs.spec, then) if address_of(obj) == address_of(wanted))
            return next((obj["spec"]["template"] for obj in earlier), None)
        return None

    def _replace_idle_pods(self, live: Obj, at_a_time: int | str) -> bool:
        """Deletes outdated pods on idle nodes. Returns False once no pod is outdated."""
        view, namespace = self.view, self.site.namespace
        revisions = view.fetch(Source(CONTROLLER_REVISION, namespace, f"{marks.OPERAND}={component_of(live)}"))
        own = (r for r in revisions if any(o["uid"] == uid_of(live) for o in r["metadata"].get("ownerReferences", ())))
        newest = max(own, key=lambda revision: revision["revision"], default=None)
        pods = pods_of(view, live)
        if newest is None:
            return True
        outdated = [pod for pod in pods if pod.revision != labels_of(newest).get(REVISION_HASH)]
        needs: dict[str, RemovalBlockers] = {pod.node: cached_blockers(view, pod.node, namespace) for pod in outdated}
        desired = dig(live, "status", "desiredNumberScheduled", default=0)
        unready = desired - sum(pod.is_ready for pod in pods)
        idle = [pod for pod in outdated if not needs[pod.node]]
        chosen = [pod for pod in idle if not pod.is_ready]
        if due := [pod for pod in idle if pod.is_ready][: max(allowed(at_a_time, desired) - unready, 0)]:
            room, why_not = room_for_restarts(self.settings, view, len(due), unready)
            chosen += due[:room]
            self.notices += [f"the pods of {name_of(live)} wait for their restart, as {why_not}"] if why_not else []
        busy = removal_blockers(view, [pod.node for pod in chosen], namespace)
        why = f"{name_of(live)} has changed, and no job uses the GPUs of its node"
        self.actions += [Delete(pod.identity(), why, independent=True) for pod in chosen if pod.node not in busy]
        if (waiting := describe(needs)) and component_of(live) == marks.TOOLKIT:
            self.notices.append(f"this release has a newer toolkit, which waits for {waiting}")
        return bool(outdated)


def _is_settled(live: Obj, wanted: Obj) -> bool:
    return not drift(live, wanted) and dig(live, "status", "observedGeneration") == live["metadata"].get("generation")


def _with(daemonset: Obj, **fields: Obj) -> Obj:
    return daemonset | {"spec": daemonset["spec"] | fields}
