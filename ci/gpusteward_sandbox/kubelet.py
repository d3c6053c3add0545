"""One simulated kubelet for all nodes. It runs pods of our image, and only reports a status for any other.

NVIDIA's driver manager and MIG manager also write to their Node: see `node_software`.
"""

import logging
import shutil
import threading
from collections.abc import Callable
from datetime import UTC, datetime

from gpusteward.runtime.kube.cache import Cache, Timing
from gpusteward.runtime.kube.errors import KubeError
from gpusteward.runtime.kube.kinds import NODE, POD, Ref
from gpusteward.runtime.kube.objects import Obj, dig, format_time, has_labels, is_deleting, key_of
from gpusteward.runtime.kube.patches import difference
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.kube.workqueue import WorkQueue
from gpusteward_sandbox.container import Container, is_ours
from gpusteward_sandbox.controlplane import ControlPlane
from gpusteward_sandbox.node_software import DriverManager, MigManager
from gpusteward_sandbox.podstatus import Fate, status_for

log = logging.getLogger(__name__)

Script = Callable[[Obj], Fate | None]


class Kubelet:
    """A Job's pod succeeds and any other runs, unless a script gives it another fate.

    A script may be asked more than once about a pod. Call `revisit` when its answer has changed.
    """

    def __init__(self, plane: ControlPlane) -> None:
        self.scripts: list[Script] = []
        self.holds_termination: Callable[[Obj], bool] = lambda pod: False
        # The address of a proxy through which our own pods reach the API server, or None for the real address.
        self.server: str | None = None
        # Off only where a test compares Nodes with a record of gpusteward's own writes.
        self.plays_node_software = True
        self._plane = plane
        self._queue = WorkQueue(longest_retry=1)
        self._pods = Cache(plane.client, Source(POD), Timing(longest_retry=1), self._queue.add)
        self._containers: dict[str, Container] = {}
        self._driver_manager = DriverManager(plane)
        self._mig_manager = MigManager(plane.client, self._queue.add_after)
        self._syncing = threading.Lock()
        self._thread = threading.Thread(target=self._work, name="kubelet", daemon=True)

    def start(self) -> None:
        self._pods.start()
        self._mig_manager.nodes.start()
        self._thread.start()

    def stop(self) -> None:
        self._queue.close()
        self._pods.stop()
        self._mig_manager.nodes.stop()
        self.reset(lambda: None)

    def reset(self, empty_cluster: Callable[[], None]) -> None:
        with self._syncing:
            while self._containers:
                self._containers.popitem()[1].kill()
            shutil.rmtree(self._plane.folder / "hosts", ignore_errors=True)
            self.scripts, self.holds_termination, self.server = [], lambda pod: False, None
            self.plays_node_software = True
            empty_cluster()

    def revisit(self) -> None:
        for key in self._pods.store.keys():  # noqa: SIM118
            self._queue.add(key)

    def log_of(self, pod: Obj) -> str:
        return (self._plane.folder / f"{pod['metadata']['uid']}.log").read_text()

    def _work(self) -> None:
        while (key := self._queue.take()) is not None:
            try:
                with self._syncing:
                    self._sync(key, self._pods.store.get(key, _nobody))
                self._queue.forget_failures(key)
            except Exception as error:
                if not isinstance(error, KubeError):
                    log.exception("the simulated kubelet failed on pod %s", key)
                self._queue.retry(key)
            finally:
                self._queue.done(key)

    def _sync(self, key: str, pod: Obj | None) -> None:
        if key in self._containers and self._containers[key].uid != dig(pod, "metadata", "uid"):
            self._containers.pop(key).kill()
        if not pod or not pod["spec"].get("nodeName"):
            return
        is_over = dig(pod, "status", "phase") in ("Succeeded", "Failed")
        if is_deleting(pod):
            self._terminate(key, pod, is_over)
        elif not is_over and not self._admits(pod):
            refusal = {"phase": "Failed", "reason": "NodeAffinity", "message": "Predicate NodeAffinity failed"}
            self._plane.client.patch(Ref.of(pod), {"status": refusal}, subresource="status", manager="kubelet")
        elif not is_over:
            scripted = next(filter(None, (script(pod) for script in reversed(self.scripts))), None)
            default = Fate() if pod["spec"]["restartPolicy"] == "Always" else Fate(exit_code=0)
            fate = scripted or (self._run(key, pod) if is_ours(pod) else default)
            if self.plays_node_software and not fate.waiting and fate.exit_code is None:
                self._driver_manager.run(pod)
                self._mig_manager.run(pod)
            self._report(pod, fate)

    def _admits(self, pod: Obj) -> bool:
        """A kubelet checks the nodeSelector of a pod that has bypassed the scheduler."""
        wanted = pod["spec"].get("nodeSelector")
        if not wanted or dig(pod, "status", "conditions"):
            return True
        nodes = self._plane.client.items(NODE, fields=f"metadata.name={pod['spec']['nodeName']}", metadata_only=True)
        return all(has_labels(node, wanted) for node in nodes)

    def _run(self, key: str, pod: Obj) -> Fate:
        if key not in self._containers:
            self._containers[key] = Container(self._plane, pod, self.server, lambda: self._queue.add(key))
        container = self._containers[key]
        if container.process.poll() is not None and pod["spec"]["restartPolicy"] == "Always":
            container.start()
        fate = container.fate()
        if fate.exit_code is None:
            self._queue.add_after(key, 2 if fate.ready else 0.2)
        return Fate(ready=False) if fate.exit_code is not None and pod["spec"]["restartPolicy"] == "Always" else fate

    def _terminate(self, key: str, pod: Obj, is_over: bool) -> None:
        container = self._containers.get(key)
        if container and container.process.poll() is None:
            container.process.terminate()
        elif self.holds_termination(pod):
            return
        elif not is_over:
            self._report(pod, Fate(exit_code=143))
        elif pod["metadata"].get("deletionGracePeriodSeconds"):
            self._plane.client.delete(Ref.of(pod), uid=pod["metadata"]["uid"], grace_seconds=0)

    def _report(self, pod: Obj, fate: Fate) -> None:
        status = pod["status"] | status_for(pod, fate, format_time(datetime.now(UTC)))
        if container := self._containers.get(key_of(pod)):
            status |= {"podIP": container.ip, "podIPs": [{"ip": container.ip}]}
        if changes := difference(pod["status"], status):
            patch = {"metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]}, "status": changes}
            self._pods.remember_write(
                self._plane.client.patch(Ref.of(pod), patch, subresource="status", manager="kubelet")
            )


def _nobody() -> None:
    """A callback that does nothing: the cache already reports every change to the queue."""
