import re
from collections.abc import Generator, Iterator
from contextlib import suppress
from pathlib import Path

import pytest

from gitops.argocd import ArgoCD, start_argocd
from gitops.settings import APPLICATION, REAL_CRD
from gitops.status import describe
from gpusteward.runtime.kube.kinds import POD
from gpusteward.runtime.kube.objects import name_of
from gpusteward_sandbox.container import is_ours
from gpusteward_sandbox.fleet import gpu_node
from gpusteward_sandbox.tools import argocd_versions

_ARGO = pytest.StashKey[ArgoCD]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--registry-ca", type=Path, help="The certificate of the registry that `make gitops` has started.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "exhaustive: a further case; `make gitops ARGS='-m exhaustive'`")
    if not config.getoption("--registry-ca", None):
        raise pytest.UsageError("these tests need a network namespace and a registry: run `make gitops`")


def pytest_report_header() -> str:
    crd = "its own Application CRD" if REAL_CRD.exists() else "an open stand-in for its Application CRD"
    return f"Argo CD {argocd_versions()[0]}, with {crd}"


@pytest.fixture
def argocd_version() -> str:
    """A test picks another pinned one with `pytest.mark.parametrize("argocd_version", [...])`."""
    return argocd_versions()[0]


@pytest.fixture
def argo(request: pytest.FixtureRequest, argocd_version: str) -> Iterator[ArgoCD]:
    """Argo CD on a cluster of the test's own, which has one GPU node, `gpu`. Nothing is committed yet."""
    with start_argocd(argocd_version, request.config.getoption("--registry-ca")) as argo:
        argo.cluster.create(gpu_node("gpu"))
        request.node.stash[_ARGO] = argo
        yield argo


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """The cluster is gone by the time anyone reads a failure, so the report includes its state and its logs."""
    report = yield
    if report.failed and report.when == "call" and (argo := item.stash.get(_ARGO, None)):
        report.sections.append(("Applications", "\n".join(map(describe, argo.cluster.all(APPLICATION)))))
        complaints = [line[:400] for line in argo.log().splitlines() if re.search("level=(warn|error)", line)]
        report.sections.append(("Argo CD's warnings", "\n".join(complaints[-20:])))
        for pod in filter(is_ours, argo.cluster.all(POD)):
            with suppress(FileNotFoundError):
                report.sections.append((f"Pod {name_of(pod)}", argo.cluster.kubelet.log_of(pod)[-1500:]))
    return report
