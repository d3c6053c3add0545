"""`gpusteward crds migrate-storage`, verified against the contents of etcd."""

import base64
import itertools
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gpusteward.lifecycle.crds.storage import StorageMigration
from gpusteward.runtime.kube.client import PAGE_SIZE
from gpusteward.runtime.kube.kinds import CRD, Ref
from gpusteward.runtime.kube.objects import name_of
from gpusteward_sandbox.proxy import Refuse
from gpusteward_sandbox.waiting import wait_for
from tests.lifecycle.crds.widgets import (
    NUMBER,
    TEXT,
    chart_of,
    crd_of,
    fields,
    kind_of,
    object_of,
    root_schema,
    through,
)
from tests.support.cli import gpusteward

SPEC = fields(size=NUMBER, colour=TEXT)
OLD, NAME = crd_of(SPEC, scope="Namespaced"), "widgets.example.com"


def prepare(cluster, count, successor=SPEC):
    cluster.create_crds([OLD])
    cluster.create_many(
        object_of(OLD, f"w{n:03}", {"size": n, "colour": "red"}, namespace="default") for n in range(count)
    )
    cluster.patch(OLD, {"spec": crd_of(None, scope="Namespaced", versions={"v2": successor, "v1": SPEC})["spec"]})
    cluster.forget_requests()


def migrate(cluster, *flags, **options):
    return gpusteward("crds", "migrate-storage", NAME, *flags, cluster=cluster, **options)


def in_etcd(cluster):
    return {name_of(obj): obj for obj in map(json.loads, cluster.etcd.values("/registry/example.com/widgets/"))}


def state(cluster):
    return {obj["apiVersion"][-2:] for obj in in_etcd(cluster).values()}, cluster.get(CRD, NAME)["status"][
        "storedVersions"
    ]


def test_storage_migration_survives_a_crash_and_other_writers_changes_no_field_and_frees_the_old_version(
    bare, proxy, tmp_path
):
    prepare(bare, PAGE_SIZE + 10)
    before, writes = in_etcd(bare), itertools.count()
    check = ("crds", "check", "--chart", chart_of(tmp_path, crd_of(None, scope="Namespaced", versions={"v2": SPEC})))
    assert f"first run `gpusteward crds migrate-storage {NAME}`" in gpusteward(*check, cluster=bare).stdout
    assert (migrate(bare, "--dry-run").exit_code, migrate(bare, stdin="n\n").exit_code) == (0, 1)
    assert (bare.writes(), in_etcd(bare)) == ([], before)

    proxy.intercept = lambda request: Refuse(500) if request.is_write and next(writes) > 50 else None
    assert migrate(bare, "--yes", "--kubeconfig", through(proxy, bare)).exit_code == 1
    assert state(bare) == ({"v1", "v2"}, ["v1", "v2"])

    rivals = {"w100": lambda obj: bare.patch(obj, {"spec": {"colour": "blue"}}), "w101": bare.delete}

    def meddle(request):
        if request.is_write and (name := request.path.rpartition("/")[2]) in rivals:
            rivals.pop(name)(before[name])

    proxy.intercept = meddle
    result = migrate(bare, "--yes", "--kubeconfig", through(proxy, bare))
    assert (result.exit_code, state(bare), rivals) == (0, ({"v2"}, ["v2"]), {})
    assert f"Writing: {PAGE_SIZE + 10} of {PAGE_SIZE + 10}" in result.stderr
    after = in_etcd(bare)
    assert after.pop("w100")["spec"]["colour"] == "blue"
    assert after == {
        name: obj | {"apiVersion": "example.com/v2"} for name, obj in before.items() if name not in ("w100", "w101")
    }

    bare.forget_requests()
    assert (migrate(bare).exit_code, gpusteward(*check, cluster=bare).exit_code, bare.writes()) == (0, 0, [])


def test_storage_migration_writes_nothing_if_the_storage_version_would_prune_a_field(bare):
    prepare(bare, 2, fields(size=NUMBER))
    result = migrate(bare, "--yes")
    assert (result.exit_code, "default/w000 would lose spec.colour" in result.stderr, bare.writes()) == (1, True, [])


def test_storage_migration_refuses_a_storage_version_that_is_not_served(bare):
    wider = crd_of(None, scope="Namespaced", versions={"v2": fields(**SPEC["properties"], shape=TEXT), "v1": SPEC})
    prepare(bare, 1, root_schema(wider)["properties"]["spec"])
    StorageMigration(bare.client, bare.get(CRD, NAME))._await_storage_version()
    bare.create(object_of(wider, "w100", {"size": 1, "shape": "round"}, namespace="default"))
    wider["spec"]["versions"][0]["served"] = False
    bare.patch(OLD, {"spec": wider["spec"]})
    before = in_etcd(bare)
    assert before["w100"]["spec"]["shape"] == "round"
    result = migrate(bare, "--yes", "--force")
    assert (in_etcd(bare), state(bare)[1]) == (before, ["v1", "v2"])
    assert (result.exit_code, "v2 is not served" in result.stderr) == (1, True)


def test_storage_migration_stores_the_defaults_that_the_storage_version_adds_and_keeps_every_value(bare):
    limits = fields(most=NUMBER | {"default": 3}) | {"default": {}}
    prepare(bare, 3, fields(size=NUMBER, colour=TEXT | {"default": "blue"}, limits=limits))
    before = in_etcd(bare)
    assert (migrate(bare, "--dry-run").exit_code, in_etcd(bare)) == (0, before)
    result = migrate(bare, "--yes")
    assert (result.exit_code, state(bare)) == (0, ({"v2"}, ["v2"])), result.output
    assert [obj["spec"] for obj in in_etcd(bare).values()] == [
        {"size": size, "colour": "red", "limits": {"most": 3}} for size in range(3)
    ]


class Repainter(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        patch = base64.b64encode(b'[{"op": "add", "path": "/spec/colour", "value": "green"}]').decode()
        answer = {"uid": review.pop("request")["uid"], "allowed": True, "patchType": "JSONPatch", "patch": patch}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(review | {"response": answer}).encode())


@contextmanager
def repainting(cluster):
    """A mutating webhook on loopback."""
    folder, tls = cluster.plane.folder, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "server.crt", folder / "server.key")
    with HTTPServer(("127.0.0.1", 0), Repainter) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        authority = base64.b64encode((folder / "ca.crt").read_bytes()).decode()
        rule = {"apiGroups": ["example.com"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["widgets"]}
        webhook = {
            "name": "repaint.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"url": f"https://127.0.0.1:{server.server_port}", "caBundle": authority},
            "rules": [rule],
        }
        kind = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration"}
        cluster.create(configuration := kind | {"metadata": {"name": "repaint"}, "webhooks": [webhook]})
        try:
            first = Ref(kind_of(OLD), "w000", "default")
            wait_for(lambda: cluster.client.patch(first, {}, dry_run=True)["spec"]["colour"] == "green", "the webhook")
            yield
        finally:
            cluster.delete(configuration)
            server.shutdown()


@pytest.mark.parametrize("shape", [TEXT, TEXT | {"default": "round"}])
def test_storage_migration_stops_before_admission_changes_an_object(bare, shape):
    prepare(bare, 2, fields(**SPEC["properties"], shape=shape))
    before = in_etcd(bare)
    with repainting(bare):
        result = migrate(bare, "--yes")
    assert (result.exit_code, "admission would change" in result.stderr, in_etcd(bare)) == (1, True, before)


def test_a_crd_that_changes_meanwhile_keeps_its_stored_versions(bare, proxy):
    prepare(bare, 2)
    back = crd_of(None, scope="Namespaced", versions={"v1": SPEC, "v2": SPEC})
    proxy.intercept = lambda request: (request.is_write and bare.patch(OLD, {"spec": back["spec"]}) and None) or None
    result = migrate(bare, "--yes", "--kubeconfig", through(proxy, bare))
    assert (result.exit_code, "has changed since" in result.stderr, state(bare)[1]) == (1, True, ["v1", "v2"])


@pytest.mark.slow
def test_storage_migration_continues_when_its_list_has_expired(bare, proxy):
    prepare(bare, PAGE_SIZE + 1)
    compactions = [bare.etcd.compact]
    proxy.intercept = lambda request: compactions.pop()() if "continue=" in request.query and compactions else None
    assert migrate(bare, "--yes", "--kubeconfig", through(proxy, bare)).exit_code == 0
    assert (state(bare), compactions) == (({"v2"}, ["v2"]), [])


@pytest.mark.parametrize("name", ["widgets", "absent.example.com", "..", "a.b/status"])
def test_an_unknown_crd_is_bad_input(cluster, name):
    result = gpusteward("crds", "migrate-storage", name, "--yes", cluster=cluster)
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
