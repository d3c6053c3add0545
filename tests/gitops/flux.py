"""An imitation of Flux's helm-controller 1.6, after its source. Flux itself does not run here.

It is Helm 4 with a post-renderer that adds Flux's labels. The Helm command has one field manager, and keeps its records
in the release's namespace. So a proxy renames the manager, and around each run the records are moved.
"""

import base64
import gzip
import json
import re
import sys

from gpusteward.runtime.kube.kinds import NAMESPACE, SECRET
from gpusteward.runtime.kube.objects import dig, labels_of, name_of, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.documents import parse_objects
from gpusteward_sandbox.proxy import FaultProxy, Rewrite
from tests.gitops.examples import CHARTS, with_local_image

MANAGER = "helm-controller"
_POST_RENDERER = """
import json, sys
from gpusteward_render.documents import dump_yaml, parse_objects
objects = parse_objects(sys.stdin.read(), "the chart")
for obj in objects:
    obj["metadata"]["labels"] = (obj["metadata"].get("labels") or {}) | json.loads(sys.argv[1])
print(dump_yaml(*objects))
"""


class FluxFailed(Exception):
    pass


class FluxCrashed(Exception):
    """helm-controller gives Helm no HookOutputFunc, and panics when a failed hook asks for its log to be printed."""


class Flux:
    """With `digests`, a chart's version ends in one, as it does from an OCIRepository and not from a HelmRepository."""

    def __init__(self, cluster, folder, charts=CHARTS):
        self.cluster = cluster
        self.digests = False
        self._folder, self._charts = folder, charts
        (plugin := folder / "plugins" / "origin").mkdir(parents=True)
        (plugin / "label.py").write_text(_POST_RENDERER)
        command = {"command": sys.executable, "args": [str(plugin / "label.py")]}
        about = {"apiVersion": "v1", "type": "postrenderer/v1", "name": "origin", "version": "1.0.0"}
        runtime = {"runtime": "subprocess", "runtimeConfig": {"platformCommand": [command]}}
        (plugin / "plugin.yaml").write_text(json.dumps(about | runtime))

    def reconcile(self, release):
        """As after a change, a failure with RetryOnFailure, or `flux reconcile --force`: it installs or upgrades."""
        spec, target = release["spec"], _target_of(release)
        if spec.get("suspend"):
            return
        name, _, storage = target
        latest = self._latest_record(name, storage)
        status = labels_of(latest)["status"] if latest else "uninstalled"
        if status == "uninstalling":
            raise FluxFailed(f"no action fits a release that is {status}")
        action = spec.get("install" if status == "uninstalled" else "upgrade", {})
        chart, values = self._chart(spec["chart"]["spec"]), json.dumps(with_local_image(spec.get("values", {})))
        origin = {f"helm.toolkit.fluxcd.io/{key}": release["metadata"][key] for key in ("name", "namespace")}
        if action.get("crds", "Create") != "Skip":
            self._apply_crds_folder(target, chart, values, origin)
        flags = [
            *("--skip-crds", "--reset-values", "--take-ownership", "--history-max=5", "-f", "-"),
            # A release that Helm 3 made goes on with client-side patches.
            *(["--force-conflicts"] if status == "uninstalled" or _body(latest).get("apply_method") == "ssa" else []),
            *([] if action.get("disableWait") else ["--wait", "--wait-for-jobs"]),
            *(["--no-hooks"] if action.get("disableHooks") else []),
            *("--post-renderer=origin", f"--post-renderer-args={json.dumps(origin)}", "--timeout=90s"),
        ]
        self._helm(target, "upgrade", "--install", name, chart, *flags, stdin=values)

    def delete(self, release):
        """One attempt to uninstall. Flux repeats it until it succeeds, whatever else happens to the release."""
        if release["spec"].get("suspend"):
            return
        target = _target_of(release)
        no_hooks = ["--no-hooks"] if dig(release, "spec", "uninstall", "disableHooks") else []
        self._helm(target, "uninstall", target[0], "--ignore-not-found", "--wait", "--timeout=90s", *no_hooks)

    def _apply_crds_folder(self, target, chart, values, origin):
        """Flux does so before any hook, on an upgrade too, and over CRDs that exist. A disabled subchart has none."""
        render = ["template", target[0], chart, "--kube-version=1.34.0", "-f", "-"]
        templated, everything = (
            parse_objects(self.cluster.run("helm4", *render, *flags, stdin=values).stdout, "the chart")
            for flags in ([], ["--include-crds"])
        )
        for crd in (obj for obj in everything if obj not in templated):
            self.cluster.client.apply(merged(crd, {"metadata": {"labels": origin}}), manager=MANAGER)

    def _helm(self, target, *args, stdin=""):
        name, namespace, storage = target
        env = {"HELM_PLUGINS": str(self._folder / "plugins")}
        self._move_records(name, storage, namespace)
        with FaultProxy(self.cluster.plane) as proxy:
            proxy.intercept = lambda sent: Rewrite(re.sub(r"(?<=fieldManager=)helm\b", MANAGER, sent.query))
            where = ("--namespace", namespace, "--kube-apiserver", proxy.url)
            result = self.cluster.run("helm4", *args, *where, env=env, stdin=stdin, check=False)
        self._move_records(name, namespace, storage)
        if result.returncode:
            latest = self._latest_record(name, storage)
            for hook in (latest and _body(latest).get("hooks")) or ():
                # Helm leaves the phase as it was when it records a failed uninstall.
                has_failed = dig(hook, "last_run", "phase") in ("Failed", "Running")
                if has_failed and hook["kind"] in ("Job", "Pod") and hook.get("output_log_policies"):
                    raise FluxCrashed(f"nil pointer dereference, at the log of hook {hook['name']}")
            raise FluxFailed(result.stderr)

    def _latest_record(self, name, storage):
        records = self.cluster.all(SECRET, storage, f"owner=helm,name={name}")
        return max(records, key=lambda record: int(labels_of(record)["version"]), default=None)

    def _chart(self, chart):
        if not self.digests:
            return self._charts[chart["chart"]]
        version = f"{chart['version']}+0123456789ab"
        self.cluster.run(
            "helm4", "package", self._charts[chart["chart"]], "--version", version, "--destination", self._folder
        )
        return self._folder / f"{chart['chart']}-{version}.tgz"

    def _move_records(self, name, source, destination):
        if source == destination:
            return
        if not self.cluster.get(NAMESPACE, destination):
            self.cluster.create_namespace(destination)
        for record in self.cluster.all(SECRET, source, f"owner=helm,name={name}"):
            metadata = pick(record["metadata"], "name", "labels") | {"namespace": destination}
            self.cluster.create(record | {"metadata": metadata})
            self.cluster.delete(record)


def _body(record):
    return json.loads(gzip.decompress(base64.b64decode(base64.b64decode(record["data"]["release"]))))


def _target_of(release):
    """The release's name, its namespace, and that of its records."""
    spec, home = release["spec"], release["metadata"]["namespace"]
    name = spec.get("releaseName") or "-".join(filter(None, [spec.get("targetNamespace"), name_of(release)]))
    return name, spec.get("targetNamespace", home), spec.get("storageNamespace", home)
