"""`crds check` against what a real `helm upgrade` then does."""

import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from gpusteward.runtime.kube.kinds import CRD, Ref
from gpusteward.runtime.kube.objects import dig, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.waiting import wait_for
from tests.lifecycle.crds.widgets import (
    NUMBER,
    TEXT,
    chart_of,
    crd_of,
    fields,
    kind_of,
    object_of,
    root_schema,
    through,
)
from tests.support.cli import gpusteward

SPEC = fields(size=NUMBER, colour=TEXT, unused=TEXT, shape=TEXT | {"default": "round"})
GADGET = crd_of(fields(size=NUMBER), "Gadget")
KEPT = {"annotations": {"helm.sh/resource-policy": "keep"}}


def widget(*changes, **options):
    return crd_of(functools.reduce(merged, ({"properties": change} for change in changes), SPEC), **options)


ACCEPTED_CHANGES = {
    "a used field is removed": {"colour": None},
    "an unused field is removed": {"unused": None},
    "a field is added": {"weight": NUMBER},
    "a stored default changes": {"shape": {"default": "square"}},
    "a looser bound": {"size": {"maximum": 1000}},
}
REFUSED_CHANGES = {
    "a rule that does not compile": {"size": {"x-kubernetes-validations": [{"rule": "self.nonsense()"}]}},
    "a rule that is too costly": {
        "tags": {
            "type": "array",
            "items": TEXT,
            "x-kubernetes-validations": [{"rule": "self.all(a, self.all(b, a != b))"}],
        }
    },
    "a default that breaks its schema": {"unused": {"default": "x", "minLength": 2}},
    "a schema that is not structural": {"shapeless": {"description": "No type."}},
    "a pattern that Go refuses": {"unused": {"pattern": "(?=a)"}},
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fate", "change", "helm"),
    [
        # What happens to the second CRD, beside a harmless change to the first.
        ("is removed", "an unused field is removed", "helm4"),
        ("is removed but has the keep policy", "a field is added", "helm4"),
        ("is removed and has no object", "a looser bound", "helm3"),
        ("moves to crds/", "a field is added", "helm3"),
        ("changes its scope", "a field is added", "helm3"),
        ("loses its version", "a looser bound", "helm4"),
        ("stays", "a used field is removed", "helm4"),
        ("stays", "a stored default changes", "helm3"),
    ],
)
def test_check_exits_1_exactly_when_the_upgrade_is_refused_or_an_object_loses_data(bare, tmp_path, fate, change, helm):
    gadget = merged(GADGET, {"metadata": KEPT if fate == "is removed but has the keep policy" else {}})
    bare.run(helm, "install", "toys", chart_of(tmp_path, old := widget(), gadget), "-n", "default", "--wait")
    bare.create(
        object_of(old, "one", {"size": 1, "colour": "red"}),
        *[object_of(gadget, "g", {"size": 1})] * (fate not in ("is removed and has no object", "loses its version")),
    )

    successors = {
        "stays": gadget,
        "changes its scope": merged(gadget, {"spec": {"scope": "Namespaced"}}),
        "loses its version": crd_of(None, "Gadget", versions={"v2": fields(size=NUMBER)}),
    }
    files = {"crds/gadget.yaml": dump_yaml(gadget)} if fate == "moves to crds/" else {}
    new = widget(ACCEPTED_CHANGES[change])
    root_schema(new)["properties"]["mark"] = NUMBER | {"default": 7}
    chart = chart_of(tmp_path, new, *filter(None, [successors.get(fate)]), files=files)
    before = specs(bare, old, gadget)
    result = gpusteward("crds", "check", "--chart", chart, cluster=bare, helm=helm)
    assert bare.writes() == []

    is_refused = bool(bare.run(helm, "upgrade", "toys", chart, "-n", "default", check=False).returncode)
    if not is_refused:
        wait_for(lambda: bare.all(kind_of(old))[0].get("mark") == 7, "the new schema")
        wait_for(lambda: not dig(bare.get(CRD, name_of(gadget)), "metadata", "deletionTimestamp"), "the deletion")
    assert result.exit_code == (is_refused or specs(bare, old, gadget) != before), (change, fate, result.output)
    assert ("REFUSED" in result.stdout) == is_refused


def test_check_predicts_each_schema_that_the_api_server_refuses(bare, tmp_path):
    bare.run("helm4", "install", "toys", chart_of(tmp_path, widget()), "-n", "default")
    bare.await_crds()
    for name, change in REFUSED_CHANGES.items():
        chart = chart_of(tmp_path, widget(change))
        result = gpusteward("crds", "check", "--chart", chart, cluster=bare)
        assert (result.exit_code, "REFUSED" in result.stdout) == (1, True), name
        assert bare.run("helm4", "upgrade", "toys", chart, "-n", "default", check=False).returncode, name


def specs(cluster, *crds):
    return [obj["spec"] for crd in crds if cluster.get(CRD, name_of(crd)) for obj in cluster.all(kind_of(crd))]


def test_adoption_names_each_loss_and_stops_for_an_object_that_relies_on_a_default(bare, tmp_path):
    plain = crd_of(fields(size=NUMBER, shape=TEXT))
    bare.create_crds([plain])
    bare.create(early := object_of(plain, "early", {"size": 1}))
    rule = {"x-kubernetes-validations": [{"rule": "self > 0"}], "maximum": 9}
    admins = merged(
        crd_of(fields(size=NUMBER | rule, shape=TEXT | {"default": "round"})),
        {"spec": {"names": {"shortNames": ["wd"]}}},
    )
    admins["spec"]["versions"][0] |= {
        "additionalPrinterColumns": [{"name": "Size", "type": "integer", "jsonPath": ".spec.size"}]
    }
    bare.patch(plain, {"spec": admins["spec"]})
    wait_for(lambda: bare.client.get(Ref.of(early))["spec"].get("shape"))
    bare.create(object_of(plain, "late", {"size": 1}))
    adopt = ("crds", "adopt", "--chart", chart_of(tmp_path, plain), "--release", "toys")

    result = gpusteward(*adopt, cluster=bare)
    assert (result.exit_code, 'the default "round" is removed (early loses data at spec.shape)' in result.stderr) == (
        1,
        True,
    )

    assert gpusteward("crds", "migrate-storage", name_of(plain), "--force", "--yes", cluster=bare).exit_code == 0
    result = gpusteward(*adopt, cluster=bare)
    (warning,) = (line for line in result.stderr.splitlines() if "it loses" in line)
    assert all(
        loss in warning
        for loss in ("default", "short name wd", "column Size", "maximum 9 at v1 spec.size", "rule `self > 0`")
    )
    wait_for(lambda: not bare.client.create(object_of(plain, "probe", {}), dry_run=True)["spec"])
    assert [spec["shape"] for spec in specs(bare, plain)] == ["round", "round"]


def test_adoption_reports_each_crd_once_even_after_a_conflict(bare, proxy, tmp_path):
    bare.create_crds(crds := [GADGET, widget()])
    races = [{"metadata": {"labels": {"a": "b"}}}]

    def intercept(request):
        if request.is_write and request.path.endswith(name_of(crds[1])) and races:
            bare.patch(crds[1], races.pop())

    proxy.intercept = intercept
    result = gpusteward(
        "crds",
        "adopt",
        "--chart",
        chart_of(tmp_path, *crds),
        "--release",
        "toys",
        "--kubeconfig",
        through(proxy, bare),
        cluster=bare,
    )
    assert (races, [line.partition(":")[0] for line in result.stdout.splitlines()[:-1]]) == (
        [],
        list(map(name_of, crds)),
    )
    assert "nothing to do" not in result.stdout


def test_harm_comes_first_and_the_rest_is_one_line_a_crd(bare, tmp_path):
    many = {f"field{number}": TEXT for number in range(90)}
    bare.create_crds([old := widget(many)])
    bare.create(object_of(old, "one", {"colour": "red"}))
    rule = {"size": {"x-kubernetes-validations": [{"rule": " || ".join(f"self == {n}" for n in range(99))}]}}
    command = ("crds", "check", "--chart", chart_of(tmp_path, widget({"colour": None}, rule)))
    lines = gpusteward(*command, cluster=bare).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["HURTS", "one", "WARNING", "CRDs"]
    assert max(map(len, lines)) < 600 and lines[2].endswith("and 89 more")
    assert "field89" in gpusteward(*command, "--all", cluster=bare).stdout


def test_check_accepts_a_repositorys_chart_and_plain_files(bare, tmp_path):
    bare.create_crds([old := widget()])
    bare.create(object_of(old, "one", {"colour": "red"}))
    (served := tmp_path / "served").mkdir()
    (plain := tmp_path / "plain" / "bases").mkdir(parents=True)
    (plain / "widget.yaml").write_bytes(dump_yaml(harmful := widget({"colour": None})).encode("utf-16"))
    (plain / "kustomization.yaml").write_text("resources: [widget.yaml]")
    for version, crd in (("1.0.0", harmful), ("2.0.0", old)):
        bare.run("helm4", "package", chart_of(tmp_path, crd), "--version", version, "-d", served)
    bare.run("helm4", "repo", "index", served)
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        remote = ("--chart", "widgets", "--repo", f"http://127.0.0.1:{server.server_port}")
        sources = {
            (*remote, "--version", "1.0.0"): 1,
            remote: 0,
            (*remote, "--version", "3.0.0"): 2,
            ("--chart", plain.parent): 1,
            ("-f", plain / "widget.yaml"): 1,
            ("--chart", plain / "kustomization.yaml"): 2,
            ("--chart", tmp_path / "absent"): 2,
        }
        try:
            assert {args: gpusteward("crds", "check", *args, cluster=bare).exit_code for args in sources} == sources
        finally:
            server.shutdown()
