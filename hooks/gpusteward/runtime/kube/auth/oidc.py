"""The auth-provider `oidc`: an ID token, renewed at its issuer with a refresh token."""

import base64
import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote_plus, urlencode

import urllib3

from gpusteward.runtime.kube.auth.credential import Credential, LoginFailed, basic, bearer, file_or_data
from gpusteward.runtime.kube.auth.kubeconfig import Access
from gpusteward.runtime.kube.auth.kubeconfig_format import UnusableConfig, decode_base64, first_document
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.kube.route import proxy_address, server_address
from gpusteward.runtime.kube.transport import Trust, pool_for
from gpusteward_render.documents import dump_yaml

# Renew a token this long before it expires, so that it cannot expire while a request is in flight.
_MARGIN_SECONDS = 10

Settings = Mapping[str, str]


def log_in(access: Access, environ: Mapping[str, str], now: float) -> Credential:
    assert access.user.auth_provider and access.user_file
    settings = {key: value for key, value in access.user.auth_provider.config.items() if value}
    if "idp-issuer-url" not in settings or "client-id" not in settings:
        raise UnusableConfig("its oidc auth-provider needs idp-issuer-url and client-id")
    token = settings.get("id-token")
    if not token or _expiry(token) <= now:
        if "refresh-token" not in settings:
            raise LoginFailed("the kubeconfig has no valid id-token, and no refresh-token; log in again")
        # An issuer may accept a refresh token only once, so use it only when the new one can be saved.
        with _editing(access.user_file, access.user_name) as saved:
            saved |= _renewed(settings, environ)
        token = saved["id-token"]
    return Credential(bearer(token), expires=_expiry(token))


def _expiry(token: str) -> float:
    try:
        _, claims, _ = token.split(".")
        return float(json.loads(base64.urlsafe_b64decode(claims + "==")).get("exp", 0)) - _MARGIN_SECONDS
    except (ValueError, TypeError, AttributeError):
        raise UnusableConfig("its id-token is no JWT") from None


def _renewed(settings: Settings, environ: Mapping[str, str]) -> dict[str, str]:
    issuer = server_address(settings["idp-issuer-url"], "its idp-issuer-url").url
    status, found = _request(f"{issuer}/.well-known/openid-configuration", settings, environ)
    if not isinstance(endpoint := found.get("token_endpoint"), str):
        raise LoginFailed(f"the issuer {issuer} names no token_endpoint (HTTP {status})")
    form = {"grant_type": "refresh_token", "refresh_token": settings["refresh-token"]}
    client = {"client_id": settings["client-id"], "client_secret": settings.get("client-secret", "")}
    # Issuers differ in where they want the client's name and secret.
    status, answer = _request(endpoint, settings, environ, form, basic(*map(quote_plus, client.values())))
    if status != 200:
        status, answer = _request(endpoint, settings, environ, form | {k: v for k, v in client.items() if v})
    if status != 200 or not isinstance(answer.get("id_token"), str):
        raise LoginFailed(f"the issuer {issuer} gave no new id-token (HTTP {status}); log in again")
    return {"id-token": answer["id_token"], "refresh-token": str(answer.get("refresh_token") or form["refresh_token"])}


def _request(
    url: str, settings: Settings, environ: Mapping[str, str], form: Settings | None = None, authorization: str = ""
) -> tuple[int, Obj]:
    address = server_address(url, "its issuer's address")
    headers = {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
    try:
        with pool_for(proxy_address(address, "", environ), Trust(_authority(settings))) as pool:
            response = pool.request(
                "POST" if form else "GET",
                url,
                body=urlencode(form) if form else None,
                headers=headers | ({"Authorization": authorization} if authorization else {}),
                timeout=30,
                retries=False if form else urllib3.Retry(connect=0, read=0, other=0),
            )
    except (urllib3.exceptions.HTTPError, OSError) as error:
        raise LoginFailed(f"cannot reach the issuer at {address.url}: {error}", is_transient=True) from None
    try:
        return response.status, dict(response.json())
    except (ValueError, TypeError):
        return response.status, {}


def _authority(settings: Settings) -> bytes:
    field = "idp-certificate-authority"
    try:
        return decode_base64(settings.get(f"{field}-data", "")) or file_or_data(field, settings.get(field, ""))
    except ValueError as error:
        raise UnusableConfig(f"{field}-data: {error}") from None


@contextmanager
def _editing(file: Path, user_name: str) -> Iterator[dict[str, str]]:
    """Yields the user's oidc settings and then saves them. It takes the same lock file as kubectl and Helm."""
    lock, target = Path(f"{file}.lock"), file.resolve()
    try:
        lock.touch(0o600, exist_ok=False)
        try:
            with TemporaryDirectory(dir=target.parent) as folder:
                document = first_document(target.read_bytes())
                (user,) = (entry["user"] for entry in document["users"] if entry.get("name", "") == user_name)
                yield user["auth-provider"]["config"]
                (draft := Path(folder, target.name)).write_text(dump_yaml(document), encoding="utf-8")
                shutil.copymode(target, draft)
                draft.replace(target)
        finally:
            lock.unlink()
    except OSError as error:
        raise LoginFailed(f"cannot save a new id-token in {file}: {error}", is_transient=True) from None
    except (LookupError, ValueError, TypeError):
        raise LoginFailed(f"cannot save a new id-token in {file}, which no longer has the user") from None
