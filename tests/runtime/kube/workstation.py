"""A user's machine, with kubeconfig files and variables. kubectl and gpusteward call the recording servers from it."""

import base64
import json
import os
import subprocess
from string import Template

from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward_sandbox.tools import tool

V1, V1BETA1 = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
SECRET = "secret-word"


def config(user=None, cluster=None, name="x", **top):
    cluster = {"server": "$a", "certificate-authority": "$pki/ca.crt"} | (cluster or {})
    return {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": {"token": "t"} if user is None else user}],
    } | top


def answer(version=V1BETA1, **status):
    return json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})


def plugin(script, **fields):
    return {"exec": {"apiVersion": V1BETA1, "command": "sh", "args": ["-c", script, SECRET]} | fields}


def printing(text, **fields):
    return plugin('printf %s "$ANSWER"', env=[{"name": "ANSWER", "value": text}], **fields)


class Workstation:
    """Expands placeholders in files and variables.

    $NAME is a server's URL, $NAME_port is its port, and $FILE_data is a certificate or key in base64.
    """

    def __init__(self, folder, pki, servers, seen, monkeypatch):
        self.folder, self.seen, self._monkeypatch = folder, seen, monkeypatch
        self._words = {"pki": pki, "here": folder}
        for server in servers:
            self._words |= {server.name: server.url, f"{server.name}_port": server.server_port}
        for file in pki.iterdir():
            self._words[f"{file.stem}_{file.suffix[1:]}_data"] = base64.b64encode(file.read_bytes()).decode()
        for name in [name for name in os.environ if name.startswith("KUBE") or name.upper().endswith("_PROXY")]:
            monkeypatch.delenv(name)
        self._kubectl = tool("kubectl")
        monkeypatch.chdir(folder)
        self.set({"HOME": "$here/home", "KUBECONFIG": "config"})

    def write(self, files):
        for name, content in files.items():
            (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(self._filled(content if isinstance(content, str) else json.dumps(content)))
            file.chmod(0o700)

    def set(self, variables):
        for name, value in variables.items():
            self._monkeypatch.setenv(name, self._filled(value))

    def kubectl(self, kubeconfig=None, context=None):
        """What the servers saw of kubectl's request, or None if kubectl failed."""
        flags = [f"--{flag}={value}" for flag, value in (("kubeconfig", kubeconfig), ("context", context)) if value]
        self.seen.clear()
        result = subprocess.run([self._kubectl, "version", *flags], stdin=subprocess.DEVNULL, capture_output=True)
        return None if result.returncode else self._all_seen()

    def ours(self, kubeconfig=None, context=None):
        return self.call(Connection(kubeconfig, context))

    def call(self, connection):
        self.seen.clear()
        Client(connection).request("GET", "/version")
        return self._all_seen()

    def _all_seen(self):
        return {key: value for record in self.seen for key, value in record.items()}

    def _filled(self, text):
        return Template(text).safe_substitute(self._words)
