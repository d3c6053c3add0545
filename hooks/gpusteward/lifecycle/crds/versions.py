"""Reading a CRD's versions."""

from typing import Any

from gpusteward.runtime.kube.kinds import Kind
from gpusteward.runtime.kube.objects import Obj, dig


def versions_of(crd: Obj) -> dict[str, Obj]:
    return {version["name"]: version for version in crd["spec"]["versions"]}


def storage_version(crd: Obj) -> str:
    return next(name for name, version in versions_of(crd).items() if version.get("storage"))


def schema_of(crd: Obj, version: str) -> Obj:
    schema: Obj = dig(versions_of(crd)[version], "schema", "openAPIV3Schema", default={})
    return schema


def webhook_of(crd: Obj) -> list[Any]:
    """The address of the conversion webhook. Empty if there is none."""
    if dig(crd, "spec", "conversion", "strategy") != "Webhook":
        return []
    config = dig(crd, "spec", "conversion", "webhook", "clientConfig")
    service = [dig(config, "service", key) for key in ("namespace", "name", "path")]
    return [dig(config, "url"), *service, dig(config, "service", "port", default=443)]


def served_versions(crd: Obj) -> list[str]:
    """The served versions, starting with the storage version if it is served."""
    return sorted((name for name, v in versions_of(crd).items() if v.get("served")), key=storage_version(crd).__ne__)


def kind_at(crd: Obj, version: str) -> Kind:
    spec = crd["spec"]
    return Kind(f"{spec['group']}/{version}", spec["names"]["kind"], spec["names"]["plural"])
