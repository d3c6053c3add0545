"""Each kubeconfig is given to the real kubectl and to us, and the servers must not be able to tell us apart."""

import json
import os
import traceback

import pytest
import yaml

from gpusteward.runtime.errors import Problem
from gpusteward_render.errors import InputError
from tests.runtime.kube.recording_servers import RENEWED, jwt
from tests.runtime.kube.workstation import SECRET, V1, answer, config, plugin, printing

AT_A, AT_B = {"at": "a", "as": "t"}, {"at": "b", "as": "u"}
PROD = config({"token": "u"}, {"server": "$b"}, "prod")
NO_CA = {"certificate-authority": None}
ANN = {"client-certificate": "$pki/ann.crt", "client-key": "$pki/ann.key"}
# This address reaches the local machine but, unlike loopback, is not exempt from proxies.
FAR = {"server": "https://0.0.0.0:$a_port", "tls-server-name": "127.0.0.1"}
FAILING = plugin("exit 3")
GROUPS = {"as": "zoë", "as-groups": ["a,b", "c"]}
AS_GROUPS = {"impersonate-user": ["zoë"], "impersonate-group": ["a,b", "c"]}
VALID, EXPIRED = jwt("valid", 2**33), jwt("expired", 1)
BY_HAND = """\
current-context: gone
current-context: &name "x"
preferences: {colors: yes}
contexts: [{name: *name, context: {cluster: x, user: x, namespace: other}}]
clusters:
- name: x
  cluster: {<<: {server: $a}, insecure-skip-tls-verify: y, Server: $b, proxy-url: ~}
users: [{name: x, user: {token: 2001-01-01, unknown: 1}}]
---
current-context: second document
"""


def case(name, main, expected, files=None, env=None, **flags):
    return pytest.param({"config": main} | (files or {}), env or {}, flags, expected, id=name)


def via(proxy, to="0.0.0.0", login=""):
    return AT_A | {"via": proxy, "to": to, "login": login}


def oidc(**settings):
    known = {"idp-issuer-url": "$b", "idp-certificate-authority": "$pki/ca.crt", "client-id": "cli"}
    settings = known | {"client-secret": "secret word"} | {k.replace("_", "-"): v for k, v in settings.items()}
    return {"auth-provider": {"name": "oidc", "config": settings}}


FILES = [
    case("the first file's context", config(), AT_A, {"prod": PROD}, {"KUBECONFIG": "config:prod"}),
    case("the other order", config(), AT_B, {"prod": PROD}, {"KUBECONFIG": "prod:config"}),
    case("--context", config(), AT_B, {"prod": PROD}, {"KUBECONFIG": "config:prod"}, context="prod"),
    case("--kubeconfig is not merged", config(), AT_B, {"prod": PROD}, kubeconfig="prod"),
    case("missing, empty, repeated", "", AT_B, {"prod": PROD}, {"KUBECONFIG": ":absent:config::prod:prod"}),
    case(
        "the first with a current context",
        config(**{"current-context": ""}),
        AT_B,
        {"prod": PROD},
        {"KUBECONFIG": "config:prod"},
    ),
    case(
        "entries of one name are not mixed",
        config(),
        AT_A,
        {"more": config({"token": "u", "as": "root"}, {"server": "$b", "proxy-url": "$plain"})},
        {"KUBECONFIG": "config:more"},
    ),
    case(
        "paths start at the entry's own file",
        config(users=None),
        {"at": "a", "as": "near"},
        {"sub/users": config({"tokenFile": "absent/../token"}), "sub/token": "near\n", "token": "far"},
        {"KUBECONFIG": "config:sub/users"},
    ),
    case("the home folder", config(), AT_B, {"home/.kube/config": PROD}, {"KUBECONFIG": ""}),
    case(
        "a file wins over the pod",
        config(),
        AT_B,
        {"home/.kube/config": PROD},
        {"KUBECONFIG": "", "KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "$a_port"},
    ),
    case("KUBERNETES_MASTER", "", {"at": "plain"}, env={"KUBERNETES_MASTER": "$plain"}),
    case("YAML by hand", BY_HAND, {"at": "a", "as": "2001-01-01"}),
]
SERVERS = [
    case("a path", config(None, {"server": "$a//k8s/./c-1/?x=1#y"}), AT_A | {"at": "a/k8s/c-1"}),
    case("capitals and a slash", config(None, {"server": "HTTPS://127.0.0.1:$a_port/"}), AT_A),
    case("no scheme", config(None, {"server": "127.0.0.1:$plain_port"}), {"at": "plain"}),
    case("a login in the URL", config(None, {"server": "https://n:p%40@127.0.0.1:$a_port"}), AT_A | {"as": "n:p@"}),
    case("no token in the clear", config(None, {"server": "http://0.0.0.0:$plain_port"}), {"at": "plain"}),
    case("no plugin in the clear", config(FAILING, {"server": "http://0.0.0.0:$plain_port"}), {"at": "plain"}),
    case("CA data", config(None, NO_CA | {"certificate-authority-data": "$ca_crt_data\n"}), AT_A),
    case("the server's own certificate", config(None, {"certificate-authority": "$pki/server.crt"}), AT_A),
    case("the system's CAs", config(None, NO_CA), AT_A, env={"SSL_CERT_FILE": "$pki/ca.crt"}),
    case("tls-server-name", config(None, FAR), AT_A),
    case("insecure", config(None, NO_CA | {"insecure-skip-tls-verify": True, "tls-server-name": "other"}), AT_A),
    case("disable-compression", config(None, {"disable-compression": True}), AT_A),
]
PROXIES = [
    case("proxy-url", config(None, FAR | {"proxy-url": "$plain"}), via("plain"), env={"HTTPS_PROXY": "$socks"}),
    case("over NO_PROXY", config(None, {"proxy-url": "$plain"}), via("plain", "127.0.0.1"), env={"NO_PROXY": "*"}),
    case("an https proxy", config(None, FAR | {"proxy-url": "$b"}), via("b")),
    case(
        "a proxy's login",
        config(None, FAR | {"proxy-url": "http://n:p%40@127.0.0.1:$plain_port"}),
        via("plain", login="n:p@"),
    ),
    case(
        "socks5 resolves the name",
        config(
            None, FAR | {"server": "https://localhost:$a_port", "proxy-url": "socks5://n:p%40@127.0.0.1:$socks_port"}
        ),
        via("socks", "localhost", "n:p@"),
    ),
    case(
        "groups by a proxy",
        config(GROUPS, {"server": "http://0.0.0.0:$a_port", "proxy-url": "$plain"}),
        {"at": "plain"} | AS_GROUPS,
    ),
    case("capitals first", config(None, FAR), via("socks"), env={"HTTPS_PROXY": "$socks", "https_proxy": "$plain"}),
    case("a bare address", config(None, FAR), via("plain"), env={"https_proxy": "127.0.0.1:$plain_port"}),
    case("not for https", config(None, FAR), AT_A, env={"HTTP_PROXY": "$plain", "ALL_PROXY": "$plain"}),
    case("not for loopback", config(), AT_A, env={"HTTPS_PROXY": "$plain"}),
    case("an exempt network", config(None, FAR), AT_A, env={"HTTPS_PROXY": "$plain", "no_proxy": "x, 0.0.0.0/8"}),
    case("an exempt port", config(None, FAR), AT_A, env={"HTTPS_PROXY": "$plain", "NO_PROXY": "0.0.0.0:$a_port"}),
    case("another port", config(None, FAR), via("plain"), env={"HTTPS_PROXY": "$plain", "NO_PROXY": "0.0.0.0:1,.0"}),
]
USERS = [
    case("tokenFile wins", config({"token": "u", "tokenFile": "token"}), AT_A, {"token": " t\n"}),
    case("token, if the file is absent", config({"token": "t", "tokenFile": "token"}), AT_A),
    case("a password", config({"username": "zoë", "password": "p:w"}), {"at": "a", "as": "zoë:p:w"}),
    case("a certificate", config(ANN), {"at": "a", "certificate": "ann"}),
    case(
        "certificate data and a token",
        config({"client-certificate-data": "$bob_crt_data", "client-key-data": "$bob_key_data", "token": "t"}),
        AT_A | {"certificate": "bob"},
    ),
    case("a key alone", config({"token": "t", "client-key": "absent"}), AT_A),
    case(
        "impersonation",
        config({"token": "t", "as-uid": "7", "as-user-extra": {"x.io/a b%": ["1", "2"]}} | GROUPS),
        AT_A | AS_GROUPS | {"impersonate-uid": ["7"], "impersonate-extra-x.io%2fa%20b%25": ["1", "2"]},
    ),
    case("a plugin", config(printing(answer(token="t"))), AT_A),
    case("a v1 plugin", config(printing(answer(V1, token="t"), apiVersion=V1, interactiveMode="Never")), AT_A),
    case("a plugin's YAML", config(printing(yaml.dump(json.loads(answer(token="t"))))), AT_A),
    case(
        "a plugin beside the file",
        config(users=[]),
        AT_A,
        {"sub/users": config(plugin("", command="./login")), "sub/login": f"#!/bin/sh\necho '{answer(token='t')}'"},
        {"KUBECONFIG": "config:sub/users"},
    ),
    case(
        "a plugin is found on our PATH",
        config(plugin(f"echo '{answer(token='t')}'", env=[{"name": "PATH", "value": "/nonexistent"}])),
        AT_A,
    ),
    case("a token wins over a plugin", config(FAILING | {"token": "t"}), AT_A),
    case("a certificate wins over a plugin", config(FAILING | ANN), {"at": "a", "certificate": "ann"}),
    case("oidc", config(oidc(id_token=VALID)), {"at": "a", "as": VALID}),
    case("a token wins over oidc", config(oidc(id_token=VALID) | {"token": "t"}), AT_A),
]


@pytest.mark.parametrize(("files", "env", "flags", "expected"), [*FILES, *SERVERS, *PROXIES, *USERS])
def test_the_server_user_and_proxy_are_the_same_as_kubectls(workstation, files, env, flags, expected):
    workstation.write(files)
    workstation.set(env)
    assert workstation.kubectl(**flags) == expected
    assert workstation.ours(**flags) == expected


TOKEN = {"token": SECRET}
REFUSED = [
    case("no such context", config(TOKEN), "no context 'other'", context="other"),
    case("no such current context", config(TOKEN, **{"current-context": "other"}), "no context 'other'"),
    case("--kubeconfig is one file", config(TOKEN), "No such file", kubeconfig=f"config{os.pathsep}config"),
    case(
        "a later file is broken",
        config(),
        "bad: it is not valid YAML",
        {"bad": f"a: [{SECRET}"},
        {"KUBECONFIG": "config:bad"},
    ),
    case("a name twice", config(users=[{"name": "x", "user": TOKEN}] * 2), "2 users are named 'x'"),
    case("another kind", config(TOKEN, kind="Pod"), "kind: "),
    case("a wrong type", config({"token": [SECRET]}), "users.0.user.token: "),
    case("a quoted boolean", config(TOKEN, NO_CA | {"insecure-skip-tls-verify": "false"}), "valid boolean"),
    case("no base64", config({"client-key-data": SECRET}), "client-key-data: it is not base64"),
    case("no such user", config(users=[]), "user 'x' is not defined"),
    case("no credentials", config({}), "user 'x' has no credentials"),
    case("a path without a scheme", config(TOKEN, {"server": "127.0.0.1:$plain_port/x"}), "its server is neither"),
    case("a bad port", config(TOKEN, {"server": f"https://n:{SECRET}@127.0.0.1:x"}), "its server is neither"),
    case("an unknown CA", config(TOKEN, NO_CA), "certificate verify failed"),
    case(
        "only the named CA",
        config(TOKEN, {"certificate-authority": "$pki/ann.crt"}),
        "certificate verify failed",
        env={"SSL_CERT_FILE": "$pki/ca.crt"},
    ),
    case("another name", config(TOKEN, {"tls-server-name": "other"}), "mismatch"),
    case("another name by a proxy", config(TOKEN, {"server": FAR["server"], "proxy-url": "$b"}), "mismatch"),
    case("a CA twice", config(TOKEN, {"certificate-authority-data": "$ca_crt_data"}), "both certificate-authority"),
    case("a CA and insecure", config(TOKEN, {"insecure-skip-tls-verify": True}), "both a certificate authority"),
    case("a CA that is none", config(TOKEN, {"certificate-authority": "$pki/ann.key"}), "holds no certificate"),
    case("socks4", config(TOKEN, {"proxy-url": f"socks4://n:{SECRET}@127.0.0.1:$socks_port"}), "its proxy-url"),
    case("a token and a password", config(TOKEN | {"username": "n", "password": SECRET}), "both a token"),
    case("a token for a path", config({"tokenFile": SECRET}), "cannot read its tokenFile: No such file"),
    case("an empty tokenFile", config({"tokenFile": "token"}), "is empty", {"token": "\n"}),
    case("no key", config({"client-certificate": "$pki/ann.crt"}), "needs client-key"),
    case("another's key", config(ANN | {"client-key": "$pki/bob.key"}), "not a matching"),
    case("groups of nobody", config(TOKEN | {"as-groups": ["g"]}), "need `as`"),
    case("a line break in a name", config(TOKEN | {"as": "a\nb"}), "control character"),
    case("gcp", config({"auth-provider": {"name": "gcp", "config": {"access-token": SECRET}}}), "gke-gcloud-auth"),
    case("azure", config(TOKEN | {"auth-provider": {"name": "azure"}}), "kubelogin"),
    case("a plugin and a provider", config(FAILING | oidc()), "both exec and auth-provider"),
    case("v1alpha1", config(plugin("", apiVersion=f"{V1}alpha1")), "kubectl supports no other"),
    case("v1 with no mode", config(printing(answer(V1, token=SECRET), apiVersion=V1)), "needs an interactiveMode"),
    case("a failed plugin", config(plugin(f"echo '{answer(token=SECRET)}'; exit 3")), "failed with exit status 3"),
    case("a missing plugin", config(plugin("", command="absent", installHint="Ask Ann.")), "be run. Ask Ann."),
    case("no terminal", config(printing(answer(token=SECRET), interactiveMode="Always")), "needs a terminal"),
    case("a bare token", config(printing(SECRET)), "unusable answer"),
    case("silence", config(printing("")), "unusable answer"),
    case("no token", config(printing(answer())), "needs a token"),
    case("half a pair", config(printing(answer(token="t", clientKeyData=SECRET))), "a certificate with its key"),
    case("another version", config(printing(answer(V1, token=SECRET))), "no ExecCredential of"),
    case("no time", config(printing(answer(token="t", expirationTimestamp=SECRET))), "is no time"),
    case("oidc with no JWT", config(oidc(id_token=SECRET)), "is no JWT"),
    case("oidc with no refresh token", config(oidc(id_token=EXPIRED)), "log in again"),
    case("oidc with a spent one", config(oidc(refresh_token=SECRET)), "gave no new id-token (HTTP 400)"),
    case("oidc, locked", config(oidc(refresh_token="first")), "config.lock", {"config.lock": ""}),
]


@pytest.mark.parametrize(("files", "env", "flags", "words"), REFUSED)
def test_what_kubectl_refuses_is_refused_with_its_cause_and_no_secret(workstation, files, env, flags, words):
    workstation.write(files)
    workstation.set(env)
    assert workstation.kubectl(**flags) is None
    workstation.seen.clear()
    with pytest.raises((InputError, Problem)) as refusal:
        workstation.ours(**flags)
    assert words in str(refusal.value)
    assert SECRET not in "".join(traceback.format_exception(refusal.value))
    assert [record for record in workstation.seen if "at" in record] == []


def test_a_plugin_may_give_a_certificate(workstation, servers):
    pair = {"clientCertificateData": "bob.crt", "clientKeyData": "bob.key"}
    workstation.write(
        {"config": config(printing(answer(**{k: (servers[0] / v).read_text() for k, v in pair.items()})))}
    )
    assert workstation.ours() == workstation.kubectl() == {"at": "a", "certificate": "bob"}


@pytest.mark.parametrize("provide", [True, False])
def test_a_plugin_gets_the_same_exec_info_as_from_kubectl(workstation, provide):
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": ["x", 1]}}
    cluster = FAR | {"proxy-url": "$plain", "disable-compression": True, "extensions": [extension]}
    script = f"echo \"$KUBERNETES_EXEC_INFO\" > told; echo '{answer(token='t')}'"
    workstation.write({"config": config(plugin(script, provideClusterInfo=provide), cluster)})
    told = [
        (call(), json.loads((workstation.folder / "told").read_text()))
        for call in (workstation.kubectl, workstation.ours)
    ]
    assert told[0] == told[1]
    assert ("cluster" in told[1][1]["spec"]) == provide


@pytest.mark.parametrize("issuer", ["$b/", "$b/form"])
def test_renewed_oidc_tokens_are_saved_for_kubectl(workstation, issuer):
    user = oidc(id_token=EXPIRED, refresh_token="first", idp_issuer_url=issuer)
    (workstation.folder / "link").symlink_to("users")
    workstation.set({"KUBECONFIG": "config:link"})
    saved = []
    for call in (workstation.kubectl, workstation.ours):
        workstation.write({"config": config(users=[]), "users": config(user)})
        assert call() == {"at": "a", "as": RENEWED}
        saved.append(yaml.safe_load((workstation.folder / "users").read_text())["users"])
    assert saved[0] == saved[1]
    assert saved[1][0]["user"]["auth-provider"]["config"]["refresh-token"] == "second"
    assert workstation.kubectl() == {"at": "a", "as": RENEWED}
    assert (workstation.folder / "users").stat().st_mode & 0o777 == 0o700
    assert sorted(file.name for file in workstation.folder.iterdir()) == ["config", "home", "link", "users"]
