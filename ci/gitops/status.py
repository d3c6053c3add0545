"""Reads an Application's status."""

from gpusteward.runtime.kube.objects import Obj, dig, name_of


def last_sync(app: Obj) -> Obj:
    return dict(dig(app, "status", "operationState", default={}))


def is_idle(app: Obj) -> bool:
    """Whether Argo CD has compared this source, and has no sync left. `Synced` alone shows before the last hook."""
    return "operation" not in app and dig(app, "status", "sync", "comparedTo", "source") == app["spec"]["source"]


def has_failed(app: Obj) -> bool:
    """Whether the sync of this source has used up its retries."""
    is_current = dig(last_sync(app), "syncResult", "source") == app["spec"]["source"]
    return is_idle(app) and is_current and last_sync(app)["phase"] in ("Failed", "Error")


def is_synced(app: Obj) -> bool:
    return is_idle(app) and not has_failed(app) and _verdict(app) == ("Synced", "Healthy")


def describe(app: Obj) -> str:
    sync = last_sync(app)
    lines = [
        f"{name_of(app)} at {app['spec']['source']['targetRevision']}: {_verdict(app)}",
        f"last sync: {sync.get('phase')}: {sync.get('message')}",
        f"finalizers: {app['metadata'].get('finalizers')}",
        *(f"{c['type']}: {c['message']}" for c in dig(app, "status", "conditions", default=[])),
        *(
            f"{r['kind']} {r['name']}: {r.get('status')} {r.get('health', '')}"
            for r in dig(app, "status", "resources", default=[])
            if r.get("status") == "OutOfSync" or dig(r, "health", "status", default="Healthy") != "Healthy"
        ),
    ]
    return "\n  ".join(lines)


def _verdict(app: Obj) -> tuple[str | None, str | None]:
    return dig(app, "status", "sync", "status"), dig(app, "status", "health", "status")
