"""Our CRDs and charts as an older or a newer release would have them."""

import copy
import shutil

from gpusteward.runtime.kube.kinds import CRD
from gpusteward.runtime.kube.objects import annotations_of, name_of
from gpusteward_render import __version__
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_render.crds import SCHEMA_VERSION, our_crds
from gpusteward_render.documents import dump_yaml
from tests.lifecycle.crds.widgets import TEXT, root_schema

OLDER, NEWER = "0.0.1", "99.0.0"
DRIVERS = "nvidiadrivers.gpusteward.dev"
# The older NVIDIADriver lacks RECENT_FIELD, and the newer one adds FUTURE_FIELD.
RECENT_FIELD, FUTURE_FIELD = "nodeSelector", "future"


def crds_at(version):
    crds = copy.deepcopy(our_crds())
    for crd in crds:
        crd["metadata"]["annotations"][SCHEMA_VERSION] = version
        spec = root_schema(crd)["properties"]["spec"]
        if name_of(crd) == DRIVERS and version == OLDER:
            del spec["properties"][RECENT_FIELD]
            spec["x-kubernetes-validations"] = [
                rule for rule in spec.get("x-kubernetes-validations", ()) if RECENT_FIELD not in rule["rule"]
            ]
        if name_of(crd) == DRIVERS and version == NEWER:
            spec["properties"][FUTURE_FIELD] = TEXT
    return crds


def crds_chart_at(version, folder):
    return _copy(crds_chart(), "templates/crds", version, folder)


def main_chart_at(version, folder):
    return _copy(main_chart(), "charts/crds/crds", version, folder)


def _copy(chart, crd_folder, version, folder):
    copied = shutil.copytree(chart, folder / f"{chart.name}-{version}")
    (copied / "Chart.yaml").write_text((chart / "Chart.yaml").read_text().replace(__version__, version))
    for crd in crds_at(version):
        text = dump_yaml(crd)
        is_template = crd_folder.startswith("templates")
        (copied / crd_folder / f"{name_of(crd)}.yaml").write_text(
            text.replace("{{", '{{ "{{" }}') if is_template else text
        )
    return copied


def marked(crds, release, namespace, labels=None):
    for crd in crds:
        crd["metadata"]["labels"] |= {"app.kubernetes.io/managed-by": "Helm", **(labels or {})}
        crd["metadata"]["annotations"] |= {
            "meta.helm.sh/release-name": release,
            "meta.helm.sh/release-namespace": namespace,
        }
    return crds


def live_annotations(cluster, key):
    """The values that our CRDs have for an annotation."""
    return {annotations_of(cluster.get(CRD, name_of(crd))).get(key) for crd in our_crds()}


def owners(cluster):
    return live_annotations(cluster, "meta.helm.sh/release-name")
