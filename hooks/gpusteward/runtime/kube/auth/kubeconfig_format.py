"""The formats of a kubeconfig and of a login plugin's output. No error shows a value, since any may be a secret."""

import base64
import json
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from gpusteward_render.dialect import meaning_of


class UnusableConfig(Exception):
    """Why a kubeconfig cannot be used."""


def decode_base64(text: Any) -> bytes:
    try:
        return base64.b64decode(text.replace("\n", "").replace("\r", ""), validate=True)
    except (ValueError, AttributeError):
        raise ValueError("it is not base64") from None


Base64 = Annotated[bytes, BeforeValidator(decode_base64)]


class Section(BaseModel):
    """A part of a kubeconfig. As in kubectl, an unknown key is ignored, and null is the same as absent."""

    model_config = ConfigDict(strict=True, frozen=True, alias_generator=lambda name: name.replace("_", "-"))

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        return {key: value for key, value in data.items() if value is not None} if isinstance(data, dict) else data

    @classmethod
    def parse(cls, data: bytes) -> Self:
        try:
            return cls.model_validate(first_document(data))
        except ValidationError as error:
            problem = error.errors()[0]
            cause = "it should be a map" if problem["type"] == "model_type" else problem["msg"]
            where = ".".join(map(str, problem["loc"])) or "the top level"
            raise UnusableConfig(f"{where}: {cause.removeprefix('Value error, ')}") from None

    def __repr_args__(self) -> list[tuple[str, Any]]:
        return []


class Extension(Section):
    name: str = ""
    extension: Any = None


class Cluster(Section):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: Base64 = b""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[Extension] = []


class Variable(Section):
    name: str = ""
    value: str = ""


class Exec(Section):
    command: str = ""
    args: list[str] = []
    env: list[Variable] = []
    api_version: str = Field("", alias="apiVersion")
    install_hint: str = Field("", alias="installHint")
    provide_cluster_info: bool = Field(False, alias="provideClusterInfo")
    interactive_mode: str = Field("", alias="interactiveMode")


class AuthProvider(Section):
    name: str = ""
    config: dict[str, str | None] = {}


class User(Section):
    client_certificate: str = ""
    client_certificate_data: Base64 = b""
    client_key: str = ""
    client_key_data: Base64 = b""
    token: str = ""
    token_file: str = Field("", alias="tokenFile")
    as_user: str = Field("", alias="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str] | None] = {}
    username: str = ""
    password: str = ""
    auth_provider: AuthProvider | None = None
    exec: Exec | None = None


class KubeContext(Section):
    cluster: str = ""
    user: str = ""


class Named(Section):
    name: str = ""


class NamedCluster(Named):
    cluster: Cluster = Cluster()


class NamedUser(Named):
    user: User = User()


class NamedContext(Named):
    context: KubeContext = KubeContext()


class Kubeconfig(Section):
    api_version: Literal["v1", ""] = Field("v1", alias="apiVersion")
    kind: Literal["Config", ""] = "Config"
    current_context: str = ""
    clusters: list[NamedCluster] = []
    users: list[NamedUser] = []
    contexts: list[NamedContext] = []


class _Loader(yaml.CSafeLoader):
    """Lets the last of two duplicate keys win, as kubectl does in a kubeconfig. Our manifest reader rejects them."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else meaning_of(node.value)
        return super().construct_object(node, deep)


def first_document(data: bytes) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        pass
    try:
        return next(yaml.load_all(data, _Loader), None) or {}
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise UnusableConfig(f"it is not valid YAML{f', at line {mark.line + 1}' if mark else ''}") from None
