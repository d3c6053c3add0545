"""What a pod may do to its node."""

from collections.abc import Iterator

from gpusteward.runtime.kube.objects import dig
from gpusteward_render.documents import Obj

_WITH_PODS = ("Pod", "Job", "CronJob", "DaemonSet", "Deployment", "StatefulSet", "ReplicaSet")


def new_privileges(old: Obj, new: Obj) -> Iterator[str]:
    before, after = pod_spec(old), pod_spec(new)
    # The right to write a host path includes the right to read it, so only the wider one is named.
    had = {*_privileges(before), *_privileges(before, as_read_only=True)}
    yield from (privilege for privilege in _privileges(after) if privilege not in had)
    remaining = {container["name"]: set(_restrictions(after, container)) for container in _containers(after)}
    for container in _containers(before):
        for restriction in _restrictions(before, container):
            if restriction not in remaining.get(container["name"], {restriction}):
                yield f"container {container['name']} no longer {restriction}"


def pod_spec(obj: Obj) -> Obj:
    owner = dig(obj, "spec", "jobTemplate", default=obj)
    spec: Obj = dig(owner, *(("spec",) if obj.get("kind") == "Pod" else ("spec", "template", "spec")), default={})
    return spec if obj.get("kind") in _WITH_PODS else {}


def _containers(pod: Obj) -> list[Obj]:
    return [*pod.get("initContainers", ()), *pod.get("containers", ())]


def _context(pod: Obj, container: Obj) -> Obj:
    return {**dig(pod, "securityContext", default={}), **dig(container, "securityContext", default={})}


def _privileges(pod: Obj, *, as_read_only: bool = False) -> Iterator[str]:
    yield from (f"the pod has {field}" for field in ("hostPID", "hostIPC", "hostNetwork") if pod.get(field))
    host_paths = {v["name"]: v["hostPath"]["path"] for v in pod.get("volumes", ()) if "hostPath" in v}
    yield from (f"the pod has the host path {path}" for path in host_paths.values())
    for container in _containers(pod):
        found = (*_container_privileges(pod, container), *_host_access(container, host_paths, as_read_only))
        yield from (f"container {container['name']} {privilege}" for privilege in found)


def _container_privileges(pod: Obj, container: Obj) -> Iterator[str]:
    context = _context(pod, container)
    if context.get("privileged"):
        yield "is privileged"
    if context.get("allowPrivilegeEscalation"):
        yield "may escalate its privileges"
    if context.get("runAsUser") == 0:
        yield "runs as root"
    if selinux_type := dig(context, "seLinuxOptions", "type"):
        yield f"has the SELinux type {selinux_type}"
    yield from (f"has the capability {name}" for name in dig(context, "capabilities", "add", default=()))
    yield from (f"takes the host port {port['hostPort']}" for port in container.get("ports", ()) if "hostPort" in port)


def _host_access(container: Obj, host_paths: dict[str, str], as_read_only: bool) -> Iterator[str]:
    for mount in container.get("volumeMounts", ()):
        if path := host_paths.get(mount["name"]):
            is_read_only = as_read_only or mount.get("readOnly")
            yield f"reads the host's {path}" if is_read_only else f"may write the host's {path}"
            if mount.get("mountPropagation") == "Bidirectional":
                yield f"may mount under the host's {path}"


def _restrictions(pod: Obj, container: Obj) -> Iterator[str]:
    context = _context(pod, container)
    if context.get("runAsNonRoot"):
        yield "must run as non-root"
    if context.get("readOnlyRootFilesystem"):
        yield "has a read-only root file system"
    if context.get("allowPrivilegeEscalation") is False:
        yield "is kept from escalating its privileges"
    if dig(context, "seccompProfile", "type", default="Unconfined") != "Unconfined":
        yield "has a seccomp profile"
    yield from (f"drops the capability {name}" for name in dig(context, "capabilities", "drop", default=()))
