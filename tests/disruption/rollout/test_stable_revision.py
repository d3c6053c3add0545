"""Which revision counts as stable, and who gets it, in the rare states that need a cluster in memory."""

from datetime import timedelta

import pytest

from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import dig, labels_of, name_of
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.podstatus import Fate, status_for
from tests.controllers.driver_upgrade.site import policy
from tests.controllers.node_setup.builders import TAINT, node_setup, package
from tests.disruption.machine.objects import workload
from tests.disruption.rollout.kinds import CANARY, GOOD, LATER, NEXT
from tests.disruption.rollout.scene import maintenance
from tests.disruption.rollout.world import KILLS, World
from tests.support.objects import resource


class Fleet(World):
    def __init__(self, size=3):
        super().__init__()
        for number in range(size):
            self.join(f"n{number}")

    def join(self, name, is_tainted=False, **labels):
        node = gpu_node(name, {"pool": "gpu", "canary": str(name == "n0").lower(), **labels})
        self.create(node | {"spec": {"taints": [TAINT] * is_tainted}})

    def run_a_job_on(self, name):
        pod = self.create(workload("web", f"job-{name}", name))
        self.change(pod, {"status": status_for(pod, Fate(), "2030-01-01T00:00:00Z")})

    def rest(self):
        """Settles, with time for a soak and for the nodes to be marked."""
        for _ in range(3):
            self.settle()
            self.time += timedelta(seconds=40)

    def declare(self, wanted):
        self.change(wanted, wanted) if self.get(Ref.of(wanted)) else self.create(wanted)
        self.rest()
        return wanted

    def recreate(self, wanted):
        self.delete(Ref.of(wanted))
        self.rest()
        self.declare(wanted)

    def phase(self, about):
        return dig(self.get(Ref.of(about)), "status", "rollout", "phase")

    def driver_pod(self, node):
        return next(pod for pod in self.all("Pod") if pod["spec"]["nodeName"] == node and "app" in labels_of(pod))

    def driver_on(self, node):
        return self.driver_pod(node)["spec"]["containers"][0]["image"].rpartition(":")[2].partition("-")[0]


def driver(version, **upgrade_policy):
    return policy(driver={"version": version}, **upgrade_policy)


def setup(version=GOOD, command="do", **rollout):
    kernel = package("kernel", version, command=[command], drain=True)
    return node_setup(kernel, nodeSelector={"pool": "gpu"}, runtimeRequired=True, rollout=rollout)


@pytest.mark.parametrize("kind", ["pool", "setup"])
def test_nodes_that_are_moved_to_a_settled_revision_stop_at_the_first_that_is_lost(kind):
    fleet = Fleet(0)
    for name, pool in (("first", "gpu"), ("a", "other"), ("b", "other"), ("c", "other")):
        fleet.join(name, pool=pool)
    if kind == "pool":
        fleet.create(policy(driver={"useNvidiaDriverCRD": True}))
        fleet.create(resource("NVIDIADriver", "rest", {"default": True, "version": GOOD}))
    pool = resource("NVIDIADriver", "fast", {"nodeSelector": {"pool": "gpu"}, "version": NEXT})
    fleet.declare(pool if kind == "pool" else setup(NEXT))
    fleet.harm[NEXT] = KILLS

    for name in "abc":
        fleet.change(fleet.objects["Node", name], {"metadata": {"labels": {"pool": "gpu"}}})
    for _ in range(3):
        fleet.rest()
        for node in fleet.all("Node"):
            if node["status"]["conditions"][0]["status"] != "True":
                fleet.remove(node)
    assert len(fleet.all("Node")) == 3


def test_a_new_node_that_is_reclaimed_under_the_stable_revision_stops_nothing():
    fleet = Fleet()
    settled = fleet.declare(setup())
    fleet.harm[GOOD] = KILLS
    fleet.join("spot")
    fleet.rest()
    fleet.remove(fleet.objects["Node", "spot"])
    fleet.rest()
    assert dig(fleet.get(Ref.of(settled)), "status", "failedNodes") == 0


def test_a_paused_setup_that_is_recreated_evicts_nothing_for_its_stable_packages():
    fleet = Fleet()
    fleet.declare(setup())
    paused = fleet.declare(setup(NEXT, paused=True))
    fleet.run_a_job_on("n1")
    fleet.recreate(paused)
    assert (fleet.phase(paused), list(map(name_of, fleet.all("Pod")))) == ("Paused", ["job-n1"])


def test_a_new_command_under_the_same_version_visibly_awaits_its_promotion():
    fleet = Fleet()
    fleet.declare(setup())
    assert fleet.phase(fleet.declare(setup(command="other", **CANARY))) == "AwaitingPromotion"


def test_a_canary_that_is_added_later_runs_nothing_again():
    fleet = Fleet()
    fleet.declare(setup())
    fleet.declare(setup(command="other"))
    fleet.run_a_job_on("n0")
    fleet.declare(setup(command="other", **CANARY))
    assert list(map(name_of, fleet.all("Pod"))) == ["job-n0"]


@pytest.mark.parametrize("name", ["kernel", "lustre-kmod"])
def test_an_edit_that_keeps_the_nodes_kernel_version_is_no_way_back(name):
    fleet = Fleet()
    for node in fleet.all("Node"):
        fleet.change(node, {"status": {"nodeInfo": {"kernelVersion": f"{GOOD}-generic"}}})
    fleet.declare(maintenance(packages=[package(name, GOOD, command=["typo"])], rollout={"paused": True}))
    fleet.declare(maintenance(packages=[package(name, GOOD)], rollout={"paused": False}))
    assert len(fleet.reached[GOOD]) == 3


def test_a_node_that_joins_at_the_moment_of_the_edit_gets_the_stable_driver():
    fleet = Fleet()
    fleet.declare(driver(GOOD))
    fleet.join("new")
    fleet.declare(driver(NEXT, rollout=CANARY))
    assert fleet.driver_on("new") == GOOD


def test_the_config_map_of_the_stable_driver_stays_while_its_successor_is_on_trial():
    def with_options(name, **rollout):
        made = policy(driver={"kernelModuleConfig": {"name": name}}, rollout=rollout)
        return made | {"spec": made["spec"] | {"configMaps": {"first": None, name: {"nvidia.conf": name}}}}

    fleet = Fleet()
    fleet.declare(with_options("first"))
    fleet.declare(with_options("second", **CANARY))
    fleet.join("new")
    fleet.rest()
    assert {"name": "first"} in [volume.get("configMap") for volume in fleet.driver_pod("new")["spec"]["volumes"]]
    assert ("ConfigMap", "first") in fleet.objects


def test_a_policy_that_is_recreated_in_the_soak_soaks_again():
    fleet = Fleet()
    fleet.declare(driver(GOOD))
    trial = fleet.declare(driver(NEXT, rollout=CANARY))
    fleet.recreate(trial)
    assert (fleet.phase(trial), fleet.driver_on("n0"), fleet.driver_on("n1")) == ("AwaitingPromotion", NEXT, GOOD)


def test_a_node_that_stays_down_keeps_no_revision_from_becoming_stable():
    fleet = Fleet()
    fleet.go_down(fleet.objects["Node", "n2"])
    for version, rollout in ((GOOD, {}), (NEXT, {}), (LATER, CANARY)):
        fleet.declare(driver(version, maxUnavailable=2, rollout=rollout))
    fleet.join("new")
    fleet.rest()
    assert fleet.driver_on("new") == NEXT


def test_the_stable_driver_outlasts_auto_upgrade_being_turned_off_and_on():
    fleet = Fleet()
    fleet.declare(driver(GOOD))
    for is_on in (True, False, True):
        fleet.declare(driver(NEXT, rollout=CANARY, autoUpgrade=is_on))
    fleet.join("new")
    fleet.rest()
    assert fleet.driver_on("new") == GOOD


@pytest.mark.parametrize(("version", "phase"), [(NEXT, "AwaitingPromotion"), (GOOD, "Finished")])
def test_a_pool_that_replaces_another_takes_over_its_stable_driver(version, phase):
    def pool(name, version):
        spec = {"nodeSelector": {"pool": "gpu"}, "version": version, "upgradePolicy": {"rollout": CANARY}}
        return resource("NVIDIADriver", name, spec)

    fleet = Fleet()
    fleet.create(policy(driver={"useNvidiaDriverCRD": True}))
    fleet.delete(Ref.of(fleet.declare(pool("old", GOOD))))
    renamed = fleet.declare(pool("new", version))
    fleet.join("late")
    fleet.rest()
    assert (fleet.phase(renamed), fleet.driver_on("n0")) == (phase, version)
    assert (fleet.driver_on("n1"), fleet.driver_on("late")) == (GOOD, GOOD)
