"""Our namespaces allow privileged pods and contain our ServiceAccounts and Secrets. A run there may use none of them.

A run is refused what Kubernetes' baseline Pod Security profile forbids, and any access to a Secret or to another pod's
data.
"""

from collections.abc import Iterator
from itertools import chain

from gpusteward.controllers.workload_run.runs import template_of
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.settings import Settings

_VOLUMES = ("emptyDir", "downwardAPI", "configMap", "ephemeral", "image", "projected")
_PROJECTIONS = ("configMap", "downwardAPI")
# A container runtime's default set.
_CAPABILITIES = {"AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"}
_CAPABILITIES |= {"SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"}


def forbidden_privilege(settings: Settings, run: Obj) -> tuple[str, str] | None:
    """The reason and message with which the run is refused, or None if it is allowed."""
    namespace, pod = run["metadata"]["namespace"], dig(template_of(run), "template", "spec", default={})
    if namespace not in (settings.namespace, settings.operand_namespace):
        return None
    advice = "create the run in another namespace"
    # Kubernetes still honours the older name of the field.
    if (account := dig(pod, "serviceAccountName") or dig(pod, "serviceAccount") or "default") != "default":
        return "ServiceAccountNotAllowed", (
            f"namespace {namespace} contains gpusteward's own ServiceAccounts, so a run there may use only `default`, "
            f"not {account}: {advice}"
        )
    metadatas = dig(run, "spec", "jobTemplate", "metadata"), dig(template_of(run), "template", "metadata")
    if used := next(chain(_of_pod(pod), *map(_of_metadata, metadatas)), None):
        return (
            "PrivilegeNotAllowed",
            f"namespace {namespace} is gpusteward's own, so a run there may not use {used}: {advice}",
        )
    return None


def _of_pod(pod: Obj) -> Iterator[str]:
    yield from (field for field in ("hostNetwork", "hostPID", "hostIPC", "imagePullSecrets") if dig(pod, field))
    if str(dig(pod, "priorityClassName")).startswith("system-"):
        yield "a system priorityClassName"
    if any(_items(pod, "resourceClaims")):
        yield "resourceClaims, which have admin access here"
    for volume in _items(pod, "volumes"):
        yield from (
            f"a {kind} volume"
            for kind, value in volume.items()
            if kind not in ("name", *_VOLUMES) and value is not None
        )
        for source in _items(volume, "projected", "sources"):
            yield from (f"a projected {kind}" for kind in source if kind not in _PROJECTIONS)
    yield from _of_security_context(dig(pod, "securityContext"))
    for container in (c for part in ("containers", "initContainers", "ephemeralContainers") for c in _items(pod, part)):
        yield from _of_security_context(container.get("securityContext"))
        yield from ("a hostPort" for port in _items(container, "ports") if port.get("hostPort"))
        yield from ("a Secret" for source in _items(container, "envFrom") if "secretRef" in source)
        yield from ("a Secret" for v in _items(container, "env") if dig(v, "valueFrom", "secretKeyRef") is not None)


def _of_security_context(context: Obj | None) -> Iterator[str]:
    yield from (field for field in ("privileged", "sysctls", "seLinuxOptions", "windowsOptions") if dig(context, field))
    if dig(context, "procMount", default="Default") != "Default":
        yield "procMount"
    profiles = ("seccompProfile", "appArmorProfile")
    yield from (f"an unconfined {name}" for name in profiles if dig(context, name, "type") == "Unconfined")
    added = dig(context, "capabilities", "add", default=[])
    yield from (f"the capability {name}" for name in map(str, _listed(added)) if name not in _CAPABILITIES)


def _of_metadata(metadata: Obj | None) -> Iterator[str]:
    """With our labels, the run's pod would be mistaken for a reset, an operand or the controller."""
    labels, annotations = (dig(metadata, part) for part in ("labels", "annotations"))
    if dig(labels, "app.kubernetes.io/name") == "gpusteward":
        yield "the label app.kubernetes.io/name=gpusteward"
    yield from (f"the label {key}" for key in _listed(labels) if str(key).startswith("gpusteward.dev/"))
    yield from (f"the annotation {key}" for key in _listed(annotations) if "apparmor.security" in str(key))


def _items(obj: Obj, *path: str) -> Iterator[Obj]:
    """The dicts in a list. The template is stored unvalidated; the API server later refuses fields of a wrong type."""
    return (item for item in _listed(dig(obj, *path)) if isinstance(item, dict))


def _listed(value: object) -> list[object]:
    return list(value) if isinstance(value, list | dict) else []
