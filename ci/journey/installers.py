"""Two installers: Helm, and `kubectl apply` of rendered manifests. Argo CD's is in ci/gitops/tests."""

import json
from pathlib import Path

from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DEPLOYMENT, JOB
from gpusteward.runtime.kube.objects import condition_of
from gpusteward_render.charts import CHECKOUT
from gpusteward_sandbox import released
from gpusteward_sandbox.sandbox import Sandbox
from gpusteward_sandbox.waiting import wait_for
from journey.story import NS, VALUES


def charts_of(version: str) -> tuple[Path, Path]:
    """The CRDs chart and the main chart."""
    tree = released.released_tree(version) if version in released.COMMITS else CHECKOUT
    return tree / "crds-chart", tree / "charts" / "gpusteward"


class Helm:
    ways_of_deleting = ("--wait", "--no-hooks", "--cascade=foreground", "the policy first", "by hand")

    def __init__(self, cluster: Sandbox, program: str) -> None:
        self._cluster = cluster
        self._program = program

    def install(self, version: str) -> None:
        crds, main = charts_of(version)
        self._helm("upgrade", "--install", "gpusteward-crds", crds, "--create-namespace")
        self._helm("upgrade", "--install", "gpusteward", main, "-f", "-", stdin=json.dumps(VALUES))

    def roll_back(self, version: str) -> None:
        self._helm("rollback", "gpusteward", "1")

    def delete(self, way: str) -> None:
        if way == "the policy first":
            delete_the_policy(self._cluster)
        if way != "by hand":
            self._helm("uninstall", "gpusteward", way if way.startswith("--") else "--wait")

    def _helm(self, *args: str | Path, stdin: str = "") -> None:
        self._cluster.run(self._program, *args, "-n", NS, "--timeout=240s", stdin=stdin)


class Applied:
    ways_of_deleting = ("background", "foreground", "by hand")

    def __init__(self, cluster: Sandbox) -> None:
        self._cluster = cluster
        self._manifest = ""
        cluster.create_namespace(NS)

    def install(self, version: str) -> None:
        self._cluster.run("kubectl", "apply", "--server-side", "-f", "-", stdin=self._render(charts_of(version)[0]))
        self._cluster.await_crds()
        self._apply_main(version)

    def roll_back(self, version: str) -> None:
        self._apply_main(version)

    def delete(self, way: str) -> None:
        if way != "by hand":
            flags = (f"--cascade={way}", "--wait=false", "--ignore-not-found")
            self._cluster.run("kubectl", "delete", *flags, "-f", "-", stdin=self._manifest)
            wait_for(lambda: not self._cluster.all(DEPLOYMENT, NS), "the controller to go")

    def _apply_main(self, version: str) -> None:
        self._manifest = self._render(charts_of(version)[1], "-f", "-")
        self._cluster.run("kubectl", "apply", "-f", "-", stdin=self._manifest)

        def outcomes() -> list[bool] | None:
            jobs = self._cluster.all(JOB, NS, "app.kubernetes.io/name=gpusteward")
            ended = [job for job in jobs if condition_of(job, "Complete") or condition_of(job, "Failed")]
            return [True, *(bool(condition_of(job, "Complete")) for job in jobs)] if ended == jobs else None

        assert all(wait_for(outcomes, "the hooks' Jobs to end", 240))

    def _render(self, chart: Path, *flags: str) -> str:
        name = "gpusteward" if flags else "gpusteward-crds"
        return self._cluster.run("helm4", "template", name, chart, "-n", NS, *flags, stdin=json.dumps(VALUES)).stdout


def delete_the_policy(cluster: Sandbox) -> None:
    cluster.run("kubectl", "delete", "gscp", "--all", "--cascade=foreground", "--wait=false")
    wait_for(lambda: not cluster.all(CLUSTER_POLICY), "the policy to go")
    assert "its operands stay for pod default/trainer" in cluster.gpusteward("status", "-o", "json").stdout
