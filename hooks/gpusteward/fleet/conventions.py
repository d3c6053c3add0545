from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CONFIG_MAP
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.source import Source
from gpusteward_render.conventions import KEY, NAME


def conventions_map(view: View, operand_namespace: str) -> Obj | None:
    return next(iter(view.all(Source(CONFIG_MAP, operand_namespace, fields=f"metadata.name={NAME}"))), None)


def conventions_in(view: View, operand_namespace: str) -> str:
    """The conventions as stored in the cluster, so that a run from a laptop renders the same as the controller."""
    return str(dig(conventions_map(view, operand_namespace), "data", KEY, default=""))
