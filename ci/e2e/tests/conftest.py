from collections.abc import Generator, Iterator
from contextlib import suppress

import pytest

from e2e.cluster import PROFILE_OF, Cluster
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import POD
from gpusteward.runtime.kube.objects import name_of

_CLUSTER = pytest.StashKey[Cluster]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--context", help="The kubeconfig context of a disposable cluster.")


@pytest.fixture(scope="session")
def cluster(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    context = request.config.getoption("--context", None)
    if not context:
        pytest.exit("these tests never use the current context: run `make e2e`", 2)
    cluster = Cluster(context, tmp_path_factory.mktemp("helm"))
    if signs := cluster.signs_of_use():
        pytest.exit(f"{context} does not look disposable, so nothing was changed: it has {', '.join(signs)}", 2)
    request.config.stash[_CLUSTER] = cluster
    try:
        for name, profile in PROFILE_OF.items():
            metadata = {"name": name, "labels": {"pod-security.kubernetes.io/enforce": profile}}
            cluster.client.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        yield cluster
    finally:
        cluster.kubectl("delete", "namespace", *PROFILE_OF, "--ignore-not-found", "--timeout=120s")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """The node is gone by the time anyone reads a failure, so the report includes its state and its logs."""
    report = yield
    if report.failed and (cluster := item.config.stash.get(_CLUSTER, None)):
        questions: list[tuple[str, ...]] = [("get", "nodes,gpusteward", "--all-namespaces", "--output=wide")]
        for namespace in PROFILE_OF:
            here = f"--namespace={namespace}"
            questions += [("get", "pods,jobs", here), ("events", "--types=Warning", here)]
            questions += [("logs", name_of(pod), "--tail=40", here) for pod in cluster.all(POD, namespace)]
        for question in questions:
            with suppress(Problem):
                report.sections.append((f"kubectl {' '.join(question)}", cluster.kubectl(*question)))
    return report
