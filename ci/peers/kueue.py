"""Kueue's own controller and webhooks on the sandbox, with `manageJobsWithoutQueueName`."""

import base64
import json
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, condition_of, dig, name_of
from gpusteward_render.documents import parse_objects
from gpusteward_sandbox.controlplane import free_port
from gpusteward_sandbox.kueue import suspends_jobs
from gpusteward_sandbox.sandbox import Sandbox
from gpusteward_sandbox.waiting import wait_for
from peers.programs import peer_file

_API = "kueue.x-k8s.io/v1beta2"
_HOME = "kueue-system"
# Those of Kueue's default integrations that need no other project's CRDs, and the webhooks of those.
_FRAMEWORKS = ["batch/job", "pod", "deployment", "statefulset"]
_WEBHOOKS = {f"{verb}{kind}.kb.io" for verb in "mv" for kind in ("job", "pod", "deployment", "statefulset", "workload")}


class RealKueue:
    def __init__(self, cluster: Sandbox) -> None:
        self._cluster, self._port = cluster, free_port()
        self._folder = cluster.plane.folder / "kueue"
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, **settings: Obj) -> None:
        """Every listener is off, except the webhooks', which is on loopback."""
        self._folder.mkdir(exist_ok=True)
        for part in ("crt", "key"):
            shutil.copy(self._cluster.plane.folder / f"server.{part}", self._folder / f"tls.{part}")
        config = {
            "apiVersion": "config.kueue.x-k8s.io/v1beta2",
            "kind": "Configuration",
            "namespace": _HOME,
            "manageJobsWithoutQueueName": True,
            "integrations": {"frameworks": _FRAMEWORKS},
            "webhook": {"host": "127.0.0.1", "port": self._port, "certDir": str(self._folder)},
            "metrics": {"bindAddress": "0"},
            "health": {"healthProbeBindAddress": "0"},
            "featureGates": {"VisibilityOnDemand": False},
            "leaderElection": {"leaderElect": False},
        }
        (file := self._folder / "config.json").write_text(json.dumps(config | settings))
        environment = {"KUBECONFIG": str(self._cluster.kubeconfig)}
        self._process = self._cluster.plane.launch(
            [peer_file("kueue"), f"--config={file}"], self._folder / "log", environment
        )
        wait_for(self._serves, "Kueue's webhook", 300)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def select_namespaces(self, expression: Obj) -> None:
        self.stop()
        self.start(managedJobsNamespaceSelector={"matchExpressions": [expression]})

    def add_default_queue(self, namespace: str) -> None:
        resources = [{"name": "cpu", "nominalQuota": "100"}, {"name": "memory", "nominalQuota": "100Gi"}]
        group = {"coveredResources": ["cpu", "memory"], "flavors": [{"name": "any", "resources": resources}]}
        self._cluster.create(
            _object("ResourceFlavor", {"name": "any"}, {}),
            _object("ClusterQueue", {"name": "all"}, {"namespaceSelector": {}, "resourceGroups": [group]}),
            _object("LocalQueue", {"name": "default", "namespace": namespace}, {"clusterQueue": "all"}),
        )

        def is_active() -> bool:
            queue = self._cluster.get(Kind(_API, "LocalQueue"), "default", namespace) or {}
            return bool(dig(condition_of(queue, "Active"), "status") == "True")

        wait_for(is_active, "the default queue")

    def webhook_configurations(self) -> Iterator[Obj]:
        """Not under Kueue's own names, or it would give them the authority of its certificate for a Service."""
        authority = base64.b64encode((self._cluster.plane.folder / "ca.crt").read_bytes()).decode()
        for found in parse_objects(peer_file("kueue-webhooks.yaml").read_text(), "Kueue's webhooks"):
            hooks = [hook for hook in found["webhooks"] if hook["name"] in _WEBHOOKS]
            for hook in hooks:
                url = f"https://127.0.0.1:{self._port}{hook['clientConfig']['service']['path']}"
                hook |= {"clientConfig": {"url": url, "caBundle": authority}, "timeoutSeconds": 30}
            yield found | {"metadata": {"name": f"peer-{name_of(found)}"}, "webhooks": hooks}

    def _serves(self) -> bool:
        if self._process and self._process.poll() is not None:
            raise RuntimeError(f"Kueue has stopped: {(self._folder / 'log').read_text()[-3000:]}")
        with suppress(ApiError):
            return suspends_jobs(self._cluster)
        return False


@contextmanager
def real_kueue(cluster: Sandbox) -> Iterator[RealKueue]:
    kueue = RealKueue(cluster)
    files = sorted(peer_file("kueue-crds").glob("*.yaml"))
    cluster.create_crds(
        [_stored_version_of(crd) for file in files for crd in parse_objects(file.read_text(), file.name)]
    )
    cluster.create_namespace(_HOME)
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "kueue-webhook-server-cert", "namespace": _HOME},
    }
    cluster.create(secret, *kueue.webhook_configurations())
    try:
        kueue.start()
        yield kueue
    finally:
        kueue.stop()


def _stored_version_of(crd: Obj) -> Obj:
    """With one version nothing is converted. Kueue still waits until it has found a conversion webhook to update."""
    webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"service": {"name": "unused", "namespace": _HOME}}}
    versions = [version for version in crd["spec"]["versions"] if version["storage"]]
    return crd | {
        "spec": crd["spec"] | {"versions": versions, "conversion": {"strategy": "Webhook", "webhook": webhook}}
    }


def _object(kind: str, metadata: Obj, spec: Obj) -> Obj:
    return {"apiVersion": _API, "kind": kind, "metadata": metadata, "spec": spec}
