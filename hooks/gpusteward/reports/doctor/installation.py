"""The checks of versions, rights and the release. They are those of the hooks and of `status`."""

from collections.abc import Iterator

from semver import Version

from gpusteward.diagnosis.hooks import hook_failures, hook_jobs
from gpusteward.lifecycle.crds.owners import Installed
from gpusteward.lifecycle.crds.skew import verify
from gpusteward.lifecycle.helm.installers import ByOther
from gpusteward.lifecycle.ownership import other_owner
from gpusteward.reports.doctor.context import Patient, Result, State, problem
from gpusteward.reports.review.privileges import pod_spec
from gpusteward.reports.status.checks import check_release, resources_of
from gpusteward.reports.status.gitops import UNKNOWN
from gpusteward.reports.status.installation import release_health
from gpusteward.reports.status.model import Health
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import CRD, Ref
from gpusteward.runtime.kube.objects import condition_of, dig, name_of
from gpusteward.runtime.text import some_of
from gpusteward_render.crds import our_crds

_OLDEST_KUBERNETES = Version(1, 30)
# Each is a verb, a group and a resource.
_TO_INSTALL = (
    ("create", "apiextensions.k8s.io", "customresourcedefinitions"),
    ("create", "rbac.authorization.k8s.io", "clusterroles"),
    ("create", "rbac.authorization.k8s.io", "clusterrolebindings"),
    ("create", "admissionregistration.k8s.io", "validatingadmissionpolicies"),
    ("patch", "", "nodes"),
)
_TO_WORK = (("patch", "", "nodes"), ("list", "", "pods"), ("watch", "gpusteward.dev", "clusterpolicies"))
_STATES = {Health.FINE: State.OK, Health.NOTICE: State.NOTICE, Health.NEEDS_PERSON: State.PROBLEM}
_FOR_OPERANDS = (("create", "apps", "daemonsets"), ("create", "batch", "jobs"))


def is_too_old(git_version: str) -> bool:
    return Version.parse(git_version.removeprefix("v")).finalize_version() < _OLDEST_KUBERNETES


def versions(patient: Patient) -> Iterator[Result]:
    found = patient.client.request("GET", "/version")["gitVersion"]
    if is_too_old(found):
        yield problem(f"Kubernetes is {found}", "Upgrade the cluster to 1.30 or later")
    try:
        patient.helm.require_recent()
    except Problem as error:
        yield Result(State.NOTICE if patient.controller else State.PROBLEM, str(error), "Install Helm 3.14 or later")
    needed = our_crds()
    installed = [Installed(name, patient.client.get(Ref(CRD, name))) for name in map(name_of, needed)]
    try:
        yield from (
            Result(State.NOTICE, warning) for warning in (verify(installed, needed) if patient.controller else ())
        )
    except Problem as error:
        yield problem(str(error), *patient.delivery.crds_installer.upgrade("Bring the CRDs up to this version"))
    yield Result(State.OK, f"Kubernetes is {found}")


def rights(patient: Patient) -> Iterator[Result]:
    def lacking(wanted: tuple[tuple[str, str, str], ...], namespace: str = "", user: str = "") -> list[str]:
        path = f"/apis/authorization.k8s.io/v1/{'self' * (not user)}subjectaccessreviews"
        lacks = []
        for verb, group, resource in wanted:
            spec = {"resourceAttributes": {"verb": verb, "group": group, "resource": resource, "namespace": namespace}}
            review = {"spec": spec | ({"user": user} if user else {})}
            if not patient.client.request("POST", path, {"dryRun": "All"}, review)["status"]["allowed"]:
                lacks.append(f"{verb} {resource}")
        return lacks

    if lacks := lacking(_TO_INSTALL):
        state = State.NOTICE if patient.controller else State.PROBLEM
        yield Result(
            state, f"you may not {some_of(lacks)}", "Install and upgrade as a user with the role cluster-admin"
        )
    if patient.controller:
        user = f"system:serviceaccount:{patient.namespace}:{pod_spec(patient.controller).get('serviceAccountName')}"
        if lacks := [*lacking(_TO_WORK, "", user), *lacking(_FOR_OPERANDS, patient.operand_namespace, user)]:
            fix = patient.installer.apply_again("Put the chart's roles back")
            yield problem(f"the controller may not {some_of(lacks)}", *fix)
    yield Result(State.OK, "the controller has its rights" if patient.controller else "you may install")


def installer(patient: Patient) -> Iterator[Result]:
    if why := patient.delivery.unreadable.get("installers"):
        yield Result(State.UNKNOWN, why)
    for one in patient.delivery.summarize_managers(patient.now):
        if one.message != why:
            state = State.UNKNOWN if one.state == UNKNOWN else _STATES[one.health]
            yield Result(state, one.describe(), one.fix or "", one.repair or "")
    if patient.delivery.managers:
        return
    if isinstance(patient.installer, ByOther) and (blind := patient.delivery.unreadable.get("releases")):
        yield Result(State.UNKNOWN, f"the installer is not known: {blind}")
    yield Result(State.OK, "no HelmRelease or Application manages gpusteward")


def resources(patient: Patient) -> Iterator[Result]:
    delivery = patient.delivery
    if delivery.drift is None:
        why = next(iter(delivery.unreadable.values()), "the Application is not in this cluster")
        yield Result(State.UNKNOWN, f"what is declared is not known: {delivery.unreadable.get('drift', why)}")
    for drift in delivery.drift or ():
        yield problem(drift.message, drift.fix, drift.repair or "")
    yield Result(State.OK, "no declared resource is missing or changed")


def release(patient: Patient) -> Iterator[Result]:
    view, name = patient.view, patient.rendering.assumptions.release
    if rival := other_owner(view, patient.namespace, name):
        yield problem(rival, "Give the owner's namespace with -n, or uninstall the owner")
    if why := patient.delivery.unreadable.get("releases"):
        yield Result(State.UNKNOWN, why)
    retry = patient.installer.apply_again("Fix that, and apply the release again")
    for found, _ in patient.delivery.releases or ():
        if release_health(found, patient.now) is Health.NEEDS_PERSON:
            yield problem(f"release {found.id.name} is {found.status}", *found.fix)
            # No installer upgrades a release that is half uninstalled.
            retry = found.fix if found.status == "uninstalling" else retry
    for cause in hook_failures(view, hook_jobs(view, patient.namespace), patient.now):
        yield problem(cause, *retry)
    if not patient.controller:
        yield Result(State.OK, f"gpusteward is not installed in namespace {patient.namespace}")
        return
    is_stopped = dig(patient.controller, "spec", "replicas") == 0
    scale = f"kubectl scale deployment {name_of(patient.controller)} -n {patient.namespace} --replicas=1"
    for has_passed, finding in check_release(view, patient.namespace, name, patient.now):
        if not has_passed:
            yield problem(
                finding, *(("Start it", scale) if is_stopped else ("See why", f"gpusteward why -n {patient.namespace}"))
            )
    for resource in resources_of(view, name):
        if dig(lack := condition_of(resource, "Prerequisites"), "status") == "False":
            yield Result(State.NOTICE, f"{Ref.of(resource)}: {dig(lack, 'message')}")
    yield Result(State.OK, f"release {name} works")
