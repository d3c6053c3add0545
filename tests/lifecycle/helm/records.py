"""Release records in Helm's format, for the states that real Helm cannot be made to stop in."""

import base64
import gzip
import json


def record(name, revision, status, namespace, target=None, kind="Secret", packed=None, chart="widgets", **labels):
    body = {
        "name": name,
        "namespace": target or namespace,
        "version": revision,
        "info": {"status": status, "description": "invalid value hunter2"},
        "chart": {"metadata": {"name": chart, "version": "1.0.0"}},
        "config": {"password": "hunter2"},
    }
    text = base64.b64encode(packed or gzip.compress(json.dumps(body).encode()))
    return {
        "apiVersion": "v1",
        "kind": kind,
        "metadata": {
            "name": f"sh.helm.release.v1.{name}.v{revision}",
            "namespace": namespace,
            "labels": {"owner": "helm", "name": name, "status": status, "version": str(revision), **labels},
        },
        "data": {"release": (base64.b64encode(text) if kind == "Secret" else text).decode()},
    }
