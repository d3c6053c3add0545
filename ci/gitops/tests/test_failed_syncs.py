"""A sync must be retried for long enough that late CRDs arrive, and no longer: a retry applies the old values."""

import json

from gitops.applications import CRDS, MAIN
from gitops.argocd import ArgoCD
from gitops.observed import uids
from gitops.status import last_sync
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, DAEMON_SET, DEPLOYMENT
from gpusteward.runtime.kube.objects import Obj, dig

REFUSED = {"clusterPolicy": {"spec": {"toolkit": {"env": [{"name": "RUNTIME", "value": "podman"}]}}}}


def is_retrying(app: Obj) -> bool:
    return "operation" in app and "retryCount" in last_sync(app)


def refusal(app: Obj) -> str:
    healths = [resource.get("health") for resource in app["status"]["resources"] if resource["kind"] == "ClusterPolicy"]
    return "".join(health["message"] for health in healths if dig(health, "status") == "Degraded")


def reported(argo: ArgoCD) -> dict[str, Obj]:
    """What `gpusteward status` makes of each Application."""
    found = json.loads(argo.cluster.gpusteward("status", "-o", "json").stdout)
    assert found["unreadable"] == {}
    return {one["name"]: one for one in found["installers"]}


def test_a_sync_before_the_crds_and_the_fix_of_a_refused_value_both_end_healthy_by_themselves(argo: ArgoCD) -> None:
    cluster = argo.cluster
    argo.commit(argo.example(MAIN))
    argo.wait(MAIN, is_retrying, "fail for want of the CRDs")
    assert cluster.all(DEPLOYMENT) == []
    assert reported(argo)[MAIN]["state"] == "failed"

    argo.commit(argo.example(CRDS))
    argo.wait_synced(CRDS, MAIN)
    before = uids(cluster, CLUSTER_POLICY, DEPLOYMENT, DAEMON_SET)

    argo.commit(argo.example(MAIN, values=REFUSED))
    app = argo.wait(MAIN, lambda app: is_retrying(app) and refusal(app), "fail on the refused value")
    assert app["status"]["health"]["status"] == "Degraded"
    assert "podman" in refusal(app)
    failed = reported(argo)[MAIN]
    assert (failed["state"], failed["repair"].endswith(f"argocd app sync argocd/{MAIN}")) == ("failed", True)

    argo.commit(argo.example(MAIN))
    argo.wait_synced(MAIN)

    assert {name: one["state"] for name, one in reported(argo).items()} == {CRDS: "ready", MAIN: "ready"}
    assert "toolkit" not in cluster.all(CLUSTER_POLICY)[0]["spec"]
    assert before.items() <= uids(cluster, CLUSTER_POLICY, DEPLOYMENT, DAEMON_SET).items()
