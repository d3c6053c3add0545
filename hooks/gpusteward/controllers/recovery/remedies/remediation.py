"""Remediation objects, which medik8s' remediators act on. Each is created from a template, and deleted to cancel it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from gpusteward.controllers.recovery.events import Event, Phase, phase_of
from gpusteward.controllers.recovery.records import PLANS
from gpusteward.controllers.recovery.remedies.attempt import Attempt
from gpusteward.controllers.recovery.remedies.jobs import EVENT_ID
from gpusteward.disruption.steps import Advance, Failed, Outcome, StepInputs, Wait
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

# Remediations are polled. Without permission to read them, a fetch fails one node, but a watch would fail the plan.
POLL = timedelta(seconds=15)
_MEDIK8S = "remediation.medik8s.io/"
_ATTEMPT = "gpusteward.dev/recovery-try"


def template_of(spec: GPURecoveryPlanSpec) -> RemediationTemplate | None:
    return spec.replace.remediation_template if spec.replace else None


def remediation_kind(template: RemediationTemplate) -> Kind:
    return Kind(template.api_version, template.kind.removesuffix("Template"))


def remediation_for(reference: RemediationTemplate, template: Obj, plan: Obj, event: Event, node: Node) -> Obj:
    name, kind = node.name, remediation_kind(reference)
    # Other remediators take the node's name from the object's name, and not from the annotation.
    takes_any_name = annotations_of(template).get(f"{_MEDIK8S}multiple-templates-support") == "true"
    metadata = {
        "name": f"{name[:240].rstrip('.-')}-{digest(event.job_name(), length=5)}" if takes_any_name else name,
        "namespace": reference.namespace,
        "labels": {"app.kubernetes.io/managed-by": "gpusteward", PLAN_LABEL: event.plan, EVENT_ID: event.id},
        "annotations": {
            f"{_MEDIK8S}node-name": name,
            f"{_MEDIK8S}template-name": reference.name,
            NODE_NAME: name,
            NODE_UID: node.uid,
            _ATTEMPT: event.job_name(),
        },
        "ownerReferences": [owner_reference(plan)],
    }
    spec = dig(template, "spec", "template", "spec", default={})
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata, "spec": spec}


@dataclass(frozen=True)
class Remediation:
    """The checks of an attempt that uses a remediation object.

    The attempt is recorded on the Node before the object is created, so no object exists without a record.
    """

    attempt: Attempt

    def prepare(self, inputs: StepInputs) -> Outcome:
        if isinstance(wanted := self._wanted(), Failed):
            return wanted
        kind, metadata = Kind.of(wanted), wanted["metadata"]
        if same_name := inputs.view.fetch(
            Source(kind, metadata["namespace"], fields=f"metadata.name={name_of(wanted)}")
        ):
            why = f"a {kind.name} called {name_of(wanted)} exists already"
            return (
                Wait(why, Failed(why), again_at=inputs.now + POLL)
                if _ATTEMPT in annotations_of(same_name[0])
                else Failed(why)
            )
        return Advance("its remediation is due", record={"job": f"{kind.name}/{name_of(wanted)}", "job_uid": ""})

    def create(self, inputs: StepInputs) -> Outcome:
        if self._existing():
            return Advance(f"{inputs.hold.job} is created")
        wanted, why = self._wanted(), self.attempt.objection()
        if isinstance(wanted, Failed) or why:
            return Failed(f"{inputs.hold.job} was never created, as {why or 'its template is gone'}", is_cancelled=True)
        create = Create(wanted, self.attempt.why)
        if (
            (lane_failure := inputs.lane_failure)
            and lane_failure.is_for_action(create)
            and not lane_failure.is_transient
        ):
            return Failed(f"{inputs.hold.job} was rejected: {lane_failure.message}", is_cancelled=True)
        late = Failed(f"{inputs.hold.job} could not be created in time")
        return Wait(f"{inputs.hold.job} is being created", late, [create], again_at=inputs.now + timedelta(seconds=1))

    def failure(self) -> Failed | None:
        job_ref, existing = self.attempt.event.job_ref, self._existing()
        if not existing or is_deleting(existing):
            return Failed(f"{job_ref} is gone, and the node is not replaced")
        succeeded = condition_of(existing, "Succeeded") or {}
        why = cut(succeeded.get("reason") or "it gives no reason", 100)
        return Failed(f"{job_ref} has failed: {why}") if succeeded.get("status") == "False" else None

    def _existing(self) -> Obj | None:
        attempt, event = self.attempt, self.attempt.event
        if not (reference := template_of(attempt.spec)):
            return None
        found = attempt.view.fetch(Source(remediation_kind(reference), reference.namespace, f"{EVENT_ID}={event.id}"))
        return next((each for each in found if annotations_of(each).get(_ATTEMPT) == event.job_name()), None)

    def _wanted(self) -> Obj | Failed:
        attempt = self.attempt
        if not (reference := template_of(attempt.spec)):
            return Failed("the plan has no remediationTemplate any more")
        source = Source(
            Kind(reference.api_version, reference.kind), reference.namespace, fields=f"metadata.name={reference.name}"
        )
        if not (found := attempt.view.fetch(source)):
            return Failed(f"there is no {reference.kind} {reference.namespace}/{reference.name}")
        return remediation_for(reference, found[0], attempt.plan, attempt.event, attempt.node)


def decide_remediation_cleanup(view: View, name: str, _now: datetime) -> Decision:
    """Deletes a plan's remediations whose attempt is over. Kubernetes deletes the rest along with the plan."""
    try:
        reference = (
            template_of(GPURecoveryPlanSpec.from_stored(plan.get("spec"))) if (plan := view.get(PLANS, name)) else None
        )
    except InputError:
        reference = None
    existing = (
        view.all(Source(remediation_kind(reference), reference.namespace, f"{PLAN_LABEL}={name}")) if reference else []
    )
    over = (
        each
        for each in existing
        if _ATTEMPT in annotations_of(each) and not is_deleting(each) and not _is_needed(view, each)
    )
    return Decision([Delete(each, "its attempt is over", independent=True) for each in over])


def _is_needed(view: View, remediation: Obj) -> bool:
    def is_for(node: Node) -> bool:
        hold = hold_of(node)
        is_its_event = hold is not None and hold.notes.get("event") == labels_of(remediation).get(EVENT_ID)
        return hold is UNREADABLE or bool(hold and is_its_event and phase_of(hold.step) is Phase.REMEDY)

    def status_of(condition: str) -> str:
        return str(dig(condition_of(remediation, condition), "status", default=""))

    name, uid = (annotations_of(remediation).get(key, "") for key in (NODE_NAME, NODE_UID))
    if (cached := view.get(NODES, name)) and cached.uid == uid and is_for(cached):
        return True
    if node := live_node(view, name, uid):
        return is_for(node)
    # The Node is gone, but this kind of remediator needs its object until the new machine has joined.
    return status_of("PermanentNodeDeletionExpected") == "True" and status_of("Succeeded") not in ("True", "False")
