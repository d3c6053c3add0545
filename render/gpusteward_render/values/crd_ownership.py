"""The values that say who looks after the CRDs, in both charts."""

from pydantic import Field

from gpusteward_render.api.base import Model
from gpusteward_render.api.common import DnsLabel
from gpusteward_render.values.helm import Globals, Shared


class Adopt(Model):
    release: str = Field(
        "",
        max_length=53,
        pattern=r"^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$",
        description="Hand the CRDs to this release of the CRDs chart, so that it can then be installed with no flag.",
    )
    namespace: str = Field(
        "",
        max_length=63,
        pattern=r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$",
        description="The namespace of that release. Empty means this release's.",
    )


class Crds(Globals):
    enabled: bool = Field(True, description="Install and upgrade the CRDs. Set it to false beside the CRDs chart.")
    adopt: Adopt = Field(Adopt(), description="Moving the CRDs to the CRDs chart.")


class ReleaseCheck(Model):
    namespaces: list[DnsLabel] = Field(
        [],
        description="Namespaces, besides the release's, in which the pre-upgrade hook may read Helm's records. "
        "They must exist.",
    )


class KeptCrds(Model):
    enabled: bool = Field(True, description="If false, only the guard is installed, for one release with both charts.")
    keep: bool = Field(True, description="Keep the CRDs, and so all their objects, when this release is uninstalled.")


class Guard(Model):
    enabled: bool = Field(
        True, description="Refuse to delete the CRDs, strip their Helm ownership, or put an older schema over them."
    )


class CrdsChartValues(Shared):
    crds: KeptCrds = Field(KeptCrds(), description="The CRDs.")
    guard: Guard = Field(
        Guard(), description="Admission policies that protect the CRDs, and refuse a restore of our Jobs."
    )
