"""The values, in both charts, that say which release owns the CRDs."""

from pydantic import Field

from gpusteward_render.api.base import Model
from gpusteward_render.api.common import DnsLabel
from gpusteward_render.values.helm import Globals, Shared


class Adopt(Model):
    release: str = Field(
        "",
        max_length=53,
        pattern=r"^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$",
        description="Name of a release of the CRDs chart. Ownership of the CRDs is transferred to it, so that it "
        "can then be installed with no extra Helm flag.",
    )
    namespace: str = Field(
        "",
        max_length=63,
        pattern=r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$",
        description="Namespace of the release named in crds.adopt.release. Empty means this release's namespace.",
    )


class Crds(Globals):
    enabled: bool = Field(
        True, description="Let this chart install and upgrade the CRDs. Set it to false if you use the CRDs chart."
    )
    adopt: Adopt = Field(Adopt(), description="Transfers the CRDs from this chart to the CRDs chart.")


class ReleaseCheck(Model):
    namespaces: list[DnsLabel] = Field(
        [],
        description="Namespaces in which the pre-upgrade hook may read Helm's release records, in addition to the "
        "release's namespace. They must exist.",
    )


class KeptCrds(Model):
    enabled: bool = Field(
        True,
        description="Install the CRDs. If false, only the guard is installed, for when one release contains both "
        "charts.",
    )
    keep: bool = Field(
        True, description="Keep the CRDs, and with them all custom resources, when this release is uninstalled."
    )


class Guard(Model):
    enabled: bool = Field(
        True,
        description="Install the guard. It rejects requests that would delete the CRDs, remove their Helm "
        "ownership, or replace their schema with an older one.",
    )


class CrdsChartValues(Shared):
    crds: KeptCrds = Field(KeptCrds(), description="gpusteward's CustomResourceDefinitions.")
    guard: Guard = Field(
        Guard(),
        description="The guard: admission policies that protect the CRDs, and that reject gpusteward's Jobs when "
        "they are restored from a backup.",
    )
