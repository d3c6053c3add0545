"""The chart's values reach every pod, and both charts work as dependencies."""

import json
import shutil

import pytest

from gpusteward.reports.review.privileges import pod_spec
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DAEMON_SET, JOB, NAMESPACE, NODE_SETUP, POD, RECOVERY_PLAN
from gpusteward.runtime.kube.objects import annotations_of, containers_in, dig, labels_of, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_render.conventions import conform
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.gpus import Gpus
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import CAPABILITIES
from tests.controllers.node_setup.builders import package, summary
from tests.controllers.operands.builders import only
from tests.lifecycle.install.company import ENFORCE, MIRROR, add_quota, mirrored_images, require_label
from tests.lifecycle.uninstall.installation import RESETTING
from tests.manifests.cases.platforms import CONVENTIONS, everything
from tests.support.charts import HelmRefused, template
from tests.support.cli import gpusteward
from tests.support.objects import NS, resource

ALL_KINDS_OF_PODS = {
    "gpuCluster": {"enabled": True},
    "drivers": {"a": {}},
    "recoveryPlans": {"nv": {"vendor": "nvidia", "verify": {"image": "v"}}},
    "nodeSetups": {"s": {"packages": [package()]}},
}


def template_of(obj):
    return dig(obj, "spec", "jobTemplate", default=obj)["spec"].get("template", obj)


@pytest.mark.parametrize("has_controller", [True, False])
def test_each_setting_reaches_every_object_pod_and_container(has_controller):
    objects = everything(CONVENTIONS | ALL_KINDS_OF_PODS | {"controller": {"enabled": has_controller}})
    for obj in objects:
        assert (labels_of(obj)["team"], annotations_of(obj)["owner"]) == ("platform", "platform@example.com")
    workloads = list(filter(pod_spec, objects))
    assert {obj["kind"] for obj in workloads} >= {"DaemonSet", "Deployment", "Job", "Pod"}
    for pod in map(template_of, workloads):
        spec = pod["spec"]
        assert labels_of(pod).items() >= {"team": "platform", "cost-center": "7"}.items()
        assert (annotations_of(pod)["logs"], spec["dnsConfig"]) == ("json", CONVENTIONS["dnsConfig"])
        assert {"name": "mirror"} in spec["imagePullSecrets"] and CONVENTIONS["extraTolerations"][0] in spec[
            "tolerations"
        ]
        assert "company-ca" in [dig(volume, "configMap", "name") for volume in spec["volumes"]]
        for container in containers_in(pod):
            env = {variable["name"]: variable.get("value") for variable in container["env"]}
            assert (env["TZ"], env["https_proxy"]) == ("UTC", "http://proxy.example.com:3128")
            assert env["NO_PROXY"].startswith("10.0.0.0/8,$(KUBERNETES_SERVICE_HOST),")
            assert any(
                env["SSL_CERT_FILE"].startswith(mount["mountPath"] + "/ca") for mount in container["volumeMounts"]
            )
            assert container["resources"]["limits"]["memory"]


def test_every_pod_that_must_end_opts_out_of_a_mesh_unless_the_user_says_otherwise():
    for values, istio in (({}, "false"), ({"podLabels": {"sidecar.istio.io/inject": "true"}}, "true")):
        objects = everything(ALL_KINDS_OF_PODS | {"controller": {"enabled": False}} | values)
        pods = [template_of(obj) for obj in objects if obj["kind"] in ("Job", "CronJob", "Pod")]
        assert len(pods) == 8
        assert {(labels_of(p)["sidecar.istio.io/inject"], annotations_of(p)["linkerd.io/inject"]) for p in pods} == {
            (istio, "disabled")
        }


def test_our_own_labels_cannot_be_replaced_and_no_installer_mistakes_an_operand_for_its_own():
    labels = {
        "app.kubernetes.io/instance": "x",
        "app.kubernetes.io/component": "x",
        "app": "x",
        "gpusteward.dev/operand": "x",
    }
    plain, marked = everything({}), everything({"commonLabels": labels, "commonAnnotations": {"helm.sh/hook": "x"}})
    by_name = {(obj["kind"], name_of(obj)): obj for obj in marked}
    for obj in plain:
        assert labels_of(obj).items() <= labels_of(by_name[obj["kind"], name_of(obj)]).items()
        if obj["kind"] == "DaemonSet":
            assert "app.kubernetes.io/instance" not in labels_of(by_name["DaemonSet", name_of(obj)])
            assert list(annotations_of(by_name["DaemonSet", name_of(obj)])) == ["gpusteward.dev/made-as"]


@pytest.mark.parametrize(
    ("values", "prefix"), [({"fullnameOverride": "gpus"}, "gpus"), ({"nameOverride": "gpus"}, "gpus-gpusteward-")]
)
def test_the_names_can_be_chosen(values, prefix):
    assert {name_of(obj) for obj in template(values) if not name_of(obj).startswith(prefix)} == {"cluster-policy"}


def test_a_workload_runs_pod_gets_only_labels_and_annotations():
    job = {"kind": "Job", "metadata": {}, "spec": {"template": {"spec": {"containers": [{"name": "a"}]}}}}
    text = dump_yaml({"podLabels": {"a": "b"}, "env": [{"name": "A"}]})
    assert conform(job, text, only_marks=True)["spec"]["template"] == job["spec"]["template"] | {
        "metadata": {"labels": {"a": "b"}}
    }


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"crds": {"adopt": {"release": "gpusteward"}}}, "must name the release of the CRDs chart"),
        ({"extraEnv": [{"name": "A", "value": 1}]}, "quote it"),
        ({"extraEnv": [{"value": "1"}]}, "needs a name"),
    ],
)
def test_what_a_template_can_know_fails_the_render(values, words):
    with pytest.raises(HelmRefused, match=words):
        template(values)


def test_what_the_cluster_lacks_fails_the_render_with_each_fix(bare):
    values = {"crds": {"enabled": False}, "operandNamespace": "late", "metrics": {"alerts": {"enabled": True}}}
    result = bare.run("helm3", "install", "gpusteward", main_chart(), "-f", "-", stdin=json.dumps(values), check=False)
    assert all(
        fix in result.stderr
        for fix in ("chart gpusteward-crds first", "turn off metrics", "kubectl create namespace late")
    )
    assert bare.all(JOB) == []


def test_the_quota_is_on_by_default_on_gke():
    def quotas(values, version):
        return [obj for obj in template(values, flags=[f"--kube-version={version}"]) if obj["kind"] == "ResourceQuota"]

    assert len(quotas({}, "v1.33.5-gke.1080000")) == 1
    assert quotas({}, "v1.33.5") == quotas({"resourceQuota": {"enabled": False}}, "v1.33.5-gke.1") == []


def test_a_webhook_that_rewrites_images_costs_no_write_and_an_edit_is_still_undone(cluster, steward):
    spec = merged(only("driver", "gfd"), {"driver": {"upgradePolicy": {"autoUpgrade": True}}})
    with mirrored_images(cluster):
        policy = cluster.create(gpu_node("gpu"), resource("ClusterPolicy", "p", spec))
        with steward.running(*CAPABILITIES) as engine:
            wait_for(lambda: dig(cluster.get(CLUSTER_POLICY, "p"), "status", "state") == "ready" and engine.settle(30))
        cluster.forget_requests()
        steward.reconcile(*CAPABILITIES)
        assert (cluster.writes(), gpusteward("plan", cluster=cluster).stdout) == ([], "Nothing would change.\n")

        cluster.patch(policy, {"spec": {"mig": {"strategy": "mixed"}}})
        plan = gpusteward("plan", "operands", cluster=cluster).stdout
        assert [line.split()[2] for line in plan.splitlines() if "restarts 1 pod" in line] == [
            "gpusteward/gpu-feature-discovery:"
        ]
        assert "drain" not in plan
        steward.reconcile(*CAPABILITIES)

        def image():
            return cluster.get(DAEMON_SET, "gpu-feature-discovery", NS)["spec"]["template"]["spec"]["containers"][0][
                "image"
            ]

        before = image()
        cluster.run("kubectl", "set", "image", "-n", NS, "ds/gpu-feature-discovery", "gpu-feature-discovery=other:1")
        steward.reconcile(*CAPABILITIES)
        assert image() == before and before.startswith(MIRROR)


def parent_of(folder, *charts):
    (folder / "charts").mkdir(parents=True)
    dependencies = []
    for alias, name, chart in charts:
        shutil.copytree(chart, folder / "charts" / name)
        dependencies.append({"name": name, "version": "*", "alias": alias, "condition": f"{alias}.enabled"})
    (folder / "Chart.yaml").write_text(
        dump_yaml({"apiVersion": "v2", "name": folder.name, "version": "1.0.0", "dependencies": dependencies})
    )
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(("helm", "is_one_release"), [("helm4", True), ("helm3", False)])
def test_both_charts_work_as_dependencies_on_a_companys_cluster(request, bare, tmp_path, helm, is_one_release):
    for name, level in (("platform", "restricted"), ("gpus", "privileged")):
        bare.create_namespace(name, {ENFORCE: level})
        add_quota(bare, name, {"limits.memory": "100Gi", "requests.cpu": "20"})
    require_label(request, bare, "team")
    # The emptier node, which the scheduler would prefer.
    windows = merged(
        node("windows", {"kubernetes.io/os": "windows"}),
        {"status": {"allocatable": {"cpu": "999"}, "capacity": {"cpu": "999"}}},
    )
    bare.create(
        windows, node("system"), gpu_node("gpu") | {"spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}}
    )
    Gpus(bare).report_xid("gpu", 119)
    values = {
        "global": {"commonLabels": {"team": "platform"}, "somethingElse": [1]},
        "definitions": {"enabled": True, "crds": {"enabled": not is_one_release}},
        "steward": {
            "enabled": True,
            "crds": {"enabled": is_one_release},
            "operandNamespace": "gpus",
            "defaultResources": {"requests": {"cpu": "10m"}, "limits": {"memory": "1Gi"}},
            "extraTolerations": [{"key": "dedicated", "operator": "Exists"}],
            "clusterPolicy": {"spec": only("driver", "devicePlugin")},
            "recoveryPlans": {"nv": RESETTING},
            "nodeSetups": {"base": {"packages": [package()]}},
        },
    }
    charts = (("definitions", "gpusteward-crds", crds_chart()), ("steward", "gpusteward", main_chart()))
    parents = {"platform": charts} if is_one_release else {"platform-crds": charts[:1], "platform": charts[1:]}
    with mirrored_images(bare):
        for name, some in parents.items():
            bare.run(
                helm,
                "install",
                name,
                parent_of(tmp_path / name, *some),
                "-n",
                "platform",
                "-f",
                "-",
                stdin=json.dumps(values),
            )
            bare.await_crds()
        wait_for(
            lambda: (
                [e["state"] for e in dig(bare.get(RECOVERY_PLAN, "nv"), "status", "events", default=())]
                == ["succeeded"]
            ),
            "the reset",
        )
        wait_for(lambda: summary(bare.get(NODE_SETUP, "base")) == "Complete", "the node setup")
        wait_for(lambda: dig(bare.get(CLUSTER_POLICY, "cluster-policy"), "status", "pods") == "2/2", "the operands")

        assert {pod["spec"]["nodeName"] for pod in bare.all(POD)} == {"system", "gpu"}
        status = json.loads(gpusteward("status", "-n", "platform", "-o", "json", cluster=bare).stdout)
        assert ([release["name"] for release in status["releases"]], status["needsPerson"]) == (sorted(parents), False)
        doctor = gpusteward("doctor", "-n", "platform", cluster=bare)
        assert (doctor.exit_code, {line.split()[0] for line in doctor.stdout.splitlines()}) == (0, {"ok"}), (
            doctor.output
        )
        bare.run(helm, "uninstall", "platform", "-n", "platform")
    assert (bare.all(DAEMON_SET), labels_of(bare.get(NAMESPACE, "platform"))[ENFORCE]) == ([], "restricted")
