"""Chooses which of a kubeconfig user's credentials is sent, and builds the impersonation headers."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import Enum, auto
from typing import assert_never
from urllib.parse import quote

from gpusteward.runtime.kube.auth import login_plugin, oidc
from gpusteward.runtime.kube.auth.credential import Credential, basic, bearer, file_or_data
from gpusteward.runtime.kube.auth.kubeconfig import Access
from gpusteward.runtime.kube.auth.kubeconfig_format import UnusableConfig, User
from gpusteward.runtime.kube.route import Address

# How often credential files are read again, because the kubelet and other programs rotate them.
_REREAD_SECONDS = 50
_REPLACEMENT_PLUGINS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"}


class Method(Enum):
    NONE = auto()
    CERTIFICATE = auto()
    TOKEN = auto()
    PASSWORD = auto()
    OIDC = auto()
    PLUGIN = auto()


def method_of(access: Access, server: Address) -> Method:
    """The login method that kubectl would use. A client certificate is also sent with a token, a password or OIDC."""
    user, who = access.user, f"user {access.user_name!r}"
    has_token = bool(user.token or user.token_file)
    if (user.token and user.password) or (has_token and user.username):
        raise UnusableConfig(f"{who} has both a token and a username or password")
    if user.exec and user.auth_provider:
        raise UnusableConfig(f"{who} has both exec and auth-provider")
    if user.exec:
        login_plugin.check(user.exec)
    if server.scheme == "http":
        return Method.NONE
    if user.auth_provider and (name := user.auth_provider.name) != "oidc":
        advice = f"; use the login plugin {_REPLACEMENT_PLUGINS[name]}" if name in _REPLACEMENT_PLUGINS else ""
        raise UnusableConfig(f"{who} has the auth-provider {name!r}, which kubectl does not support either{advice}")
    for method, applies in (
        (Method.TOKEN, has_token),
        (Method.PASSWORD, user.username),
        (Method.OIDC, user.auth_provider),
        (Method.CERTIFICATE, _has_certificate(user)),
        (Method.PLUGIN, user.exec),
    ):
        if applies:
            return method
    # kubectl would ask for a password, and Helm would go on as anonymous.
    raise UnusableConfig(f"{who} {'has no credentials' if access.user_file else 'is not defined'}")


def log_in(access: Access, server: Address, environ: Mapping[str, str], now: float) -> Credential:
    user, method = access.user, method_of(access, server)
    match method:
        case Method.NONE | Method.CERTIFICATE:
            credential = Credential()
        case Method.TOKEN:
            credential = Credential(bearer(_token(user)), expires=_next_reading(user.token_file, now))
        case Method.PASSWORD:
            credential = Credential(basic(user.username, user.password))
        case Method.OIDC:
            credential = oidc.log_in(access, environ, now)
        case Method.PLUGIN:
            credential = login_plugin.log_in(access, environ)
        case _:
            assert_never(method)
    if method is not Method.NONE and _has_certificate(user):
        expires = min(credential.expires, _next_reading(user.client_certificate, now))
        credential = replace(credential, key_pair=_key_pair(user), expires=expires)
    # A login in the server's URL takes precedence: Go's HTTP client sets the header first, and kubectl keeps it.
    return replace(credential, authorization=basic(*server.login)) if server.login else credential


def impersonation(user: User) -> Iterator[tuple[str, str]]:
    """The Impersonate-* headers, as (name, value) pairs. A name can occur more than once."""
    if not user.as_user and (user.as_uid or user.as_groups or user.as_user_extra):
        raise UnusableConfig("as-uid, as-groups and as-user-extra need `as`")
    values = {
        "User": [user.as_user] if user.as_user else [],
        "Uid": [user.as_uid] if user.as_uid else [],
        "Group": user.as_groups,
        **{f"Extra-{quote(key, safe='')}": extra or [] for key, extra in user.as_user_extra.items()},
    }
    for name, value in ((name, value) for name, some in values.items() for value in some):
        if any((character < " " and character != "\t") or character == "\x7f" for character in value):
            raise UnusableConfig("as, as-uid, as-groups or as-user-extra holds a control character")
        # The server reads UTF-8, and the HTTP library writes Latin-1.
        yield f"Impersonate-{name}", value.encode(errors="replace").decode("latin-1")


def _has_certificate(user: User) -> bool:
    return bool(user.client_certificate or user.client_certificate_data)


def _key_pair(user: User) -> bytes:
    if not (user.client_key or user.client_key_data):
        raise UnusableConfig("its client certificate needs client-key or client-key-data")
    certificate = file_or_data("client-certificate", user.client_certificate, user.client_certificate_data)
    return certificate + b"\n" + file_or_data("client-key", user.client_key, user.client_key_data)


def _token(user: User) -> str:
    """The token in `tokenFile`, or else `token`."""
    try:
        token = file_or_data("tokenFile", user.token_file).decode(errors="replace").strip() or user.token
    except UnusableConfig:
        if not (token := user.token):
            raise
    if not token:
        raise UnusableConfig(f"its tokenFile {user.token_file} is empty")
    return token


def _next_reading(path: str, now: float) -> float:
    return now + _REREAD_SECONDS if path else math.inf
