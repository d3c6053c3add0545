"""Each installer's way to apply both charts. Helm is real, and Flux is the imitation.

Argo CD is `helm template` and kubectl's own code under its manager's name, which is what it runs. `make gitops` has the
real one.
"""

import json

from gpusteward.runtime.kube.kinds import CRD, JOB, POD, Kind, Ref
from gpusteward.runtime.kube.objects import ARGO_TRACKING, annotations_of, dig, key_of, name_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.documents import dump_yaml
from gpusteward_sandbox.waiting import wait_for
from tests.gitops.examples import CHARTS, example
from tests.gitops.flux import MANAGER, Flux
from tests.support.charts import template
from tests.support.objects import NS

ARGO_MANAGER = "argocd-controller"
MANAGERS = {"helm3": "helm", "helm4": "helm", "flux": MANAGER, "argo": ARGO_MANAGER, "argo-client-side": ARGO_MANAGER}
_ON = {"enabled": True}
# Values with which the main chart makes all that it can, but for the CronJob and our resources.
EVERYTHING = dict.fromkeys(("agent", "podDisruptionBudget", "networkPolicy", "resourceQuota"), _ON) | {
    "metrics": dict.fromkeys(("serviceMonitor", "alerts", "dashboard"), _ON),
    "podLabels": {"team": "a"},
}


class Installers:
    """With `hooks=False` nothing of ours helps, as with release 0.2.0."""

    def __init__(self, cluster, folder, charts=CHARTS):
        self.cluster, self._charts = cluster, charts
        self._flux = Flux(cluster, folder, charts)

    def apply(self, installer, chart, values, *, hooks=True):
        if installer == "flux":
            quick = {"disableWait": True, "disableHooks": not hooks}
            release = example(f"flux/{chart}", {"spec": {"install": quick, "upgrade": quick}})
            self._flux.reconcile(release | {"spec": release["spec"] | {"values": values}})
        elif installer.startswith("argo"):
            self._sync(chart, values, hooks, ["--server-side", "--force-conflicts"] * (installer == "argo"))
        else:
            flags = ["-n", NS, "--take-ownership", "--reset-values", "-f", "-", *["--no-hooks"] * (not hooks)]
            self.cluster.run(
                installer, "upgrade", "--install", chart, self._charts[chart], *flags, stdin=json.dumps(values)
            )

    def _sync(self, chart, values, hooks, flags):
        def apply(objects):
            command = ("apply", f"--field-manager={ARGO_MANAGER}", "--validate=false", *flags, "-f", "-")
            self.cluster.run("kubectl", *command, stdin=dump_yaml(*(_tracked(obj, chart) for obj in objects)))

        def run_hook(event):
            found = [obj for obj in rendered if hooks and event in _events(obj)]
            for obj in found:
                self.cluster.delete(obj)
            if found:
                apply(sorted(found, key=lambda obj: obj["kind"] == JOB.name))
                self._await(next(obj for obj in found if obj["kind"] == JOB.name))

        rendered = template(values, chart=self._charts[chart], release=chart)
        run_hook("pre-upgrade")
        apply(obj for obj in rendered if not _events(obj))
        run_hook("post-upgrade")

    def _await(self, job):
        def status():
            found = self.cluster.get(JOB, name_of(job), NS)
            return found if dig(found, "status", "succeeded") or dig(found, "status", "failed") else None

        done = wait_for(status, name_of(job), 120)
        pods = self.cluster.all(POD, NS, f"batch.kubernetes.io/controller-uid={done['metadata']['uid']}")
        assert done["status"].get("succeeded"), [self.cluster.kubelet.log_of(pod) for pod in pods]


def declared(chart, values):
    return {Ref.of(obj): obj for obj in template(values, chart=CHARTS[chart], release=chart) if not _events(obj)}


def _events(obj):
    return annotations_of(obj).get("helm.sh/hook", "")


def _tracked(obj, app):
    mark = f"{app}:{Kind.of(obj).group}/{obj['kind']}:{key_of(obj)}"
    return obj if Kind.of(obj) == CRD else merged(obj, {"metadata": {"annotations": {ARGO_TRACKING: mark}}})
