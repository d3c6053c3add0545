"""The manifests of an event's Jobs."""

from dataclasses import replace

from gpusteward.controllers.recovery.events import Event
from gpusteward.fleet.nodes import Node
from gpusteward.fleet.operating_systems import talos_version
from gpusteward.fleet.vendors.model import Need
from gpusteward.fleet.vendors.table import REMEDIES
from gpusteward.runtime.kube.objects import Obj
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec
from gpusteward_render.node_jobs import PLAN_LABEL, NodeJob
from gpusteward_render.recovery import VERIFY, Order, render_job

# Labels.
EVENT_ID = "gpusteward.dev/recovery-event"
TYPE = "gpusteward.dev/recovery-type"
# Annotations.
GPU = "gpusteward.dev/gpu"
APPROVAL_ID = "gpusteward.dev/approval"
APPROVAL_KEY = "gpusteward.dev/approval-key"
APPROVAL_COMMENT = "gpusteward.dev/approval-comment"


def job_for(
    spec: GPURecoveryPlanSpec,
    event: Event,
    node: Node,
    namespace: str,
    *,
    verify: bool = False,
    comment: str = "",
    serials: tuple[str, ...] = (),
) -> Obj:
    boot, is_remote = "", False
    if verify:
        name, order = event.job_name(VERIFY), Order(VERIFY, VERIFY, spec.timeouts.verify_seconds, event.bdf, event.uuid)
    else:
        remedy = REMEDIES[event.run]
        name, order = event.job_name(), Order(remedy.name, remedy.template, remedy.seconds(spec), event.bdf, event.uuid)
        order = replace(order, provider_id=node.provider_id, serials=serials)
        boot, is_remote = node.boot_id if remedy.need == Need.REBOOT else "", remedy.fences
    labels = {
        "app.kubernetes.io/managed-by": "gpusteward",
        PLAN_LABEL: event.plan,
        EVENT_ID: event.id,
        TYPE: order.type,
    }
    annotations = {GPU: event.uuid or event.bdf, APPROVAL_ID: event.approval_id, APPROVAL_KEY: event.approval}
    annotations |= {APPROVAL_COMMENT: comment} if comment else {}
    job = NodeJob(name, namespace, node.name, node.uid, labels, annotations, boot, is_remote, talos_version(node))
    return render_job(spec, job, order)
