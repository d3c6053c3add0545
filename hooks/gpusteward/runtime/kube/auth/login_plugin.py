"""Runs a user's `exec` plugin, which prints a credential. No message shows the plugin's arguments or output."""

import base64
import json
import math
import os
import shutil
import subprocess
from collections.abc import Mapping
from datetime import datetime
from typing import Literal

from pydantic import Field

from gpusteward.runtime.kube.auth.credential import Credential, LoginFailed, bearer, file_or_data
from gpusteward.runtime.kube.auth.kubeconfig import Access
from gpusteward.runtime.kube.auth.kubeconfig_format import Cluster, Exec, Section, UnusableConfig
from gpusteward.runtime.kube.objects import Obj

_GROUP = "client.authentication.k8s.io"
_V1, _V1BETA1 = f"{_GROUP}/v1", f"{_GROUP}/v1beta1"


class _Status(Section):
    token: str = ""
    certificate: str = Field("", alias="clientCertificateData")
    key: str = Field("", alias="clientKeyData")
    expiration: str = Field("", alias="expirationTimestamp")


class _Answer(Section):
    api_version: str = Field("", alias="apiVersion")
    kind: Literal["ExecCredential"] = "ExecCredential"
    status: _Status = _Status()


def check(plugin: Exec) -> None:
    if not plugin.command or not all(variable.name for variable in plugin.env):
        raise UnusableConfig("its exec needs a command, and a name for each variable in env")
    if plugin.api_version not in (_V1, _V1BETA1):
        raise UnusableConfig(f"its exec needs the apiVersion {_V1} or {_V1BETA1}; kubectl supports no other")
    if _mode(plugin) not in ("Never", "IfAvailable", "Always"):
        raise UnusableConfig("its exec needs an interactiveMode of Never, IfAvailable or Always")


def log_in(access: Access, environ: Mapping[str, str]) -> Credential:
    plugin = access.user.exec
    assert plugin
    spec: Obj = {"interactive": _mode(plugin) != "Never" and os.isatty(0)}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(access.cluster)
    try:
        return _credential_in(_Answer.parse(_run(plugin, spec, environ)), plugin)
    except UnusableConfig as error:
        raise LoginFailed(f"the login plugin {plugin.command} gave an unusable answer: {error}") from None


def _run(plugin: Exec, spec: Obj, environ: Mapping[str, str]) -> bytes:
    who = f"the login plugin {plugin.command}"
    if _mode(plugin) == "Always" and not spec["interactive"]:
        raise LoginFailed(f"{who} needs a terminal, and standard input is none")
    # As in kubectl, the program is looked up on our own PATH, even if `env` gives the plugin another.
    if not (program := shutil.which(plugin.command, path=environ.get("PATH"))):
        raise LoginFailed(f"{who} is not installed, or may not be run. {plugin.install_hint}".strip())
    request = json.dumps({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec})
    try:
        # The plugin inherits standard error, for its prompts. There is no time limit, as a person may be logging in.
        result = subprocess.run(
            [plugin.command, *plugin.args],
            executable=program,
            env={**environ, **{each.name: each.value for each in plugin.env}, "KUBERNETES_EXEC_INFO": request},
            stdin=None if spec["interactive"] else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
    except (OSError, ValueError) as error:
        raise LoginFailed(f"{who} cannot be started: {getattr(error, 'strerror', error)}") from None
    if result.returncode:
        raise LoginFailed(f"{who} failed with exit status {result.returncode}")
    return result.stdout


def _credential_in(answer: _Answer, plugin: Exec) -> Credential:
    status = answer.status
    if answer.api_version != plugin.api_version:
        raise UnusableConfig(f"it is no ExecCredential of {plugin.api_version}")
    if bool(status.certificate) != bool(status.key) or not (status.token.strip() or status.key):
        raise UnusableConfig("it needs a token, or a certificate with its key")
    try:
        expires = datetime.fromisoformat(status.expiration).timestamp() if status.expiration else math.inf
    except ValueError:
        raise UnusableConfig("its expirationTimestamp is no time") from None
    key_pair = f"{status.certificate}\n{status.key}".encode(errors="replace") if status.key else b""
    return Credential(bearer(status.token) if status.token else "", key_pair, expires)


def _mode(plugin: Exec) -> str:
    return plugin.interactive_mode or ("IfAvailable" if plugin.api_version == _V1BETA1 else "")


def _cluster_info(cluster: Cluster) -> Obj:
    ca = file_or_data("certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data)
    fields = cluster.model_dump(
        by_alias=True,
        exclude_defaults=True,
        include={"server", "tls_server_name", "insecure_skip_tls_verify", "proxy_url", "disable_compression"},
    )
    if ca:
        fields["certificate-authority-data"] = base64.b64encode(ca).decode()
    return fields | {"config": next((x.extension for x in cluster.extensions if x.name == f"{_GROUP}/exec"), None)}
