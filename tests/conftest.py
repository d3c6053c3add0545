import pytest
from hypothesis import HealthCheck, settings

from gpusteward_sandbox.proxy import FaultProxy
from gpusteward_sandbox.sandbox import start_sandbox
from tests.support.recycler import Recycler

pytest_plugins = ["tests.support.schedule"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "exhaustive: every case of a test that CI samples; `make test-exhaustive`")


@pytest.fixture(scope="session")
def recycler():
    with start_sandbox() as sandbox:
        yield Recycler(sandbox)


@pytest.fixture
def bare(recycler):
    """An empty cluster, for tests that install or change our CRDs."""
    return recycler.bare()


@pytest.fixture
def cluster(request, recycler):
    """A cluster with our CRDs, which the test must not change, and the namespace `gpusteward`."""
    return recycler.with_steward() if "steward" in request.fixturenames else recycler.with_crds()


@pytest.fixture
def steward(cluster, recycler):
    """Runs the reconcilers in this process, with the permissions that the chart gives the controller."""
    return recycler.steward()


@pytest.fixture
def proxy(recycler):
    with FaultProxy(recycler.sandbox.plane) as proxy:
        yield proxy
