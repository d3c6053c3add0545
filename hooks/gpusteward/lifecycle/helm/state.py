"""What state a release is in, and how to repair it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from gpusteward.lifecycle.helm.flux import HelmRelease
from gpusteward.lifecycle.helm.installers import ByArgoCd, ByFlux, Fix
from gpusteward.lifecycle.helm.records import MAIN_CHART, Contents, HelmRecord
from gpusteward.runtime.kube.kinds import CONFIG_MAP

# Our own statuses, in addition to Helm's.
ABSENT = "absent"
UNREADABLE = "unreadable"

_SOME_HELM_RELEASE = HelmRelease("NAME", "NAMESPACE")
_NO_HOOKS = '{"spec":{"uninstall":{"disableHooks":true}}}'


@dataclass(frozen=True, order=True)
class ReleaseId:
    name: str
    namespace: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    def is_among(self, names: Sequence[str]) -> bool:
        """Whether one of the names, each NAME or NAMESPACE/NAME, means this release."""
        return self.name in names or str(self) in names


@dataclass(frozen=True)
class Release:
    id: ReleaseId
    records: Sequence[HelmRecord] = ()
    # Set when there may be records that we cannot see. That is never the same as having none.
    why_unreadable: str = ""
    # The contents of the latest record, if it can be decoded.
    contents: Contents | None = None
    # Set once the release's HelmRelease or Application has been read.
    manager: ByFlux | ByArgoCd | None = None
    # Whether that HelmRelease or Application still wants the release installed.
    is_declared: bool = False

    @property
    def latest(self) -> HelmRecord:
        return max(self.records, key=lambda record: record.revision)

    @property
    def in_force(self) -> HelmRecord:
        """The revision that an upgrade starts from: the deployed one, even if a later one has failed."""
        return max(self.records, key=lambda record: (record.status == "deployed", record.revision))

    @property
    def status(self) -> str:
        return self.latest.status if self.records else UNREADABLE if self.why_unreadable else ABSENT

    @property
    def is_gone(self) -> bool:
        return self.status in (ABSENT, "uninstalled")

    @property
    def is_pending(self) -> bool:
        return self.status.startswith("pending-")

    @property
    def needs_repair(self) -> bool:
        return not (self.is_gone or self.is_left_over) and self.status not in ("deployed", UNREADABLE)

    @property
    def is_left_over(self) -> bool:
        """Whether the records are stale: Argo CD has taken the objects over, and does not use Helm's records."""
        return isinstance(self.manager, ByArgoCd)

    @property
    def flux(self) -> HelmRelease | None:
        if isinstance(self.manager, ByFlux):
            return self.manager.helm_release
        return self.contents.flux if self.contents else None

    @property
    def fix(self) -> Fix:
        """How to repair the release. The fix deletes objects only if the release was already being uninstalled."""
        return Fix(*self._repair()) if self.needs_repair else Fix("")

    @property
    def repair(self) -> str:
        return self.fix.command

    def describe(self, now: datetime) -> str:
        """The state in one paragraph, which ends with the repair command if there is one."""
        if self.status == UNREADABLE:
            return f"the state of release {self.id} cannot be read: {self.why_unreadable}"
        if self.status == ABSENT:
            return f"Helm has no record of release {self.id}"
        state = f"release {self.id} has been {self.status} for {age(self.latest.since, now)}"
        state += f", at revision {self.latest.revision}"
        return f"{state}. {self.fix}" if self.needs_repair else state

    @property
    def is_stored_elsewhere(self) -> bool:
        """Whether the records are in another namespace. A Helm command would then put the objects there too."""
        return self.latest.ref.namespace != self.id.namespace

    @property
    def forget_latest(self) -> str:
        """The command that deletes the record of a revision that applied nothing. Helm 3 may fail to roll it back."""
        store = self.latest.ref
        return f"kubectl delete {store.kind.plural} {store.name} -n {store.namespace}"

    def _repair(self) -> tuple[str, str]:
        """Advice, and the command that it leads up to."""
        store, good = self.latest.ref, self._last_good_revision()
        if self.status == "uninstalling":
            return self._repair_of_an_uninstall()
        # After a rollback by hand, Flux forgets its history and upgrades again, with nothing left to roll back to.
        if self.flux:
            return self._by_flux.apply_again(
                "Flux manages it, and would undo a repair by Helm. Fix the cause, then have it try again"
            )
        if self.is_stored_elsewhere and self.is_pending:
            return "If Flux is no longer at work on it, remove the record of that revision", self.forget_latest
        if self.is_stored_elsewhere:
            return self._by_flux.apply_again(
                "Its records are kept apart, as by Flux, so fix the cause and retry its HelmRelease"
            )
        first = "If no Helm is still at work on it," if self.is_pending else "Upgrade it again with Helm, or"
        if self.status == "pending-rollback":
            first = f"If a hook refused the rollback, run `{self.forget_latest}`. Otherwise, once no Helm is at work,"
        if good:
            return (
                f"{first} go back to the last revision that worked",
                f"{self._driver}helm rollback {self.id.name} {good} -n {store.namespace}",
            )
        return f"{first} remove its records, which leaves its objects in place, and install it again", self._forget

    def _repair_of_an_uninstall(self) -> tuple[str, str]:
        name, namespace, good = self.id.name, self.id.namespace, self._last_good_revision()
        is_ours = self.contents is not None and self.contents.chart == MAIN_CHART
        clean_up = f"gpusteward uninstall -n {namespace} --release {name}"
        flux = self._by_flux.helm_release
        if self.is_declared:
            # Flux's uninstall remediation has failed. Flux has no action for this state, and installs what is absent.
            text, retry = self._by_flux.apply_again(
                "Flux has not finished uninstalling it, and still declares it. Fix what made the release fail. Then "
                "remove Helm's records, which leaves its objects in place, and have Flux install it again"
            )
            return text, f"{self._forget} && {retry}"
        if self.flux or self.is_stored_elsewhere:
            # Flux would go on uninstalling what Helm had rolled back.
            keep = (
                f"To keep it, run `flux suspend {flux.arguments}` and `{self._forget}`, then put the HelmRelease back "
                "as it was."
            )
        else:
            back = f"{self._driver}helm rollback {name} {good or self.latest.revision} -n {namespace}"
            keep = f"To keep it, run `{back}`."
        if self.is_stored_elsewhere:
            then = f", and run `{clean_up}` afterwards" if is_ours else ""
            return (
                f"{keep} To finish uninstalling it, delete the HelmRelease. If a hook cannot run, skip the hooks{then}",
                f"kubectl patch {flux.arguments} --type merge -p '{_NO_HOOKS}'",
            )
        if is_ours:
            first = ", delete the HelmRelease. Then" if self.flux and not self.manager else ""
            return f"{keep} To finish uninstalling it{first}, even if its hook cannot run", f"{self._driver}{clean_up}"
        return (
            f"{keep} To finish uninstalling it, run this, with --no-hooks if a hook cannot run",
            f"{self._driver}helm uninstall {name} -n {namespace}",
        )

    @property
    def _by_flux(self) -> ByFlux:
        return self.manager if isinstance(self.manager, ByFlux) else ByFlux(self.flux or _SOME_HELM_RELEASE)

    @property
    def _driver(self) -> str:
        return "HELM_DRIVER=configmap " if self.latest.ref.kind == CONFIG_MAP else ""

    @property
    def _forget(self) -> str:
        store = self.latest.ref
        return f"kubectl delete {store.kind.plural} -n {store.namespace} -l owner=helm,name={self.id.name}"

    def _last_good_revision(self) -> int | None:
        # A rollback that fails marks the revision before it superseded, and then none is deployed.
        worked = [(r.status == "deployed", r.revision) for r in self.records if r.status in ("deployed", "superseded")]
        return max(worked)[1] if worked else None


def age(since: datetime, now: datetime) -> str:
    seconds = max(0, int((now - since).total_seconds()))
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length} {unit}"
    return f"{seconds} s"
