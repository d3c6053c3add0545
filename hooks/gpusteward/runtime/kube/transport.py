"""Pools of connections: TLS, proxies and keep-alive."""

import re
import socket
import ssl
import warnings
from dataclasses import dataclass
from tempfile import NamedTemporaryFile
from typing import Any

import urllib3
from urllib3.contrib.socks import SOCKSProxyManager
from urllib3.util import create_urllib3_context

from gpusteward.runtime.kube.auth.credential import basic, file_or_data
from gpusteward.runtime.kube.auth.kubeconfig_format import Cluster, UnusableConfig
from gpusteward.runtime.kube.route import Address

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")
# client-go's settings. kubernetes.utils.keepalive has the same, but importing it loads the whole library.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 9}
_SOCKET_OPTIONS = [
    (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *((socket.IPPROTO_TCP, getattr(socket, name), n) for name, n in _KEEP_ALIVE.items() if hasattr(socket, name)),
]


@dataclass(frozen=True)
class Trust:
    """How a server's certificate is verified. With no `authority`, the system's CAs are used."""

    authority: bytes = b""
    server_name: str = ""
    insecure: bool = False


def trust_in(cluster: Cluster) -> Trust:
    authority = file_or_data("certificate-authority", cluster.certificate_authority, cluster.certificate_authority_data)
    if authority and cluster.insecure_skip_tls_verify:
        raise UnusableConfig("it has both a certificate authority and insecure-skip-tls-verify")
    return Trust(authority, cluster.tls_server_name, cluster.insecure_skip_tls_verify)


def pool_for(proxy: Address | None, trust: Trust, key_pair: bytes = b"") -> urllib3.PoolManager:
    context = _tls_context(trust, key_pair)
    options: dict[str, Any] = {
        "maxsize": 64,
        "socket_options": _SOCKET_OPTIONS,
        "ssl_context": context,
        "cert_reqs": context.verify_mode,
        "server_hostname": trust.server_name or None,
    }
    if not proxy:
        return urllib3.PoolManager(**options)
    where = f"{f'[{proxy.host}]' if ':' in proxy.host else proxy.host}:{proxy.port}"
    if proxy.scheme.startswith("socks5"):
        # Go leaves it to the proxy to resolve the server's name.
        name, password = proxy.login or (None, None)
        return SOCKSProxyManager(f"socks5h://{where}", name, password, **options)
    return _ProxyManager(
        f"{proxy.scheme}://{where}",
        proxy_headers={"Proxy-Authorization": basic(*proxy.login)} if proxy.login else None,
        # Go verifies an https proxy with the same TLS settings as the server.
        proxy_ssl_context=context,
        proxy_assert_hostname=None if trust.insecure else trust.server_name or None,
        **options,
    )


class _ProxyManager(urllib3.ProxyManager):
    # ProxyManager.urlopen joins repeated headers, which would turn two Impersonate-Group headers into one group.
    urlopen = urllib3.PoolManager.urlopen


def _tls_context(trust: Trust, key_pair: bytes) -> ssl.SSLContext:
    context = create_urllib3_context(cert_reqs=ssl.CERT_NONE if trust.insecure else ssl.CERT_REQUIRED)
    # As in kubectl, a CA need not be a root, and needs no key identifiers (which Python 3.13 requires by default).
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    if trust.insecure:
        warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)
    elif not trust.authority:
        context.load_default_certs()
    elif not sum(_add_authority(context, pem.decode()) for pem in _CERTIFICATE.findall(trust.authority)):
        raise UnusableConfig("its certificate authority holds no certificate in PEM form")
    if key_pair:
        try:
            # The ssl module reads a key only from a file. Without a password it would ask on the terminal.
            with NamedTemporaryFile(buffering=0) as file:
                file.write(key_pair)
                context.load_cert_chain(file.name, password="")
        except ssl.SSLError:
            raise UnusableConfig(
                "its client certificate and key are not a matching, unencrypted pair in PEM form"
            ) from None
        except OSError as error:
            raise UnusableConfig(f"its client key needs a temporary file: {error}") from None
    return context


def _add_authority(context: ssl.SSLContext, pem: str) -> bool:
    try:
        context.load_verify_locations(cadata=pem)
    except ssl.SSLError:
        return False
    return True
