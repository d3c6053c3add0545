"""The cluster, identity and route that kubectl would use, kept fresh."""

import os
import threading
import time
from contextlib import suppress

import urllib3

from gpusteward.runtime.kube.auth.credential import LoginFailed
from gpusteward.runtime.kube.auth.kubeconfig import Access, kubeconfig_paths, load_access
from gpusteward.runtime.kube.auth.kubeconfig_format import Unusable
from gpusteward.runtime.kube.auth.login import Method, impersonation, log_in, method_of
from gpusteward.runtime.kube.route import proxy_address, server_address
from gpusteward.runtime.kube.transport import Trust, pool_for, trust_in
from gpusteward_render.errors import InputError

_RETRY_SECONDS = 5


class Connection:
    """It stays with the context and the server that it began with, whatever becomes of the kubeconfig."""

    pool: urllib3.PoolManager

    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        self.kubeconfig = kubeconfig or None
        self._environ = dict(os.environ)
        self._paths = kubeconfig_paths(kubeconfig, self._environ)
        self._lock = threading.Lock()
        self._pool_settings: object = None
        try:
            self._access = load_access(self._paths, context, self._environ, must_exist=bool(kubeconfig))
            self._server = server_address(self._access.cluster.server)
            self._use(self._access)
        except Unusable as error:
            raise InputError(self._complaint(error)) from None
        self.host = self._server.url
        # Empty in a pod, which has no kubeconfig.
        self.context = self._access.context

    @property
    def needs_terminal(self) -> bool:
        """Whether each program that logs in, Helm too, talks to the user."""
        plugin = self._access.user.exec if method_of(self._access, self._server) is Method.PLUGIN else None
        return plugin is not None and plugin.interactive_mode == "Always"

    def auth_headers(self) -> urllib3.HTTPHeaderDict:
        """Shared, so not to be changed. Ask for them before `pool`, which a new client certificate replaces."""
        if time.time() >= self._expires:
            self.reload(self._headers)
        return self._headers

    def reload(self, stale: urllib3.HTTPHeaderDict | None = None) -> None:
        """Logs in again, unless another thread has replaced the `stale` headers already."""
        with self._lock:
            if stale is not None and stale is not self._headers:
                return
            try:
                self._use(self._read_again())
            except Unusable as error:
                if method_of(self._access, self._server) in (Method.PLUGIN, Method.OIDC):
                    raise LoginFailed(self._complaint(error)) from None
                # Files are unreadable for a moment while they are rotated, and what they held may still be good.
                self._expires = time.time() + _RETRY_SECONDS

    def _read_again(self) -> Access:
        """A pipe cannot be read twice, and a file may be half written."""
        with suppress(Unusable, OSError):
            files = [path for path in self._paths if path.is_file()]
            access = load_access(files, self.context, self._environ, must_exist=False)
            if (access.context, access.cluster.server) == (self.context, self._access.cluster.server):
                return access
        return self._access

    def _use(self, access: Access) -> None:
        headers = urllib3.HTTPHeaderDict(list(impersonation(access.user)))
        proxy = proxy_address(self._server, access.cluster.proxy_url, self._environ)
        trust = trust_in(access.cluster) if self._server.scheme == "https" else Trust()
        credential = log_in(access, self._server, self._environ, time.time())
        if credential.authorization:
            headers["authorization"] = credential.authorization
        if (settings := (proxy, trust, credential.key_pair)) != self._pool_settings:
            self.pool, self._pool_settings = pool_for(*settings), settings
        self._access, self._headers, self._expires = access, headers, credential.expires

    def _complaint(self, error: Unusable) -> str:
        return f"cannot use the kubeconfig {os.pathsep.join(map(str, self._paths))}: {error}"
