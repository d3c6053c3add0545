import copy

import pytest

from gpusteward.reports.review.object_risks import risks_of_granting, risks_of_upgrading
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.crds import our_crds


def risks(old, new):
    found = (*risks_of_granting("it", old, new), *risks_of_upgrading("it", old, new))
    return [f"{risk.danger.value}: {fact}" for risk in found for fact in risk.facts or [risk.text]]


def role(resources, verbs, **rest):
    rule = {"apiGroups": ["apps"], "resources": resources.split(), "verbs": verbs.split(), **rest}
    return {"kind": "ClusterRole", "metadata": {"name": "r"}, "rules": [rule]}


def workload(kind="Job", container=None, **pod):
    template = {"spec": {"containers": [{"name": "main", **(container or {})}], **pod}}
    return {"kind": kind, "metadata": {"name": "w"}, "spec": {"template": template}}


@pytest.mark.parametrize(
    ("old", "new", "gained"),
    [
        (role("a", "get"), role("a b", "get list"), ["list on a (apps)", "get, list on b (apps)"]),
        (role("a b", "get list"), role("a", "get"), []),
        (role("*", "*"), role("a/scale", "patch"), []),
        (role("a", "get"), role("a", "*"), ["* on a (apps)"]),
        (role("a", "get"), role("a", "get", resourceNames=["x"]), []),
        (role("a", "get", resourceNames=["x"]), role("a", "get"), ["get on a (apps)"]),
        (role("a", "get"), role("a", "patch", resourceNames=["x"]), ["patch on a (apps) named x"]),
        (
            role("a", "get"),
            merged(role("a", "get"), {"metadata": {"labels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}}),
            ["adds its rules to the role view"],
        ),
    ],
)
def test_only_a_permission_that_was_not_covered_is_wider(old, new, gained):
    assert risks(old, new) == [f"Wider RBAC: {detail}" for detail in gained]


def test_a_binding_to_another_role_is_wider_and_cannot_be_updated_in_place():
    old = {
        "kind": "RoleBinding",
        "metadata": {"name": "b"},
        "roleRef": {"kind": "Role", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "hook", "namespace": "ns"}],
    }
    assert risks(old, merged(old, {"roleRef": {"name": "admin"}})) == [
        "Wider RBAC: gives Role admin to ServiceAccount ns/hook",
        "Immutable field: roleRef",
    ]


def mounting(**mount):
    volumes = [{"name": "root", "hostPath": {"path": "/"}}]
    return workload(container={"volumeMounts": [{"name": "root", **mount}]}, volumes=volumes)


def secured(**context):
    return workload(container={"securityContext": context})


@pytest.mark.parametrize(
    ("old", "new", "gained"),
    [
        (workload(), secured(privileged=True), ["container main is privileged"]),
        (secured(privileged=True), workload(), []),
        (workload(), secured(capabilities={"add": ["SYS_ADMIN"]}), ["container main has the capability SYS_ADMIN"]),
        (workload(), mounting(readOnly=True), ["the pod has the host path /", "container main reads the host's /"]),
        (mounting(readOnly=True), mounting(), ["container main may write the host's /"]),
        (mounting(), mounting(readOnly=True), []),
        (mounting(), mounting(mountPropagation="Bidirectional"), ["container main may mount under the host's /"]),
        (secured(runAsNonRoot=True), workload(), ["container main no longer must run as non-root"]),
        (secured(runAsNonRoot=True), workload(securityContext={"runAsNonRoot": True}), []),
        (None, {"kind": "CronJob", "spec": {"jobTemplate": workload(hostPID=True)}}, ["the pod has hostPID"]),
    ],
)
def test_a_privilege_gained_or_a_restriction_lost_is_named(old, new, gained):
    assert [fact for risk in risks_of_granting("it", old, new) for fact in risk.facts] == gained


def test_the_template_of_a_job_is_immutable_unless_the_job_is_a_hook():
    old, new = workload(), workload(container={"image": "new"})
    assert risks(old, new) == ["Immutable field: spec.template"]
    hook = {"metadata": {"annotations": {"helm.sh/hook": "post-install"}}}
    assert risks(merged(old, hook), merged(new, hook)) == []


def test_only_the_pod_template_restarts_pods():
    old = workload("Deployment")
    assert risks(old, merged(old, {"spec": {"replicas": 2}, "metadata": {"labels": {"a": "b"}}})) == []
    assert risks(old, merged(old, {"spec": {"template": {"metadata": {"labels": {"a": "b"}}}}})) == [
        "Restarts pods: gets a new pod template, and its pods restart"
    ]


def test_a_crd_is_narrower_when_it_loses_a_field_a_version_or_its_protection():
    narrow = our_crds()[0]
    wide = copy.deepcopy(narrow)
    (version,) = wide["spec"]["versions"]
    version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["colour"] = {"type": "string"}
    wide["spec"]["versions"].append(version | {"name": "v0"})
    del narrow["metadata"]["annotations"]["helm.sh/resource-policy"]

    assert risks(narrow, wide) == []
    assert risks(wide, narrow) == [
        "Weaker guard: helm.sh/resource-policy",
        "Narrower CRD: v1alpha1 spec.colour: the field is removed",
        "Narrower CRD: v0 is no longer served",
    ]
