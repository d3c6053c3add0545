"""A credential for the API server, however it was obtained."""

import base64
import math
from dataclasses import dataclass
from pathlib import Path

from gpusteward.runtime.kube.auth.kubeconfig_format import UnusableConfig
from gpusteward.runtime.kube.errors import KubeError


class LoginFailed(KubeError):
    """No credential could be obtained, so no request was sent."""

    def __init__(self, message: str, *, is_transient: bool = False) -> None:
        super().__init__(message)
        self._is_transient = is_transient

    @property
    def is_transient(self) -> bool:
        return self._is_transient


@dataclass(frozen=True, repr=False)
class Credential:
    # The value of the Authorization header.
    authorization: str = ""
    # A client certificate and its key, as PEM.
    key_pair: bytes = b""
    # In Unix time.
    expires: float = math.inf


def bearer(token: str) -> str:
    token = token.strip()
    # http.client would reject such a token too, but with a traceback that shows the token.
    if not (token.isascii() and token.isprintable()):
        raise UnusableConfig("its token holds a line break, or a character that is not ASCII")
    return f"Bearer {token}"


def basic(name: str, password: str) -> str:
    return f"Basic {base64.b64encode(f'{name}:{password}'.encode(errors='replace')).decode()}"


def file_or_data(field: str, path: str, data: bytes = b"") -> bytes:
    if path and data:
        raise UnusableConfig(f"it has both {field} and {field}-data")
    try:
        return Path(path).read_bytes() if path else data
    except (OSError, ValueError) as error:
        # The path is left out, since a key or a token may have been pasted in its place.
        raise UnusableConfig(f"cannot read its {field}: {getattr(error, 'strerror', 'it is no path')}") from None
