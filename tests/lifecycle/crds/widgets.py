"""A small third-party CRD, and charts that contain it."""

import itertools

from gpusteward.runtime.kube.kinds import CRD, Kind
from gpusteward_render.documents import dump_yaml

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
_serial = itertools.count()


def fields(**properties):
    return {"type": "object", "properties": properties}


def crd_of(spec, kind="Widget", group="example.com", scope="Cluster", versions=None, **metadata):
    """`versions` gives the schema of `spec` by version; the first is stored."""
    plural = f"{kind.lower()}s"
    return {
        "apiVersion": CRD.api_version,
        "kind": CRD.name,
        "metadata": {"name": f"{plural}.{group}", **metadata},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [
                {"name": name, "served": True, "storage": not index, "schema": {"openAPIV3Schema": fields(spec=schema)}}
                for index, (name, schema) in enumerate((versions or {"v1": spec}).items())
            ],
        },
    }


def with_webhook(crd, namespace="default", **service):
    client = {"service": {"name": "converter", "namespace": namespace, **service}}
    conversion = {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}}
    return crd | {"spec": crd["spec"] | {"conversion": conversion}}


def kind_of(crd):
    spec = crd["spec"]
    return Kind(f"{spec['group']}/{spec['versions'][0]['name']}", spec["names"]["kind"], spec["names"]["plural"])


def object_of(crd, name, spec, **metadata):
    kind = kind_of(crd)
    return {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": name, **metadata}, "spec": spec}


def root_schema(crd):
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def chart_of(folder, *crds, into="templates", files=None):
    chart = folder / f"chart-{next(_serial)}"
    contents = {
        "Chart.yaml": "{apiVersion: v2, name: widgets, version: 1.0.0}",
        **{f"{into}/{crd['metadata']['name']}.yaml": dump_yaml(crd) for crd in crds},
        **(files or {}),
    }
    for name, text in contents.items():
        (chart / name).parent.mkdir(parents=True, exist_ok=True)
        (chart / name).write_text(text)
    return chart


def stored(cluster, *crds):
    """Every object of some CRDs, with its UID and all its fields."""
    objects = (obj for crd in crds for obj in cluster.all(kind_of(crd)))
    return {obj["metadata"]["uid"]: (obj["metadata"]["name"], obj.get("spec")) for obj in objects}


def through(proxy, cluster):
    """An administrator's kubeconfig that leads through the proxy."""
    return cluster.plane.write_kubeconfig("proxied", {"token": cluster.plane.admin_token}, proxy.url)
