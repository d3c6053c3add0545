"""What a pod asks of a node."""

from collections import Counter
from functools import lru_cache

from gpusteward.runtime.kube.objects import Obj, annotations_of, containers_in, dig, pick
from gpusteward_render.quantities import thousandths

# The annotations by which Volcano and KAI find a pod's PodGroup.
GANGS = ("scheduling.k8s.io/group-name", "pod-group-name")


def requests_of(spec: Obj) -> Counter[str]:
    """In thousandths, as the scheduler adds them up."""
    lasting, peak = Counter[str](), Counter[str]()
    for container in spec.get("initContainers") or ():
        if container.get("restartPolicy") == "Always":
            lasting += _of(container)
        else:
            peak |= lasting + _of(container)
    for container in spec.get("containers") or ():
        lasting.update(_of(container))
    total = lasting | peak if peak else lasting
    # What the pod as a whole asks for takes the place of its containers' sum.
    for name, amount in dig(spec, "resources", "requests", default={}).items():
        total[name] = amount_of(amount)
    total.update({name: amount_of(amount) for name, amount in (spec.get("overhead") or {}).items()})
    return total


def demand_of(pod: Obj) -> Obj:
    """For a pod that has no node. Pods that would be placed alike have equal ones."""
    spec, affinity = pod["spec"], dig(pod, "spec", "affinity", default={})
    has_more = (
        affinity.keys() - {"nodeAffinity"}
        or spec.get("topologySpreadConstraints")
        or spec.get("resourceClaims")
        or any(port.get("hostPort") for container in containers_in(pod) for port in container.get("ports", ()))
        or any(volume.keys() & {"persistentVolumeClaim", "ephemeral"} for volume in spec.get("volumes", ()))
    )
    return pick(spec, "nodeSelector", "tolerations") | {
        "affinity": pick(affinity, "nodeAffinity"),
        "requests": dict(+requests_of(spec)),
        # Whether more decides on its place than we look at.
        "hasMore": bool(has_more),
        "isOfAGang": spec.get("schedulerName", "default-scheduler") != "default-scheduler",
    }


def placement_of(pod: Obj) -> Obj:
    """What is kept of a pod for as long as it has no node."""
    claims = (*dig(pod, "spec", "resourceClaims", default=()), *dig(pod, "status", "resourceClaimStatuses", default=()))
    return {
        "demand": demand_of(pod),
        "claims": [claim["resourceClaimName"] for claim in claims if claim.get("resourceClaimName")],
        "gangs": pick(annotations_of(pod), *GANGS),
    }


@lru_cache(1024)
def amount_of(quantity: str | int | float) -> int:
    return int(thousandths(quantity) or 0)


def _of(container: Obj) -> Counter[str]:
    resources = container.get("resources") or {}
    asked = (resources.get("limits") or {}) | (resources.get("requests") or {})
    return Counter({name: amount_of(quantity) for name, quantity in asked.items()})
