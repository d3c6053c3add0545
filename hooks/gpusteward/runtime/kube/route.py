"""Where requests go, and through which proxy."""

import ipaddress
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from gpusteward.runtime.kube.auth.kubeconfig_format import UnusableConfig

_DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}


@dataclass(frozen=True)
class Address:
    scheme: str
    host: str
    port: int
    # The URL without a login or a trailing slash, so it is safe to print and a path can be appended.
    url: str
    login: tuple[str, str] | None = field(default=None, repr=False)

    @property
    def is_loopback(self) -> bool:
        return self.host == "localhost" or ((ip := _ip(self.host)) is not None and ip.is_loopback)


def server_address(server: str, what: str = "its server") -> Address:
    """Parses a server's URL. As in kubectl, a bare HOST:PORT means plain HTTP, even with a certificate authority."""
    has_scheme = "://" in server
    address = _address(server if has_scheme else f"http://{server}", ("http", "https"))
    if not address or (not has_scheme and urlsplit(address.url).path):
        raise UnusableConfig(f"{what} is neither an http or https URL nor HOST:PORT")
    return address


def proxy_address(server: Address, proxy_url: str, environ: Mapping[str, str]) -> Address | None:
    """The proxy for a server, or None. `proxy_url` always wins. Otherwise HTTP(S)_PROXY and NO_PROXY apply as in Go."""
    if proxy_url:
        if not (proxy := _address(proxy_url, ("http", "https", "socks5"))):
            raise UnusableConfig("its proxy-url is no http, https or socks5 URL")
        return proxy
    variable = f"{server.scheme.upper()}_PROXY"
    url, exempt = (environ.get(name) or environ.get(name.lower(), "") for name in (variable, "NO_PROXY"))
    if not url or server.is_loopback or any(_exempts(entry.strip().lower(), server) for entry in exempt.split(",")):
        return None
    if not (proxy := _address(url if "://" in url else f"http://{url}", tuple(_DEFAULT_PORTS))):
        raise UnusableConfig(f"{variable} is no http, https or socks5 URL")
    return proxy


def _exempts(entry: str, server: Address) -> bool:
    ip = _ip(server.host)
    if entry == "*":
        return True
    if "/" in entry:
        try:
            return ip is not None and ip in ipaddress.ip_network(entry, strict=False)
        except ValueError:
            return False
    host, _, port = (entry, "", "") if _ip(entry) or ":" not in entry else entry.rpartition(":")
    if not host or port not in ("", str(server.port)):
        return False
    if ip is not None:
        return ip == _ip(host.strip("[]"))
    if host.startswith((".", "*.")):
        return server.host.endswith(host.removeprefix("*"))
    return server.host == host or server.host.endswith(f".{host}")


def _address(url: str, schemes: tuple[str, ...]) -> Address | None:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    if parts.scheme not in schemes or not parts.hostname or not url.isprintable() or " " in parts.netloc:
        return None
    path = posixpath.normpath(f"/{parts.path.lstrip('/')}").rstrip("/")
    plain = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    return Address(parts.scheme, parts.hostname, port or _DEFAULT_PORTS[parts.scheme], plain, _login(parts))


def _login(parts: SplitResult) -> tuple[str, str] | None:
    return None if parts.username is None else (unquote(parts.username), unquote(parts.password or ""))


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(ip, "ipv4_mapped", None) or ip
