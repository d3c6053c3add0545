"""Which driver version the nodes run, by the name that users give it."""

from gpusteward.fleet.pods import Pod, driver_pods_in
from gpusteward.runtime.engine.view import View
from gpusteward_render.operands.site import system_served

_CONTAINER = "nvidia-driver-ctr"


def version_of(pod: Pod) -> str:
    """The tag of a driver pod's image, without the part that names the node's system."""
    image = dict(pod.spec.containers).get(_CONTAINER, "")
    system = system_served(pod.labels)
    return image.rpartition(":")[2].removesuffix(system.image_suffix) or "unknown"


def versions_by_node(view: View, namespace: str) -> dict[str, str]:
    return {pod.node: version_of(pod) for pod in view.all(driver_pods_in(namespace)) if pod.node}
