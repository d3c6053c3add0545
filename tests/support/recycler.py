"""One sandbox for each test process, reset between tests."""

import copy

from gpusteward.runtime.settings import Settings
from gpusteward_render.crds import our_crds
from tests.support.objects import NS
from tests.support.steward import Steward

_KEPT = ("namespaces", "serviceaccounts", "roles", "rolebindings", "clusterroles", "clusterrolebindings")


class Recycler:
    """Keeps what the next test needs too: our CRDs, the namespace and the controller's RBAC, in that order."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self._empty = sandbox.etcd.revision()
        self._with_crds = None
        # For the namespace and then the RBAC: the revision of etcd that has it, and the versions of the objects then.
        self._layers = []
        self._steward = None

    def bare(self):
        self.sandbox.reset(self._empty)
        self._with_crds, self._layers = None, []
        return self.sandbox

    def with_crds(self):
        return self._reset_to(self._create_namespace)

    def with_steward(self):
        return self._reset_to(self._create_namespace, self._create_steward)

    def steward(self):
        """After `with_steward`. Each test gets a copy, since it may change the settings."""
        steward = copy.copy(self._steward)
        steward.settings = Settings()
        return steward

    def _reset_to(self, *builders):
        sandbox, etcd = self.sandbox, self.sandbox.etcd
        # The API server delays each create by 2 s while a CRD is new, so the CRDs stay from test to test.
        if self._with_crds is None:
            self.bare().create_crds(our_crds())
            self._with_crds = etcd.revision()
        del self._layers[len(builders) :]
        if self._layers:
            revision, versions = self._layers[-1]
            sandbox.reset(revision)
            # The last test has changed or deleted one of the kept objects.
            if etcd.versions(self._with_crds, revision) != versions:
                self._layers = []
        if not self._layers:
            sandbox.reset(self._with_crds)
        for build in builders[len(self._layers) :]:
            build()
            revision = etcd.revision()
            # Anything else, such as an Event that came late from the last test, makes the next test start over.
            versions = etcd.versions(self._with_crds, revision)
            self._layers.append((revision, {key: at for key, at in versions.items() if key.split("/")[2] in _KEPT}))
        return sandbox

    def _create_namespace(self):
        self.sandbox.create_namespace(NS)

    def _create_steward(self):
        self._steward = Steward(self.sandbox)
