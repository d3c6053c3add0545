"""Checks a new CRD against the objects that a cluster stores, and words the findings."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from gpusteward.lifecycle.crds.impact import Affected, CrdChange, impact
from gpusteward.lifecycle.crds.patches import content_patch
from gpusteward.lifecycle.crds.probe import Probe
from gpusteward.lifecycle.crds.versions import kind_at, served_versions
from gpusteward.lifecycle.helm.marks import HELM
from gpusteward.runtime.errors import Problem
from gpusteward.runtime.kube.client import Client
from gpusteward.runtime.kube.errors import ApiError
from gpusteward.runtime.kube.kinds import Ref
from gpusteward.runtime.kube.objects import Obj, key_of, name_of
from gpusteward.runtime.text import cut, some_of

_LONGEST_TEXT = 200


def check(client: Client, live: Obj, wanted: Obj, limit: int = 3) -> list[CrdChange]:
    """Names up to `limit` objects for each change, and counts them all."""

    def pages_at(version: str) -> Iterable[list[Obj]]:
        return (list(page.items) for page in client.pages(kind_at(live, version)))

    return impact(live, wanted, pages_at, Probe(client, live).ask, limit)


def ask_the_server(client: Client, live: Obj | None, wanted: Obj) -> Iterator[CrdChange]:
    """Writes the CRD in a dry run. Yields the API server's refusal, or nothing if it accepts the CRD."""
    try:
        if live is None:
            client.apply(wanted, manager=HELM, dry_run=True)
        elif changes := content_patch(live, wanted):
            client.patch(Ref.of(live), changes, dry_run=True)
    except ApiError as error:
        if error.is_transient:
            raise
        # An admission webhook or policy also answers 403, but says "denied".
        if error.code in (401, 403) and "denied" not in error.message:
            yield CrdChange(
                name_of(wanted), "", "", "the API server was not asked, as you may not write it", unchecked=1
            )
        else:
            # The server may quote a whole schema.
            causes = [
                f"{c.get('field')}: {cut(c.get('message', ''), 300)}"
                for c in error.details.get("causes", ())
                if c.get("field")
            ]
            yield CrdChange(
                name_of(wanted), "", "", cut(" ".join(("; ".join(causes) or error.message).split()), 1000), refused=True
            )


def deletion(client: Client, live: Obj, release: object, limit: int) -> CrdChange:
    """The effect of deleting the CRD in an upgrade of `release`: every stored object is deleted."""
    change = CrdChange(
        name_of(live), "", "", f"the chart no longer has it as a template, so an upgrade of {release} deletes it"
    )
    pages = (client.items(kind_at(live, version), metadata_only=True) for version in served_versions(live)[:1])
    for obj in chain.from_iterable(pages):
        change.note(Affected(key_of(obj), "is deleted", []), limit)
    change.unchecked += not served_versions(live)
    return change


def refuse_harm(changes: Sequence[CrdChange]) -> None:
    """Raises Problem if any change would hurt a stored object."""
    if harmful := [summary(change) for change in changes if change.hurt]:
        more = f"; and {len(harmful) - 3} more" if len(harmful) > 3 else ""
        raise Problem(
            f"nothing was changed, because the new schema would hurt stored objects: {'; '.join(harmful[:3])}{more}. "
            "`gpusteward crds check` lists them all."
        )


def summary(change: CrdChange) -> str:
    return f"{cut(str(change), 2 * _LONGEST_TEXT)} ({', '.join(affected_lines(change))})"


def folded(changes: Sequence[CrdChange], lost: Sequence[str], most: int | None) -> str:
    """One line for the changes of one CRD that hurt no object. It names up to `most` of each sort."""

    def some(texts: Sequence[str]) -> str:
        return "; ".join(texts[:most]) + (f"; and {len(texts) - most} more" if most and len(texts) > most else "")

    texts = [cut(change.within_crd, _LONGEST_TEXT) for change in changes]
    sorts = {
        "could not be checked": [text for text, change in zip(texts, changes, strict=True) if change.unchecked],
        "no stored object is hurt": [text for text, change in zip(texts, changes, strict=True) if not change.unchecked],
        "it loses": lost,
    }
    return ". ".join(f"{sort}: {some(texts)}" for sort, texts in sorts.items() if texts)


def affected_lines(change: CrdChange) -> list[str]:
    unnamed = change.hurt + change.unchecked - len(change.objects)
    return [*map(_line, change.objects), *([f"and {unnamed} more"] if unnamed else [])]


def _line(affected: Affected) -> str:
    fields = some_of(filter(None, affected.fields))
    return f"{affected.object} {affected.effect}{f' at {fields}' if fields else ''}"
