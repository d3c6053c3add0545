"""`gpusteward crds adopt` for a third-party chart, followed by real Helm with no special flag."""

import base64

import pytest

from gpusteward.runtime.kube.kinds import CRD
from gpusteward.runtime.kube.objects import annotations_of, labels_of, name_of
from gpusteward_render.crds import KEEP, KEEP_ANNOTATIONS, SYNC_OPTIONS
from gpusteward_render.documents import dump_yaml, read_objects
from gpusteward_sandbox.proxy import DropReply
from tests.lifecycle.crds.versions import marked
from tests.lifecycle.crds.widgets import (
    NUMBER,
    TEXT,
    chart_of,
    crd_of,
    fields,
    object_of,
    root_schema,
    stored,
    through,
    with_webhook,
)
from tests.lifecycle.helm.records import record
from tests.support.cli import gpusteward
from tests.support.objects import vendor_file

KEPT = {"annotations": {"helm.sh/resource-policy": "keep"}}
FIRST = fields(size=NUMBER, unused=TEXT)
DIFFERENT = fields(size=NUMBER, colour=TEXT)
LATER = fields(size=NUMBER, colour=TEXT, shape=TEXT)
WIDGETS, GADGETS = crd_of(FIRST), crd_of(FIRST, "Gadget")


def adopt(cluster, chart, *args, helm="helm4"):
    command = ["crds", "adopt", "--chart", chart, "--release", "successor", "-n", "default", *args]
    return gpusteward(*command, cluster=cluster, helm=helm)


def fields_of(cluster, crd):
    return set(root_schema(cluster.get(CRD, name_of(crd)))["properties"]["spec"]["properties"])


def applied_by(*flags):
    return lambda cluster, crd, folder: cluster.run("kubectl", "apply", "-f", "-", *flags, stdin=dump_yaml(crd))


def crds_folder_of(helm):
    def write(cluster, crd, folder):
        cluster.run(helm, "install", crd["spec"]["names"]["plural"], chart_of(folder, crd, into="crds"))

    return write


def by_a_release_that_is_gone(cluster, crd, folder):
    cluster.run("helm4", "install", "gone", chart_of(folder, crd | {"metadata": crd["metadata"] | KEPT}))
    cluster.run("helm4", "uninstall", "gone")


def by_flux(cluster, crd, folder):
    labels = {"helm.toolkit.fluxcd.io/name": "old", "helm.toolkit.fluxcd.io/namespace": "flux-system"}
    cluster.client.apply(crd | {"metadata": crd["metadata"] | {"labels": labels}}, manager="helm-controller")


def by_several(cluster, crd, folder):
    applied_by()(cluster, crd, folder)
    for manager in ("argocd-controller", "kustomize-controller", "helm"):
        cluster.client.apply(crd, manager=manager)


def with_no_managers(cluster, crd, folder):
    cluster.patch(cluster.create(crd), {"metadata": {"managedFields": [{}]}})


# Each earlier writer has its own kind, so that one chart tests them all at once.
WRITERS = {
    "HelmThree": crds_folder_of("helm3"),
    "HelmFour": crds_folder_of("helm4"),
    "ClientSide": applied_by(),
    "ServerSide": applied_by("--server-side"),
    "FluxMade": by_flux,
    "ArgoMade": lambda cluster, crd, folder: cluster.client.apply(crd, manager="argocd-controller"),
    "Several": by_several,
    "Gone": by_a_release_that_is_gone,
    "Unmanaged": with_no_managers,
}


# An unchanged schema matters only to Helm 4: its server-side apply would share the fields with the earlier writer.
@pytest.mark.slow
@pytest.mark.parametrize(
    ("helm", "schema"),
    [("helm4", DIFFERENT), ("helm4", FIRST), ("helm3", DIFFERENT)],
    ids=["helm4-different", "helm4-same", "helm3-different"],
)
def test_objects_survive_adoption_upgrade_rollback_and_uninstall_after_any_writer(bare, tmp_path, helm, schema):
    crds = [crd_of(FIRST, kind, labels={"version": "1"}) for kind in WRITERS]
    for crd, write in zip(crds, WRITERS.values(), strict=True):
        write(bare, crd, tmp_path)
    bare.await_crds()
    bare.create_many(object_of(crd, "one", {"size": 3}) for crd in crds)
    before = stored(bare, *crds)
    assert len(before) == len(WRITERS)

    def chart_with(spec, version):
        return chart_of(tmp_path, *(crd_of(spec, kind, labels={"version": version}, **KEPT) for kind in WRITERS))

    def assert_intact_with(spec):
        assert stored(bare, *crds) == before
        assert [fields_of(bare, crd) for crd in crds] == [set(spec["properties"])] * len(crds)

    chart = chart_with(schema, "1")
    result = adopt(bare, chart, helm=helm)
    assert result.exit_code == 0, result.stderr
    assert_intact_with(schema)
    for crd in bare.all(CRD):
        assert KEEP_ANNOTATIONS.items() <= annotations_of(crd).items()
        assert not any("fluxcd" in label for label in labels_of(crd))

    bare.forget_requests()
    assert adopt(bare, chart, helm=helm).exit_code == 0
    for step, spec in (
        (["install", "successor", chart], schema),
        (["upgrade", "successor", chart_with(LATER, "2")], LATER),
        (["rollback", "successor", "1"], schema),
    ):
        bare.run(helm, *step)
        assert_intact_with(spec)
    assert adopt(bare, chart, helm=helm).exit_code == 0
    assert bare.writes() == []
    bare.run(helm, "uninstall", "successor")
    assert_intact_with(schema)


def test_fields_that_others_set_on_a_crd_survive_helm_install_and_upgrade(bare, tmp_path):
    hooked = with_webhook(WIDGETS)
    bundle = base64.b64encode((bare.plane.folder / "ca.crt").read_bytes()).decode()
    metadata = {"labels": {"team": "blue"}, "annotations": {SYNC_OPTIONS: "Replace=true, Prune=confirm"}}
    injected = {"conversion": {"webhook": {"clientConfig": {"caBundle": bundle}}}}
    bare.patch(bare.create(hooked), {"metadata": metadata, "spec": injected})

    result = adopt(bare, chart := chart_of(tmp_path, hooked))
    assert "uninstalling release default/successor would delete them" in result.stderr
    bare.run("helm4", "install", "successor", chart)
    bare.run("helm4", "upgrade", "successor", chart)

    live = bare.get(CRD, name_of(WIDGETS))
    assert live["spec"]["conversion"]["webhook"]["clientConfig"]["caBundle"] == bundle
    assert labels_of(live)["team"] == "blue"
    assert annotations_of(live)["helm.sh/resource-policy"] == "keep"
    assert annotations_of(live)[SYNC_OPTIONS] == "Replace=true,Prune=false,Delete=false"
    bare.forget_requests()
    assert (adopt(bare, chart).exit_code, bare.writes()) == (0, [])


@pytest.mark.parametrize("earlier", ["helm4", pytest.param("helm3", marks=pytest.mark.slow)])
def test_the_keep_policy_of_an_earlier_release_outlives_a_chart_that_lacks_it(bare, tmp_path, earlier):
    bare.run(earlier, "install", "gone", chart_of(tmp_path, crd_of(FIRST, annotations=KEEP_ANNOTATIONS)))
    bare.run(earlier, "uninstall", "gone")

    chart = chart_of(tmp_path, WIDGETS)
    assert adopt(bare, chart).exit_code == 0
    bare.run("helm4", "install", "successor", chart)
    bare.run("helm4", "upgrade", "successor", chart_of(tmp_path))

    assert [KEEP_ANNOTATIONS.items() <= annotations_of(crd).items() for crd in bare.all(CRD)] == [True]


def test_the_keep_policy_removes_an_earlier_opt_out(bare, tmp_path):
    bare.create(crd_of(FIRST, annotations={KEEP: "false"}))
    assert adopt(bare, chart_of(tmp_path, WIDGETS)).exit_code == 0
    assert KEEP not in annotations_of(bare.get(CRD, name_of(WIDGETS)))


def test_a_live_release_loses_its_crds_only_when_it_is_named(bare, tmp_path):
    bare.run("helm4", "install", "old", chart_of(tmp_path, WIDGETS))
    chart = chart_of(tmp_path, WIDGETS)

    for flags in ([], ["--from-release", "other"], ["--from-release", "elsewhere/old"]):
        result = adopt(bare, chart, *flags)
        assert (result.exit_code, "release default/old (deployed)" in result.stderr) == (1, True)
    assert bare.writes() == []

    result = adopt(bare, chart, "--from-release", "old")
    assert (result.exit_code, "do not uninstall release default/old yet" in result.stderr) == (0, True)
    uid = bare.get(CRD, name_of(WIDGETS))["metadata"]["uid"]
    bare.run("helm4", "install", "successor", chart)
    bare.run("helm4", "upgrade", "old", chart_of(tmp_path))
    bare.run("helm4", "uninstall", "old")
    assert bare.get(CRD, name_of(WIDGETS))["metadata"]["uid"] == uid


def test_a_pending_release_keeps_its_crds_even_when_named(bare, tmp_path):
    crd = crd_of(FIRST, labels={}, annotations={})
    bare.create(*marked([crd], "old", "default"), record("old", 1, "pending-install", "default"))
    result = adopt(bare, chart_of(tmp_path, WIDGETS), "--from-release", "old")
    assert (result.exit_code, "pending-install" in result.stderr, bare.writes()) == (1, True, [])


def test_every_crd_is_checked_before_one_is_changed(bare, tmp_path):
    bare.create_crds([GADGETS, WIDGETS])
    fine = crd_of(LATER, "Gadget")

    refused = adopt(bare, chart_of(tmp_path, fine, crd_of(FIRST, scope="Namespaced")))
    assert (refused.exit_code, "spec.scope" in refused.stderr) == (1, True)
    bare.create(object_of(WIDGETS, "one", {"unused": "after all"}))
    harmful = adopt(bare, chart_of(tmp_path, fine, crd_of(DIFFERENT)))
    assert (harmful.exit_code, "one loses data at spec.unused" in harmful.stderr) == (1, True)
    dry = adopt(bare, chart_of(tmp_path, fine, WIDGETS, crd_of(FIRST, "Gizmo")), "--dry-run")
    assert dry.exit_code == 0
    assert "gadgets.example.com: update the schema" in dry.stdout
    assert "gizmos.example.com: not in the cluster" in dry.stdout
    assert "no stored object is hurt: v1 spec.unused: the field is removed" in dry.stderr
    assert bare.writes() == []


def test_adoption_survives_a_crash_after_any_write_and_concurrent_writers(bare, proxy, tmp_path):
    bare.create_crds([GADGETS, WIDGETS])
    chart = chart_of(tmp_path, crd_of(DIFFERENT), crd_of(DIFFERENT, "Gadget"))
    races = [WIDGETS, GADGETS]

    def intercept(request):
        if request.is_write and races and name_of(races[-1]) in request.path:
            bare.patch(races.pop(), {"metadata": {"labels": {"raced": "yes"}}})
            return None
        return DropReply() if request.is_write else None

    proxy.intercept = intercept
    codes = [adopt(bare, chart, "--kubeconfig", through(proxy, bare)).exit_code for _ in range(5)]
    assert codes == [1, 1, 1, 1, 0]
    bare.run("helm4", "install", "successor", chart)
    bare.run("helm4", "upgrade", "successor", chart_of(tmp_path, crd_of(LATER), crd_of(LATER, "Gadget")))
    assert [labels_of(crd)["raced"] for crd in bare.all(CRD)] == ["yes", "yes"]


def test_a_crds_folder_is_brought_up_to_date_with_a_warning(bare, tmp_path):
    bare.create_crds([WIDGETS])
    result = adopt(bare, chart := chart_of(tmp_path, crd_of(LATER), into="crds"))
    assert "no Helm upgrade changes the schema" in result.stderr
    bare.run("helm4", "install", "successor", chart)
    assert fields_of(bare, WIDGETS) == set(LATER["properties"])


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--chart", "."], "needs --release"),
        (["--chart", "no-such-chart", "--release", "a"], "does not exist"),
        (["--release", "A,b"], "Helm release name"),
        (["-f", "no-such-file"], "cannot read no-such-file"),
    ],
)
def test_bad_usage(args, words):
    result = gpusteward("crds", "adopt", *args)
    assert (result.exit_code, words in result.stderr) == (2, True)


@pytest.mark.slow
def test_nvidias_crds_with_their_default_resources(bare, tmp_path):
    plurals = ("clusterpolicies", "gpuclusters", "nvidiadrivers")
    crds = [read_objects(vendor_file(f"nvidia.com_{plural}.yaml"))[0] for plural in plurals]
    bare.run("kubectl", "apply", "--server-side", "-f", "-", stdin=dump_yaml(*crds))
    bare.await_crds()
    defaults = ("clusterpolicy", "gpucluster", "driver")
    bare.create_many(read_objects(vendor_file(f"nvidia-{name}.yaml"))[0] for name in defaults)
    before = stored(bare, *crds)

    def chart():
        return chart_of(
            tmp_path, files={"crds.txt": dump_yaml(*crds), "templates/a.yaml": '{{ .Files.Get "crds.txt" }}'}
        )

    assert gpusteward("crds", "check", "--chart", chart(), cluster=bare).stdout.endswith("No stored object is hurt.\n")
    assert adopt(bare, chart()).exit_code == 0
    bare.forget_requests()
    assert (adopt(bare, chart()).exit_code, bare.writes()) == (0, [])
    bare.run("helm4", "install", "successor", chart())
    policy = root_schema(crds[0])["properties"]["spec"]["properties"]
    policy["later"] = TEXT
    assert gpusteward("crds", "check", "--chart", chart(), cluster=bare).stdout.count("\n") == 2
    bare.run("helm4", "upgrade", "successor", chart())
    assert "later" in fields_of(bare, crds[0])
    assert stored(bare, *crds) == before

    del policy["driver"]["properties"]["version"]
    result = gpusteward("crds", "check", "--chart", chart(), cluster=bare)
    assert (result.exit_code, "loses data at spec.driver.version" in result.stdout) == (1, True)
