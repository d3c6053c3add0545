"""The steps of `gpusteward install`, for the CRDs release and the main release."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from gpusteward.diagnosis.hooks import hook_failures, hook_jobs
from gpusteward.lifecycle.crds.adoption import Adoption
from gpusteward.lifecycle.crds.chart import ChartCrds, api_flags, crds_in, kube_version_flag
from gpusteward.lifecycle.crds.operand_namespace import namespace_warnings, needed_labels, refuse_move
from gpusteward.lifecycle.crds.owners import InstalledCrd, read_installed_crds
from gpusteward.lifecycle.crds.ownership_rules import CrdStep, Wishes, decide
from gpusteward.lifecycle.crds.skew import is_newer, verify
from gpusteward.lifecycle.helm.program import Helm, HelmFailed, flags_for
from gpusteward.lifecycle.helm.records import CRDS_CHART, MAIN_CHART, read_contents, read_manifest, read_values
from gpusteward.lifecycle.helm.search import find_release
from gpusteward.lifecycle.helm.state import UNREADABLE, Release, ReleaseId
from gpusteward.lifecycle.helm.values import overlaid
from gpusteward.lifecycle.install.crds_takeover import give_guards_to_helm
from gpusteward.lifecycle.install.discovery import Discovery
from gpusteward.lifecycle.install.hook_watch import HookWatch
from gpusteward.lifecycle.install.namespaces import namespace_object, provide
from gpusteward.lifecycle.install.preflight import dry_run_creation
from gpusteward.lifecycle.install.progress import Voice
from gpusteward.lifecycle.install.values import (
    BY_USER,
    CRDS_MANAGER,
    OWN_VALUES,
    Unmentioned,
    crds_manager,
    has_a_stack,
    next_values,
)
from gpusteward.runtime.engine.view import Snapshot
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import KubeError
from gpusteward.runtime.kube.kinds import CONFIG_MAP, NAMESPACE, Ref
from gpusteward.runtime.kube.objects import Obj, dig, name_of, pick, uid_of
from gpusteward_render.charts import crds_chart, main_chart
from gpusteward_render.crds import our_crds
from gpusteward_render.documents import parse_objects
from gpusteward_render.errors import InputError


@dataclass(frozen=True)
class Upgrade:
    """The objects of one release, before and after an upgrade."""

    old: list[Obj]
    new: list[Obj]


@dataclass(frozen=True)
class Installation:
    client: Client
    helm: Helm
    voice: Voice
    release: ReleaseId
    values: Sequence[str]
    # Given a namespace, returns the other namespaces in which operands run.
    operands_outside: Callable[[str], Sequence[str]]
    # Called before the first change with the main release's old and new objects. It raises to stop the install.
    vet: Callable[[list[Obj], list[Obj]], None]
    crds_release_name: str | None = None
    from_releases: Sequence[str] = ()
    unmentioned: Unmentioned = Unmentioned.STOP
    timeout_seconds: int = 300
    nfd_chart: str | None = None

    def run(self, *, dry_run: bool) -> list[Upgrade]:
        """Installs or upgrades both releases. A dry run returns the upgrades that it would have made."""
        self.helm.require_recent()
        ours = our_crds()
        with self.voice.progress("Checking the values, the releases and the CRDs"):
            given = self.helm.merged_values(self.values)
            main = self._upgradable_release(self.release)
            self._check_chart_of(main)
            kept = self._values_of(main)
            values, notes = next_values(self.release, kept, given, self.unmentioned)
            kube = kube_version_flag(self.client)
            with flags_for(values) as flags:
                manifest = self.helm.template(self.release, main_chart(), *flags, kube, *api_flags(self.client))
            installed = read_installed_crds(self.client, map(name_of, ours), anywhere=True)
            crds_release = self._crds_release(values, installed)
        for note in notes:
            self.voice.say(note)
        if crds_release == self.release:
            raise InputError(f"release {self.release} cannot hold both charts: give the CRDs release another name")
        label = None if main.is_gone else main.latest.labels.get(CRDS_MANAGER)
        is_owner = {found.live_owner.id for found in installed if found.live_owner} == {crds_release}
        is_managed_by_flux = any(found.is_managed_by_flux for found in installed) and not crds_release.is_among(
            self.from_releases
        )
        manager = crds_manager(given, kept, label, crds_release_owns_them=is_owner and not is_managed_by_flux)
        operand_namespace = self._operand_namespace(values)
        refuse_move(operand_namespace, self.operands_outside(operand_namespace))
        self._check_rights(self.release, manifest, operand_namespace)
        self.vet(self._objects_of(main), parse_objects(manifest, "our chart"))

        has_newer = any(found.crd and is_newer(found.crd, crd) for found, crd in zip(installed, ours, strict=True))
        previews = []
        if manager == BY_USER:
            self._leave_alone(installed, ours, "you manage them (--set crds.enabled=true ends that)")
        elif is_owner and is_managed_by_flux:
            self._leave_alone(installed, ours, f"Flux manages release {crds_release}")
        elif has_newer:
            self._leave_alone(installed, ours, "they are newer than this version")
        else:
            previews += self._install_crds(crds_release, kube, dry_run, values)
        self._provide_namespaces(values, dry_run)
        if has_a_stack(values):
            discovery = Discovery(self.client, self.helm, self.voice, self.nfd_chart)
            discovery.provide(values, is_first_install=main.is_gone, dry_run=dry_run)
        with flags_for(overlaid(values, OWN_VALUES)) as flags, self._advising_on_failure(crds_release):
            self._upgrade(
                self.release, main_chart(), [*flags, "--reset-values", f"--labels={CRDS_MANAGER}={manager}"], dry_run
            )
            if dry_run:
                manifest = self.helm.template(self.release, main_chart(), *flags, kube, *api_flags(self.client))
                previews.append(Upgrade(self._objects_of(main), parse_objects(manifest, "our chart")))
        return previews

    def _objects_of(self, release: Release) -> list[Obj]:
        manifest = "" if release.is_gone else read_manifest(self.client, release.in_force)
        # This flag comes from a `lookup`, which `helm template` does not run, so it would show as a change.
        return parse_objects(re.sub(r"(?m)^ *- --by-helm\n", "", manifest), f"release {release.id}")

    def _values_of(self, release: Release) -> Obj:
        return {} if release.is_gone else read_values(self.client, release.in_force)

    def _install_crds(self, release: ReleaseId, kube: str, dry_run: bool, main_values: Obj) -> list[Upgrade]:
        existing = self._upgradable_release(release)
        if not existing.is_gone and (its_chart := self._chart_of(existing)) != CRDS_CHART:
            raise _name_in_use(existing, its_chart, "Give --crds-release another name.")
        # An admission policy that requires a label on one chart's objects requires it on the other's too.
        common = pick(main_values, "commonLabels", "commonAnnotations")
        with flags_for(self._values_of(existing) | common) as earlier:
            manifest = self.helm.template(release, crds_chart(), *earlier, kube)
        self._check_rights(release, manifest)
        chart = ChartCrds(crds_in(manifest, "our chart"))
        # The main release is about to be upgraded to a chart that has no CRDs among its templates.
        adoption = Adoption(chart, release, self.from_releases, about_to_drop_them=self.release)
        adoption.run(self.client, self.voice.say, self.voice.warn, dry_run=dry_run)
        if not dry_run:
            give_guards_to_helm(self.client, release)
            provide(
                self.client,
                replace(self.voice, say=lambda _: None),
                release.namespace,
                {},
                common.get("commonLabels", {}),
                dry_run=False,
            )
        with self._advising_on_failure(release), flags_for(common) as flags:
            self._upgrade(release, crds_chart(), ["--reset-then-reuse-values", *flags], dry_run)
        return [Upgrade(self._objects_of(existing), parse_objects(manifest, "our chart"))] if dry_run else []

    def _check_chart_of(self, main: Release) -> None:
        if main.is_gone or (chart := self._chart_of(main)) == MAIN_CHART:
            return
        if chart == CRDS_CHART:
            raise _name_in_use(main, chart, "Give --release another name.")
        if not main.id.is_among(self.from_releases):
            raise _name_in_use(main, chart, f"Give --release another name. To replace it, add --from-release {main.id}")

    def _check_rights(self, release: ReleaseId, manifest: str, *also_made: str) -> None:
        record = {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": release.name, "namespace": release.namespace},
        }
        absent = [name for name in {release.namespace, *also_made} if not self.client.get(Ref(NAMESPACE, name))]
        objects = [record, *(namespace_object(name, {}) for name in absent), *parse_objects(manifest, "our chart")]
        dry_run_creation(self.client, objects, yet_to_be_made=absent)

    @contextmanager
    def _advising_on_failure(self, crds_release: ReleaseId) -> Iterator[None]:
        try:
            yield
        except Problem as problem:
            flag = ""
            with suppress(KubeError):
                if find_release(self.client, crds_release).status == "failed":
                    flag = f" with --from-release {crds_release}"
            raise Problem(
                f"{str(problem).removesuffix('.')}. The CRDs and their objects are safe, as long as you uninstall no "
                "release that had them before. The earlier steps remain done. Fix the cause, then run this command "
                f"again{flag}."
            ) from problem

    def _upgradable_release(self, release: ReleaseId) -> Release:
        """The release, if it may be upgraded. A failed one may, since an upgrade repairs it. Raises Problem if not."""
        found = find_release(self.client, release, anywhere=True)
        if found.status == UNREADABLE or (found.needs_repair and found.status != "failed"):
            raise Problem(f"nothing was changed, because {found.describe(datetime.now(UTC))}")
        if found.is_gone:
            return found
        if found.flux and not release.is_among(self.from_releases):
            raise Problem(
                f"nothing was changed, because Flux manages release {release}, and would undo the upgrade. Change its "
                f"HelmRelease {found.flux} instead. If you have left Flux, add --from-release {release}"
            )
        if found.is_stored_elsewhere:
            raise Problem(
                f"nothing was changed, because release {release} is stored in namespace {found.latest.ref.namespace}, "
                "as Flux does it. Upgrade it with the tool that installed it."
            )
        # Helm would see no release, and start a second history.
        driver = "configmap" if found.latest.ref.kind == CONFIG_MAP else "secret"
        if (os.environ.get("HELM_DRIVER") or "secret").removesuffix("s") != driver:
            raise Problem(f"nothing was changed, because release {release} needs HELM_DRIVER={driver}")
        return found

    def _chart_of(self, release: Release) -> str:
        return (release.contents or read_contents(self.client, release.latest)).chart

    def _crds_release(self, values: Obj, installed: Sequence[InstalledCrd]) -> ReleaseId:
        name = self.crds_release_name or dig(values, "crds", "adopt", "release")
        owners = {found.live_owner.id: found.live_owner for found in installed if found.live_owner}
        for owner in owners.values():
            is_candidate = owner.records and name in (None, "", owner.id.name)
            if is_candidate and self._chart_of(owner) == CRDS_CHART:
                return owner.id
        namespace = dig(values, "crds", "adopt", "namespace") or self.release.namespace
        return ReleaseId(name or f"{self.release.name[:48].rstrip('.')}-crds", namespace)

    def _provide_namespaces(self, values: Obj, dry_run: bool) -> None:
        has_dra_stack, operands = bool(dig(values, "gpuCluster", "enabled")), self._operand_namespace(values)
        is_privileged = has_a_stack(values) or any(
            values.get(key) for key in ("drivers", "recoveryPlans", "nodeSetups")
        )
        common = dig(values, "commonLabels", default={})
        for name in dict.fromkeys((self.release.namespace, operands)):
            labels = needed_labels(has_dra_stack=has_dra_stack) if name == operands and is_privileged else {}
            found = provide(self.client, self.voice, name, labels, common, dry_run=dry_run)
            for warning in namespace_warnings(name, found, has_dra_stack=has_dra_stack) if labels else ():
                self.voice.warn(warning)

    def _operand_namespace(self, values: Obj) -> str:
        return str(values.get("operandNamespace") or self.release.namespace)

    def _leave_alone(self, installed: Sequence[InstalledCrd], ours: Sequence[Obj], why: str) -> None:
        decision = decide(installed, Wishes(self.release, crds_enabled=False), datetime.now(UTC))
        if decision.step is not CrdStep.VERIFY:
            raise Problem(decision.reason)
        for warning in filter(None, [decision.warning, *verify(installed, ours)]):
            self.voice.warn(warning)
        self.voice.say(f"The CRDs are left alone, since {why}.")

    def _upgrade(self, release: ReleaseId, chart: Path, flags: Sequence[str], dry_run: bool) -> None:
        if dry_run:
            self.voice.say(f"Release {release} would be installed or upgraded.")
            return
        where = [f"--namespace={release.namespace}", f"--timeout={self.timeout_seconds}s"]
        earlier = set(map(uid_of, hook_jobs(Snapshot.of_cluster(self.client), release.namespace, release.name)))
        try:
            with self.voice.progress(f"Installing or upgrading release {release}"):
                watch = HookWatch(self.client, release, earlier)
                self.helm.run("upgrade", "--install", release.name, chart, *where, *flags, unless=watch)
        except HelmFailed as error:
            view = Snapshot.of_cluster(self.client)
            jobs = [job for job in hook_jobs(view, release.namespace, release.name) if uid_of(job) not in earlier]
            causes = "".join(f" {cause}" for cause in hook_failures(view, jobs, datetime.now(UTC)))
            raise Problem(f"helm could not install release {release}: {error}.{causes}") from error
        self.voice.say(f"Release {release} is deployed.")


def _name_in_use(release: Release, chart: str, advice: str) -> Problem:
    return Problem(
        f"nothing was changed, because release {release.id} is of the chart {chart}, and an upgrade to another would "
        f"delete its objects. {advice}"
    )
