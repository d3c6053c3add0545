from gpusteward_sandbox.podstatus import Fate, status_for
from tests.support.objects import pod


def test_the_kubelet_keeps_the_condition_that_an_eviction_adds():
    now, evicted = "2030-01-01T00:00:00Z", {"type": "DisruptionTarget", "status": "True"}
    status = status_for(pod("db"), Fate(ready=False), now)
    status["conditions"].append(evicted)
    assert status_for(pod("db") | {"status": status}, Fate(ready=False), now) == status
