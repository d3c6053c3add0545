"""Finds the resources that have a rollout."""

from gpusteward.runtime.engine.view import View
from gpusteward.runtime.kube.kinds import CLUSTER_POLICY, NODE_SETUP, NVIDIA_DRIVER, PLANNED_MAINTENANCE
from gpusteward.runtime.kube.objects import Obj, dig, kind_and_name, name_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.text import some_of
from gpusteward_render.api.registry import definitions
from gpusteward_render.errors import InputError

_POLICY_PATHS = {
    CLUSTER_POLICY: ("spec", "driver", "upgradePolicy", "rollout"),
    NVIDIA_DRIVER: ("spec", "upgradePolicy", "rollout"),
    NODE_SETUP: ("spec", "rollout"),
    PLANNED_MAINTENANCE: ("spec", "rollout"),
}


def policy_of(resource: Obj) -> Obj:
    path = next(path for kind, path in _POLICY_PATHS.items() if kind.name == resource["kind"])
    return dict(dig(resource, *path, default={}))


def all_resources(view: View) -> list[Obj]:
    return [resource for kind in _POLICY_PATHS for resource in view.all(Source(kind))]


def named(view: View, text: str) -> Obj:
    word, _, name = text.rpartition("/")

    def is_meant(resource: Obj) -> bool:
        kind = definitions()[resource["kind"]]
        words = ("", kind.kind.lower(), kind.plural, kind.crd_name, *kind.short_names)
        return name_of(resource) == name and word.lower() in words

    found = list(filter(is_meant, resources := all_resources(view)))
    if len(found) != 1:
        there = some_of(map(kind_and_name, found or resources), limit=10) or "none"
        raise InputError(f"{'several rollouts are' if found else 'no rollout is'} called {text}; there are: {there}")
    return found[0]
