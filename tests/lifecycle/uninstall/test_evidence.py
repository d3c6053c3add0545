from datetime import UTC, datetime

import pytest

from gpusteward.lifecycle.helm.records import HelmRecord
from gpusteward.lifecycle.uninstall.release import UninstallTarget
from gpusteward.lifecycle.uninstall.trigger import Evidence, evidence_of
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.kube.kinds import SECRET, Ref
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from tests.support.charts import template

ARGO = "argocd-application-controller"
CASCADE = "resources-finalizer.argocd.argoproj.io/background"


def application(*finalizers, is_deleting=True):
    metadata = {"name": "gpusteward", "namespace": "argocd", "finalizers": list(finalizers)}
    metadata |= {"deletionTimestamp": "2030-01-01T00:00:00Z"} if is_deleting else {}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata}


@pytest.mark.parametrize(
    ("maker", "statuses", "others", "expected"),
    [
        ("helm", ["superseded", "uninstalling"], [], Evidence.HELM),
        ("helm", ["uninstalling", "deployed"], [], Evidence.NONE),
        ("helm", [], [], Evidence.NONE),
        ("helm-controller", [], [], Evidence.HELM),
        ("kubectl-client-side-apply", ["deployed"], [], Evidence.NONE),
        ("kustomize-controller", [], [application(CASCADE)], Evidence.NONE),
        (ARGO, [], [application(CASCADE)], Evidence.CASCADE),
        (ARGO, [], [application("pre-delete-finalizer.argocd.argoproj.io")], Evidence.NONE),
        (ARGO, [], [application(CASCADE, is_deleting=False)], Evidence.NONE),
        (ARGO, [], [], Evidence.REMOTE),
    ],
)
def test_what_counts_as_an_uninstall(maker, statuses, others, expected):
    (job,) = (obj for obj in template() if obj["kind"] == "Job" and obj["metadata"]["name"].endswith("pre-delete"))
    job = merged(job, {"metadata": {"managedFields": [{"manager": maker, "fieldsV1": {"f:spec": {}}}]}})
    records = [
        HelmRecord(Ref(SECRET, "a"), "gpusteward", n, status, datetime.now(UTC)) for n, status in enumerate(statuses)
    ]
    release = UninstallTarget("gpusteward", "gpusteward", frozenset(), False, Settings())
    view = Snapshot.of_objects([job, *others])
    assert evidence_of(release, view, records, "gpusteward-pre-delete-x7k2p")[0] is expected
