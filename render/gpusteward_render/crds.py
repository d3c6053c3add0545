"""Our CustomResourceDefinitions."""

from gpusteward_render import __version__
from gpusteward_render.api.base import GROUP, VERSION, Column, Definition
from gpusteward_render.api.registry import definitions
from gpusteward_render.documents import Obj
from gpusteward_render.schemas import structural_schema

SCHEMA_VERSION = f"{GROUP}/schema-version"
# Set to "true", this annotation exempts one CRD from the guard.
UNGUARDED = f"{GROUP}/unguarded"
# With crds.keep=false, the CRDs chart sets this annotation to "false", and the guard then allows deletion. Changing the
# guard's policy instead would take a moment to come into force, and an uninstall may follow at once.
KEEP = f"{GROUP}/keep"
SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
KEEP_ANNOTATIONS = {"helm.sh/resource-policy": "keep", SYNC_OPTIONS: "Prune=false,Delete=false"}
# Flux and Helm consider a resource with no status ready, so the default status says "not reconciled yet".
_NOT_RECONCILED = {"observedGeneration": -1}


def our_crds() -> list[Obj]:
    return [crd_of(definition) for definition in definitions().values()]


def crd_of(definition: Definition) -> Obj:
    columns = (*definition.columns, Column("Age", ".metadata.creationTimestamp", "date"))
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": definition.crd_name,
            "labels": {"app.kubernetes.io/part-of": "gpusteward"},
            "annotations": {SCHEMA_VERSION: __version__, **KEEP_ANNOTATIONS},
        },
        "spec": {
            "group": GROUP,
            "scope": "Namespaced" if definition.namespaced else "Cluster",
            "names": {
                "kind": definition.kind,
                "listKind": f"{definition.kind}List",
                "plural": definition.plural,
                "singular": definition.kind.lower(),
                "shortNames": list(definition.short_names),
                "categories": ["gpusteward"],
            },
            "versions": [
                {
                    "name": VERSION,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": [
                        {"name": c.name, "type": c.type, "jsonPath": c.path} | ({"priority": 1} if c.wide else {})
                        for c in columns
                    ],
                    "schema": {"openAPIV3Schema": _schema(definition)},
                }
            ],
        },
    }


def _schema(definition: Definition) -> Obj:
    metadata: Obj = {"type": "object"}
    if definition.max_name_length:
        metadata["properties"] = {"name": {"type": "string", "maxLength": definition.max_name_length}}
    spec = structural_schema(definition.spec)
    if definition.needs_spec:
        spec.pop("nullable", None)
    return {
        "description": definition.description,
        "type": "object",
        **({"required": ["spec"]} if spec.get("required") or definition.needs_spec else {}),
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": metadata,
            "spec": spec,
            "status": structural_schema(definition.status) | {"default": _NOT_RECONCILED},
        },
    }
