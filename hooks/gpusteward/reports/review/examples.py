"""The manifests that each of our kinds leads to. A Job for one node or GPU is rendered for an example node."""

from collections.abc import Callable, Iterator

from gpusteward.controllers.recovery.events import Event
from gpusteward.controllers.recovery.remedies import jobs as recovery_jobs
from gpusteward.controllers.recovery.remedies.jobs import repair_job
from gpusteward.controllers.recovery.remedies.table import REMEDIES, remedies_of
from gpusteward.controllers.workload_run.start import job_for
from gpusteward.fleet.nodes import Node
from gpusteward.runtime.kube.kinds import WORKLOAD_RUN
from gpusteward.runtime.kube.objects import Obj, name_of
from gpusteward_render.api.base import Model
from gpusteward_render.api.driver import Driver
from gpusteward_render.api.kinds.gpurecoveryplan import GPURecoveryPlanSpec
from gpusteward_render.api.kinds.nodesetup import NodeSetupSpec
from gpusteward_render.api.kinds.plannedmaintenance import PlannedMaintenanceSpec
from gpusteward_render.conventions import conform
from gpusteward_render.node_jobs import NodeJob
from gpusteward_render.operands.site import Site
from gpusteward_render.operands.stacks import Spec, manifests, mounted_file_by_file
from gpusteward_render.setup_jobs import reboot_job, setup_job, verify_job

_NODE, _NODE_UID = "example-node", "example-uid"


def manifests_of(resource: Obj, spec: Model, site: Site, warn: Callable[[str], None]) -> list[Obj]:
    made = _without_conventions(resource, spec, site, warn)
    is_a_run = resource["kind"] == WORKLOAD_RUN.name
    return made if isinstance(spec, Spec) else [conform(job, site.conventions, only_marks=is_a_run) for job in made]


def _without_conventions(resource: Obj, spec: Model, site: Site, warn: Callable[[str], None]) -> list[Obj]:
    name = name_of(resource)
    if isinstance(spec, Spec):
        for absent in sorted(mounted_file_by_file(spec) - dict(site.config_keys).keys()):
            warn(f"the driver mounts each key of the ConfigMap {absent}; pass that too, to see the mounts")
        driver = getattr(spec, "driver", spec)
        if isinstance(driver, Driver) and driver.enabled and not driver.is_ours_to_deploy:
            warn(f"{resource['kind']} {name} gets no driver: usePrecompiled needs a branch such as 595 as its version")
        return manifests(name, spec, site)
    if isinstance(spec, GPURecoveryPlanSpec):
        return list(_recovery_jobs(name, spec, site.namespace, warn))
    if isinstance(spec, NodeSetupSpec | PlannedMaintenanceSpec):
        return list(_node_jobs(name, spec, site.namespace))
    if resource["kind"] != WORKLOAD_RUN.name:
        return []
    job = job_for(resource)
    # The owner reference would have a made-up UID.
    del job["metadata"]["ownerReferences"]
    return [job]


def _node_jobs(owner: str, spec: NodeSetupSpec | PlannedMaintenanceSpec, namespace: str) -> Iterator[Obj]:
    def job(name: str, boot: str = "") -> NodeJob:
        return NodeJob(name[:63].strip("-"), namespace, _NODE, _NODE_UID, boot=boot)

    planned = spec if isinstance(spec, PlannedMaintenanceSpec) else None
    step = "maint" if planned else "setup"
    for package in spec.packages:
        yield setup_job(job(f"{step}-{package.name}"), owner, spec, package)
        if package.uninstall and not planned:
            yield setup_job(job(f"uninstall-{package.name}"), owner, spec, package, uninstall=True)
    if (planned and planned.reboot) or any(package.reboot for package in spec.packages):
        yield reboot_job(job(f"reboot-{owner}", "example-boot"), owner, spec)
    if planned and planned.verify:
        yield verify_job(job(f"verify-{owner}"), owner, planned)


def _recovery_jobs(plan: str, spec: GPURecoveryPlanSpec, namespace: str, warn: Callable[[str], None]) -> Iterator[Obj]:
    def job(run: str, verify: bool = False) -> Obj:
        fault = {"plan": plan, "scope": "", "reason": "", "opened": "", "sources": (), "bdf": "0000:04:00.0"}
        event = Event(id=f"example-{run}", run=run, attempts=1, **fault)
        node = Node(_NODE, _NODE_UID, boot_id="example-boot")
        if verify:
            return recovery_jobs.verify_job(spec, event, node, namespace)
        return repair_job(REMEDIES[run], spec, event, node, namespace)

    lacks = {remedy.name: remedy.missing_setting(spec) for remedy in remedies_of(spec.vendor) if remedy.vendors}
    yield from (job(name) for name, lack in lacks.items() if not lack)
    if all(lacks.values()) and (first := next(iter(lacks.values()))):
        warn(f"GPURecoveryPlan {plan} runs no reset, as {first.why}")
    by_job = (remedy for remedy in REMEDIES.values() if not remedy.vendors and remedy.runs_job(spec))
    yield from (job(remedy.name) for remedy in by_job if remedy.is_configured(spec))
    if spec.verify:
        yield job("reset", verify=True)
