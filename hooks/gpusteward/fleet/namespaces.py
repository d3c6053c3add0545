from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import NAMESPACE
from gpusteward.runtime.kube.objects import identity
from gpusteward.runtime.kube.source import Source


def namespace_exists(view: View, name: str) -> bool:
    """One that is being deleted may still have pods, so it counts."""
    return bool(view.all(Source(NAMESPACE, fields=f"metadata.name={name}", metadata_only=True, keep=identity)))
