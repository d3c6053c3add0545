"""What tests compare before and after a sync."""

from gpusteward.runtime.kube.kinds import CRD, DEPLOYMENT, Kind
from gpusteward.runtime.kube.objects import Obj, name_of
from gpusteward_render.api.base import GROUP
from gpusteward_sandbox.sandbox import Sandbox


def uids(cluster: Sandbox, *kinds: Kind) -> dict[tuple[str, str], str]:
    return {(kind.name, name_of(obj)): obj["metadata"]["uid"] for kind in kinds for obj in cluster.all(kind)}


def our_crds(cluster: Sandbox) -> list[Obj]:
    return [crd for crd in cluster.all(CRD) if crd["spec"]["group"] == GROUP]


def controller_version(cluster: Sandbox) -> str:
    (controller,) = cluster.all(DEPLOYMENT)
    return str(controller["spec"]["template"]["spec"]["containers"][0]["image"].rpartition(":")[2])
