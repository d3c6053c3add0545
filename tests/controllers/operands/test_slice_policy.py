"""The chart's admission policy for the DRA plugin's account, on the real API server."""

from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import RESOURCE_SLICE, SERVICE_ACCOUNT, Ref
from gpusteward.runtime.kube.objects import name_of, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.gpus import nvidia_slice
from gpusteward_sandbox.waiting import wait_for
from tests.controllers.operands.builders import DRA_PLUGIN, PLUGIN_ONLY, manifests_of, pod_spec
from tests.support.charts import template
from tests.support.objects import NS, needs_dra, pod
from tests.support.steward import ACCESS_KINDS


@needs_dra
def test_the_dra_plugin_writes_only_its_own_nodes_slices(cluster):
    def client_with(spec):
        reply = cluster.client.request("POST", Ref(SERVICE_ACCOUNT, account, NS).path("token"), body={"spec": spec})
        return Client(Connection(str(cluster.plane.write_kubeconfig("plugin", {"token": reply["status"]["token"]}))))

    def answer(client, method, published):
        path = RESOURCE_SLICE.path() if method == "POST" else Ref.of(published).path()
        try:
            client.request(method, path, {"dryRun": "All"}, None if method == "DELETE" else published)
        except ApiError as error:
            return "denied" if "The DRA plugin may write only" in error.message else error.message
        return "allowed"

    def answers(client, published):
        another = {**published, "metadata": {"name": "another"}}
        return {answer(client, "POST", another), answer(client, "PUT", published), answer(client, "DELETE", published)}

    operands = manifests_of("GPUCluster", PLUGIN_ONLY)
    (plugin,) = (obj for obj in operands if (obj["kind"], name_of(obj)) == ("DaemonSet", DRA_PLUGIN))
    account = pod_spec(plugin)["serviceAccountName"]
    cluster.create(*(obj for obj in operands if obj["kind"] in ACCESS_KINDS), gpu_node("own"), gpu_node("other"))
    cluster.create(*(obj for obj in template({}) if obj["kind"].startswith("ValidatingAdmissionPolicy")))
    running = cluster.create(pod("plugin", "own", NS, serviceAccountName=account))
    own, other = (cluster.create(nvidia_slice(node)) for node in ("own", "other"))
    everywhere = cluster.create(merged(nvidia_slice("all"), {"spec": {"nodeName": None, "allNodes": True}}))
    on_own = client_with({"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", **pick(running["metadata"], "name")}})

    wait_for(lambda: answers(on_own, other) == {"denied"}, "the roles and the policy to take effect")
    assert answers(on_own, own) == {"allowed"}
    assert answers(on_own, everywhere) == {"denied"}
    assert answers(client_with({}), own) == {"denied"}, "that token is of no node"
    assert answers(cluster.client, other) == {"allowed"}, "nobody else is limited"
