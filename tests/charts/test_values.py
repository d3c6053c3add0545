import re
import shutil

import pytest

from gpusteward.runtime.kube.objects import annotations_of
from gpusteward_render.charts import crds_chart, main_chart
from tests.support.charts import HelmRefused, template
from tests.support.objects import dry_run

HELMS = pytest.mark.parametrize("helm", ["helm3", "helm4"])


@HELMS
@pytest.mark.parametrize(
    ("values", "path"),
    [
        ({"imagee": {}}, "imagee"),
        ({"controller": {"enabeld": False}}, "/controller.*enabeld"),
        ({"controller": {"enabled": "no"}}, "/controller/enabled"),
        ({"imagePullSecrets": ["registry"]}, "/imagePullSecrets/0"),
        ({"image": {"digest": "sha256:" + "a" * 63}}, "/image/digest"),
        ({"rbac": {"scope": "global"}}, "/rbac/scope"),
        ({"clusterPolicy": {"spec": {"driver": {"enable": True}}}}, "/clusterPolicy/spec/driver.*enable"),
        ({"drivers": {"gold": {"nodeSelector": {"pool": 1}}}}, "/drivers/gold/nodeSelector/pool"),
        ({"drivers": {"Not_A_Name": {}}}, "/drivers.*Not_A_Name"),
    ],
)
def test_a_mistyped_value_is_refused_with_its_path(helm, values, path):
    with pytest.raises(HelmRefused, match=path):
        template(values, helm=helm)


@HELMS
def test_the_crds_chart_refuses_a_mistyped_value(helm):
    with pytest.raises(HelmRefused, match="/crds/keep"):
        template({"crds": {"keep": "yes"}}, chart=crds_chart(), helm=helm)


@pytest.mark.parametrize("chart", [main_chart(), crds_chart()], ids=["main", "crds"])
@pytest.mark.parametrize(
    ("release", "version", "values"),
    [
        ("123", "0.1.0+0123456789ab", {}),
        ("true", "0.1.0-" + "rc." * 15 + "x-+0123456789ab", {"controller": {"enabled": False}}),
        ("9" + "a.b-" * 12 + "c" * 4, "0.1.0", {"networkPolicy": {"enabled": True}}),
        ("x" * 19 + "." + "y" * 33, "0.1.0", {"controller": {"enabled": False}}),
    ],
)
def test_any_release_name_and_chart_version_gives_valid_objects(cluster, tmp_path, chart, release, version, values):
    copy = shutil.copytree(chart, tmp_path / "chart")
    metadata = (copy / "Chart.yaml").read_text()
    (copy / "Chart.yaml").write_text(re.sub(r"(?m)^(version|appVersion): .*", rf"\1: {version}", metadata))

    objects = template(values if chart == main_chart() else {}, chart=copy, release=release)

    assert objects
    for obj in objects:
        dry_run(cluster, obj)


def test_two_long_release_names_share_no_object():
    names = [
        {obj["metadata"]["name"] for obj in template({"clusterPolicy": {"enabled": False}}, release="x" * 52 + last)}
        for last in "ab"
    ]
    assert not names[0] & names[1]


def test_the_chart_works_under_an_umbrella_chart(tmp_path):
    shutil.copytree(main_chart(), tmp_path / "charts" / "gpusteward")
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: platform, version: 1.0.0}")
    values = {"global": {"region": "east"}, "gpusteward": {"controller": {"replicas": 2}}}
    assert [obj["spec"]["replicas"] for obj in template(values, chart=tmp_path) if obj["kind"] == "Deployment"] == [2]


@pytest.mark.parametrize("scope", ["namespaced", "cluster"])
def test_the_controller_cannot_write_crds_or_touch_secrets_and_has_no_wildcard(scope):
    roles = [
        obj
        for obj in template({"rbac": {"scope": scope}})
        if obj["kind"] in ("Role", "ClusterRole") and "helm.sh/hook" not in annotations_of(obj)
    ]
    rules = [rule for role in roles for rule in role["rules"]]
    assert rules
    for rule in rules:
        assert not {"*", "secrets", "escalate", "bind", "impersonate"} & {
            *rule["apiGroups"],
            *rule["resources"],
            *rule["verbs"],
        }
        assert "customresourcedefinitions" not in rule["resources"] or set(rule["verbs"]) <= {"get", "list", "watch"}
