"""What a live CRD has that its replacement lacks, and no stored object needs. Often these are an admin's additions."""

from collections.abc import Iterator

from gpusteward.lifecycle.crds.schema_changes import (
    REQUIRED,
    RULES,
    SchemaPath,
    cel_rule,
    children,
    spelled,
    tightenings,
)
from gpusteward.lifecycle.crds.versions import schema_of, versions_of
from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.text import cut


def losses(old: Obj, new: Obj) -> Iterator[str]:
    for field, what in (("shortNames", "short name"), ("categories", "category")):
        had, has = (dig(crd, "spec", "names", field, default=()) for crd in (old, new))
        yield from (f"the {what} {name}" for name in had if name not in has)
    for name in (name for name in versions_of(old) if name in versions_of(new)):
        for field, key, what in (
            ("additionalPrinterColumns", "name", "column"),
            ("selectableFields", "jsonPath", "selectable field"),
        ):
            had, has = ([dig(item, key) for item in versions_of(crd)[name].get(field) or ()] for crd in (old, new))
            yield from (f"the {what} {item} of {name}" for item in had if item not in has)
        yield from (
            f"{what} at {f'{name} {spelled(path)}'.strip()}"
            for path, what in _checks(schema_of(old, name), schema_of(new, name), ())
        )


def _checks(old: Obj, new: Obj, path: SchemaPath) -> Iterator[tuple[SchemaPath, str]]:
    """The validation rules that are removed or relaxed."""
    rules = {cel_rule(rule) for rule in old.get(RULES) or ()}
    for keyword, _ in tightenings(new, old):
        if keyword in rules:
            yield path, f"the {cut(keyword, 80)}"
        elif keyword != "nullable":
            yield path, f"the {keyword} {cut(str(old.get(keyword)), 60)}"
    successors = children(new)
    optional = set(old.get(REQUIRED) or ()) - set(new.get(REQUIRED) or ())
    yield from (((*path, name), "the need for a value") for name in sorted(optional & successors.keys()))
    for step, child in children(old).items():
        yield from _checks(child, successors[step], (*path, step)) if step in successors else ()
