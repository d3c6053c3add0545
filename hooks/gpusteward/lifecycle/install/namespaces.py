"""Creates and labels a namespace. A label that is already set is never changed."""

from gpusteward.lifecycle.install.progress import Voice
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import NAMESPACE, Ref
from gpusteward.runtime.kube.objects import Obj, labels_of


def namespace_object(name: str, labels: dict[str, str]) -> Obj:
    return {"apiVersion": "v1", "kind": NAMESPACE.name, "metadata": {"name": name, "labels": labels}}


def provide(
    client: Client, voice: Voice, name: str, labels: dict[str, str], common: dict[str, str], *, dry_run: bool
) -> Obj:
    """Returns the resulting namespace. Only a new namespace gets the `common` labels."""
    found = client.get(Ref(NAMESPACE, name))
    missing = {key: value for key, value in labels.items() if not found or key not in labels_of(found)}
    tense, listed = "would be" if dry_run else "is", ", ".join(f"{key}={value}" for key, value in missing.items())
    if found is None:
        found = client.create(namespace_object(name, common | labels), dry_run=dry_run)
        voice.say(f"Namespace {name} {tense} created{f', with {listed}' if listed else ''}.")
    elif missing:
        try:
            found = client.patch(Ref(NAMESPACE, name), {"metadata": {"labels": missing}}, dry_run=dry_run)
        except ApiError as error:
            # The label may not be needed, and the caller warns that it is missing.
            if error.is_transient:
                raise
        else:
            voice.say(f"Namespace {name} {tense} labeled {listed}.")
    return found
