"""Before an installer applies the main chart, gives it the fields that earlier installers have set."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from gpusteward.lifecycle.crds.patches import marks_of
from gpusteward.lifecycle.crds.updates import again_on_conflict
from gpusteward.lifecycle.helm.marks import LAST_APPLIED
from gpusteward.lifecycle.helm.records import BadRecord, HelmRecord, read_manifest
from gpusteward.lifecycle.helm.state import Release
from gpusteward.lifecycle.install.leftovers import STACK_KINDS, ChartObjects
from gpusteward.lifecycle.install.managers import (
    FieldManager,
    HookRun,
    creator_of,
    earlier_installers,
    entries_of,
    inherited,
    installed_fields,
    known_writers,
    uses_last_applied,
)
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.fieldsets import extract, paths_of
from gpusteward.runtime.kube.kinds import CLUSTER_ROLE, RECOVERY_PLAN, SERVICE_ACCOUNT, Kind, Ref
from gpusteward.runtime.kube.objects import ARGO_TRACKING, Obj, annotations_of, dig, pick, version_of
from gpusteward.runtime.kube.patches import merged
from gpusteward_render.documents import parse_objects


def find_run(client: Client, account: str, namespace: str) -> HookRun | None:
    """The installer that runs this hook, read from the hook's ServiceAccount, which it creates for each run."""
    obj = client.get(Ref(SERVICE_ACCOUNT, account, namespace))
    installer = creator_of(obj) if obj else None
    if not (obj and installer):
        return None
    return HookRun(installer, uses_last_applied(installer, obj), ARGO_TRACKING in annotations_of(obj))


@dataclass(frozen=True)
class Takeover:
    client: Client
    hook: HookRun
    objects: ChartObjects
    release: Release
    say: Callable[[str], None]
    warn: Callable[[str], None]

    def run(self) -> None:
        for obj in self.objects.all():
            try:
                if self.objects.is_declared(obj):
                    again_on_conflict(partial(self._take, Ref.of(obj), [obj]))
                elif Kind.of(obj) not in STACK_KINDS and not self._is_helms_to_delete(obj):
                    self.objects.delete_if_left_behind(obj, self.hook, self.say)
            except ApiError as error:
                # Only our own resources can start a disruption. For other objects, a failure is only a warning.
                if error.is_transient or Kind.of(obj).group == RECOVERY_PLAN.group:
                    raise
                self.warn(f"{Ref.of(obj)} may keep what an earlier installer has set: {error.message}")

    def _is_helms_to_delete(self, undeclared: Obj) -> bool:
        return self.hook.installer.manager in known_writers(undeclared) and Ref.of(undeclared) in self._deployed

    def _take(self, ref: Ref, unused_read: list[Obj]) -> None:
        if not (found := unused_read.pop() if unused_read else self.objects.again(ref)):
            return
        live, incoming = with_managers(self.client, found), self.hook.installer
        earlier = earlier_installers(live, incoming)
        # To change more than the managedFields of a role or a binding, the hook would need every right that it grants.
        if incoming.is_server_side or Kind.of(live).group == CLUSTER_ROLE.group:
            if earlier:
                set_managers(self.client, live, inherited(live, incoming, self._declared(live)))
        elif self.hook.uses_last_applied:
            if earlier:
                self._set_last_applied(live)
        else:
            self._apply_for_helm(live, earlier)
        if earlier:
            self.say(f"{Ref.of(live)}: {incoming.manager} takes over the fields of {', '.join(earlier)}")

    def _set_last_applied(self, live: Obj) -> None:
        incoming = self.hook.installer
        # Owning a map, such as an empty spec, does not mean owning the entries that others have added to it.
        maps = {path[:end] for entry in entries_of(live) for path in paths_of(entry) for end in range(len(path))}
        installed = extract(live, set().union(*installed_fields(live, incoming).values()) - maps)
        copy = merged(installed, {"metadata": {"annotations": {LAST_APPLIED: None}}})
        text = json.dumps(merged(copy, _address(live)), separators=(",", ":"))
        metadata = {"managedFields": inherited(live, incoming), "annotations": {LAST_APPLIED: text}}
        changes = {"metadata": metadata | {"resourceVersion": version_of(live)}}
        self.client.patch(Ref.of(live), changes, manager=incoming.manager)

    def _apply_for_helm(self, live: Obj, earlier: Sequence[str]) -> None:
        """A client-side Helm patches only what differs between its last manifest and the new one.

        Helm would miss the fields of other writers, so the hook applies the new manifest first, in Helm's name.
        """
        incoming, ref = self.hook.installer, Ref.of(live)
        if not (wanted := self._pending.get(ref)):
            if set(earlier) - {incoming.manager} and not self._pending:
                self._report_unreadable_record(live, earlier)
            return
        declared = self._declared(live)
        if not (earlier or self._follows_a_failure or _has_undeclared_values(live, incoming, declared)):
            return
        # Until the last step the entry differs from Helm's, so after a crash the next hook starts again.
        applier = replace(incoming, operation="Apply")
        live = set_managers(self.client, live, inherited(live, applier, declared))
        marks = marks_of(self.release.id) | {"resourceVersion": version_of(live)}
        live = self.client.apply(merged(wanted, {"metadata": marks}), manager=incoming.manager)
        set_managers(self.client, live, inherited(live, incoming))
        if not earlier:
            self.say(f"{ref}: applied again, so that nothing of a failed revision stays")

    def _report_unreadable_record(self, live: Obj, earlier: Sequence[str]) -> None:
        message = (
            f"{Ref.of(live)} may keep values that {', '.join(earlier)} set and that are no longer declared, since the "
            "hook cannot read the release's record. Add the namespace of Helm's records to releaseCheck.namespaces, "
            "or upgrade with server-side apply"
        )
        if Kind.of(live) == RECOVERY_PLAN and dig(live, "spec", "approvals"):
            raise Problem(message)
        self.warn(message)

    def _declared(self, live: Obj) -> list[Obj]:
        return [manifest[Ref.of(live)] for manifest in (self._pending, self._deployed) if Ref.of(live) in manifest]

    @property
    def _follows_a_failure(self) -> bool:
        return any(r.status == "failed" and r.revision > self.release.in_force.revision for r in self.release.records)

    @cached_property
    def _pending(self) -> dict[Ref, Obj]:
        return manifest_of(self.client, self.release.latest) if self.release.is_pending else {}

    @cached_property
    def _deployed(self) -> dict[Ref, Obj]:
        return manifest_of(self.client, self.release.in_force) if self.release.is_pending else {}


def manifest_of(client: Client, record: HelmRecord) -> dict[Ref, Obj]:
    with suppress(BadRecord):
        objects = parse_objects(read_manifest(client, record, with_hooks=False), str(record.ref))
        return {Ref.of(obj): obj for obj in objects}
    return {}


def with_managers(client: Client, live: Obj) -> Obj:
    """The object with managedFields. If it has none, an empty apply makes the API server create an entry."""
    if entries_of(live):
        return live
    return client.apply(merged(_address(live), {"metadata": {"resourceVersion": version_of(live)}}), force=False)


def set_managers(client: Client, live: Obj, entries: list[Obj], metadata: Obj | None = None) -> Obj:
    changes = (metadata or {}) | {"managedFields": entries, "resourceVersion": version_of(live)}
    return client.patch(Ref.of(live), {"metadata": changes})


def _address(obj: Obj) -> Obj:
    return pick(obj, "apiVersion", "kind") | {"metadata": pick(obj["metadata"], "name", "namespace")}


def _has_undeclared_values(live: Obj, helm: FieldManager, declared: Sequence[Obj]) -> bool:
    """Whether a spec of ours has values that Helm set and that are in neither manifest. Our CRDs add no defaults."""
    if Kind.of(live).group != RECOVERY_PLAN.group:
        return False
    paths = installed_fields(live, helm).get(helm, ())
    fields = ([step[2:] for step in path] for path in paths if all(step.startswith("f:") for step in path))
    return any(steps[0] == "spec" and not any(_has(obj, live, steps) for obj in declared) for steps in fields)


def _has(declared: Obj, live: Obj, steps: Sequence[str]) -> bool:
    """Whether the manifest has the live value. A map always counts, since its fields are compared one by one."""
    value = dig(declared, *steps)
    return isinstance(value, dict) or bool(value == dig(live, *steps))
