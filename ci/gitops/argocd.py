"""A running Argo CD, and what a user does with it."""

import secrets
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from gitops import applications, registry, servers, settings, status
from gitops.applications import PARENT
from gitops.repository import Repository
from gitops.settings import APPLICATION, ARGOCD_NAMESPACE
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_sandbox.sandbox import Sandbox, start_sandbox
from gpusteward_sandbox.waiting import wait_for

Deletion = Literal["prune", "foreground", "background", "non-cascading"]

_CASCADE = "resources-finalizer.argocd.argoproj.io"
_REFRESH = "argocd.argoproj.io/refresh"
# This limit only ends a failing test. It covers a sync with all its retries on a busy machine.
_SECONDS = 360


class ArgoCD:
    def __init__(self, cluster: Sandbox, folder: Path, registry_ca: Path) -> None:
        self.cluster = cluster
        self._folder = folder
        self._registry_ca = registry_ca
        self._git = Repository(folder / "git")
        # All tests share the registry.
        self._charts = f"{registry.HOST}/{secrets.token_hex(8)}/charts"

    def publish(self, chart: Path, version: str | None = None) -> None:
        """Packages and pushes a chart folder, under its own version unless given another."""
        dist = Path(tempfile.mkdtemp(dir=self._folder))
        versions = [f"--version={version}", f"--app-version={version}"] if version else []
        self.cluster.run("helm4", "package", "--destination", dist, *versions, chart)
        trust = {"SSL_CERT_FILE": str(self._registry_ca)}
        self.cluster.run("helm4", "push", *dist.iterdir(), f"oci://{self._charts}", env=trust)

    def check_crds(self, chart: str, version: str) -> subprocess.CompletedProcess[str]:
        """`gpusteward crds check` of a published chart."""
        command = [sys.executable, "-m", "gpusteward", "crds", "check", f"--chart=oci://{self._charts}/{chart}"]
        env = self.cluster.environment() | {"SSL_CERT_FILE": str(self._registry_ca)}
        return subprocess.run([*command, f"--version={version}"], env=env, capture_output=True, text=True)

    def example(self, name: str, version: str | None = None, values: Obj | None = None) -> Obj:
        """A shipped Application with our addresses. The values are merged into its own."""
        source: Obj = {"targetRevision": version} if version else {}
        if values:
            source["helm"] = {"valuesObject": values}
        return dict(merged(applications.shipped(name, self._charts), {"spec": {"source": source}}))

    def commit(self, *apps: Obj) -> None:
        """Adds or replaces Applications in one commit. The others stay."""
        self._git.commit(changed=apps)
        self._tell_parent()

    def delete(self, name: str, how: Deletion = "prune") -> None:
        """Starts a deletion. `prune` takes the file out of Git; the other ways are those of `argocd app delete`."""
        if how == "prune":
            self._git.commit(removed=[name])
            self._tell_parent()
            return
        # The parent's automated sync would recreate the Application. The next commit turns that sync on again.
        self.cluster.patch(self.get(PARENT), {"spec": {"syncPolicy": {"automated": None}}})
        self.wait(PARENT, status.is_idle, "end its sync")
        self._git.commit(removed=[name])
        self.refresh(PARENT)
        app = self.get(name)
        others = [entry for entry in app["metadata"].get("finalizers", ()) if not entry.startswith(_CASCADE)]
        cascade = [] if how == "non-cascading" else [f"{_CASCADE}/{how}"]
        self.cluster.delete(self.cluster.patch(app, {"metadata": {"finalizers": cascade + others}}))

    def get(self, name: str) -> Obj:
        if app := self._find(name):
            return app
        raise Problem(f"there is no Application {name}")

    def refresh(self, name: str) -> Obj:
        """Makes Argo CD compare Git and the cluster now, and returns the result."""
        self.cluster.patch(self.get(name), {"metadata": {"annotations": {_REFRESH: "normal"}}})
        return self.wait(name, lambda app: not dig(app, "metadata", "annotations", _REFRESH), "be refreshed")

    def wait(self, name: str, condition: Callable[[Obj], object], what: str) -> Obj:
        """Returns the Application once it has the source of the last commit, and meets a condition."""

        def probe() -> Obj | None:
            app = self._find(name)
            return app if app and self._is_current(app) and condition(app) else None

        return wait_for(probe, f"{name} to {what}", _SECONDS)

    def wait_synced(self, *names: str) -> None:
        """Until these, or all in Git and the parent, are synced and healthy with every hook done. A failure raises."""
        for name in names or (*self._git.applications, PARENT):
            app = self.wait(name, lambda app: status.is_synced(app) or status.has_failed(app), "finish its sync")
            if status.has_failed(app):
                raise Problem(f"Argo CD has given up on {status.describe(app)}")

    def wait_gone(self, name: str) -> None:
        wait_for(lambda: not self._find(name), f"{name} to go", _SECONDS)

    def log(self) -> str:
        return (self._folder / f"{servers.CONTROLLER}.log").read_text()

    def _find(self, name: str) -> Obj | None:
        return self.cluster.get(APPLICATION, name, ARGOCD_NAMESPACE)

    def _is_current(self, app: Obj) -> bool:
        name = app["metadata"]["name"]
        if name == PARENT:
            return bool(dig(app, "status", "sync", "revision") == self._git.head)
        return (
            name not in self._git.applications
            or app["spec"]["source"] == self._git.applications[name]["spec"]["source"]
        )

    def _tell_parent(self) -> None:
        """Refreshes the parent, as a Git webhook would. Argo CD itself looks at Git every few minutes."""
        parent = applications.parent(self._git.url)
        if not self._find(PARENT):
            self.cluster.create(parent)
            return
        self.refresh(PARENT)
        # Only now, or a parent that `delete` has stopped would sync the commit before this one.
        self.cluster.patch(parent, {"spec": parent["spec"]})


@contextmanager
def start_argocd(version: str, registry_ca: Path) -> Iterator[ArgoCD]:
    """A new cluster, Argo CD and Git repository, with the charts of this checkout in the registry."""
    with start_sandbox() as cluster:
        folder = cluster.plane.folder / "argocd"
        folder.mkdir()
        settings.install(cluster)
        with servers.running(cluster.plane, version, folder, registry_ca):
            argo = ArgoCD(cluster, folder, registry_ca)
            argo.publish(crds_chart())
            argo.publish(main_chart())
            yield argo
