"""The Jobs of a NodeSetup and of a PlannedMaintenance."""

from dataclasses import replace

from gpusteward_render.api.base import GROUP
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec, Reboot
from gpusteward_render.api.kinds.nodesetup import NodeSetupSpec
from gpusteward_render.api.kinds.plannedmaintenance import PlannedMaintenanceSpec
from gpusteward_render.api.node_work import Package
from gpusteward_render.documents import Obj
from gpusteward_render.node_jobs import PLANNED_LABEL, SETUP_LABEL, NodeJob
from gpusteward_render.recovery import VERIFY, Order, render_job

# Label of a Job that does not run a package. The value says what it does instead: reboot or verify.
STEP = f"{GROUP}/step"
REBOOT = "reboot"

Spec = NodeSetupSpec | PlannedMaintenanceSpec


def setup_job(job: NodeJob, owner: str, spec: Spec, package: Package, *, uninstall: bool = False) -> Obj:
    # Every hook run imports this module, and most never render a Job.
    from gpusteward_render.manifests import render

    is_pinned = ":" in package.image.rpartition("/")[2]
    (manifest,) = render(
        "nodesetup/job.yaml.j2",
        job=_labeled(job, owner, spec, {f"{GROUP}/package": package.name}),
        deadline=package.timeout_seconds,
        package=package,
        image=package.image if is_pinned else f"{package.image}:{package.version}",
        command=package.uninstall.command if uninstall and package.uninstall else package.command,
        pull_secrets=spec.image_pull_secrets,
    )
    return manifest


def reboot_job(job: NodeJob, owner: str, spec: Spec) -> Obj:
    """The reboot Job. Like `verify_job`, it is rendered from recovery's template."""
    reboot = Reboot(**dict(spec.reboot_with))
    plan = GPURecoveryPlanSpec(reboot=reboot, image_pull_secrets=spec.image_pull_secrets)
    order = Order(REBOOT, REBOOT, reboot.timeout_seconds, bdf="", uuid="")
    return render_job(plan, _labeled(job, owner, spec, {STEP: REBOOT}), order)


def verify_job(job: NodeJob, owner: str, spec: PlannedMaintenanceSpec) -> Obj:
    plan = GPURecoveryPlanSpec(verify=spec.verify, image_pull_secrets=spec.image_pull_secrets)
    order = Order(VERIFY, VERIFY, spec.timeouts.verify_seconds, bdf="", uuid="")
    return render_job(plan, _labeled(job, owner, spec, {STEP: VERIFY}), order)


def _labeled(job: NodeJob, owner: str, spec: Spec, more: dict[str, str]) -> NodeJob:
    key = SETUP_LABEL if isinstance(spec, NodeSetupSpec) else PLANNED_LABEL
    return replace(job, labels={"app.kubernetes.io/part-of": "gpusteward", key: owner, **more})
