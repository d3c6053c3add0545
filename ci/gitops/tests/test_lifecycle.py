"""The examples from the first sync to the deletion. An installation takes a while, so each serves several steps."""

import shutil
from pathlib import Path

import pytest
import semver

from gitops.applications import CRDS, MAIN, PARENT
from gitops.argocd import ArgoCD
from gitops.observed import controller_version, our_crds, uids
from gitops.status import is_synced, last_sync
from gpusteward.fleet.vendors.nvidia.keys import PRESENT
from gpusteward.runtime.kube.kinds import (
    CLUSTER_POLICY,
    CRD,
    DAEMON_SET,
    DEPLOYMENT,
    JOB,
    NAMESPACE,
    NODE,
    SECRET,
    SERVICE_ACCOUNT,
)
from gpusteward.runtime.kube.objects import annotations_of, condition_of, labels_of, name_of
from gpusteward_render import __version__
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_render.crds import SCHEMA_VERSION
from gpusteward_sandbox.tools import argocd_versions
from gpusteward_sandbox.waiting import wait_for

NEXT = str(semver.Version.parse(__version__).bump_minor())
DEFAULT, *OLDER = argocd_versions()


def install(argo: ArgoCD) -> None:
    cluster = argo.cluster
    argo.commit(argo.example(CRDS), argo.example(MAIN))
    argo.wait_synced(CRDS, MAIN)

    complete = [name_of(job) for job in cluster.all(JOB) if condition_of(job, "Complete")]
    assert complete == ["gpusteward-post-upgrade", "gpusteward-pre-upgrade"]
    assert labels_of(cluster.get(NODE, "gpu") or {})[PRESENT] == "true"
    assert labels_of(cluster.get(NAMESPACE, "gpusteward") or {})["pod-security.kubernetes.io/enforce"] == "privileged"
    assert cluster.all(SECRET, labels="owner=helm") == []
    hooks = "app.kubernetes.io/component in (pre-upgrade,post-upgrade)"
    wait_for(lambda: not cluster.all(SERVICE_ACCOUNT, labels=hooks), "the hooks' accounts to go")
    wait_for(lambda: cluster.all(DAEMON_SET), "the operands")


def assert_no_drift(argo: ArgoCD) -> None:
    for name in (CRDS, MAIN, PARENT):
        assert is_synced(argo.refresh(name)), name
    # Drift that was healed a moment ago does not show as such.
    main = argo.refresh(MAIN)
    assert "autoHealAttemptsCount" not in last_sync(main)["operation"]["sync"]
    # The parent would strip a finalizer that Git lacks, and a deletion would then skip the hook.
    assert "pre-delete-finalizer.argocd.argoproj.io" in main["metadata"]["finalizers"]
    assert main["metadata"]["finalizers"] == argo.example(MAIN)["metadata"]["finalizers"]


# On the default version, the next test checks for drift, and test_matrix.py deletes.
@pytest.mark.parametrize("argocd_version", [pytest.param(DEFAULT, marks=pytest.mark.exhaustive), *OLDER])
def test_a_first_sync_leaves_no_drift_and_a_cascading_deletion_keeps_the_crds(
    argo: ArgoCD, argocd_version: str
) -> None:
    install(argo)
    assert_no_drift(argo)
    crds = uids(argo.cluster, CRD)

    argo.delete(MAIN)
    argo.wait_gone(MAIN)

    assert uids(argo.cluster, CRD, CLUSTER_POLICY, DEPLOYMENT, DAEMON_SET) == crds
    assert PRESENT not in labels_of(argo.cluster.get(NODE, "gpu") or {})
    assert f"version=v{argocd_version}" in argo.log()
    argo.wait_synced()


def test_one_commit_upgrades_both_charts_and_only_the_main_one_rolls_back(argo: ArgoCD, tmp_path: Path) -> None:
    cluster = argo.cluster
    argo.publish(with_next_schema(crds_chart(), tmp_path), NEXT)
    argo.publish(main_chart(), NEXT)
    install(argo)
    assert_no_drift(argo)
    kept, first_hooks = uids(cluster, CRD, CLUSTER_POLICY, DEPLOYMENT, DAEMON_SET), uids(cluster, JOB)

    argo.commit(argo.example(CRDS, NEXT), argo.example(MAIN, NEXT))
    argo.wait_synced()

    assert (controller_version(cluster), schemas(argo)) == (NEXT, {NEXT})
    assert uids(cluster, JOB).keys() == first_hooks.keys()
    assert not uids(cluster, JOB).items() & first_hooks.items()
    assert kept.items() <= uids(cluster, CRD, CLUSTER_POLICY, DEPLOYMENT, DAEMON_SET).items()

    # As `git revert` would. The CRDs that cannot go back must not block the controller.
    argo.commit(argo.example(CRDS), argo.example(MAIN))
    argo.wait_synced(MAIN)
    argo.wait(CRDS, lambda app: "older schema" in last_sync(app).get("message", ""), "be refused by the guard")

    assert (controller_version(cluster), schemas(argo)) == (__version__, {NEXT})
    assert kept.items() <= uids(cluster, CRD, CLUSTER_POLICY, DEPLOYMENT, DAEMON_SET).items()


def with_next_schema(chart: Path, folder: Path) -> Path:
    copy = Path(shutil.copytree(chart, folder / chart.name))
    for crd in copy.glob("templates/crds/*.yaml"):
        crd.write_text(crd.read_text().replace(f'{SCHEMA_VERSION}: "{__version__}"', f'{SCHEMA_VERSION}: "{NEXT}"'))
    return copy


def schemas(argo: ArgoCD) -> set[str]:
    return {annotations_of(crd)[SCHEMA_VERSION] for crd in our_crds(argo.cluster)}
