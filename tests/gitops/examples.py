"""The manifests of examples/, with the charts and the image of this checkout in place of a registry's."""

from gpusteward.runtime.kube.patches import merged
from gpusteward_render.charts import CHECKOUT, crds_chart, main_chart
from gpusteward_render.documents import read_objects

EXAMPLES = CHECKOUT / "examples"
CHARTS = {"gpusteward": main_chart(), "gpusteward-crds": crds_chart()}


def example(name, changes=None):
    (obj,) = read_objects(EXAMPLES / f"{name}.yaml")
    return merged(obj, changes or {})


def with_local_image(values):
    return merged(values, {"image": None})
