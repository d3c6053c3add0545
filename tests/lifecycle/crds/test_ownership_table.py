"""The pre-upgrade hook's decision, row by row, and then its actions on a real cluster."""

from datetime import UTC, datetime

import pytest
from semver import Version

from gpusteward.lifecycle.crds.owners import InstalledCrd
from gpusteward.lifecycle.crds.ownership_rules import CrdStep, Wishes, decide
from gpusteward.lifecycle.crds.skew import skew_warning, verify
from gpusteward.lifecycle.helm.records import HelmRecord
from gpusteward.lifecycle.helm.state import Release, ReleaseId
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import CRD, NAMESPACE, SECRET, Ref
from gpusteward.runtime.kube.objects import annotations_of, name_of
from gpusteward_render import __version__
from gpusteward_render.crds import KEEP_ANNOTATIONS, SCHEMA_VERSION, our_crds
from gpusteward_sandbox.proxy import Refuse
from tests.lifecycle.crds.versions import DRIVERS, NEWER, OLDER, RECENT_FIELD, crds_at, live_annotations, marked, owners
from tests.lifecycle.crds.widgets import TEXT, object_of, root_schema, through
from tests.lifecycle.helm.records import record
from tests.support.cli import gpusteward
from tests.support.objects import NS

NOW = datetime(2030, 1, 1, tzinfo=UTC)
OWN, SUCCESSOR = ReleaseId("gpusteward", NS), ReleaseId("successor", NS)
DEFAULT, DISABLED, ADOPT = Wishes(OWN), Wishes(OWN, crds_enabled=False), Wishes(OWN, False, SUCCESSOR)
BACK = Wishes(OWN, True, SUCCESSOR, is_rollback=True)


def found(name, state):
    """`state` is `missing`, `unowned` or `RELEASE STATUS`, and ends in ` unkept` if the keep policy is lacking."""
    crd = {"metadata": {"annotations": {} if state.endswith("unkept") else KEEP_ANNOTATIONS}}
    if " " not in state:
        return InstalledCrd(name, None if state == "missing" else crd)
    release, status, *_ = state.split()
    records = [] if status in ("absent", "unreadable") else [HelmRecord(Ref(SECRET, "s", NS), release, 1, status, NOW)]
    return InstalledCrd(name, crd, Release(ReleaseId(release, NS), records, "forbidden" * (status == "unreadable")))


@pytest.mark.parametrize(
    ("states", "wishes", "step", "words"),
    [
        (["a failed", "a failed"], DISABLED, CrdStep.STOP, "has been failed"),
        (["a deployed", "b uninstalling"], ADOPT, CrdStep.STOP, "helm uninstall b"),
        (["a pending-upgrade", "a pending-upgrade"], DEFAULT, CrdStep.WAIT, "pending-upgrade"),
        (["a pending-install", "b failed"], DEFAULT, CrdStep.STOP, "gpusteward/b"),
        (["a unreadable", "b pending-rollback"], DEFAULT, CrdStep.WAIT, "pending-rollback"),
        (["a deployed", "a deployed"], DISABLED, CrdStep.VERIFY, "gpusteward/a owns"),
        (["a deployed", "a deployed"], DEFAULT, CrdStep.VERIFY, "set crds.enabled=false"),
        (["a deployed", "a deployed"], ADOPT, CrdStep.VERIFY, "--from-release gpusteward/a"),
        (["a unreadable", "unowned"], ADOPT, CrdStep.VERIFY, "releaseCheck.namespaces"),
        (["unowned", "missing"], ADOPT, CrdStep.ADOPT, "gpusteward/successor"),
        (["successor deployed", "a uninstalled"], ADOPT, CrdStep.ADOPT, "gpusteward/successor"),
        (["a deployed", "unowned"], ADOPT, CrdStep.STOP, "one belongs to release gpusteward/a"),
        (["a deployed", "missing"], DISABLED, CrdStep.VERIFY, "crds.enabled is false"),
        (["a deployed", "b deployed"], DEFAULT, CrdStep.APPLY, "gpusteward/a (deployed); two belongs to release"),
        (["a deployed", "unowned"], DEFAULT, CrdStep.APPLY, "two has no owner"),
        (["unowned", "missing"], DEFAULT, CrdStep.APPLY, "No other live release"),
        (["a absent", "b uninstalled"], DEFAULT, CrdStep.APPLY, "No other live release"),
        (["gpusteward pending-upgrade"] * 2, DEFAULT, CrdStep.APPLY, "No other live release"),
        (["gpusteward pending-upgrade unkept"] * 2, ADOPT, CrdStep.ADOPT, "gpusteward/successor"),
        (["gpusteward pending-upgrade unkept"] * 2, DISABLED, CrdStep.STOP, "would delete one, two"),
        (["a failed", "a failed"], BACK, CrdStep.VERIFY, "has been failed"),
        (["unowned", "missing"], BACK, CrdStep.VERIFY, "changes no CRD"),
        (["a failed", "b pending-upgrade"], BACK, CrdStep.WAIT, "pending-upgrade"),
        (["a uninstalling", "a uninstalling"], BACK, CrdStep.STOP, "helm uninstall a"),
        (["gpusteward pending-rollback unkept"] * 2, BACK, CrdStep.STOP, "would delete one, two"),
    ],
)
def test_the_first_row_that_fits_wins(states, wishes, step, words):
    decision = decide(list(map(found, ("one", "two"), states)), wishes, NOW)
    assert decision.step is step
    assert words in f"{decision.reason} {decision.warning}"


@pytest.mark.parametrize(
    ("crds", "controller", "words"),
    [
        ("0.10.0", "0.9.0", ""),
        ("1.2.0+abc", "1.2.0", ""),
        ("0.9.0", "0.10.0", "older"),
        ("1.0.0-rc.1", "1.0.0", "older"),
        ("1.3.0", "1.1.9", "ahead"),
        ("2.0.0", "1.9.0", "ahead"),
    ],
)
def test_skew_is_judged_by_semver(crds, controller, words):
    warning = skew_warning(Version.parse(crds), Version.parse(controller))
    assert words in warning if words else not warning


def test_verifying_names_the_crd_the_field_and_the_version_to_install():
    older = [InstalledCrd(name_of(crd), crd) for crd in crds_at(OLDER)]
    with pytest.raises(Problem, match=rf"{DRIVERS} lacks spec.{RECENT_FIELD}.*version {__version__} of the chart"):
        verify(older, our_crds())
    with pytest.raises(Problem, match=f"{DRIVERS} is missing"):
        verify([InstalledCrd(name_of(c), None if name_of(c) == DRIVERS else c) for c in our_crds()], our_crds())


@pytest.fixture
def hook(bare):
    bare.create_namespace(NS, {"pod-security.kubernetes.io/enforce": "privileged"})
    return lambda *args: gpusteward("hook", "pre-upgrade", *args, cluster=bare)


def test_an_owner_stops_the_hook_until_it_is_deployed(bare, hook, proxy):
    bare.create_crds(marked(crds_at(__version__), "crds", NS))
    latest = bare.create(record("crds", 9, "deployed", NS), record("crds", 10, "pending-upgrade", NS))
    result = hook("--wait-seconds=0")
    assert result.exit_code == 1
    assert result.stderr.endswith(f"helm rollback crds 9 -n {NS}\n")

    def finish_once_seen(request):
        if sum("name%3Dcrds" in seen.query for seen in proxy.requests) == 2:
            bare.patch(latest, {"metadata": {"labels": {"status": "deployed"}}})

    proxy.intercept = finish_once_seen
    result = hook("--wait-seconds=90", "--crds-enabled=false", "--kubeconfig", through(proxy, bare))
    assert (result.exit_code, result.stderr, bare.writes()) == (0, "", [])


def test_an_owner_whose_records_cannot_be_read_does_not_count_as_gone(bare, hook, proxy):
    flux = {"helm.toolkit.fluxcd.io/name": "crds", "helm.toolkit.fluxcd.io/namespace": "default"}
    bare.create_crds(marked(crds_at(__version__), "crds", NS, flux))
    bare.create_namespace("store")
    bare.create(record("crds", 1, "failed", "store", target=NS), record("crds", 1, "failed", "default", target="other"))

    result = hook("--adopt-release=successor")
    assert (result.exit_code, "Flux manages it" in result.stderr) == (0, True)
    result = hook("--storage-namespace=store")
    assert (result.exit_code, "has been failed" in result.stderr) == (1, True)
    proxy.intercept = lambda request: Refuse(403) if request.path.endswith("/secrets") else None
    result = hook("--adopt-release=successor", "--kubeconfig", through(proxy, bare))
    assert (result.exit_code, "is forbidden" in result.stderr) == (0, True)
    assert bare.writes() == []


def test_a_rollback_writes_no_crd_and_is_stopped_only_by_older_crds(bare, hook):
    crds = crds_at(NEWER)
    drivers = next(crd for crd in crds if name_of(crd) == DRIVERS)
    drivers["spec"] = next(crd for crd in crds_at(OLDER) if name_of(crd) == DRIVERS)["spec"]
    bare.create_crds(crds)
    bare.create(record("gpusteward", 1, "deployed", NS))
    assert hook().exit_code == 1
    bare.create(record("gpusteward", 2, "pending-rollback", NS))

    result = hook("--adopt-release=successor")
    assert (result.exit_code, f"lacks spec.{RECENT_FIELD}, which" in result.stderr) == (0, True)

    bare.patch(drivers, {"metadata": {"annotations": {SCHEMA_VERSION: OLDER}}})
    result = hook()
    assert (result.exit_code, "cannot run on these CRDs" in result.stderr, bare.writes()) == (1, True, [])
    assert result.stderr.endswith(f"kubectl delete secrets sh.helm.release.v1.gpusteward.v2 -n {NS}\n")


def test_split_ownership_is_applied_and_each_crd_keeps_its_owner(bare, hook):
    first, *others, _missing = crds_at(OLDER)
    bare.create_crds([*marked([first], "other", NS), *others])
    bare.create(record("other", 1, "deployed", NS))

    result = hook()
    assert (result.exit_code, "ownership of the CRDs is split" in result.stderr) == (0, True)
    assert live_annotations(bare, SCHEMA_VERSION) == {__version__}
    assert annotations_of(bare.get(CRD, name_of(first)))["meta.helm.sh/release-name"] == "other"
    managers = bare.get(CRD, DRIVERS)["metadata"]["managedFields"]
    assert [(m["manager"], m["operation"]) for m in managers if "f:spec" in m["fieldsV1"]] == [("helm", "Apply")]

    # Another tool that applies the same CRDs is no reason to write.
    bare.client.apply(our_crds()[0], manager="argocd-controller")
    bare.forget_requests()
    assert (hook().exit_code, bare.writes()) == (0, [])


def test_a_newer_schema_is_never_replaced_not_even_by_adoption(bare, hook):
    bare.create_crds(crds_at(NEWER))
    before = [crd["spec"] for crd in bare.all(CRD)]
    result = gpusteward("crds", "adopt", cluster=bare)
    assert (result.exit_code, "the chart's is older" in result.stderr, bare.writes()) == (1, True, [])

    assert hook().exit_code == hook("--adopt-release=successor").exit_code == 0
    assert [crd["spec"] for crd in bare.all(CRD)] == before
    assert (live_annotations(bare, SCHEMA_VERSION), owners(bare)) == ({NEWER}, {"successor"})


def test_a_schema_that_would_hurt_a_stored_object_is_not_applied(bare, hook):
    crds = crds_at(OLDER)
    drivers = next(crd for crd in crds if name_of(crd) == DRIVERS)
    root_schema(drivers)["properties"]["spec"]["properties"]["retired"] = TEXT
    bare.create_crds(crds)
    bare.create(object_of(drivers, "gold", {"retired": "in use"}))
    result = hook()
    assert (result.exit_code, "gold loses data at spec.retired" in result.stderr, bare.writes()) == (1, True, [])


def test_the_operand_namespace_must_exist_and_its_missing_labels_are_named(cluster):
    def hook(*args):
        return gpusteward("hook", "pre-upgrade", "--crds-enabled=false", *args, cluster=cluster)

    result = hook("--operand-namespace=absent")
    assert (result.exit_code, "kubectl create namespace absent" in result.stderr) == (1, True)
    labels = {"pod-security.kubernetes.io/enforce": "privileged", "resource.kubernetes.io/admin-access": "true"}
    for flags, count in (([], 1), (["--dra-stack"], 2)):
        result = hook(*flags)
        named = [label for label, value in labels.items() if f"{label}={value}" in result.stderr]
        assert (result.exit_code, named) == (0, list(labels)[:count])
    cluster.patch(cluster.get(NAMESPACE, NS), {"metadata": {"labels": labels}})
    assert hook("--dra-stack").stderr == ""
