from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import NAMESPACE
from gpusteward.runtime.kube.objects import identity
from gpusteward.runtime.kube.source import Source


def namespace_exists(view: View, name: str) -> bool:
    """Whether the namespace exists. A terminating namespace counts, since it may still have pods."""
    return bool(view.all(Source(NAMESPACE, fields=f"metadata.name={name}", metadata_only=True, keep=identity)))
