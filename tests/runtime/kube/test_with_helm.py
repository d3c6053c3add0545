"""gpusteward, kubectl and Helm on the real API server, with a second server that none of them may call."""

import json
import os
import pty
import subprocess
import sys

import pytest

from gpusteward.lifecycle.helm.program import Helm
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from tests.runtime.kube.workstation import answer, config, plugin
from tests.support.cli import gpusteward
from tests.support.objects import NS

IMPERSONATION = {
    "as": "zoë",
    "as-uid": "7",
    "as-groups": ["a,b", "system:masters"],
    "as-user-extra": {"x.io/k": ["1", "2"]},
}
PROD = config(None, {"server": "$b"}, "prod")
MISLEADING_VARIABLES = {
    "HELM_KUBECONTEXT": "prod",
    "HELM_KUBEAPISERVER": "$b",
    "HELM_KUBETOKEN": "another",
    "HELM_KUBEASUSER": "another",
    "HELM_KUBEASGROUPS": "others",
    "HELM_KUBECAFILE": "$pki/ca.crt",
    "HELM_KUBETLS_SERVER_NAME": "other",
    "HELM_KUBEINSECURE_SKIP_TLS_VERIFY": "true",
}


def staging(cluster, user):
    return config(user, {"server": cluster.plane.url, "certificate-authority": str(cluster.plane.folder / "ca.crt")})


def test_the_api_server_sees_the_same_user_as_from_kubectl(cluster, workstation):
    workstation.write({"config": staging(cluster, {"token": cluster.plane.admin_token} | IMPERSONATION)})
    theirs = json.loads(cluster.run("kubectl", "auth", "whoami", "-ojson", "--kubeconfig=config").stdout)
    ours = Client(Connection()).request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", body={})
    assert ours["status"] == theirs["status"]
    assert ours["status"]["userInfo"]["extra"] == IMPERSONATION["as-user-extra"]


@pytest.mark.parametrize("helm", ["helm3", "helm4"])
def test_helm_uses_our_context_despite_its_variables_and_a_changed_kubeconfig(cluster, workstation, helm):
    ours = staging(cluster, {"token": cluster.plane.admin_token} | IMPERSONATION)
    workstation.write({"staging": ours, "prod": PROD})
    workstation.set(cluster.environment(helm) | MISLEADING_VARIABLES | {"KUBECONFIG": "staging:prod"})
    workstation.seen.clear()
    connection = Connection()
    workstation.write({"staging": ours | {"current-context": "prod"}})

    Helm(connection).run("list", "-n", NS)

    assert gpusteward("release", "check", "app", "--context=x", env={"KUBECONFIG": "staging:prod"}).exit_code == 1
    asked = [r for r in cluster.requests() if r.get("userAgent", "").startswith(("Helm/", "gpusteward/"))]
    assert {(r["userAgent"].partition("/")[0], r["impersonatedUser"]["username"]) for r in asked} == {
        ("Helm", "zoë"),
        ("gpusteward", "zoë"),
    }
    assert workstation.seen == []


def test_a_failed_login_is_one_message_and_no_request(cluster, workstation):
    workstation.write({"config": staging(cluster, plugin("exit 3"))})
    result = gpusteward("plan", "--kubeconfig=config")
    assert (result.exit_code, result.stderr) == (1, "Error: the login plugin sh failed with exit status 3\n")
    assert [r for r in cluster.requests() if r.get("userAgent", "").startswith("gpusteward/")] == []


def test_a_plugin_that_needs_a_terminal_has_it_under_helm_too(cluster, workstation):
    script = f"test -t 0 && test -t 2 && echo '{answer(token=cluster.plane.admin_token)}'"
    workstation.write({"config": staging(cluster, plugin(script, interactiveMode="Always"))})
    program = "from gpusteward.cli.options import Target; print(Target('config', None, '').helm.run('ls', '-ojson'))"
    ours, theirs = pty.openpty()
    with os.fdopen(ours), os.fdopen(theirs) as terminal:
        options = {"stdin": terminal, "stderr": terminal, "env": cluster.environment(), "text": True}
        assert subprocess.check_output([sys.executable, "-c", program], **options).strip() == "[]"
