"""Today's code and that of a release, through their command lines."""

import os
import sys
from contextlib import contextmanager

from gpusteward.runtime.kube.kinds import CRD
from gpusteward.runtime.kube.objects import dig, name_of
from gpusteward_render.charts import CHECKOUT
from gpusteward_render.crds import our_crds
from gpusteward_render.documents import read_objects
from gpusteward_sandbox.released import VERSION, python_path
from gpusteward_sandbox.waiting import wait_for
from tests.support.cli import gpusteward
from tests.support.objects import NS
from tests.support.released import released_or_skip
from tests.support.steward import Steward


class Program:
    def run(self, *args):
        code, output = self._run(*args)
        assert code == 0, output
        return output

    def reconcile(self, gate=None, *, may_fail=False):
        """Runs every reconciler until nothing more can be done."""
        code, output = self._run("reconcile", "--kubeconfig", self._kubeconfig(gate))
        assert "Changes: " in output and "with work left" not in output, output
        assert code == 0 or may_fail, output

    def reconcile_until(self, probe):
        def is_there():
            self.reconcile()
            return probe()

        wait_for(is_there, "the reconcilers to get there", 240)

    @contextmanager
    def agent(self, node, host, state_folder):
        plane = self._cluster.plane
        options = ["--node", node, "--host-root", str(host.root), "--state-dir", str(state_folder)]
        env = {
            "KUBECONFIG": str(self._cluster.kubeconfig),
            "PYTHONPATH": os.pathsep.join([python_path(self._tree), host.python_path]),
        }
        process = plane.launch([sys.executable, "-m", "gpusteward", "agent", *options], plane.folder / "agent.log", env)
        try:
            yield
        finally:
            process.terminate()
            process.wait()


class Today(Program):
    """Today's code. It reconciles with the permissions that the chart gives the controller."""

    def __init__(self, cluster):
        self._cluster = cluster
        self._tree = CHECKOUT
        self._kubeconfig = Steward(cluster).kubeconfig

    def _run(self, *args):
        result = gpusteward(*args, cluster=self._cluster)
        return result.exit_code, result.output


class Released(Program):
    def __init__(self, cluster, version=VERSION):
        self._cluster = cluster
        self._tree = released_or_skip(version)
        assert self.run("--version").split()[-1] == version

    def install(self):
        self._cluster.create_crds(crds_in(self._tree))
        self._cluster.create_namespace(NS)

    def _kubeconfig(self, gate):
        plane = self._cluster.plane
        return plane.write_kubeconfig("released", {"token": plane.admin_token}, gate and gate.url)

    def _run(self, *args):
        result = self._cluster.gpusteward(*args, tree=self._tree)
        assert "Traceback" not in result.stderr, result.stderr
        return result.returncode, result.stdout + result.stderr


def crds_in(tree):
    return [
        crd for path in sorted(tree.glob("charts/gpusteward/charts/crds/crds/*.yaml")) for crd in read_objects(path)
    ]


def apply_todays_crds(cluster):
    for crd in our_crds():
        cluster.client.apply(crd, manager="sandbox")

    def is_served(crd):
        conditions = dig(cluster.get(CRD, name_of(crd)), "status", "conditions", default=())
        return any((c["type"], c["status"]) == ("Established", "True") for c in conditions)

    wait_for(lambda: all(map(is_served, our_crds())), "today's CRDs")
