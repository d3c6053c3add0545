"""What each state of a HelmRelease or an Application comes to."""

import pytest

from gpusteward.lifecycle.helm.gitops import manager_of
from gpusteward.reports.status.gitops import summarize_manager
from tests.reports.status.gitops import FAILED, READY, STALLED, application, helm_release
from tests.reports.status.scenes import NOW, ago

FORCE = "flux reconcile helmrelease stack -n default --force"
SYNC = "argocd app sync default/gpus"
END_AND_SYNC = f"argocd app terminate-op default/gpus; argocd app wait default/gpus --operation; {SYNC}"
IN_PROGRESS_LIMIT = ("Ready", "Unknown", "Progressing")
WAITING = ("Ready", "False", "DependencyNotReady")
DELETED = {"deletionTimestamp": ago(minutes=1)}
OUT_OF_SYNC = {"sync": {"status": "OutOfSync"}}
POLICY = {"kind": "ClusterPolicy", "name": "a", "status": "OutOfSync"}


def last_sync(phase, **more):
    return {"operationState": {"phase": phase, **more}}


CASES = {
    "ready": (helm_release(READY), "fine ready", None),
    "failed": (helm_release(FAILED), "needs-person failed", FORCE),
    "stalled": (helm_release(FAILED, STALLED), "needs-person stalled", FORCE),
    "suspended while Ready": (
        helm_release(READY, spec={"suspend": True}),
        "needs-person suspended",
        "flux resume helmrelease stack -n default",
    ),
    "upgrading": (helm_release(IN_PROGRESS_LIMIT), "notice progressing", None),
    "retrying": (helm_release(IN_PROGRESS_LIMIT, ("Released", "False", "UpgradeFailed")), "needs-person failed", FORCE),
    "waiting for the CRDs": (helm_release(WAITING), "notice progressing", None),
    "waiting for long": (helm_release(WAITING, minutes=60), "needs-person stalled", None),
    "Ready at an older spec": (helm_release(READY, metadata={"generation": 2}), "notice progressing", None),
    "stalled at an older spec": (helm_release(FAILED, STALLED, metadata={"generation": 2}), "notice progressing", None),
    "never seen by Flux": (helm_release(minutes=60, status=None), "needs-person stalled", None),
    "uninstalling": (helm_release(READY, metadata=DELETED), "notice deleting", None),
    "failing to uninstall": (
        helm_release(("Ready", "False", "UninstallFailed"), metadata=DELETED),
        "needs-person failed",
        None,
    ),
    "synced": (application(), "fine ready", None),
    "synced, with empty fields": (application(spec={"source": {"helm": {"parameters": []}}}), "fine ready", None),
    "not yet compared": (application(spec={"source": {"targetRevision": "2.0.0"}}), "notice progressing", None),
    "never seen by Argo CD": (application(minutes=60, status=None), "needs-person stalled", None),
    "syncing": (application(status=OUT_OF_SYNC | last_sync("Running")), "notice progressing", None),
    "asked to sync after a failure": (
        application(operation={}, status=last_sync("Failed")),
        "notice progressing",
        None,
    ),
    "syncing for long": (application(minutes=60, status=last_sync("Running")), "needs-person stalled", None),
    "retrying a sync": (application(status=last_sync("Running", retryCount=2)), "needs-person failed", END_AND_SYNC),
    "synced, with a failed hook": (application(status=last_sync("Failed")), "needs-person failed", SYNC),
    "reverted after a failure": (
        application(status=last_sync("Failed", syncResult={"source": {"targetRevision": "2.0.0"}})),
        "fine ready",
        None,
    ),
    "no chart": (
        application(status={"conditions": [{"type": "ComparisonError", "message": "not found"}]}),
        "needs-person failed",
        SYNC,
    ),
    "only a warning": (application(status={"conditions": [{"type": "OrphanedResourceWarning"}]}), "fine ready", None),
    "out of sync": (application(status=OUT_OF_SYNC | {"resources": [POLICY]}), "needs-person out-of-sync", SYNC),
    "not pruned": (
        application(status=OUT_OF_SYNC | {"resources": [POLICY | {"requiresPruning": True}]}),
        "needs-person out-of-sync",
        f"{SYNC} --prune",
    ),
    "degraded": (
        application(status={"health": {"status": "Degraded"}}),
        "needs-person degraded",
        "argocd app get default/gpus --refresh",
    ),
    "skipped": (
        application(metadata={"annotations": {"argocd.argoproj.io/skip-reconcile": "true"}}),
        "needs-person suspended",
        "kubectl annotate applications.argoproj.io gpus -n default argocd.argoproj.io/skip-reconcile-",
    ),
    "deleting": (application(metadata=DELETED), "notice deleting", None),
    "failing to delete": (
        application(metadata=DELETED, status={"conditions": [{"type": "DeletionError", "message": "hook"}]}),
        "needs-person failed",
        None,
    ),
}


@pytest.mark.parametrize(("obj", "verdict", "repair"), CASES.values(), ids=CASES)
def test_every_state(obj, verdict, repair):
    summary = summarize_manager(manager_of(obj), None, NOW)
    assert (f"{summary.health} {summary.state}", summary.repair) == (verdict, repair)
    assert bool(summary.fix) == (summary.health == "needs-person")


def test_a_credential_among_the_values_is_hidden_where_flux_quotes_it():
    values = {"env": [{"name": "BMC_PASSWORD", "value": "hunter2-hunter2"}]}
    obj = helm_release(("Ready", "False", 'invalid value "hunter2-hunter2"'), spec={"values": values})
    message = summarize_manager(manager_of(obj), None, NOW).message
    assert (message.startswith("invalid value"), "hunter2" in message) == (True, False)
