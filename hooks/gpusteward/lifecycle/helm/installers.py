"""How to change a value, or apply a release again, under each installer. All advice to users comes from here."""

import json
import shlex
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar, NamedTuple

from gpusteward.lifecycle.helm.assignments import assigned
from gpusteward.lifecycle.helm.flux import HelmRelease
from gpusteward.runtime.kube.objects import Obj
from gpusteward.runtime.settings import Settings


class Fix(NamedTuple):
    """A sentence, and the shell command that it leads up to. An edit in Git has no command."""

    text: str
    command: str = ""

    def __str__(self) -> str:
        return f"{self.text}: {self.command}" if self.command else self.text


class Installer(ABC):
    """Each method takes `what`, a sentence that says what is to be achieved, and adds how."""

    name: ClassVar[str]

    @abstractmethod
    def apply_again(self, what: str) -> Fix:
        """Retries after a failure, and recreates what is missing."""

    def set_values(self, what: str, *assignments: str, as_strings: bool = False) -> Fix:
        """Each assignment is one `PATH=VALUE`, as for Helm's --set, or with `as_strings` for --set-string."""
        return Fix(f"{what}. Merge {_as_yaml(assignments, as_strings)} into {self._values}")

    def upgrade(self, what: str) -> Fix:
        """Upgrades the chart to this program's version."""
        return self.apply_again(f"{what}. Raise the chart's version where it is lower, and apply it")

    def provide(self, what: str, *install_flags: str) -> Fix:
        """Adds something that is not in the chart, and that `gpusteward install` would create beside it."""
        return Fix(f"{what}, in the same way as the rest of your manifests")

    @property
    @abstractmethod
    def _values(self) -> str:
        """Where the chart's values are."""


@dataclass(frozen=True)
class ByHelm(Installer):
    """Helm or `gpusteward install`, which is also the advice for a cluster that has no gpusteward yet."""

    name = "Helm"
    release: str = "gpusteward"
    namespace: str = Settings.namespace

    def apply_again(self, what: str) -> Fix:
        return self.provide(what)

    def set_values(self, what: str, *assignments: str, as_strings: bool = False) -> Fix:
        if as_strings:
            values = shlex.quote(_as_yaml(assignments, as_strings))
            return Fix(what, f"echo {values} | {self._install('--reuse-values', '-f', '-')}")
        return self.provide(what, *(word for assignment in assignments for word in ("--set", assignment)))

    def upgrade(self, what: str) -> Fix:
        return self.provide(what)

    def provide(self, what: str, *install_flags: str) -> Fix:
        return Fix(what, self._install(*install_flags))

    @property
    def _values(self) -> str:
        return f"the values of release {self.release}"

    def _install(self, *flags: str) -> str:
        namespace = ("-n", self.namespace) if self.namespace != ByHelm.namespace else ()
        release = ("--release", self.release) if self.release != ByHelm.release else ()
        return shlex.join(("gpusteward", "install", *namespace, *release, *flags))


@dataclass(frozen=True)
class ByParentChart(Installer):
    """Ours is a dependency of the user's chart, which `gpusteward install` refuses to replace."""

    name = "Helm"
    chart: str

    def apply_again(self, what: str) -> Fix:
        return Fix(f"{what}, with a `helm upgrade` of your chart {self.chart}")

    @property
    def _values(self) -> str:
        return f"the values that your chart {self.chart} gives to ours, and upgrade it"


@dataclass(frozen=True)
class ByFlux(Installer):
    """Flux reverts a manual Helm command, and any edit of a HelmRelease that is not made in Git."""

    name = "Flux"
    helm_release: HelmRelease
    is_suspended: bool = False

    def apply_again(self, what: str) -> Fix:
        # --force also acts when the retries are used up. `flux reconcile` refuses a HelmRelease that is suspended,
        # and `flux resume` exits 1 if the release is not Ready afterwards.
        retry = f"flux reconcile {self.helm_release.arguments} --force"
        return Fix(what, f"{self.resume}; {retry}" if self.is_suspended else retry)

    def provide(self, what: str, *install_flags: str) -> Fix:
        return Fix(f"{what}, in Git, as gpusteward's examples/flux does")

    @property
    def resume(self) -> str:
        return f"flux resume {self.helm_release.arguments}"

    @property
    def _values(self) -> str:
        return f"spec.values of HelmRelease {self.helm_release}, in Git" + ", and resume it" * self.is_suspended


@dataclass(frozen=True)
class ByArgoCd(Installer):
    name = "Argo CD"
    # NAME or NAMESPACE/NAME.
    application: str
    is_syncing: bool = False

    def apply_again(self, what: str) -> Fix:
        # Argo CD refuses a second sync, and each retry of the first applies the values that it started with.
        wait = f"{self.command('terminate-op')}; {self.command('wait', '--operation')}; " * self.is_syncing
        return Fix(what, wait + self.command("sync"))

    def provide(self, what: str, *install_flags: str) -> Fix:
        return Fix(f"{what}, in Git, as gpusteward's examples/argocd does")

    def command(self, verb: str, *flags: str) -> str:
        return shlex.join(("argocd", "app", verb, self.application, *flags))

    @property
    def _values(self) -> str:
        return f"the Helm values of Application {self.application}, in Git"


@dataclass(frozen=True)
class ByOther(Installer):
    """Rendered manifests, or an installer that we do not recognize. Its files are unknown, so there is no command."""

    name = "other"

    def apply_again(self, what: str) -> Fix:
        return Fix(f"{what}, in the way that you installed the chart")

    @property
    def _values(self) -> str:
        return "your values, and apply the chart again"


def _as_yaml(assignments: Sequence[str], as_strings: bool) -> str:
    flags = (f"--set{'-string' * as_strings}={assignment}" for assignment in assignments)
    values: Obj = reduce(assigned, flags, {})
    return json.dumps(values)
