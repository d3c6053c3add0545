"""Our two charts under real Helm, with the hooks running as the chart's Jobs in a locked-down namespace."""

import pytest

from gpusteward.runtime.kube.kinds import (
    CLUSTER_ROLE,
    CLUSTER_ROLE_BINDING,
    CRD,
    DEPLOYMENT,
    JOB,
    NVIDIA_DRIVER,
    POD,
    ROLE,
    ROLE_BINDING,
    SERVICE_ACCOUNT,
)
from gpusteward.runtime.kube.objects import annotations_of, dig, name_of
from gpusteward_render import __version__
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_render.crds import SCHEMA_VERSION, our_crds
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.fleet import node
from gpusteward_sandbox.waiting import wait_for
from tests.lifecycle.crds.versions import (
    DRIVERS,
    NEWER,
    OLDER,
    RECENT_FIELD,
    crds_at,
    crds_chart_at,
    live_annotations,
    main_chart_at,
    owners,
)
from tests.lifecycle.crds.widgets import chart_of, stored
from tests.support.charts import template
from tests.support.objects import NS, resource

HOOK = "app.kubernetes.io/component=pre-upgrade"
SLOW_HELMS = [pytest.param(helm, marks=pytest.mark.slow) for helm in ("helm3", "helm4")]


@pytest.fixture
def locked(bare):
    bare.create(node("cpu"))
    bare.create_namespace(NS, {"pod-security.kubernetes.io/enforce": "restricted"})
    return bare


def upgrade(cluster, helm, *flags, chart=None, check=True):
    command = ["upgrade", "--install", "gpusteward", chart or main_chart(), "-n", NS, "--timeout=120s"]
    result = cluster.run(helm, *command, "--set", "controller.enabled=false", *flags, check=check)
    kinds = (SERVICE_ACCOUNT, ROLE, ROLE_BINDING, CLUSTER_ROLE, CLUSTER_ROLE_BINDING)
    assert [name_of(obj) for kind in kinds for obj in cluster.all(kind, labels=HOOK)] == []
    return result


def reason_of_the_hook(cluster):
    job = cluster.get(JOB, "gpusteward-pre-upgrade", NS)
    (pod,) = cluster.all(POD, NS, f"batch.kubernetes.io/controller-uid={job['metadata']['uid']}")
    reason = pod["status"]["containerStatuses"][0]["state"]["terminated"]["message"]
    assert "\n" not in reason
    assert reason in cluster.kubelet.log_of(pod)
    return reason


@pytest.mark.parametrize("helm", SLOW_HELMS)
def test_an_old_release_that_templates_the_crds_moves_to_the_two_charts(locked, tmp_path, helm):
    unkept = [crd | {"metadata": {"name": name_of(crd)}} for crd in crds_at(OLDER)]
    old = chart_of(tmp_path, files={"crds.txt": dump_yaml(*unkept), "templates/a.yaml": '{{ .Files.Get "crds.txt" }}'})
    locked.run(helm, "install", "gpusteward", old, "-n", NS)
    locked.await_crds()
    locked.create_many(resource("NVIDIADriver", name) for name in ("a", "b", "c"))
    uids = [crd["metadata"]["uid"] for crd in locked.all(CRD)]
    before = stored(locked, *our_crds())

    upgrade(locked, helm, "--set", "crds.adopt.release=gpusteward-crds,clusterPolicy.enabled=false")
    locked.run(helm, "install", "gpusteward-crds", crds_chart(), "-n", NS)
    assert (live_annotations(locked, SCHEMA_VERSION), owners(locked)) == ({__version__}, {"gpusteward-crds"})
    locked.run("helm4", "upgrade", "gpusteward-crds", crds_chart_at(NEWER, tmp_path), "-n", NS, "--server-side=true")
    locked.run(helm, "uninstall", "gpusteward-crds", "-n", NS)
    assert [crd["metadata"]["uid"] for crd in locked.all(CRD)] == uids
    assert stored(locked, *our_crds()) == before


@pytest.mark.slow
def test_an_upgrade_that_needs_newer_crds_stops_and_its_retry_keeps_the_new_field(locked, tmp_path):
    # Helm 3 patches a custom resource by the difference between two manifests, so only its retry could miss the field.
    helm = "helm3"
    # The kubelet only reports a status for this image.
    idle = ["--set", "controller.enabled=true,image.repository=example.invalid/gpusteward"]
    upgrade(locked, helm, "--no-hooks", *idle, chart=main_chart_at(OLDER, tmp_path))
    wait_for(lambda: dig(locked.get(DEPLOYMENT, "gpusteward", NS), "status", "availableReplicas"), "the controller")
    running = locked.all(DEPLOYMENT, NS)
    unused = next(name_of(crd) for crd in our_crds() if crd["spec"]["names"]["kind"] == "GPUCluster")
    locked.run("kubectl", "delete", "crd", unused)
    gone = {"meta.helm.sh/release-name": "gone", "meta.helm.sh/release-namespace": NS}
    locked.patch(locked.get(CRD, DRIVERS), {"metadata": {"annotations": gone}})
    uses_it = ["--set", f"drivers.gold.{RECENT_FIELD}.pool=gold"]

    result = upgrade(locked, helm, *uses_it, "--set", "crds.enabled=false,controller.enabled=true", check=False)
    assert result.returncode
    reason = reason_of_the_hook(locked)
    for words in (f"{unused} is missing", f"{DRIVERS} lacks spec.{RECENT_FIELD}", f"Install version {__version__}"):
        assert words in reason
    assert (locked.all(DEPLOYMENT, NS), locked.all(NVIDIA_DRIVER)) == (running, [])

    upgrade(locked, helm, *uses_it)
    assert locked.get(NVIDIA_DRIVER, "gold")["spec"][RECENT_FIELD] == {"pool": "gold"}
    assert live_annotations(locked, SCHEMA_VERSION) == {__version__}


def hook_objects(values=None):
    objects = template(values)
    return {obj["kind"]: obj for obj in objects if "pre-upgrade" in annotations_of(obj).get("helm.sh/hook", "")}


def test_the_hook_may_write_only_our_crds_and_create_them_only_when_the_values_ask_for_it():
    def crd_rule(values):
        return next(r for r in hook_objects(values)["ClusterRole"]["rules"] if CRD.plural in r["resources"])

    assert crd_rule({"crds": {"enabled": False}})["verbs"] == ["get"]
    assert "patch" in crd_rule({"crds": {"enabled": False, "adopt": {"release": "a"}}})["verbs"]
    assert crd_rule({})["resourceNames"] == [name_of(crd) for crd in our_crds()]
    writing = [rule for rule in hook_objects()["ClusterRole"]["rules"] if "patch" in rule["verbs"]]
    assert all(rule.get("resourceNames") for rule in writing)
    assert not any("secrets" in rule["resources"] for rule in hook_objects()["ClusterRole"]["rules"])


def test_the_hook_job_is_bounded_stays_for_a_while_and_ignores_the_operands_placement():
    system = [{"key": "CriticalAddonsOnly", "operator": "Exists"}]
    everything = {"daemonsets": {"tolerations": [{"operator": "Exists"}]}}
    values = {"tolerations": system, "clusterPolicy": {"spec": everything}}
    job = hook_objects(values)["Job"]["spec"]
    assert job["template"]["spec"]["tolerations"] == system
    assert job["activeDeadlineSeconds"] < 300
    assert job["ttlSecondsAfterFinished"] >= 3600
    overridden = hook_objects(values | {"hooks": {"tolerations": []}})["Job"]["spec"]
    assert "tolerations" not in overridden["template"]["spec"]
