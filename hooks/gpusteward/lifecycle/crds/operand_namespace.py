"""Checks that the operand namespace exists and allows privileged pods."""

from collections.abc import Sequence

from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.objects import Obj, is_deleting, labels_of
from gpusteward.runtime.text import some_of

_POD_SECURITY = ("pod-security.kubernetes.io/enforce", "privileged", "operands, resets and setup Jobs")
_ADMIN_ACCESS = ("resource.kubernetes.io/admin-access", "true", "the DRA stack's claims for admin access")
PRIVILEGED = {_POD_SECURITY[0]: _POD_SECURITY[1]}


def needed_labels(*, has_dra_stack: bool) -> dict[str, str]:
    return PRIVILEGED | ({_ADMIN_ACCESS[0]: _ADMIN_ACCESS[1]} if has_dra_stack else {})


def namespace_warnings(name: str, namespace: Obj | None, *, has_dra_stack: bool) -> list[str]:
    if namespace is None or is_deleting(namespace):
        state = "is being deleted" if namespace else "does not exist"
        raise Problem(f"the operandNamespace {name} {state}. Create it first: kubectl create namespace {name}")
    return [
        f"namespace {name} lacks the label {key}={value}, so {users} may be refused. "
        f"Run: kubectl label --overwrite namespace {name} {key}={value}"
        for key, value, users in ([_POD_SECURITY, _ADMIN_ACCESS] if has_dra_stack else [_POD_SECURITY])
        if labels_of(namespace).get(key) != value
    ]


def refuse_move(name: str, operands_elsewhere: Sequence[str]) -> None:
    """Raises Problem if operands run in another namespace: the release would lose its rights over them."""
    if operands_elsewhere:
        raise Problem(
            f"nothing was changed, because the operands run in namespace {some_of(operands_elsewhere)}, and "
            f"operandNamespace would be {name}. Set it back. To move them, first delete their resources and wait for "
            "their pods to go."
        )
