from gpusteward.runtime.kube.kinds import CLUSTER_ROLE, CONFIG_MAP, NAMESPACE
from gpusteward.runtime.kube.objects import labels_of
from tests.support.objects import NS


def test_the_rbac_stays_between_tests_unless_one_changed_it_and_nothing_else_stays(recycler):
    cluster = recycler.with_steward()
    role = cluster.get(CLUSTER_ROLE, "gpusteward")
    cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "left", "namespace": NS}})

    recycler.with_steward()
    assert (cluster.get(CLUSTER_ROLE, "gpusteward"), cluster.all(CONFIG_MAP, NS)) == (role, [])

    cluster.patch(role, {"rules": []})
    recycler.with_steward()
    assert cluster.get(CLUSTER_ROLE, "gpusteward")["rules"] == role["rules"]

    cluster.patch(cluster.get(NAMESPACE, NS), {"metadata": {"labels": {"changed": "yes"}}})
    recycler.with_crds()
    assert cluster.get(CLUSTER_ROLE, "gpusteward") is None
    assert "changed" not in labels_of(cluster.get(NAMESPACE, NS))
