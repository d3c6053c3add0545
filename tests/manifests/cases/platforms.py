"""The files of examples/values, each with the operands that differ from the default's."""

from gpusteward.reports.review.rendering import Assumptions, Rendering
from gpusteward_render.charts import CHECKOUT
from gpusteward_render.documents import parse_documents
from tests.manifests.case import Case, chart_case
from tests.support.charts import template

CONVENTIONS = {
    "global": {"imagePullSecrets": ["mirror"], "commonLabels": {"team": "platform"}},
    "commonAnnotations": {"owner": "platform@example.com"},
    "podLabels": {"cost-center": "7"},
    "podAnnotations": {"logs": "json"},
    "extraEnv": [{"name": "TZ", "value": "UTC"}],
    "extraTolerations": [{"key": "dedicated", "operator": "Exists"}],
    "defaultResources": {"limits": {"memory": "8Gi"}},
    "dnsConfig": {"options": [{"name": "ndots", "value": "1"}]},
    "proxy": {"httpsProxy": "http://proxy.example.com:3128", "noProxy": "10.0.0.0/8"},
    "caBundle": {"configMap": "company-ca"},
    "extraVolumes": [{"name": "zone", "configMap": {"name": "zone", "optional": True}}],
    "extraVolumeMounts": [{"name": "zone", "mountPath": "/etc/zone"}],
    "controller": {
        "topologySpreadConstraints": [
            {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}
        ]
    },
    "podSecurityContext": {"runAsUser": 1234},
}
# One of each sort of pod.
SMALL = {
    "clusterPolicy": {
        "spec": {
            name: {"enabled": False}
            for name in ("toolkit", "validator", "devicePlugin", "gfd", "dcgmExporter", "migManager")
        }
    },
    "nodeSetups": {"base": {"packages": [{"name": "a", "image": "example.invalid/a", "version": "1"}]}},
}


def everything(values):
    return list(Rendering.of(template(values), Assumptions()).objects.values())


def only(objects, *kinds):
    return [obj for obj in objects if obj["kind"] in kinds]


def platform_case(path):
    (values,) = parse_documents(path.read_bytes(), str(path))
    return Case(path.stem, lambda: only(everything(values), *PLATFORM_KINDS), "default")


PLATFORM_KINDS = ("ClusterPolicy", "DaemonSet", "RuntimeClass", "ResourceQuota")
CASES = [
    Case("default", lambda: only(everything({}), *PLATFORM_KINDS), "operands/policy"),
    chart_case("conventions", CONVENTIONS | {"resourceQuota": {"enabled": True}}, base="main_chart/default"),
    Case(
        "conventions-in-operands",
        lambda: list(Rendering.of(template(CONVENTIONS | SMALL), Assumptions()).derived.values()),
    ),
    *map(platform_case, sorted(CHECKOUT.glob("examples/values/*.yaml"))),
]
