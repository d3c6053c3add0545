"""Finds a source's objects in a fixed set, such as a dump, without scanning the whole set for each source."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from gpusteward.runtime.kube.objects import Obj, dig
from gpusteward.runtime.kube.source import Source

Path = tuple[str, ...]


class ObjectIndex:
    def __init__(self, objects: Iterable[Obj]) -> None:
        self._by_kind: dict[str, list[Obj]] = defaultdict(list)
        self._by_value: dict[tuple[str, Path], dict[str, list[Obj]]] = {}
        for obj in objects:
            self._by_kind[obj["kind"]].append(obj)

    def find(self, source: Source[Any]) -> list[Obj]:
        kind = source.kind.name
        fields = (term.partition("=") for term in source.fields.split(",") if term and "!=" not in term)
        labels = (term.partition("=") for term in source.labels.split(",") if term.count("=") == 1 and "!" not in term)
        wanted: list[tuple[Path, str]] = [
            *((tuple(path.split(".")), value) for path, _, value in fields),
            *((("metadata", "labels", key.strip()), value.strip()) for key, _, value in labels),
            *([(("metadata", "namespace"), source.namespace)] if source.namespace else []),
        ]
        candidates = [self._by_kind[kind], *(self._index(kind, path).get(value, []) for path, value in wanted)]
        fewest = min(candidates, key=len)
        return [obj for obj in fewest if source.selects(obj)]

    def _index(self, kind: str, path: Path) -> dict[str, list[Obj]]:
        if (kind, path) not in self._by_value:
            index = self._by_value[kind, path] = defaultdict(list)
            for obj in self._by_kind[kind]:
                index[str(dig(obj, *path, default=""))].append(obj)
        return self._by_value[kind, path]
