"""The reconcilers, run in the test's process under the chart's own RBAC, so that a missing rule fails the test."""

import uuid
from contextlib import contextmanager

from gpusteward.cli.capabilities import reconcilers_for
from gpusteward.runtime.engine.engine import Engine
from gpusteward.runtime.kube.cache import Timing
from gpusteward.runtime.kube.connection import Connection
from gpusteward.runtime.kube.objects import annotations_of
from gpusteward.runtime.settings import Settings
from gpusteward_sandbox.waiting import wait_for
from tests.support.charts import template
from tests.support.objects import NS

ACCESS_KINDS = ("ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
QUICK = Timing(absent_api_poll=0.3, first_retry=0.05, longest_retry=0.5, forbidden_retry=0.5)


class Steward:
    def __init__(self, cluster, values=None, settings=None):
        """`values` and `settings` must agree. By default both cover workloads in every namespace."""
        self.cluster = cluster
        self.settings = settings or Settings()
        access = [
            obj
            for obj in template(values or {"rbac": {"scope": "cluster"}})
            if obj["kind"] in ACCESS_KINDS and "helm.sh/hook" not in annotations_of(obj)
        ]
        for obj in access:
            cluster.client.apply(obj, manager="sandbox")
        self.token = cluster.token_of("gpusteward", NS)
        wait_for(self._is_authorized, "the API server to see the new roles")

    def kubeconfig(self, proxy=None):
        return self.cluster.plane.write_kubeconfig(uuid.uuid4().hex, {"token": self.token}, proxy and proxy.url)

    @contextmanager
    def running(self, *capabilities, proxy=None, timing=QUICK, reconcilers=None):
        """The controller's engine, without its Lease. Leaving and entering again is a restart."""
        chosen = reconcilers or reconcilers_for(capabilities, self.settings)
        with Engine(Connection(str(self.kubeconfig(proxy))), chosen, timing=timing) as engine:
            yield engine

    def reconcile(self, *capabilities, **options):
        """What `gpusteward reconcile` does. Returns the stopped engine; a failure of any key fails the test."""
        with self.running(*capabilities, **options) as engine:
            assert engine.settle(90), engine.failures()
            assert not engine.failures()
        return engine

    def _is_authorized(self):
        attributes = {"namespace": NS, "verb": "create", "group": "coordination.k8s.io", "resource": "leases"}
        review = {"spec": {"user": f"system:serviceaccount:{NS}:gpusteward", "resourceAttributes": attributes}}
        reply = self.cluster.client.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", body=review)
        return reply["status"]["allowed"]
