"""What a real company's cluster has and an empty sandbox lacks."""

import base64
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import Kind, Ref
from gpusteward.runtime.kube.objects import dig
from gpusteward_sandbox.waiting import wait_for
from tests.support.objects import pod

ADMISSION = "admissionregistration.k8s.io/v1"
QUOTA = Kind("v1", "ResourceQuota")
ENFORCE = "pod-security.kubernetes.io/enforce"
MIRROR = "mirror.example.com/"


def refusal_of(cluster, obj):
    try:
        cluster.client.create(obj, dry_run=True)
    except ApiError as error:
        return error.message
    return ""


def add_quota(cluster, namespace, hard, **spec):
    metadata = {"name": "budget", "namespace": namespace}
    cluster.create({"apiVersion": "v1", "kind": QUOTA.name, "metadata": metadata, "spec": {"hard": hard, **spec}})
    wait_for(lambda: dig(cluster.get(QUOTA, "budget", namespace), "status", "used"), "the quota")


def require_label(request, cluster, key):
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}
    check = {"expression": f"has(object.metadata.labels) && '{key}' in object.metadata.labels", "message": f"no {key}"}
    specs = {
        "ValidatingAdmissionPolicy": {"matchConstraints": {"resourceRules": [rule]}, "validations": [check]},
        "ValidatingAdmissionPolicyBinding": {"policyName": "label", "validationActions": ["Deny"]},
    }
    cluster.create(
        *(
            {"apiVersion": ADMISSION, "kind": kind, "metadata": {"name": "label"}, "spec": spec}
            for kind, spec in specs.items()
        )
    )
    wait_for(lambda: f"no {key}" in refusal_of(cluster, pod("probe")), "the policy")

    # Admission takes a moment to forget a policy, and the next test must not meet it.
    def lift():
        cluster.client.delete(Ref(Kind(ADMISSION, "ValidatingAdmissionPolicyBinding"), "label"))
        wait_for(lambda: f"no {key}" not in refusal_of(cluster, pod("probe")), "the policy to go")

    request.addfinalizer(lift)


def webhook(kind, client, group, *resources):
    rule = {"apiGroups": [group], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": resources}
    hook = {
        "name": "hook.example.com",
        "clientConfig": client,
        "rules": [rule],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    return {
        "apiVersion": ADMISSION,
        "kind": f"{kind}WebhookConfiguration",
        "metadata": {"name": "company"},
        "webhooks": [hook],
    }


class _Mirroring(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["request"]
        spec = request["object"]["spec"]["template"]["spec"]
        patch = [
            {
                "op": "replace",
                "path": f"/spec/template/spec/{part}/{at}/image",
                "value": MIRROR + one["image"].removeprefix(MIRROR),
            }
            for part in ("initContainers", "containers")
            for at, one in enumerate(spec.get(part, ()))
        ]
        response = {
            "uid": request["uid"],
            "allowed": True,
            "patchType": "JSONPatch",
            "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(
            json.dumps({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).encode()
        )

    def log_message(self, *args):
        pass


@contextmanager
def mirrored_images(cluster):
    """A webhook that sends every DaemonSet to a mirror."""
    folder, tls = cluster.plane.folder, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.crt", folder / "server.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Mirroring) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        client = {
            "url": f"https://127.0.0.1:{server.server_port}",
            "caBundle": base64.b64encode((folder / "ca.crt").read_bytes()).decode(),
        }
        made = cluster.create(webhook("Mutating", client, "apps", "daemonsets"))
        template = {"metadata": {"labels": {"a": "b"}}, "spec": pod("probe")["spec"]}
        probe = pod("probe") | {
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": template},
        }
        wait_for(lambda: MIRROR in str(cluster.client.create(probe, dry_run=True)), "the webhook")
        try:
            yield
        finally:
            cluster.delete(made)
            server.shutdown()
