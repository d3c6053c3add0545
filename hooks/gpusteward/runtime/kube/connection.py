"""The connection to the cluster: the same server, user and proxy that kubectl would use, with renewed credentials."""

import os
import threading
import time
from contextlib import suppress

import urllib3

from gpusteward.runtime.kube.auth.credential import LoginFailed
from gpusteward.runtime.kube.auth.kubeconfig import Access, kubeconfig_paths, load_access
from gpusteward.runtime.kube.auth.kubeconfig_format import UnusableConfig
from gpusteward.runtime.kube.auth.login import Method, impersonation, log_in, method_of
from gpusteward.runtime.kube.route import proxy_address, server_address
from gpusteward.runtime.kube.transport import Trust, pool_for, trust_in
from gpusteward_render.errors import InputError

_RETRY_SECONDS = 5


class Connection:
    """Keeps the context and the server that it started with, even if the kubeconfig changes."""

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
        except UnusableConfig as error:
            raise InputError(self._error_message(error)) from None
        self.host = self._server.url
        # Empty in a pod, which has no kubeconfig.
        self.context = self._access.context

    @property
    def needs_terminal(self) -> bool:
        """Whether the login plugin needs the user's terminal. Helm runs the plugin too, and then needs it as well."""
        plugin = self._access.user.exec if method_of(self._access, self._server) is Method.PLUGIN else None
        return plugin is not None and plugin.interactive_mode == "Always"

    def auth_headers(self) -> urllib3.HTTPHeaderDict:
        """The authentication headers, renewed if they have expired.

        They are shared, so do not modify them. Call this before reading `pool`, because a renewed client certificate
        replaces the pool.
        """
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
            except UnusableConfig as error:
                if method_of(self._access, self._server) in (Method.PLUGIN, Method.OIDC):
                    raise LoginFailed(self._error_message(error)) from None
                # A file can be unreadable for a moment while it is rotated, and the old credential may still work.
                self._expires = time.time() + _RETRY_SECONDS

    def _read_again(self) -> Access:
        """The kubeconfig's current content, or the last good content if it was a pipe or is half written."""
        with suppress(UnusableConfig, OSError):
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

    def _error_message(self, error: UnusableConfig) -> str:
        return f"cannot use the kubeconfig {os.pathsep.join(map(str, self._paths))}: {error}"
