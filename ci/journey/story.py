"""Install a release, upgrade, roll back, upgrade, and delete in each way."""

from collections.abc import Sequence
from typing import Protocol

from gpusteward.runtime.kube.kinds import (
    CLUSTER_POLICY,
    CONFIG_MAP,
    CRD,
    DAEMON_SET,
    DEPLOYMENT,
    NODE,
    NODE_SETUP,
    POD,
    RECOVERY_PLAN,
)
from gpusteward.runtime.kube.objects import (
    Obj,
    annotations_of,
    condition_of,
    dig,
    is_deleting,
    kind_and_name,
    labels_of,
    name_of,
)
from gpusteward_render import __version__
from gpusteward_render.api.base import API_VERSION
from gpusteward_sandbox import gpus, released
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.sandbox import Sandbox
from gpusteward_sandbox.waiting import wait_for

NS = "gpusteward"
_OFF = {name: {"enabled": False} for name in ("validator", "dcgmExporter", "migManager")}
# With these, anything that outdates the driver evicts the job.
VALUES = {
    "crds": {"enabled": False},
    "nodeSelector": {"pool": "system"},
    "clusterPolicy": {
        "spec": _OFF | {"driver": {"upgradePolicy": {"autoUpgrade": True, "podDeletion": {"force": True}}}}
    },
    "recoveryPlans": {
        "plan": {
            "vendor": "nvidia",
            "nodeConditions": [{"type": "SysLogsXIDError"}],
            "approvals": [{"id": "once", "selector": {}}],
        }
    },
}
_STACK = "gpusteward.dev/operand in (driver, toolkit, device-plugin)"
_SECONDS = 240


class Installer(Protocol):
    ways_of_deleting: Sequence[str]

    def install(self, version: str) -> None:
        """Installs or upgrades both charts, with VALUES."""

    def roll_back(self, version: str) -> None:
        """Rolls the main chart back to the release that was installed first."""

    def delete(self, way: str) -> None:
        """Deletes the main chart. Returns when the installer itself has no more to do."""


class Story:
    def __init__(self, cluster: Sandbox, installer: Installer, release: str = released.VERSION) -> None:
        self._cluster = cluster
        self._installer = installer
        self._release = release
        self._must_survive: dict[str, str] = {}

    def tell(self) -> None:
        self._begin()
        made_by_the_chart = self._uids(self._cluster.all(CLUSTER_POLICY) + self._cluster.all(RECOVERY_PLAN))
        operands = self._operands()
        upgrade, roll_back = (self._installer.install, __version__), (self._installer.roll_back, self._release)
        for change, version in (upgrade, roll_back, upgrade):
            change(version)
            self._settle(version)
            assert self._operands() == operands, f"the change to {version} has restarted an operand"
        assert self._uids(self._cluster.all(CLUSTER_POLICY) + self._cluster.all(RECOVERY_PLAN)) == made_by_the_chart

        for number, way in enumerate(self._installer.ways_of_deleting):
            if number:
                self._installer.install(__version__)
                self._settle(__version__)
            self._installer.delete(way)
            self._check(f"the deletion {way}")
            self._finish_by_hand(is_busy=True)
            self._check(f"gpusteward uninstall after {way}")

        self._cluster.delete(self._job())
        wait_for(lambda: not self._cluster.all(POD, "default"), "the job to end")
        self._finish_by_hand(is_busy=False)

    def _begin(self) -> None:
        cluster, hardware = self._cluster, gpus.Gpus(self._cluster)
        cluster.create(node("system", {"pool": "system"}), *map(gpu_node, ("busy", "idle", "broken")))
        hardware.let_resets("broken", gpus.FAIL)
        self._installer.install(self._release)
        self._wait_for_controller(self._release)
        containers = [
            {"name": "main", "image": "example.invalid/train:1", "resources": {"limits": {"nvidia.com/gpu": 1}}}
        ]
        metadata = {"name": "trainer", "namespace": "default"}
        cluster.create(
            {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": metadata,
                "spec": {"nodeName": "busy", "containers": containers},
            }
        )
        packages = [{"name": "a", "image": "example.invalid/a", "version": "1"}]
        spec = {"nodeSelector": {"pool": "none"}, "packages": packages}
        cluster.create({"apiVersion": API_VERSION, "kind": NODE_SETUP.name, "metadata": {"name": "mine"}, "spec": spec})
        hardware.report_xid("broken", 119)
        wait_for(
            lambda: "gpusteward.dev/isolated" in annotations_of(self._node("broken")), "the reset to fail", _SECONDS
        )
        self._must_survive = self._uids(self._survivors())
        assert len(self._stack_on("busy")) == 3

    def _settle(self, version: str) -> None:
        self._wait_for_controller(version)
        # A CRD that a release adds must survive from then on.
        self._must_survive = self._uids(self._crds()) | self._must_survive
        self._check(f"the change to {version}")

    def _wait_for_controller(self, version: str) -> None:
        def is_alone() -> bool:
            pods = self._cluster.all(POD, NS, "app.kubernetes.io/component=controller")
            return [pod["spec"]["containers"][0]["image"].rpartition(":")[2] for pod in pods] == [version]

        def is_in_charge() -> bool:
            policies = self._cluster.all(CLUSTER_POLICY)
            # Only 0.1.0 gives a driver's DaemonSet an owner.
            owned = {"ownerReferences" in d["metadata"] for d in self._cluster.all(DAEMON_SET, NS, _STACK)}
            return (
                owned == {version == "0.1.0"}
                and [dig(condition_of(policy, "RolledOut"), "status") for policy in policies] == ["True"]
                and len(self._stack_on("idle")) == 3
            )

        wait_for(is_alone, f"the controller of {version} to be the only one", _SECONDS)
        # Only this controller can put the condition back, which shows that it has reconciled the operands.
        for policy in self._cluster.all(CLUSTER_POLICY):
            others = [c for c in dig(policy, "status", "conditions", default=()) if c["type"] != "RolledOut"]
            self._cluster.patch(policy, {"status": {"conditions": others}}, "status")
        wait_for(is_in_charge, f"the controller of {version} to have the stack rolled out", _SECONDS)

    def _check(self, step: str) -> None:
        assert self._uids(self._survivors()) == self._must_survive, step
        cordoned = [found for found in self._cluster.all(NODE) if found["spec"].get("unschedulable")]
        assert list(map(name_of, cordoned)) == ["broken"], step
        assert "xid-119" in annotations_of(cordoned[0])["gpusteward.dev/isolated"], step

    def _finish_by_hand(self, *, is_busy: bool) -> None:
        cluster = self._cluster
        result = cluster.gpusteward("uninstall")
        assert (result.returncode, "default/trainer" in result.stderr) == (int(is_busy), is_busy), result.stderr
        leftovers = (CLUSTER_POLICY, RECOVERY_PLAN, DEPLOYMENT)
        wait_for(lambda: not any(map(cluster.all, leftovers)), "the release to go", _SECONDS)
        with_pods = {"busy"} if is_busy else set()
        wait_for(lambda: {dig(pod, "spec", "nodeName") for pod in cluster.all(POD, NS)} == with_pods, "its pods to go")
        assert {name_of(n) for n in cluster.all(NODE) if "nvidia.com/gpu.present" in labels_of(n)} == with_pods

    def _crds(self) -> list[Obj]:
        return self._cluster.all(CRD, labels="app.kubernetes.io/part-of=gpusteward")

    def _survivors(self) -> list[Obj]:
        ledger = self._cluster.all(CONFIG_MAP, NS, "app.kubernetes.io/part-of=gpusteward")
        return [*self._crds(), *ledger, *self._cluster.all(NODE_SETUP), self._job(), *self._stack_on("busy")]

    def _operands(self) -> dict[str, str]:
        """The UIDs of the operand pods on the nodes that are in service."""
        pods = self._cluster.all(POD, NS, "gpusteward.dev/operand")
        return self._uids([pod for pod in pods if pod["spec"].get("nodeName") in ("busy", "idle")])

    def _stack_on(self, name: str) -> list[Obj]:
        return [pod for pod in self._cluster.all(POD, NS, _STACK) if pod["spec"].get("nodeName") == name]

    def _job(self) -> Obj:
        (job,) = self._cluster.all(POD, "default")
        return job

    def _node(self, name: str) -> Obj:
        return self._cluster.get(NODE, name) or {}

    @staticmethod
    def _uids(objects: list[Obj]) -> dict[str, str]:
        return {kind_and_name(obj): obj["metadata"]["uid"] for obj in objects if not is_deleting(obj)}
