"""Every manifest that one side of a change leads to."""

import base64
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from gpusteward.controllers.operands.drift import APPLIED, RENDERED_FROM
from gpusteward.controllers.operands.prerequisites import keep_keys
from gpusteward.disruption.rollout.storage import COPY
from gpusteward.lifecycle.release_settings import settings_among
from gpusteward.reports.review.examples import manifests_of
from gpusteward.reports.review.masking.fingerprints import Fingerprints
from gpusteward.runtime.kube.kinds import CONFIG_MAP, SECRET, Kind, Ref
from gpusteward.runtime.kube.objects import Obj, dig, labels_of, name_of, pick
from gpusteward.runtime.kube.patches import merged
from gpusteward.runtime.settings import Settings
from gpusteward_render import __version__, conventions
from gpusteward_render.api.base import API_VERSION, Model, without_nulls
from gpusteward_render.api.registry import definitions
from gpusteward_render.errors import InputError
from gpusteward_render.operands.marks import REVISION
from gpusteward_render.operands.site import Site, System

EXAMPLE_KERNEL = "6.8.0-45-generic"
_BOOKKEEPING = dict.fromkeys(
    ("kubectl.kubernetes.io/last-applied-configuration", RENDERED_FROM, APPLIED, REVISION, COPY)
)


class Assumptions(Model):
    """Facts that the files do not give, such as the release name and the operating systems of the nodes."""

    release: str = "gpusteward"
    namespace: str = "gpusteward"
    chart: str = "gpusteward"
    systems: tuple[tuple[str, str], ...] = (("ubuntu", "24.04"),)
    kernels: tuple[str, ...] = (EXAMPLE_KERNEL,)
    runtimes: tuple[str, ...] = ("containerd",)


class Declaration(Model):
    """What a HelmRelease or an Application specifies besides its values."""

    version: str = ""
    identity: str = ""
    unread: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rendering:
    """The manifests of one side of a change, by `Kind namespace/name`."""

    # The objects of the chart, or of a file.
    given: dict[str, Obj] = field(default_factory=dict)
    # The objects that the controller creates for our resources in `given`.
    derived: dict[str, Obj] = field(default_factory=dict)
    # The spec of each of those resources, with the defaults of the release that rendered it.
    specs: dict[str, Obj] = field(default_factory=dict)
    assumptions: Assumptions = field(default_factory=Assumptions)
    # By chart name.
    declarations: dict[str, Declaration] = field(default_factory=dict)
    # Whether this version of gpusteward rendered it. A snapshot may be from another.
    is_fresh: bool = True
    # Warnings about what the derived objects leave out.
    remarks: tuple[str, ...] = ()
    # Set for a snapshot that has fingerprints instead of secrets.
    fingerprints: Fingerprints | None = None

    @classmethod
    def of(cls, objects: Iterable[Obj], assumptions: Assumptions, *, is_stored: bool = False) -> "Rendering":
        """With `is_stored`, resources may come from another version, and are not validated by this one's rules."""
        bare = cls(by_address(objects), assumptions=assumptions)
        site, derived, specs, warnings = bare.site, [], {}, list[str]()
        for resource in bare.resources:
            try:
                spec = spec_of(resource, is_stored=is_stored)
                specs[address(resource)] = spec.to_obj()
                derived += manifests_of(resource, spec, site, warnings.append)
            except InputError as error:
                if not is_stored:
                    raise InputError(f"{address(resource)}: {error}") from error
        warnings += [] if is_stored else version_warnings(bare.resources)
        return replace(bare, derived=by_address(derived), specs=specs, remarks=tuple(warnings))

    @property
    def content(self) -> Obj:
        """Every part that may contain a secret."""
        declarations = {chart: one.to_obj() for chart, one in self.declarations.items()}
        return {"given": self.given, "derived": self.derived, "specs": self.specs, "declarations": declarations}

    def rewritten(self, rewrite: Callable[[Obj], Obj]) -> "Rendering":
        """A copy whose `content` has been passed through `rewrite`."""
        content = rewrite(self.content)
        declarations = {chart: Declaration.from_stored(one) for chart, one in content["declarations"].items()}
        content |= {"declarations": declarations}
        return replace(self, **content)

    @property
    def caveats(self) -> list[str]:
        """Why this rendering may differ from what the HelmRelease or the Application really installs."""
        declared = self.declarations.values()
        versions = {one.version.removeprefix("v").partition("+")[0] for one in declared} - {"", __version__}
        unread = [f"not read, and so left out: {what}" for one in declared for what in one.unread]
        return [*unread, *(map(_version_warning, sorted(versions)) if self.is_fresh else ())]

    @property
    def warnings(self) -> list[str]:
        return [*self.caveats, *self.remarks]

    @property
    def objects(self) -> dict[str, Obj]:
        return self.derived | self.given

    @property
    def resources(self) -> list[Obj]:
        return [obj for obj in self.given.values() if is_ours(obj)]

    @property
    def inputs(self) -> list[Obj]:
        """The objects that the controller reads: our resources and the ConfigMap of conventions."""
        return [*self.resources, *filter(None, [self._conventions])]

    @property
    def _conventions(self) -> Obj | None:
        return self.given.get(str(Ref(CONFIG_MAP, conventions.NAME, self.settings.operand_namespace)))

    @property
    def own_settings(self) -> Settings | None:
        """The settings of this side's controller, or None if the side has only resources."""
        return settings_among(self.given.values(), self.assumptions.namespace)

    @property
    def settings(self) -> Settings:
        return self.own_settings or Settings(self.assumptions.namespace, self.assumptions.namespace)

    @property
    def site(self) -> Site:
        config_maps = (obj for obj in self.given.values() if Kind.of(obj) == CONFIG_MAP)
        files = {name_of(obj): keep_keys(obj)["keys"] for obj in config_maps if obj is not self._conventions}
        inline = (dig(resource, "spec", "configMaps") for resource in self.resources)
        for found in (found for found in inline if isinstance(found, dict)):
            files |= {name: tuple(sorted(keys)) for name, keys in found.items() if isinstance(keys, dict)}
        assumed = self.assumptions
        return Site(
            self.settings.operand_namespace,
            tuple(System(*system, kernel) for system in assumed.systems for kernel in assumed.kernels),
            assumed.runtimes[0],
            other_runtimes=assumed.runtimes[1:],
            has_compute_domains=True,
            has_service_monitors=True,
            config_keys=tuple(files.items()),
            conventions=dig(self._conventions, "data", conventions.KEY, default=""),
        )


def is_ours(obj: Obj) -> bool:
    return bool(obj["apiVersion"] == API_VERSION and obj["kind"] in definitions())


def spec_of(resource: Obj, *, is_stored: bool) -> Model:
    model = definitions()[resource["kind"]].spec
    return (model.from_stored if is_stored else model.from_input)(resource.get("spec"))


def address(obj: Obj) -> str:
    return str(Ref.of(obj))


def by_address(objects: Iterable[Obj]) -> dict[str, Obj]:
    return {address(obj): obj for obj in map(as_manifest, objects)}


def as_manifest(obj: Obj) -> Obj:
    """The object without what a cluster adds. A Secret's values are all moved to `stringData`."""
    metadata = merged(
        pick(obj["metadata"], "name", "namespace", "labels", "annotations"), {"annotations": _BOOKKEEPING}
    )
    manifest: Obj = without_nulls(obj | {"status": None, "metadata": {k: v for k, v in metadata.items() if v != {}}})
    if Kind.of(obj) == SECRET:
        values = {key: _decoded(text) for key, text in manifest.get("data", {}).items()}
        manifest = merged(manifest, {"data": None, "stringData": values | manifest.get("stringData", {})})
    if is_ours(obj):
        manifest.setdefault("spec", {})
        # Kustomize gives a namespace to every kind that it does not know.
        if not definitions()[obj["kind"]].namespaced:
            manifest["metadata"].pop("namespace", None)
    return manifest


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(text, validate=True).decode(errors="backslashreplace")
    except (TypeError, ValueError):
        return text


def version_warnings(resources: Iterable[Obj]) -> Iterator[str]:
    charts = {labels_of(obj).get("helm.sh/chart", "") for obj in resources}
    versions = {
        chart.removeprefix("gpusteward-").partition("_")[0] for chart in charts if chart.startswith("gpusteward-")
    }
    return map(_version_warning, sorted(versions - {__version__}))


def _version_warning(version: str) -> str:
    return (
        f"the input is for the chart {version}, and what is shown has the templates and defaults of {__version__}; "
        "use the gpusteward of that version"
    )
