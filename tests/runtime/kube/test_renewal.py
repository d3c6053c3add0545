"""What a connection does as time passes and files change, and the rules that need a pod or DNS."""

import os
import shutil
import time

import pytest

from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.errors import ApiError, KubeError
from gpusteward.runtime.kube.route import proxy_address, server_address
from gpusteward_render.errors import InputError
from tests.runtime.kube.workstation import answer, config, plugin

COUNTING = plugin("echo >> runs; cat answer")


@pytest.fixture
def a_minute_later(monkeypatch):
    real = time.time
    return lambda: monkeypatch.setattr(time, "time", lambda: real() + 61)


def runs(workstation):
    return len((workstation.folder / "runs").read_text())


def test_a_plugin_runs_again_only_on_expiry_or_refusal(workstation, a_minute_later):
    soon = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 60))
    workstation.write({"config": config(COUNTING), "answer": answer(token="revoked")})
    connection = Connection()
    workstation.write({"answer": answer(token="second", expirationTimestamp=soon)})
    assert ([workstation.call(connection)["as"] for _ in range(3)], runs(workstation)) == (["second"] * 3, 2)

    workstation.write({"answer": answer(token="third")})
    a_minute_later()
    assert ([workstation.call(connection)["as"] for _ in range(3)], runs(workstation)) == (["third"] * 3, 3)


def test_requests_that_were_refused_together_log_in_once(workstation):
    workstation.write({"config": config(COUNTING), "answer": answer(token="t")})
    connection = Connection()
    refused = connection.auth_headers()
    for _ in range(3):
        connection.reload(refused)
    assert runs(workstation) == 2


def test_a_plugin_that_fails_later_stops_the_request(workstation):
    workstation.write(
        {"config": config(COUNTING), "answer": answer(token="t", expirationTimestamp="2001-01-01T00:00:00Z")}
    )
    connection = Connection()
    (workstation.folder / "answer").unlink()
    with pytest.raises(KubeError, match="the login plugin sh failed"):
        workstation.call(connection)
    assert workstation.seen == []


def test_rotated_files_are_read_again(workstation, servers, a_minute_later):
    def rotate(name):
        workstation.write({"token": name})
        for suffix in ("crt", "key"):
            shutil.copy(servers[0] / f"{name}.{suffix}", workstation.folder / suffix)

    rotate("ann")
    workstation.write({"config": config({"tokenFile": "token", "client-certificate": "crt", "client-key": "key"})})
    early, late = Connection(), Connection()
    (workstation.folder / "key").unlink()
    a_minute_later()
    assert workstation.call(early) == {"at": "a", "as": "ann", "certificate": "ann"}
    rotate("bob")
    assert workstation.call(late) == {"at": "a", "as": "bob", "certificate": "bob"}


@pytest.mark.parametrize("name", ["x", "prod"])
def test_a_connection_does_not_follow_the_kubeconfig_to_another_cluster(workstation, name):
    workstation.write({"config": config({"token": "revoked"})})
    connection = Connection()
    workstation.write({"config": config({"token": "of prod"}, {"server": "$b"}, name)})
    with pytest.raises(ApiError, match="401"):
        workstation.call(connection)
    assert workstation.seen == [{"at": "a", "as": "revoked"}] * 2


def test_a_kubeconfig_from_a_pipe_outlasts_a_reload(workstation):
    workstation.write({"config": config()})
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb"):
        with os.fdopen(writer, "wb") as pipe:
            pipe.write((workstation.folder / "config").read_bytes())
        connection = Connection(f"/dev/fd/{reader}")
        connection.reload()
    assert workstation.call(connection) == {"at": "a", "as": "t"}


def test_in_a_pod_its_account_is_used_where_no_file_names_a_server(workstation, servers, monkeypatch, a_minute_later):
    monkeypatch.setattr("gpusteward.runtime.kube.auth.kubeconfig.SERVICE_ACCOUNT_FOLDER", workstation.folder / "pod")
    workstation.write({"pod/token": "first", "pod/ca.crt": (servers[0] / "ca.crt").read_text(), "prod": config()})
    workstation.set({"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "$b_port"})
    connection = Connection()
    assert (workstation.call(connection), connection.context) == ({"at": "b", "as": "first"}, "")
    workstation.write({"pod/token": "second"})
    a_minute_later()
    assert workstation.call(connection)["as"] == "second"

    assert workstation.ours("prod")["at"] == "a"
    for flags in ({"kubeconfig": "absent"}, {"context": "absent"}):
        with pytest.raises(InputError):
            Connection(**flags)


@pytest.mark.parametrize(
    ("server", "no_proxy", "is_direct"),
    [
        ("api.example.com", "example.com", True),
        ("example.com", "EXAMPLE.com", True),
        ("example.com", ".example.com", False),
        ("api.example.com", "*.example.com", True),
        ("badexample.com", "example.com", False),
        ("example.com", "example.com:443", True),
        ("example.com:6443", "example.com:443", False),
        ("example.com", "a,,10.0.0.0/8,/,:443", False),
        ("example.com", "a, *", True),
        ("[fd00::1]:6443", "fd00::/8", True),
        ("[fd00::1]:6443", "fd00:0::1", True),
        ("[fd00::1]:6443", "[fd00::1]:6443", True),
        ("[fd00::1]:6443", "10.0.0.0/8", False),
        ("[::1]", "", True),
        ("localhost", "", True),
    ],
)
def test_no_proxy(server, no_proxy, is_direct):
    proxy = proxy_address(server_address(f"https://{server}"), "", {"HTTPS_PROXY": "proxy:3128", "NO_PROXY": no_proxy})
    assert (proxy is None) == is_direct
