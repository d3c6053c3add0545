"""`gpusteward crds check` on a real cluster."""

import json

import pytest

from gpusteward.runtime.kube.client import PAGE_SIZE
from gpusteward.runtime.kube.kinds import CRD
from gpusteward.runtime.kube.objects import name_of
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.proxy import Refuse
from tests.lifecycle.crds.widgets import (
    NUMBER,
    TEXT,
    chart_of,
    crd_of,
    fields,
    object_of,
    root_schema,
    through,
    with_webhook,
)
from tests.support.cli import gpusteward

OLD = crd_of(fields(size=NUMBER, colour=TEXT, unused=TEXT), scope="Namespaced")


def rules(*texts):
    return {"x-kubernetes-validations": [{"rule": text, "messageExpression": "'no'"} for text in texts]}


def ours_with(spec):
    """A new version of one of our CRDs, with this spec."""
    return dump_yaml(crd_of(None, "NVIDIADriver", "gpusteward.dev", versions={"v1alpha1": spec}))


def check(cluster, chart, *args):
    result = gpusteward("crds", "check", "--chart", chart, "-o", "json", *args, cluster=cluster)
    return result.exit_code, json.loads(result.stdout)["changes"]


def test_check_reads_every_page_and_names_objects_and_fields(bare, tmp_path):
    bare.create_crds([OLD])
    bare.create_many(object_of(OLD, f"w{n:03}", {"size": 1}, namespace="default") for n in range(PAGE_SIZE))
    bare.create(object_of(OLD, "z", {"colour": "red"}, namespace="default"))

    chart = chart_of(tmp_path, crd_of(fields(size=NUMBER), scope="Namespaced"), crd_of(fields(), "Gadget"))
    result = gpusteward("crds", "check", "--chart", chart, cluster=bare)
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "HURTS  widgets.example.com v1 spec.colour: the field is removed",
        "  default/z loses data at spec.colour",
        "WARNING  widgets.example.com: no stored object is hurt: v1 spec.unused: the field is removed",
        "CRDs checked: 1. Not in the cluster yet: gadgets.example.com.",
    ]
    assert (
        sum(
            "/widgets?" in request["requestURI"] and "gpusteward/" in request["userAgent"]
            for request in bare.requests()
        )
        == 2
    )

    harmless = chart_of(tmp_path, crd_of(fields(size=NUMBER, colour=TEXT), scope="Namespaced"))
    code, changes = check(bare, harmless)
    assert (code, [change["path"] for change in changes]) == (0, ["spec.unused"])
    assert bare.writes() == []


def test_the_server_evaluates_new_cel_rules_and_formats(bare, proxy, tmp_path):
    bare.create_crds([OLD])
    specs = {
        "fine": {"size": 1, "colour": "10.0.0.1"},
        "big": {"size": 9},
        "red": {"size": 1, "colour": "red"},
        "x": {},
    }
    bare.create(*(object_of(OLD, name, spec, namespace="default") for name, spec in specs.items()))
    spec = fields(size=NUMBER | rules("self < 5", "self == oldSelf"), colour=TEXT | {"format": "ipv4"}, unused=TEXT)
    new = crd_of(spec | rules("self.size > 0"), scope="Namespaced")
    root_schema(new).update(rules("self.metadata.name != 'big'"))
    chart, before = chart_of(tmp_path, new), bare.get(CRD, name_of(OLD))

    code, changes = check(bare, chart)
    assert code == 1
    assert {change["text"]: [o["object"] for o in change["objects"]] for change in changes} == {
        "the rule `self < 5` is new": ["default/big"],
        "the rule `self == oldSelf` is new": [],
        "the rule `self.size > 0` is new": ["default/x"],
        "the rule `self.metadata.name != 'big'` is new": ["default/big"],
        "format becomes ipv4": ["default/red"],
    }
    assert not any(change["unchecked"] for change in changes)
    assert bare.get(CRD, name_of(OLD)) == before

    # Someone who may only read is told that the answer is unknown.
    proxy.intercept = lambda request: Refuse(403) if request.method != "GET" else None
    code, changes = check(bare, chart, "--kubeconfig", through(proxy, bare))
    assert code == 0
    assert all(change["unchecked"] and not change["hurt"] for change in changes)


@pytest.mark.slow
def test_a_costly_rule_is_evaluated_for_every_object_of_a_page(bare, tmp_path):
    numbers = {"type": "array", "items": NUMBER, "maxItems": 250}
    bare.create_crds([old := crd_of(fields(sizes=numbers))])
    bare.create_many(object_of(old, f"w{n}", {"sizes": [n + 1] * 249 + [n % 10]}) for n in range(40))
    new = crd_of(fields(sizes=numbers | rules("self.all(a, self.all(b, a * b >= 0)) && self[249] > 0")))
    _, (change,) = check(bare, chart_of(tmp_path, new))
    assert ({o["object"] for o in change["objects"]}, change["unchecked"]) == ({f"w{n}" for n in range(0, 40, 10)}, 0)


def test_objects_that_cannot_be_read_are_not_reported_as_safe(bare, proxy, tmp_path):
    bare.create_crds([OLD])
    proxy.intercept = lambda request: Refuse(403) if request.path.endswith("/widgets") else None
    chart = chart_of(tmp_path, crd_of(fields(), scope="Namespaced"))
    result = gpusteward("crds", "check", "--chart", chart, "--kubeconfig", through(proxy, bare), cluster=bare)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "/widgets failed" in result.stderr


def test_a_null_keyword_is_an_absent_one_as_it_is_to_the_server(bare, tmp_path):
    bare.create_crds([old := crd_of(fields(size=NUMBER, colour=TEXT))])
    bare.create(object_of(old, "one", {"size": 1}))
    new = crd_of(fields(size=NUMBER | {"minimum": None}, colour=TEXT | {"default": None}))
    assert check(bare, chart_of(tmp_path, new)) == (0, [])


def test_a_new_conversion_webhook_is_not_called_harmless(bare, tmp_path):
    bare.create_crds([old := crd_of(fields(size=NUMBER))])
    bare.create(object_of(old, "one", {"size": 1}))
    new = with_webhook(crd_of(None, versions={"v2": fields(), "v1": fields(size=NUMBER)}))
    result = gpusteward("crds", "check", "--chart", chart_of(tmp_path, new), cluster=bare)
    assert (result.exit_code, "could not be checked: the conversion webhook is new" in result.stdout) == (0, True)
    assert result.stdout.endswith("No stored object is known to be hurt.\n")


def test_an_archive_is_rendered_with_values_and_the_clusters_capabilities(cluster, tmp_path):
    condition = 'and .Values.crds .Values.too (.Capabilities.APIVersions.Has "gpusteward.dev/v1alpha1/GPUCluster")'
    template = f"{{{{ if {condition} }}}}\n{dump_yaml(OLD)}{{{{ end }}}}"
    chart = chart_of(tmp_path, files={"templates/crd.yaml": template})
    cluster.run("helm4", "package", chart, "-d", tmp_path)
    command = ["crds", "check", "--chart", tmp_path / "widgets-1.0.0.tgz"]

    result = gpusteward(*command, "-f", "-", "--set", "too=true", stdin="crds: true", cluster=cluster)
    assert (result.exit_code, "Not in the cluster yet: widgets.example.com" in result.stdout) == (0, True)
    result = gpusteward(*command, cluster=cluster)
    assert (result.exit_code, "gives no CRD" in result.stderr) == (2, True)


def test_a_duplicate_key_in_an_object_that_is_no_crd_is_ignored(cluster, tmp_path):
    twice = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: a, app: b}}}"
    assert check(cluster, chart_of(tmp_path, OLD, files={"templates/other.yaml": twice})) == (0, [])


def test_our_own_chart_is_the_default_and_needs_no_helm(cluster):
    result = gpusteward("crds", "check", cluster=cluster, env={"PATH": ""})
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "No stored object is hurt.")


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("{{ nonsense }}", "helm cannot render"),
        (dump_yaml(OLD | {"apiVersion": "apiextensions.k8s.io/v1beta1"}), "serve only apiextensions.k8s.io/v1"),
        (dump_yaml(OLD | {"spec": {"group": "example.com"}}), "needs spec.group"),
        (dump_yaml(OLD, crd_of(fields())), "twice"),
        (ours_with(fields(a=TEXT | {"required": True})), "spec.properties.a.required"),
        (ours_with(fields(a=None)), "spec.properties.a"),
        (ours_with({"type": "object", "properties": [TEXT]}), "spec.properties"),
        (ours_with({"type": "object", "x-kubernetes-validations": [{"message": "no"}]}), "validations[0].rule"),
    ],
    ids=["template", "v1beta1", "no versions", "twice", "required", "null field", "list of fields", "no rule"],
)
def test_a_bad_chart_is_bad_input(cluster, tmp_path, template, words):
    chart = chart_of(tmp_path, files={"templates/crd.yaml": template})
    result = gpusteward("crds", "check", "--chart", chart, cluster=cluster)
    assert result.exit_code == 2
    assert words in result.stderr
