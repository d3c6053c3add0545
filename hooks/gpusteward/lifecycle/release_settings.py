"""How a command learns the settings of the installed release, from a cluster or from a dump of one.

The controller's arguments hold every setting, whichever installer made the release. The annotations of its
ClusterRoleBinding repeat those that decide which nodes and pods are disrupted, for a caller who may not read the
Deployment, and for a release whose Deployment has gone.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from gpusteward.runtime.engine.view import Unreadable, View
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.kinds import CLUSTER_ROLE_BINDING, CRON_JOB, DEPLOYMENT, Kind
from gpusteward.runtime.kube.objects import Obj, annotations_of, dig, labels_of
from gpusteward.runtime.kube.source import Source
from gpusteward.runtime.settings import Settings

# Fields of Settings, with the values that the user typed for them.
Overrides = Mapping[str, Any]

_CONTROLLER_LABELS = "app.kubernetes.io/name=gpusteward,app.kubernetes.io/component=controller"
# Fields of Settings, and their annotations on the ClusterRoleBinding. The chart may leave out one that is the default.
_ON_THE_BINDING = {
    "operand_namespace": "gpusteward.dev/operand-namespace",
    "runtime_required_taint": "gpusteward.dev/runtime-required-taint",
    "max_unavailable": "gpusteward.dev/max-unavailable",
}
# The namespace is where we looked, and metrics change no decision.
_TO_LEARN = frozenset(field.name for field in fields(Settings)) - {"namespace", "capacity_metrics"}


@dataclass(frozen=True)
class FoundSettings:
    """What could be learned of a release's settings."""

    # The defaults stand in for the `unknown` fields. A command that goes on with them must show the `warning`.
    assumed: Settings
    unknown: frozenset[str] = frozenset()
    why_unknown: str = ""

    @property
    def warning(self) -> str:
        """Empty if every setting is known."""
        if not self.unknown:
            return ""
        names = ", ".join(sorted(name.replace("_", " ") for name in self.unknown))
        return f"these settings of the release are unknown, so their defaults are assumed: {names} ({self.why_unknown})"

    @property
    def are_limits_known(self) -> bool:
        """Whether the settings that decide which nodes and pods are disrupted are known."""
        return self.unknown.isdisjoint(_ON_THE_BINDING)

    def for_writing(self) -> Settings:
        """Raises Problem if acting on a guess could disrupt more than the release allows."""
        if not self.are_limits_known:
            raise Problem(f"nothing was changed, because the release's settings are unknown: {self.why_unknown}")
        return self.assumed


def find_settings(view: View, namespace: str, overrides: Overrides, *, is_dump: bool = False) -> FoundSettings:
    """The installed release's settings, with the overrides on top. With no release installed, the defaults.

    The release is looked for in `namespace`. Unless the overrides name that too, one in another namespace also counts.
    """
    found = _installed(view, namespace, may_be_elsewhere="namespace" not in overrides, is_dump=is_dump)
    return FoundSettings(replace(found.assumed, **overrides), found.unknown - overrides.keys(), found.why_unknown)


def settings_among(objects: Iterable[Obj], namespace: str) -> Settings | None:
    """The settings of the controller's Deployment or CronJob, or None if the objects include neither."""
    for obj in objects:
        if Kind.of(obj) in (DEPLOYMENT, CRON_JOB) and labels_of(obj).get("app.kubernetes.io/name") == "gpusteward":
            pod = dig(dig(obj, "spec", "jobTemplate", default=obj), "spec", "template", "spec")
            # A webhook may have added a sidecar, with options of the same names.
            containers = sorted(dig(pod, "containers", default=()), key=lambda one: one.get("name") != "gpusteward")
            if containers and (args := containers[0].get("args")):
                return Settings.from_args(args, namespace)
    return None


def controller_in(view: View, namespace: str | None) -> Obj | None:
    """The controller's Deployment or CronJob. A namespace of None stands for every namespace."""
    sources = (Source(kind, namespace, _CONTROLLER_LABELS) for kind in (DEPLOYMENT, CRON_JOB))
    return next((obj for source in sources for obj in view.all(source)), None)


def _installed(view: View, namespace: str, *, may_be_elsewhere: bool, is_dump: bool) -> FoundSettings:
    why_unknown = ""
    try:
        for scope in (namespace, None) if may_be_elsewhere else (namespace,):
            controller = controller_in(view, scope)
            if controller and (settings := settings_among([controller], controller["metadata"].get("namespace", ""))):
                return FoundSettings(settings)
    except Unreadable as error:
        why_unknown = str(error)
    if is_dump:
        why_unknown = "the dump lacks the controller's arguments; add `deployments,cronjobs -A` to its `kubectl get`"
    unknown = _TO_LEARN if why_unknown else frozenset()
    defaults = Settings(namespace, namespace)
    try:
        bindings = {
            _namespace_of(one): one for one in view.all(Source(CLUSTER_ROLE_BINDING, labels=_CONTROLLER_LABELS))
        }
    except Unreadable:
        return FoundSettings(defaults, unknown, why_unknown)
    # Where the controllers were readable, a binding into another namespace is only a leftover.
    if namespace not in bindings and may_be_elsewhere and why_unknown:
        namespace = next(iter(bindings), namespace)
    if not (binding := bindings.get(namespace)):
        # A cluster without the binding has no release. A dump may just have left it out.
        return FoundSettings(defaults, unknown, why_unknown) if is_dump else FoundSettings(defaults)
    annotations = annotations_of(binding)
    recorded: Overrides = {field: annotations[key] for field, key in _ON_THE_BINDING.items() if key in annotations}
    settings = replace(Settings(namespace, namespace), **recorded)
    return FoundSettings(settings, unknown - _ON_THE_BINDING.keys(), why_unknown)


def _namespace_of(binding: Obj) -> str:
    return next((str(subject.get("namespace", "")) for subject in binding.get("subjects") or ()), "")
