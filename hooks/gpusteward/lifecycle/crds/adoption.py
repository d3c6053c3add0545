"""Transfers the CRDs of any chart to a release, so that a plain `helm install` accepts them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from gpusteward.lifecycle.crds.chart import ChartCrds
from gpusteward.lifecycle.crds.owners import InstalledCrd, read_installed_crds
from gpusteward.lifecycle.crds.skew import is_newer, schema_version
from gpusteward.lifecycle.crds.updates import Updater, again_on_conflict, prepare
from gpusteward.lifecycle.helm.marks import RESOURCE_POLICY, is_kept
from gpusteward.lifecycle.helm.state import UNREADABLE, ReleaseId
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.objects import Obj, annotations_of, name_of
from gpusteward.runtime.text import some_of
from gpusteward_render.crds import UNGUARDED


@dataclass(frozen=True)
class Adoption:
    chart: ChartCrds
    release: ReleaseId
    # Live releases that may lose their CRDs, each as NAME or NAMESPACE/NAME.
    from_releases: Sequence[str] = ()
    record_namespaces: Sequence[str] = ()
    # A release that the caller upgrades next, to a chart without these CRDs. It loses them without --from-release.
    about_to_drop_them: ReleaseId | None = None

    def run(self, client: Client, say: Callable[[str], None], warn: Callable[[str], None], *, dry_run: bool) -> None:
        warned: set[str] = set()
        updater = Updater(client, say)

        def attempt() -> None:
            installed = read_installed_crds(
                client, map(name_of, self.chart.crds), self.record_namespaces, anywhere=True
            )
            pairs = list(zip(installed, self.chart.crds, strict=True))
            for found, wanted in pairs:
                if refusal := self.refusal(found, wanted, datetime.now(UTC)):
                    raise Problem(f"nothing was changed, because {refusal}")
            updates, schema_warnings = prepare(
                client, [(found.crd, wanted) for found, wanted in pairs if found.crd], self.release
            )
            # Warn before the first write: once the ownership marks change, a second run cannot know the earlier owner.
            for warning in [*self.warnings(installed), *schema_warnings]:
                if warning not in warned:
                    warned.add(warning)
                    warn(warning)
            if dry_run:
                for update in updates:
                    say(str(update))
            else:
                updater.perform(updates)
            for found in installed:
                if not found.crd:
                    say(f"{found.name}: not in the cluster; Helm will create it")

        again_on_conflict(attempt)

    def refusal(self, found: InstalledCrd, wanted: Obj, now: datetime) -> str:
        """Why this CRD may not be adopted. Empty if it may."""
        owner = found.live_owner
        is_named = owner is not None and self._may_take_from(owner.id)
        if owner and owner.id != self.release and not is_named:
            detail = f", and {owner.describe(now)}" if owner.status == UNREADABLE else ""
            return f"{found}{detail}. To take it from that release, add --from-release {owner.id}"
        # A failed release writes nothing more, so naming it is enough. A pending one could write at any moment.
        if owner and owner.needs_repair and not (is_named and owner.status == "failed"):
            return f"the owner of {found.name} needs repair: {owner.describe(now)}"
        if found.crd and is_newer(found.crd, wanted) and annotations_of(found.crd).get(UNGUARDED) != "true":
            return (
                f"{found.name} has the schema of version {found.schema_version}, and the chart's is older "
                f"({schema_version(wanted) or 'it has no version'}). Use a chart of that version or later"
            )
        return ""

    def _may_take_from(self, owner: ReleaseId) -> bool:
        return owner == self.about_to_drop_them or owner.is_among(self.from_releases)

    def warnings(self, installed: Sequence[InstalledCrd]) -> list[str]:
        owners = {found.live_owner.id for found in installed if found.live_owner}
        earlier_owners = sorted(owner for owner in owners if owner not in (self.release, self.about_to_drop_them))
        warnings = [
            f"do not uninstall release {owner} yet. An uninstall uses the manifest that Helm stored. Unless that "
            "manifest has the keep policy, it would still delete these CRDs and all their objects. First upgrade the "
            "release to a chart or values without them."
            for owner in earlier_owners
        ]
        untemplated = self.chart.untemplated
        if unkept := [name_of(c) for c in self.chart.crds if not is_kept(c) and name_of(c) not in untemplated]:
            warnings.append(
                f"the chart does not set {RESOURCE_POLICY}=keep on {some_of(unkept)}. The policy added here "
                f"survives upgrades, but uninstalling release {self.release} would delete them."
            )
        if untemplated:
            warnings.append(
                f"{some_of(untemplated)}: not among the chart's templates, so no Helm upgrade changes the schema. "
                "Run this command before each upgrade."
            )
        return warnings
