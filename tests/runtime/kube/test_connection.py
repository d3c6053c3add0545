import json
import ssl

import pytest

from gpusteward.runtime.kube.client import PAGE_SIZE, Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.errors import Unreachable
from gpusteward.runtime.kube.kinds import NODE
from gpusteward_render.errors import InputError
from gpusteward_sandbox.controlplane import free_port
from gpusteward_sandbox.fleet import gpu_node, node
from gpusteward_sandbox.pki import write_pki
from gpusteward_sandbox.proxy import Refuse
from tests.support.cli import gpusteward
from tests.support.labels import node_labels
from tests.support.objects import NS, resource


def altered_kubeconfig(cluster, folder, **changes):
    config = json.loads(cluster.kubeconfig.read_text())
    config["clusters"][0]["cluster"] |= changes
    (folder / "kubeconfig").write_text(json.dumps(config))
    return str(folder / "kubeconfig")


def test_certificates_without_key_identifiers_are_accepted(cluster, monkeypatch):
    # What urllib3 does by itself on Python 3.13.
    def strict_context(**options):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr("gpusteward.runtime.kube.transport.create_urllib3_context", strict_context)
    assert Client(Connection(str(cluster.kubeconfig))).request("GET", "/version")["major"] == "1"


def test_a_wrong_ca_is_refused(cluster, tmp_path):
    write_pki(tmp_path)
    kubeconfig = altered_kubeconfig(cluster, tmp_path, **{"certificate-authority": str(tmp_path / "ca.crt")})
    with pytest.raises(Unreachable, match="certificate verify failed"):
        Client(Connection(kubeconfig)).request("GET", "/version")


def test_a_wrong_host_name_is_refused(cluster, tmp_path):
    kubeconfig = altered_kubeconfig(cluster, tmp_path, **{"tls-server-name": "other.invalid"})
    with pytest.raises(Unreachable, match="mismatch"):
        Client(Connection(kubeconfig)).request("GET", "/version")


def test_lists_come_in_pages_of_metadata_only(cluster):
    cluster.create_many(node(f"n{number}") for number in range(PAGE_SIZE + 1))
    pages = list(cluster.client.pages(NODE, metadata_only=True))
    assert [page.size for page in pages] == [PAGE_SIZE, 1]
    assert next(pages[0].items).keys() == {"apiVersion", "kind", "metadata"}


@pytest.mark.parametrize("command", [["plan"], ["reconcile"], ["run"], ["hook", "post-upgrade"]], ids=" ".join)
def test_an_unreachable_cluster_gives_one_message(cluster, tmp_path, command):
    server = f"https://127.0.0.1:{free_port()}"
    result = gpusteward(*command, "--kubeconfig", altered_kubeconfig(cluster, tmp_path, server=server))
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert f"cannot reach the cluster at {server}" in line
    assert "refused" in line


@pytest.mark.parametrize("command", ["plan", "reconcile"])
def test_a_missing_permission_gives_one_message_and_changes_nothing(cluster, command):
    cluster.create(resource("ClusterPolicy", "policy"), gpu_node("gpu"))
    before = node_labels(cluster, "gpu")
    kubeconfig = cluster.plane.write_kubeconfig("nobody", {"token": cluster.token_of("default", NS)})

    result = gpusteward(command, "--kubeconfig", kubeconfig)

    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    assert 'User "system:serviceaccount:gpusteward:default" cannot list' in line
    assert node_labels(cluster, "gpu") == before


@pytest.mark.parametrize("text", [None, "", "token: [secret-word", "- a list", "contexts: 3"])
def test_an_unusable_kubeconfig_is_bad_input(tmp_path, text):
    if text is not None:
        (tmp_path / "config").write_text(text)
    result = gpusteward("plan", "--kubeconfig", tmp_path / "config")
    assert result.exit_code == 2
    assert result.stderr.startswith(f"Error: cannot use the kubeconfig {tmp_path / 'config'}")
    assert "secret-word" not in result.stderr


@pytest.mark.parametrize("token", ["secret-word\nwrapped", "secret-word…"])
def test_a_token_that_cannot_be_sent_is_bad_input(tmp_path, token):
    config = {
        "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{free_port()}"}}],
        "users": [{"name": "u", "user": {"token": token}}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }
    (tmp_path / "config").write_text(json.dumps(config))
    with pytest.raises(InputError, match="cannot use the kubeconfig") as refusal:
        Connection(str(tmp_path / "config"))
    assert "secret-word" not in str(refusal.value)


def test_a_gateway_that_finds_no_cluster_is_not_an_empty_cluster(cluster, proxy, tmp_path):
    proxy.intercept = lambda request: Refuse(404)
    result = gpusteward("plan", "labeling", "--kubeconfig", altered_kubeconfig(cluster, tmp_path, server=proxy.url))
    assert (result.exit_code, result.stdout) == (1, "")
    assert "cannot read nodes" in result.stderr
