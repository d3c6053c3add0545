"""What a drain may do. Repairs, driver upgrades, node setups and planned maintenance share this model."""

from pydantic import Field

from gpusteward_render.api.base import Model


class DrainPolicy(Model):
    force: bool = Field(
        False,
        description="Also evict pods that have no controller, and so will not be recreated. If false, such a pod "
        "blocks the drain.",
    )
    delete_empty_dir: bool = Field(
        False,
        description="Also evict pods with an emptyDir on disk, whose data is lost. If false, such a pod blocks the "
        "drain.",
    )
    notice_seconds: int = Field(
        0,
        ge=0,
        le=7 * 86400,
        description="How long before its eviction each pod gets an Event that announces it, for example to write a "
        "checkpoint. The drain's time limit starts afterwards.",
    )
