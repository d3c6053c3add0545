"""The main chart without Helm, so that a test can run the hook in its own process, under the hook's permissions."""

import uuid

from gpusteward.controllers.operands.owned import OPERAND_KINDS, source_of
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.kinds import DEPLOYMENT, NODE, Kind, Ref
from gpusteward.runtime.kube.objects import annotations_of, dig, labels_of, name_of
from gpusteward_render.api.base import API_VERSION
from gpusteward_sandbox.waiting import wait_for
from tests.support.charts import template
from tests.support.cli import gpusteward
from tests.support.objects import NS

ACCOUNT = "gpusteward-pre-delete"
# The kubelet only reports a status for this image, so the test decides when the controller acts.
IDLE = {"image": {"repository": "example.invalid/gpusteward"}}
COMPONENTS = ("driver", "toolkit", "validator", "devicePlugin", "gfd", "dcgmExporter", "migManager")
PLUGIN_ONLY = {name: {"enabled": name == "devicePlugin"} for name in COMPONENTS}
SMALL = {"clusterPolicy": {"spec": PLUGIN_ONLY}}
RESETTING = {
    "vendor": "nvidia",
    "nodeConditions": [{"type": "SysLogsXIDError"}],
    "approvals": [{"id": "standing", "selector": {}, "persistent": True}],
    "maxUnavailable": 2,
}


class Installation:
    def __init__(self, steward, values=SMALL):
        self.cluster = steward.cluster
        for obj in template(IDLE | {"rbac": {"scope": "cluster"}} | values):
            hook = annotations_of(obj).get("helm.sh/hook")
            if hook == "pre-delete" and obj["kind"] == "Job":
                self.args = obj["spec"]["template"]["spec"]["containers"][0]["args"]
            elif hook in (None, "pre-delete"):
                self.cluster.client.apply(obj, manager="helm")
        self.cluster.create(uninstalling_record())
        self._token = self.cluster.token_of(ACCOUNT, NS)
        wait_for(self._is_authorized, "the API server to see the hook's roles")

    def pre_delete(self, *args, proxy=None):
        kubeconfig = self.cluster.plane.write_kubeconfig(uuid.uuid4().hex, {"token": self._token}, proxy and proxy.url)
        self.cluster.forget_requests()
        return gpusteward(*self.args, "--budget-seconds=60", *args, env={"KUBECONFIG": str(kubeconfig)})

    def uninstall(self, **options):
        result = self.pre_delete(**options)
        assert result.exit_code == 0, result.output
        return result

    def controller(self):
        return self.cluster.get(DEPLOYMENT, "gpusteward", NS)

    def _is_authorized(self):
        attributes = {"namespace": NS, "verb": "delete", "group": "batch", "resource": "jobs"}
        review = {"spec": {"user": f"system:serviceaccount:{NS}:{ACCOUNT}", "resourceAttributes": attributes}}
        reply = self.cluster.client.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", body=review)
        return reply["status"]["allowed"]


def uninstalling_record():
    """As Helm has it while it runs the hook."""
    labels = {"owner": "helm", "name": "gpusteward", "version": "1", "status": "uninstalling"}
    metadata = {"name": "sh.helm.release.v1.gpusteward.v1", "namespace": NS, "labels": labels}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}


def node_states(cluster):
    """Labels, annotations, taints and cordon."""
    return {name_of(node): (labels_of(node), annotations_of(node), node["spec"]) for node in cluster.all(NODE)}


def operands(cluster):
    view, kinds = Snapshot.of_cluster(cluster.client), {kind for group in OPERAND_KINDS.values() for kind in group}
    return {str(Ref.of(obj)): obj["metadata"]["uid"] for kind in kinds for obj in view.all(source_of(kind, NS))}


def finalizers_of(cluster, kind, name):
    return dig(cluster.get(Kind(API_VERSION, kind), name)["metadata"], "finalizers", default=[])
