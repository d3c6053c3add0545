"""The checks of versions, rights and the release. They reuse the checks of the hooks and of `status`."""

from collections.abc import Iterator

from semver import Version

from gpusteward.diagnosis.hooks import hook_failures, hook_jobs
from gpusteward.lifecycle.crds.owners import InstalledCrd
from gpusteward.lifecycle.crds.skew import verify
from gpusteward.lifecycle.helm.installers import ByOther
from gpusteward.lifecycle.ownership import other_owner
from gpusteward.reports.doctor.context import CheckContext, CheckResult, CheckState, problem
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
_STATES = {Health.FINE: CheckState.OK, Health.NOTICE: CheckState.NOTICE, Health.NEEDS_ACTION: CheckState.PROBLEM}
_FOR_OPERANDS = (("create", "apps", "daemonsets"), ("create", "batch", "jobs"))


def is_too_old(git_version: str) -> bool:
    return Version.parse(git_version.removeprefix("v")).finalize_version() < _OLDEST_KUBERNETES


def versions(context: CheckContext) -> Iterator[CheckResult]:
    found = context.client.request("GET", "/version")["gitVersion"]
    if is_too_old(found):
        yield problem(f"Kubernetes is {found}", "Upgrade the cluster to 1.30 or later")
    try:
        context.helm.require_recent()
    except Problem as error:
        yield CheckResult(
            CheckState.NOTICE if context.controller else CheckState.PROBLEM, str(error), "Install Helm 3.14 or later"
        )
    needed = our_crds()
    installed = [InstalledCrd(name, context.client.get(Ref(CRD, name))) for name in map(name_of, needed)]
    try:
        yield from (
            CheckResult(CheckState.NOTICE, warning)
            for warning in (verify(installed, needed) if context.controller else ())
        )
    except Problem as error:
        yield problem(str(error), *context.delivery.crds_installer.upgrade("Bring the CRDs up to this version"))
    yield CheckResult(CheckState.OK, f"Kubernetes is {found}")


def rights(context: CheckContext) -> Iterator[CheckResult]:
    def lacking(wanted: tuple[tuple[str, str, str], ...], namespace: str = "", user: str = "") -> list[str]:
        path = f"/apis/authorization.k8s.io/v1/{'self' * (not user)}subjectaccessreviews"
        lacks = []
        for verb, group, resource in wanted:
            spec = {"resourceAttributes": {"verb": verb, "group": group, "resource": resource, "namespace": namespace}}
            review = {"spec": spec | ({"user": user} if user else {})}
            if not context.client.request("POST", path, {"dryRun": "All"}, review)["status"]["allowed"]:
                lacks.append(f"{verb} {resource}")
        return lacks

    if lacks := lacking(_TO_INSTALL):
        state = CheckState.NOTICE if context.controller else CheckState.PROBLEM
        yield CheckResult(
            state, f"you may not {some_of(lacks)}", "Install and upgrade as a user with the role cluster-admin"
        )
    if context.controller:
        user = f"system:serviceaccount:{context.namespace}:{pod_spec(context.controller).get('serviceAccountName')}"
        if lacks := [*lacking(_TO_WORK, "", user), *lacking(_FOR_OPERANDS, context.operand_namespace, user)]:
            fix = context.installer.apply_again("Restore the chart's roles")
            yield problem(f"the controller may not {some_of(lacks)}", *fix)
    yield CheckResult(CheckState.OK, "the controller has its rights" if context.controller else "you may install")


def installer(context: CheckContext) -> Iterator[CheckResult]:
    if why := context.delivery.unreadable.get("installers"):
        yield CheckResult(CheckState.UNKNOWN, why)
    for one in context.delivery.summarize_managers(context.now):
        if one.message != why:
            state = CheckState.UNKNOWN if one.state == UNKNOWN else _STATES[one.health]
            yield CheckResult(state, one.describe(), one.fix or "", one.repair or "")
    if context.delivery.managers:
        return
    if isinstance(context.installer, ByOther) and (why_unread := context.delivery.unreadable.get("releases")):
        yield CheckResult(CheckState.UNKNOWN, f"the installer is not known: {why_unread}")
    yield CheckResult(CheckState.OK, "no HelmRelease or Application manages gpusteward")


def resources(context: CheckContext) -> Iterator[CheckResult]:
    delivery = context.delivery
    if delivery.drift is None:
        why = next(iter(delivery.unreadable.values()), "the Application is not in this cluster")
        yield CheckResult(CheckState.UNKNOWN, f"what is declared is not known: {delivery.unreadable.get('drift', why)}")
    for drift in delivery.drift or ():
        yield problem(drift.message, drift.fix, drift.repair or "")
    yield CheckResult(CheckState.OK, "no declared resource is missing or changed")


def release(context: CheckContext) -> Iterator[CheckResult]:
    view, name = context.view, context.rendering.assumptions.release
    if other := other_owner(view, context.namespace, name):
        yield problem(other, "Give the owner's namespace with -n, or uninstall the owner")
    if why := context.delivery.unreadable.get("releases"):
        yield CheckResult(CheckState.UNKNOWN, why)
    retry = context.installer.apply_again("Fix that, and apply the release again")
    for found, _ in context.delivery.releases or ():
        if release_health(found, context.now) is Health.NEEDS_ACTION:
            yield problem(f"release {found.id.name} is {found.status}", *found.fix)
            # No installer upgrades a release that is half uninstalled.
            retry = found.fix if found.status == "uninstalling" else retry
    for cause in hook_failures(view, hook_jobs(view, context.namespace), context.now):
        yield problem(cause, *retry)
    if not context.controller:
        yield CheckResult(CheckState.OK, f"gpusteward is not installed in namespace {context.namespace}")
        return
    is_stopped = dig(context.controller, "spec", "replicas") == 0
    scale = f"kubectl scale deployment {name_of(context.controller)} -n {context.namespace} --replicas=1"
    for has_passed, finding in check_release(view, context.namespace, name, context.now):
        if not has_passed:
            yield problem(
                finding,
                *(("Start it", scale) if is_stopped else ("See why", f"gpusteward status -n {context.namespace}")),
            )
    for resource in resources_of(view, name):
        if dig(lack := condition_of(resource, "Prerequisites"), "status") == "False":
            yield CheckResult(CheckState.NOTICE, f"{Ref.of(resource)}: {dig(lack, 'message')}")
    yield CheckResult(CheckState.OK, f"release {name} works")
