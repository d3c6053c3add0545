"""Moves node feature discovery from NVIDIA's release into a release of its own, without restarting a pod."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from gpusteward.lifecycle.helm.flux import FLUX_NAME, FLUX_NAMESPACE
from gpusteward.lifecycle.helm.marks import INSTANCE, MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE, RESOURCE_POLICY
from gpusteward.lifecycle.helm.program import Helm, flags_for
from gpusteward.lifecycle.install.discovery import CHART, NAME, VERSION
from gpusteward.lifecycle.migrate.discovery_values import values_of
from gpusteward.lifecycle.migrate.managers import without_gitops
from gpusteward.runtime.engine.actions import Action, Patch
from gpusteward.runtime.kube.objects import ARGO_TRACKING, Obj, annotations_of, labels_of, pick
from gpusteward.runtime.kube.patches import difference, merged
from gpusteward_render.documents import dump_yaml


def relabel(objects: Sequence[Obj], namespace: str) -> list[Action]:
    """Marks the objects so that Helm accepts them into the new release, and no upgrade of the old one deletes them."""
    annotations = {
        RELEASE_NAME: NAME,
        RELEASE_NAMESPACE: namespace,
        RESOURCE_POLICY: "keep",
        ARGO_TRACKING: None,
    }
    wanted = {"labels": {MANAGED_BY: "Helm", FLUX_NAME: None, FLUX_NAMESPACE: None}, "annotations": annotations}
    # A second run must not undo what `leave_to_helm` has done.
    theirs = (obj for obj in objects if annotations_of(obj).get(RELEASE_NAME) != NAME)
    changes = ((obj, difference(obj["metadata"], merged(obj["metadata"], wanted))) for obj in theirs)
    return [Patch(obj, f"it goes to the release {NAME}", {"metadata": marks}) for obj, marks in changes if marks]


def release(helm: Helm, objects: Sequence[Obj], namespace: str, given: Obj) -> None:
    """Installs the new release from a temporary chart that contains the live objects, so no registry is needed.

    That chart reads no value. The release stores values with which the upstream chart will deploy the same later.
    """
    manifests = (
        {part: value for part, value in obj.items() if part != "status"}
        | {"metadata": pick(obj["metadata"], "name", "namespace", "labels")}
        for obj in objects
    )
    with TemporaryDirectory(prefix="gpusteward-chart-") as folder:
        Path(folder, "templates").mkdir()
        files = {
            "Chart.yaml": dump_yaml({"apiVersion": "v2", "name": NAME, "version": "0.0.0"}),
            "objects.yaml": dump_yaml(*manifests),
            # As a file and not a template, since a user's NodeFeatureRule may contain template syntax.
            "templates/objects.yaml": '{{ .Files.Get "objects.yaml" }}',
        }
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        with flags_for(values_of(objects, given)) as flags:
            # A second run may no longer find the values that NVIDIA's release was given.
            helm.run("upgrade", "--install", NAME, folder, f"--namespace={namespace}", "--reuse-values", *flags)


def leave_to_helm(objects: Sequence[Obj], *, is_kept: bool) -> list[Action]:
    """Removes GitOps field managers, and then the keep policy unless `is_kept`.

    The upstream chart names the objects differently. An upgrade to it must delete these, or both sets would run.
    """
    unkept = {"metadata": {"annotations": {RESOURCE_POLICY: None}}}
    kept = [] if is_kept else [obj for obj in objects if RESOURCE_POLICY in annotations_of(obj)]
    return [action for obj in objects for action in without_gitops(obj)] or [
        Patch(obj, f"an upgrade of {NAME} may replace it", unkept) for obj in kept
    ]


def how_to_upgrade(objects: Sequence[Obj], namespace: str, *, is_kept: bool) -> Iterator[str]:
    if is_kept:
        kinds = ",".join(sorted({obj["kind"].lower() for obj in objects}))
        selector = f"app.kubernetes.io/name={NAME},{INSTANCE}={labels_of(objects[0])[INSTANCE]}"
        yield "Once the parent chart's release is upgraded without it, and not before, run:"
        yield f"  kubectl annotate {kinds} -n {namespace} -l {selector} {RESOURCE_POLICY}-"
    yield "To move node feature discovery to the upstream chart, at any later time:"
    yield f"  helm upgrade {NAME} {CHART} --version {VERSION} -n {namespace} --reset-then-reuse-values"
