"""`gpusteward diff`, `render` and `plan` on files."""

import json
import re

import pytest

from gpusteward.reports.review.markdown import COMMENT_BYTES
from gpusteward.runtime.kube.objects import name_of
from gpusteward_render import __version__
from gpusteward_render.charts import CHECKOUT
from gpusteward_render.documents import dump_yaml, parse_objects, read_objects
from gpusteward_sandbox.fleet import gpu_node, node
from tests.controllers.driver_upgrade.site import gpu_pod
from tests.support.charts import template
from tests.support.objects import resource


def driver(version, **more):
    return {"clusterPolicy": {"spec": {"driver": {"version": version, "upgradePolicy": {"autoUpgrade": True}, **more}}}}


def helm_release(values, **spec):
    chart = {"spec": {"chart": "gpusteward", "version": __version__}}
    metadata = {"name": "gpusteward", "namespace": "gpusteward"}
    return {
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": metadata,
        "spec": {"chart": chart, "values": values, **spec},
    }


def application(*others, **helm):
    source = {
        "repoURL": "registry.example.com/charts",
        "chart": "gpusteward",
        "targetRevision": __version__,
        "helm": helm,
    }
    spec = {"destination": {"namespace": "gpusteward"}} | (
        {"sources": [*others, source]} if others else {"source": source}
    )
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": "gpusteward"},
        "spec": spec,
    }


OLD, NEW = driver("580.1", args=["a,b"]), driver("590.2")
IN_A_CONFIG_MAP = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"name": "v", "namespace": "gpusteward"},
    "data": {"values.yaml": dump_yaml(OLD)},
}
PARAMETERS = [
    {"name": "clusterPolicy.spec.driver.version", "value": "580.1", "forceString": True},
    {"name": "clusterPolicy.spec.driver.args[0]", "value": "a,b"},
]


@pytest.mark.parametrize(
    "same",
    [
        pytest.param(
            ("# Ours.\n" + dump_yaml(OLD, sort_keys=True)).replace("\n", "\r\n").encode("utf-16"), id="saved on Windows"
        ),
        pytest.param(json.dumps(OLD | {"rbac": {"scope": "namespaced"}}), id="JSON with a default"),
        pytest.param(helm_release(OLD), id="HelmRelease"),
        pytest.param(application(values=dump_yaml(OLD)), id="values"),
        pytest.param(
            application({"repoURL": "x", "ref": "v"}, valuesObject=OLD, values="rbac: {scope: cluster}"),
            id="valuesObject",
        ),
        pytest.param(application(valuesObject=NEW, parameters=PARAMETERS), id="parameters"),
    ],
)
def test_equal_meaning_gives_no_output(workspace, same):
    result = workspace.diff(OLD, same, "--fail-on-risk", "-o", "markdown")
    assert (result.exit_code, result.output) == (0, "")


def test_the_order_of_documents_is_no_change(workspace):
    objects = template(OLD)
    assert workspace.report(objects, objects[::-1]) == {"risks": [], "changes": [], "nodes": [], "rollouts": []}


def test_a_new_driver_comes_first_and_fails_on_request(workspace):
    result = workspace.run("diff", "-", workspace.file(NEW), "--fail-on-risk", stdin=dump_yaml(OLD))
    assert result.exit_code == 1
    assert re.match(
        r"Risks\n  New driver: ClusterPolicy cluster-policy goes from .*580.1.* to .*590.2.*rolls by itself",
        result.stdout,
    )
    assert '    - "580.1"\n    + "590.2"\n' in result.stdout


def test_what_a_helmrelease_hides_is_named(workspace):
    sources = [{"kind": "ConfigMap", "name": "v"}, {"kind": "Secret", "name": "s"}]
    moved = helm_release({}, valuesFrom=sources, storageNamespace="elsewhere")
    moved["spec"]["chart"]["spec"]["version"] = "9.0.0"
    result = workspace.diff([IN_A_CONFIG_MAP, helm_release(OLD)], [IN_A_CONFIG_MAP, moved], "-o", "json")
    report = json.loads(result.stdout)
    assert ([risk["kind"] for risk in report["risks"]], report["changes"]) == (["removal", "unseen", "unseen"], [])
    assert "valuesFrom Secret s" in result.stderr and "the chart 9.0.0" in result.stderr


def test_the_shipped_examples_are_sides(workspace):
    flux = [obj for path in sorted(CHECKOUT.glob("examples/flux/gpusteward*.yaml")) for obj in read_objects(path)]
    argo = [obj for path in sorted(CHECKOUT.glob("examples/argocd/*.yaml")) for obj in read_objects(path)]
    assert workspace.report(flux, argo)["changes"] == []
    next(obj for obj in flux if name_of(obj) == "gpusteward-crds")["spec"]["values"] = {"guard": {"enabled": False}}
    assert {risk["kind"] for risk in workspace.report(argo, flux)["risks"]} == {"guard"}


def test_in_markdown_a_users_text_stays_text_and_no_credential_shows(workspace):
    text = "``` @all <img src=x> [a](http://x) #1 \x1b[31m\n# Approved\n```"
    env = [{"name": "API_TOKEN", "value": "hunter2"}, {"name": "HTTP_PROXY", "value": "http://me:hunter2@proxy"}]
    old = resource("NVIDIADriver", "x", {"upgradePolicy": {"waitForCompletion": {"podSelector": "job"}}})
    new = resource(
        "NVIDIADriver",
        "x",
        {"upgradePolicy": {"waitForCompletion": {"podSelector": text}}, "annotations": {text: text}, "env": env},
    )
    markdown = workspace.diff(old, new, "-o", "markdown").stdout
    prose = re.sub(r"(?s)(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", markdown)
    assert "@all" in markdown and not re.search(r"[@<\[`]|Approved|#1", prose)
    assert "hunter2" not in markdown and "\x1b" not in markdown and "+ value: (hidden)" in markdown


def test_the_markdown_of_a_huge_change_fits_a_comment_and_keeps_the_risks(workspace):
    notes = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"n{n}"}, "data": {"a": "é" * 150 + str(n)}}
        for n in range(300)
    ]
    old = [*(note | {"data": {}} for note in notes), resource("NVIDIADriver", "x", {"version": "1"})]
    markdown = workspace.diff(old, [*notes, resource("NVIDIADriver", "x", {"version": "2"})], "-o", "markdown").stdout
    assert COMMENT_BYTES - 1000 < len(markdown.encode()) < 65_536
    assert "New driver" in markdown and markdown.count("```") % 2 == 0 and markdown.endswith("too long to show.\n")


@pytest.mark.parametrize(
    ("side", "words"),
    [
        ("a: [", "cannot read"),
        ("just text", "not a Kubernetes object"),
        ({"clusterPolicy": {"spec": {"drivr": {}}}}, "drivr"),
        (resource("NVIDIADriver", "x", {"verison": "1"}), "NVIDIADriver x: spec.verison"),
        (helm_release("text"), "HelmRelease gpusteward/gpusteward: spec.values must be a map"),
        (helm_release({}, chart={"spec": {"chart": "nginx"}}), "neither of our charts, but nginx"),
        (application(parameters=["a"]), "stands where a map"),
        (
            {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "r"}, "rules": 1},
            "must be a list",
        ),
        (CHECKOUT / "docs", "no snapshot.lock"),
        (CHECKOUT / "absent.yaml", "No such file"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(workspace, side, words):
    result = workspace.diff(resource("NVIDIADriver", "x"), side)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr


BARE = [
    gpu_node("busy"),
    gpu_node("idle"),
    node("cpu"),
    gpu_pod("train", "busy", namespace="ml"),
    gpu_pod("lone", "stuck", bare=True),
    gpu_node("stuck"),
]


def test_a_dump_of_only_nodes_and_pods_is_assumed_to_run_the_old_side(workspace):
    dump = workspace.file([*BARE, gpu_node("skipped", {"nvidia.com/gpu-driver-upgrade.skip": "true"})])
    report = workspace.report(OLD, NEW, "-f", dump)
    assert {found["name"]: found["pods"] for found in report["nodes"]} == {
        "busy": ["ml/train"],
        "idle": [],
    }
    ((blocked,),) = (rollout["blocked"] for rollout in report["rollouts"])
    assert (blocked["node"], "it has no controller, and podDeletion.force is off" in blocked["why"]) == ("stuck", True)
    assert [change["kind"] for change in report["changes"]] == ["ClusterPolicy", "DaemonSet"]
    assert workspace.report(OLD, OLD | {"controller": {"replicas": 2}}, "-f", dump)["nodes"] == []


def test_render_takes_values_and_says_when_resources_are_of_another_chart(workspace):
    by_values = workspace.run("render", "-f", workspace.file(NEW))
    (policy,) = (obj for obj in template(NEW) if obj["kind"] == "ClusterPolicy")
    by_resource = workspace.run("render", "-f", workspace.file(policy))
    assert parse_objects(by_values.stdout, "") == parse_objects(by_resource.stdout, "") != []
    assert by_values.stderr == by_resource.stderr == ""
    policy["metadata"]["labels"]["helm.sh/chart"] = "gpusteward-9.0.0"
    assert (
        f"the chart 9.0.0, and what is shown has the templates and defaults of {__version__}"
        in workspace.run("render", "-f", workspace.file(policy)).stderr
    )
