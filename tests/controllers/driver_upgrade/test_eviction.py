"""How a node is cleared of the users of its GPUs."""

import pytest

from gpusteward.fleet.vendors.nvidia.upgrade_marks import SKIP_DRAIN
from gpusteward.runtime.kube.kinds import POD
from gpusteward.runtime.kube.objects import name_of
from gpusteward.runtime.kube.selectors import parse_selector, selects
from gpusteward_render.errors import InputError
from gpusteward_sandbox.podstatus import Fate
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.driver_upgrade.site import NEW, OLD, controlled, gpu_pod, policy
from tests.support.objects import hold_claim, needs_dra, pod

VISIBLE = {"name": "a", "image": "a", "env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]}


def workloads(cluster):
    return [name_of(p) for p in cluster.all(POD, "default")]


def test_chosen_jobs_may_finish_first(cluster, site, engine):
    site.build(1, policy(waitForCompletion={"podSelector": "job in (train, tune)"}))
    cluster.create(gpu_pod("train", "gpu-00", {"job": "train"}), gpu_pod("serve", "gpu-00"))
    site.change_driver(version=NEW)

    site.wait_until_told("Upgrading", "gpu-00 waits for the pods default/train to finish")
    assert (workloads(cluster), site.cordoned()) == (["serve", "train"], ["gpu-00"])

    cluster.kubelet.scripts.append(lambda p: Fate(exit_code=0) if name_of(p) == "train" else None)
    cluster.kubelet.revisit()
    site.wait_for_version(NEW)
    assert workloads(cluster) == ["train"]


def test_each_wait_ends_at_its_timeout_and_a_budget_is_never_overridden(cluster, site, engine):
    waits = {"podSelector": "job", "timeoutSeconds": 1}
    drain = {"enable": True, "timeoutSeconds": 1}
    site.build(2, policy(waitForCompletion=waits, podDeletion={"timeoutSeconds": 1}, drain=drain))
    budget = cluster.create(
        gpu_pod("train", "gpu-00", {"job": "train"}),
        {
            "apiVersion": "policy/v1",
            "kind": "PodDisruptionBudget",
            "metadata": {"name": "keep", "namespace": "default"},
            "spec": {"minAvailable": 1, "selector": {}},
        },
    )
    site.patch_node("gpu-01", metadata={"labels": {"nvidia.com/gpu-driver-upgrade.skip": "true"}})
    site.change_driver(version=NEW)

    site.wait_until_told("Waiting", "cannot be drained of pod default/train (PodDisruptionBudget keep")
    assert site.cordoned() == []

    cluster.kubelet.holds_termination = lambda pod: name_of(pod) == "train"
    cluster.delete(budget)
    site.wait_until_told("UpgradeFailed", "could not be drained of pod default/train (terminating)")
    site.patch_node("gpu-01", metadata={"labels": {"nvidia.com/gpu-driver-upgrade.skip": None}})
    site.wait_until_told("UpgradeFailed", "Still to start: 1 (maxParallelUpgrades allows 1 at once)")
    assert site.on_version(OLD) == site.names

    cluster.kubelet.holds_termination = lambda pod: False
    cluster.kubelet.revisit()
    site.wait_for_version(NEW)
    assert site.cordoned() == []


def test_a_pod_that_would_be_lost_is_evicted_only_once_the_policy_allows_it(cluster, site, engine):
    site.build(1, policy())
    cluster.create(gpu_pod("notebook", "gpu-00", bare=True, volumes=[{"name": "scratch", "emptyDir": {}}]))
    site.change_driver(version=NEW)
    site.wait_until_told("Waiting", "default/notebook (it has no controller, and podDeletion.force is off;")

    site.change_driver(upgradePolicy={"podDeletion": {"force": True}})
    site.wait_until_told("Waiting", "default/notebook (it has an emptyDir, and podDeletion.deleteEmptyDir is off)")
    assert (workloads(cluster), site.cordoned()) == (["notebook"], [])
    assert "DriverUpgradeStarted" not in site.events("gpu-00")

    site.change_driver(upgradePolicy={"podDeletion": {"deleteEmptyDir": True}})
    site.wait_for_version(NEW)
    assert workloads(cluster) == []


def test_shared_memory_is_no_data_to_lose(cluster, site, engine):
    site.build(1, policy())
    cluster.create(gpu_pod("pytorch", "gpu-00", volumes=[{"name": "shm", "emptyDir": {"medium": "Memory"}}]))
    site.change_driver(version=NEW)
    site.wait_for_version(NEW)
    assert workloads(cluster) == []


def test_the_drain_takes_the_selected_pods_and_waits_if_it_spares_a_gpu_pod(cluster, site, engine):
    site.build(1, policy(drain={"enable": True, "force": True, "deleteEmptyDir": True, "podSelector": "tier!=system"}))
    cluster.create(
        gpu_pod("notebook", "gpu-00", {SKIP_DRAIN: "true"}, bare=True),
        pod("web", "gpu-00", volumes=[{"name": "scratch", "emptyDir": {}}]),
        pod("dns", "gpu-00", labels={"tier": "system"}),
    )
    site.change_driver(version=NEW)

    site.wait_until_told("Waiting", f"pod default/notebook (it uses a GPU, and drain.podSelector or {SKIP_DRAIN}")
    assert (workloads(cluster), site.on_version(OLD)) == (["dns", "notebook", "web"], ["gpu-00"])

    cluster.patch(cluster.get(POD, "notebook", "default"), {"metadata": {"labels": {SKIP_DRAIN: None}}})
    site.wait_for_version(NEW)
    assert workloads(cluster) == ["dns"]


@needs_dra
def test_the_holder_of_a_claim_is_evicted(cluster, site, engine):
    site.build(1, policy())
    claims = [{"name": "gpu", "resourceClaimName": "train-gpu-0"}]
    hold_claim(cluster, cluster.create(controlled(pod("train", "gpu-00", resourceClaims=claims))))
    site.change_driver(version=NEW)

    site.wait_for_version(NEW)
    wait_for(lambda: workloads(cluster) == [])


def test_a_bad_selector_starts_nothing(site, engine):
    site.build(1, policy(drain={"podSelector": "tier=a b"}))
    site.change_driver(version=NEW)

    site.wait_until_told("InvalidUpgradePolicy", "spec.driver.upgradePolicy.drain.podSelector: 'tier=a b' is no label")
    assert site.cordoned() == []


def test_selectors_choose_what_the_api_server_does(cluster):
    labels = [{}, {"a": "1"}, {"a": "2", "x.io/b": "1"}, {"a": ""}, {"x.io/b": "3"}]
    cluster.create(*(pod(f"p{number}", labels=each) for number, each in enumerate(labels)))
    pods = cluster.all(POD, "default")

    for text in (
        "",
        "a",
        "!a",
        "a=1",
        "a == 2",
        "a!=1",
        "a=",
        "a in (1, 2)",
        "a notin (1),x.io/b",
        " a , x.io/b in(1)",
    ):
        ours = [name_of(p) for p in pods if selects(parse_selector(text), p)]
        assert ours == [name_of(p) for p in cluster.all(POD, "default", text)], text


@pytest.mark.parametrize("text", ["a,", "=1", "a in 1", "a in (1", "a=1=2", "a b"])
def test_a_malformed_selector_is_refused(text):
    with pytest.raises(InputError, match="is no label selector"):
        parse_selector(text, "here")


def test_a_user_that_cannot_be_evicted_is_named_before_anything_is_cordoned(cluster, site, engine):
    site.build(1, policy())
    labels = {"app": "monitor"}
    template = {"metadata": {"labels": labels}, "spec": gpu_pod("", None)["spec"]}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    metadata = {"name": "monitor", "namespace": "default"}
    room = {"nvidia.com/gpu": "8"}
    cluster.patch(site.node("gpu-00"), {"status": {"allocatable": room, "capacity": room}}, "status")
    monitor = cluster.create({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec})
    cluster.create(controlled(pod("by-runtime", "gpu-00", containers=[VISIBLE])))
    wait_for(lambda: [bool(p["spec"].get("nodeName")) for p in cluster.all(POD, "default")] == [True, True])

    site.change_driver(version=NEW)

    site.wait_until_told("Waiting", "gpu-00 cannot be drained of pod default/monitor-")
    assert (site.cordoned(), site.on_version(OLD), len(workloads(cluster))) == ([], ["gpu-00"], 2)

    cluster.delete(monitor)
    site.wait_for_version(NEW)
    assert workloads(cluster) == []
