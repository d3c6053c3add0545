"""Simulates what Kueue 0.19 does to Jobs under `manageJobsWithoutQueueName`, as ci/peers sees the real one do it."""

import base64
import json
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from gpusteward.runtime.kube.errors import KubeError
from gpusteward.runtime.kube.kinds import JOB, Ref
from gpusteward.runtime.kube.objects import Obj, annotations_of, condition_of, labels_of, name_of, pick, uid_of
from gpusteward_sandbox.sandbox import Sandbox
from gpusteward_sandbox.waiting import wait_for

_QUEUE = "kueue.x-k8s.io/queue-name"
_GATE = "kueue.x-k8s.io/admission-gated-by"
_POLL_SECONDS = 0.05


class Kueue:
    def __init__(self, cluster: Sandbox) -> None:
        self._cluster = cluster
        # The namespaces outside managedJobsNamespaceSelector. Kueue ignores their Jobs, and resumes none.
        self.excluded = {"kube-system", "kueue-system"}
        # The namespaces with a LocalQueue named `default`, which the webhook gives to each new Job.
        self._with_a_queue: set[str] = set()
        # Whether those queues have quota. Without quota, Kueue evicts the Jobs that it had admitted.
        self.admits = True
        # Before 0.19, the annotation that delays admission was off by default.
        self.knows_the_gate = True
        self._seen: set[str] = set()

    def select_namespaces(self, expression: Obj) -> None:
        if (expression["key"], expression["operator"]) != ("kubernetes.io/metadata.name", "NotIn"):
            raise ValueError(f"only namespaces can be left out by name, not by {expression}")
        self.excluded = set(expression["values"])

    def add_default_queue(self, namespace: str) -> None:
        self._with_a_queue.add(namespace)

    def defaults_for(self, job: Obj, namespace: str) -> list[Obj]:
        """The JSON patch of its webhook, which sees a Job only when it is created."""
        if namespace in self.excluded:
            return []
        labels = ({_QUEUE: "default"} if namespace in self._with_a_queue else {}) | labels_of(job)
        return [
            {"op": "add", "path": "/spec/suspend", "value": True},
            {"op": "add", "path": "/metadata/labels", "value": labels},
        ]

    def reconcile(self) -> None:
        for job in self._cluster.all(JOB):
            is_over = condition_of(job, "Complete") or condition_of(job, "Failed")
            if job["metadata"]["namespace"] in self.excluded or is_over:
                continue
            if uid_of(job) not in self._seen:
                self._announce_workload(job)
                self._seen.add(uid_of(job))
            is_gated = self.knows_the_gate and _GATE in annotations_of(job)
            is_admitted = self.admits and _QUEUE in labels_of(job) and not is_gated
            if bool(job["spec"].get("suspend")) == is_admitted:
                changes = {"metadata": pick(job["metadata"], "resourceVersion"), "spec": {"suspend": not is_admitted}}
                self._cluster.client.patch(Ref.of(job), changes, manager="kueue")

    def _announce_workload(self, job: Obj) -> None:
        namespace = job["metadata"]["namespace"]
        self._cluster.create(
            {
                "apiVersion": "v1",
                "kind": "Event",
                "metadata": {"generateName": f"{name_of(job)}.", "namespace": namespace},
                "involvedObject": pick(job, "apiVersion", "kind") | pick(job["metadata"], "name", "namespace", "uid"),
                "type": "Normal",
                "reason": "CreatedWorkload",
                "message": f"Created Workload: {namespace}/job-{name_of(job)}",
            }
        )


@contextmanager
def simulated_kueue(cluster: Sandbox) -> Iterator[Kueue]:
    kueue, stopping = Kueue(cluster), threading.Event()

    def keep_reconciling() -> None:
        while not stopping.wait(_POLL_SECONDS):
            with suppress(KubeError):
                kueue.reconcile()

    with _webhook(cluster, kueue):
        controller = threading.Thread(target=keep_reconciling, name="kueue", daemon=True)
        controller.start()
        try:
            yield kueue
        finally:
            stopping.set()
            controller.join()


def install_kueue_api(cluster: Sandbox) -> None:
    """Creates the CRD by which a client detects Kueue. The simulation creates no Workloads."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "kueue.x-k8s.io",
        "scope": "Namespaced",
        "names": {"kind": "Workload", "plural": "workloads"},
        "versions": [{"name": "v1beta2", "served": True, "storage": True, "schema": schema}],
    }
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    cluster.create_crds([crd | {"metadata": {"name": "workloads.kueue.x-k8s.io"}}])


def suspends_jobs(cluster: Sandbox, namespace: str = "default") -> bool:
    pod = {"restartPolicy": "Never", "containers": [{"name": "probe", "image": "example.invalid/probe:1"}]}
    metadata = {"name": "probe", "namespace": namespace}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"spec": pod}}}
    return bool(cluster.client.create(job, dry_run=True)["spec"].get("suspend"))


@contextmanager
def _webhook(cluster: Sandbox, kueue: Kueue) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            patch = json.dumps(kueue.defaults_for(request["object"], request["namespace"])).encode()
            answer = {"allowed": True, "patchType": "JSONPatch", "patch": base64.b64encode(patch).decode()}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(review | {"response": answer | pick(request, "uid")}).encode())

        def log_message(self, *args: Any) -> None:
            pass

    folder, tls = cluster.plane.folder, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.crt", folder / "server.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(_POLL_SECONDS,), daemon=True).start()
        authority = base64.b64encode((folder / "ca.crt").read_bytes()).decode()
        hook = {
            "name": "mjob.kb.io",
            "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}", "caBundle": authority},
            "rules": [{"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["jobs"]}],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}
        made = cluster.create(kind | {"metadata": {"name": "kueue"}, "webhooks": [hook]})
        try:
            wait_for(lambda: suspends_jobs(cluster), "Kueue's webhook")
            yield
        finally:
            cluster.delete(made)
            wait_for(lambda: not suspends_jobs(cluster), "Kueue's webhook to go")
            server.shutdown()
