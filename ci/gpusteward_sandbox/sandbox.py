"""A running sandbox, and the ways to talk to it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from gpusteward.runtime.kube.kinds import CRD, NAMESPACE, SERVICE_ACCOUNT, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, condition_of, dig
from gpusteward_sandbox.controlplane import ControlPlane
from gpusteward_sandbox.etcd import Etcd
from gpusteward_sandbox.kubelet import Kubelet
from gpusteward_sandbox.released import python_path
from gpusteward_sandbox.tools import tool
from gpusteward_sandbox.waiting import wait_for


class Sandbox:
    def __init__(self, plane: ControlPlane, kubelet: Kubelet) -> None:
        self.plane = plane
        self.kubelet = kubelet
        self.etcd = Etcd(plane.etcd_url)
        # An administrator's access, for the program under test. `client` is the sandbox's own, and is not audited.
        self.kubeconfig = plane.kubeconfig
        self.client = plane.client
        self._audit_offset = 0

    def create(self, *objects: Obj) -> Obj:
        """Creates objects in order, as someone other than gpusteward, and returns the last."""
        for obj in objects:
            path = Kind.of(obj).path(obj["metadata"].get("namespace"))
            created = self.client.request("POST", path, {"fieldManager": "sandbox", "fieldValidation": "Strict"}, obj)
        return created

    def create_many(self, objects: Iterable[Obj]) -> None:
        with ThreadPoolExecutor(8) as pool:
            for _ in pool.map(lambda obj: bool(self.create(obj)), objects):
                pass

    def create_namespace(self, name: str, labels: dict[str, str] | None = None) -> None:
        self.create({"apiVersion": "v1", "kind": NAMESPACE.name, "metadata": {"name": name, "labels": labels}})
        wait_for(lambda: self.get(SERVICE_ACCOUNT, "default", name), f"the default account of {name}")

    def create_crds(self, crds: Sequence[Obj]) -> None:
        for crd in crds:
            self.create(crd)
        self.await_crds()

    def await_crds(self) -> None:
        """Waits until every CRD is established. `kubectl wait` fails on a CRD that has no conditions yet."""
        wait_for(lambda: all(map(_is_established, self.all(CRD))), "the CRDs")

    def get(self, kind: Kind, name: str, namespace: str | None = None) -> Obj | None:
        return self.client.get(Ref(kind, name, namespace))

    def all(self, kind: Kind, namespace: str | None = None, labels: str = "") -> list[Obj]:
        return list(self.client.items(kind, namespace, labels=labels))

    def patch(self, obj: Obj, changes: Obj, subresource: str = "") -> Obj:
        return self.client.patch(Ref.of(obj), changes, subresource=subresource, manager="sandbox")

    def delete(self, obj: Obj) -> None:
        self.client.delete(Ref.of(obj))

    def token_of(self, account: str, namespace: str) -> str:
        reply = self.client.request("POST", Ref(SERVICE_ACCOUNT, account, namespace).path("token"), body={"spec": {}})
        return str(reply["status"]["token"])

    def environment(self, helm: str = "helm4") -> dict[str, str]:
        return sandbox_environment(self.kubeconfig, helm)

    def run(
        self, program: str, *args: str | Path, check: bool = True, stdin: str = "", env: dict[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs `helm3`, `helm4` or `kubectl` as an administrator."""
        result = subprocess.run(
            [tool(program), *args], env=self.environment() | (env or {}), input=stdin, capture_output=True, text=True
        )
        if check and result.returncode:
            raise RuntimeError(f"{program} {' '.join(map(str, args))} failed:\n{result.stdout}{result.stderr}")
        return result

    def gpusteward(self, *args: str | Path, tree: Path | None = None) -> subprocess.CompletedProcess[str]:
        """Runs the command as an administrator, from this checkout or another."""
        env = self.environment() | ({"PYTHONPATH": python_path(tree)} if tree else {})
        command = [sys.executable, "-m", "gpusteward", *args]
        return subprocess.run(command, env=env, input="", capture_output=True, text=True, cwd=self.plane.folder)

    def requests(self) -> list[Obj]:
        """The audit log since `forget_requests`, without the sandbox's own requests. A watch appears as it starts."""
        with self.plane.audit_log.open("rb") as log:
            log.seek(self._audit_offset)
            events = [json.loads(line) for line in log if line.startswith(b'{"kind"') and line.endswith(b"\n")]
        return [event for event in events if (event["verb"] == "watch") == (event["stage"] == "ResponseStarted")]

    def writes(self) -> list[Obj]:
        """The requests that gpusteward sent to change something other than a Lease, whether or not they succeeded."""
        return [
            request
            for request in self.requests()
            if request["verb"] not in ("get", "list", "watch")
            and request.get("userAgent", "").startswith("gpusteward/")
            and dig(request, "objectRef", "resource") != "leases"
            and "dryRun=" not in request["requestURI"]
        ]

    def forget_requests(self) -> None:
        self._audit_offset = self.plane.audit_log.stat().st_size

    def reset(self, revision: int) -> None:
        """Removes everything created after a revision of etcd."""
        self.kubelet.reset(lambda: self.etcd.delete_created_after(revision))
        self.forget_requests()


def sandbox_environment(kubeconfig: Path, helm: str = "helm4") -> dict[str, str]:
    """An environment in which `helm`, `kubectl` and `gpusteward` reach the sandbox, and none of the user's setup."""
    home = kubeconfig.parent / "home"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HELM_", "KUBE"))}
    return inherited | {
        "KUBECONFIG": str(kubeconfig),
        "KUBECACHEDIR": str(home / "kube"),
        # No test may reach for a registry.
        "GPUSTEWARD_NFD_CHART": "none",
        "NO_PROXY": "127.0.0.0/8",
        "no_proxy": "127.0.0.0/8",
        "PATH": os.pathsep.join([str(tool(helm).parent), str(tool("kubectl").parent), os.environ.get("PATH", "")]),
        **{f"HELM_{part}_HOME": str(home / "helm") for part in ("CACHE", "CONFIG", "DATA")},
    }


@contextmanager
def start_sandbox(
    *, controllers: bool = True, audit: bool = True, durable: bool = False, api_flags: Sequence[str] = ()
) -> Iterator[Sandbox]:
    """With `controllers=False` there is only etcd and the API server: no controller manager, scheduler or kubelet."""
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="gpusteward-sandbox-"))
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        plane = ControlPlane(folder, audit=audit, durable=durable, api_flags=api_flags)
        stack.callback(plane.stop)
        plane.start(controllers=controllers)
        kubelet = Kubelet(plane)
        if controllers:
            kubelet.start()
            stack.callback(kubelet.stop)
        yield Sandbox(plane, kubelet)


def _is_established(crd: Obj | None) -> bool:
    return bool(crd and dig(condition_of(crd, "Established"), "status") == "True")
