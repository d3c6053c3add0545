"""An object made from a template, as medik8s' remediators expect one. To delete it ends the order."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from gpusteward.controllers.recovery.events import Event, Stage
from gpusteward.controllers.recovery.records import PLANS
from gpusteward.controllers.recovery.remedies.attempt import Attempt
from gpusteward.controllers.recovery.remedies.jobs import EVENT_ID
from gpusteward.disruption.steps import Advance, Failed, Outcome, Visit, Wait
from gpusteward.fleet.holds import UNREADABLE, hold_of
from gpusteward.fleet.nodes import NODES, Node, live_node
from gpusteward.fleet.records import digest
from gpusteward.runtime.engine.actions import Create, Delete
from gpusteward.runtime.engine.reconciler import Decision
from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import (
    Obj,
    annotations_of,
    condition_of,
    dig,
    is_deleting,
    labels_of,
    name_of,
    owner_reference,
)
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import cut
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec, RemediationTemplate
from gpusteward_render.errors import InputError
from gpusteward_render.node_jobs import NODE_NAME, NODE_UID, PLAN_LABEL

# A kind that is fetched fails one node if we may not read it, where a watch would fail the plan.
POLL = timedelta(seconds=15)
_MEDIK8S = "remediation.medik8s.io/"
_TRY = "gpusteward.dev/recovery-try"


def template_of(spec: GPURecoveryPlanSpec) -> RemediationTemplate | None:
    return spec.replace.remediation_template if spec.replace else None


def kind_made_from(template: RemediationTemplate) -> Kind:
    return Kind(template.api_version, template.kind.removesuffix("Template"))


def remediation_for(named: RemediationTemplate, template: Obj, plan: Obj, event: Event, node: Node) -> Obj:
    name, kind = node.name, kind_made_from(named)
    # Only such a remediator reads the node's name from the annotation.
    takes_any_name = annotations_of(template).get(f"{_MEDIK8S}multiple-templates-support") == "true"
    metadata = {
        "name": f"{name[:240].rstrip('.-')}-{digest(event.job_name(), length=5)}" if takes_any_name else name,
        "namespace": named.namespace,
        "labels": {"app.kubernetes.io/managed-by": "gpusteward", PLAN_LABEL: event.plan, EVENT_ID: event.id},
        "annotations": {
            f"{_MEDIK8S}node-name": name,
            f"{_MEDIK8S}template-name": named.name,
            NODE_NAME: name,
            NODE_UID: node.uid,
            _TRY: event.job_name(),
        },
        "ownerReferences": [owner_reference(plan)],
    }
    spec = dig(template, "spec", "template", "spec", default={})
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec}


@dataclass(frozen=True)
class Remediation:
    """The node records the try before the object is made, so no writer makes one that is unrecorded."""

    attempt: Attempt

    def prepare(self, visit: Visit) -> Outcome:
        if isinstance(wanted := self._wanted(), Failed):
            return wanted
        kind, metadata = Kind.of(wanted), wanted["metadata"]
        if namesakes := visit.view.fetch(
            Source(kind, metadata["namespace"], fields=f"metadata.name={name_of(wanted)}")
        ):
            why = f"a {kind.name} called {name_of(wanted)} exists already"
            return (
                Wait(why, Failed(why), again_at=visit.now + POLL)
                if _TRY in annotations_of(namesakes[0])
                else Failed(why)
            )
        return Advance("its remediation is due", record={"job": f"{kind.name}/{name_of(wanted)}", "job_uid": ""})

    def make(self, visit: Visit) -> Outcome:
        if self._made():
            return Advance(f"{visit.hold.job} is made")
        wanted, why = self._wanted(), self.attempt.objection()
        if isinstance(wanted, Failed) or why:
            return Failed(f"{visit.hold.job} was never made, as {why or 'its template is gone'}", is_cancelled=True)
        create = Create(wanted, self.attempt.why)
        if (setback := visit.setback) and setback.is_of(create) and not setback.is_transient:
            return Failed(f"{visit.hold.job} was rejected: {setback.message}", is_cancelled=True)
        late = Failed(f"{visit.hold.job} could not be made in time")
        return Wait(f"{visit.hold.job} is being made", late, [create], again_at=visit.now + timedelta(seconds=1))

    def failure(self) -> Failed | None:
        deed, made = self.attempt.event.deed, self._made()
        if not made or is_deleting(made):
            return Failed(f"{deed} is gone, and the node is not replaced")
        succeeded = condition_of(made, "Succeeded") or {}
        why = cut(succeeded.get("reason") or "it gives no reason", 100)
        return Failed(f"{deed} has failed: {why}") if succeeded.get("status") == "False" else None

    def _made(self) -> Obj | None:
        ctx, event = self.attempt.ctx, self.attempt.event
        if not (named := template_of(ctx.spec)):
            return None
        found = ctx.view.fetch(Source(kind_made_from(named), named.namespace, f"{EVENT_ID}={event.id}"))
        return next((each for each in found if annotations_of(each).get(_TRY) == event.job_name()), None)

    def _wanted(self) -> Obj | Failed:
        ctx = self.attempt.ctx
        if not (named := template_of(ctx.spec)):
            return Failed("the plan has no remediationTemplate any more")
        source = Source(Kind(named.api_version, named.kind), named.namespace, fields=f"metadata.name={named.name}")
        if not (found := ctx.view.fetch(source)):
            return Failed(f"there is no {named.kind} {named.namespace}/{named.name}")
        return remediation_for(named, found[0], ctx.plan, self.attempt.event, self.attempt.health.node)


def decide_reaping(view: View, name: str, _now: datetime) -> Decision:
    """Deletes a plan's remediations whose try is over. With the plan, Kubernetes deletes them all."""
    try:
        named = (
            template_of(GPURecoveryPlanSpec.from_stored(plan.get("spec"))) if (plan := view.get(PLANS, name)) else None
        )
    except InputError:
        named = None
    made = view.all(Source(kind_made_from(named), named.namespace, f"{PLAN_LABEL}={name}")) if named else []
    over = (
        each for each in made if _TRY in annotations_of(each) and not is_deleting(each) and not _is_needed(view, each)
    )
    return Decision([Delete(each, "its try is over", independent=True) for each in over])


def _is_needed(view: View, remediation: Obj) -> bool:
    def is_for(node: Node) -> bool:
        hold = hold_of(node)
        is_its_event = hold is not None and hold.notes.get("event") == labels_of(remediation).get(EVENT_ID)
        return hold is UNREADABLE or bool(hold and is_its_event and hold.step in (Stage.RUNNING, Stage.REPLACING))

    def status_of(condition: str) -> str:
        return str(dig(condition_of(remediation, condition), "status", default=""))

    name, uid = (annotations_of(remediation).get(key, "") for key in (NODE_NAME, NODE_UID))
    if (cached := view.get(NODES, name)) and cached.uid == uid and is_for(cached):
        return True
    if node := live_node(view, name, uid):
        return is_for(node)
    # Such a remediator still has to see the new machine come.
    return status_of("PermanentNodeDeletionExpected") == "True" and status_of("Succeeded") not in ("True", "False")
