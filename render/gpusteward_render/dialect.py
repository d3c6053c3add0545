"""Reads YAML as kubectl and Helm do.

PyYAML differs: it reads `y` as text, and the PCI address 0000:03:00.0 as the number 180.0.
"""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

# Called for each duplicate key, whose last value then wins, as in Helm. With None, a duplicate key is an error.
OnDuplicateKey = Callable[[str], None] | None

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000
TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"

_WORDS: dict[str, bool | None] = {
    spelling: meaning
    for words, meaning in (("y yes true on", True), ("n no false off", False), ("null ~ ", None))
    for word in words.split(" ")
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(?:(0[0-7]{1,99})|0[xX][0-9a-fA-F]{1,99}|0[oO][0-7]{1,99}|0[bB][01]{1,99}|0|[1-9]\d{,99})")
_DECIMAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_TAG = "tag:yaml.org,2002:"
_KEPT_AS_TEXT = ("!", f"{_TAG}str", f"{_TAG}timestamp")
_READ_AS_UNTAGGED = (None, *(_TAG + name for name in ("null", "bool", "int", "float", "seq", "map", "merge")))


def meaning_of(bare: str) -> Any:
    """The value of an unquoted scalar: a boolean, None, a number, or else the text itself."""
    if bare in _WORDS:
        return _WORDS[bare]
    if bare[0] not in "+-.0123456789" or not bare.isascii():
        return bare
    digits = bare.replace("_", "")
    if (integer := _INTEGER.fullmatch(digits)) and -(2**63) <= (number := int(digits, 8 if integer[1] else 0)) < 2**64:
        return number
    return float(digits) if _DECIMAL.fullmatch(digits) and math.isfinite(float(digits)) else bare


def load_all(text: str, on_duplicate_key: OnDuplicateKey = None) -> Iterator[Any]:
    """The documents of a YAML stream.

    They are built directly from the parser's events, because PyYAML's node tree for a large dump would take gigabytes.
    """
    return _Builder(text, on_duplicate_key).documents()


class _Builder:
    def __init__(self, text: str, on_duplicate_key: OnDuplicateKey) -> None:
        self._on_duplicate_key = on_duplicate_key
        self._next = yaml.CSafeLoader(text).get_event
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = self._aliased = 0

    def documents(self) -> Iterator[Any]:
        for event in self._until(yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                yield self._value(self._next(), 1)

    def _until(self, end: type[yaml.Event]) -> Iterator[Any]:
        while not isinstance(event := self._next(), end):
            yield event

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag not in _READ_AS_UNTAGGED and event.tag not in _KEPT_AS_TEXT:
            # A custom tag is not shown in the error, because it may be an unquoted password that starts with "!".
            tag = f"the tag {event.tag.replace(_TAG, '!!')}" if event.tag.startswith(_TAG) else "a tag of your own"
            raise _yaml_error(f"{tag} is not supported; quote a value that starts with !", event)
        before = self._size
        self._size += 1
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value) // 100
            is_text = event.tag in _KEPT_AS_TEXT if event.tag else event.style
            value = event.value if is_text else meaning_of(event.value)
        elif depth > MAX_DEPTH:
            raise _yaml_error(TOO_DEEP, event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _alias(self, event: yaml.AliasEvent) -> Any:
        if event.anchor not in self._anchors:
            raise _yaml_error("an alias has no finished anchor before it; quote a value that starts with *", event)
        value, size = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            raise _yaml_error(f"its aliases expand to more than {MAX_ALIASED_VALUES:,} values", event)
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._until(yaml.MappingEndEvent):
            read = self._value(event, depth)
            key = event.value if isinstance(event, yaml.ScalarEvent) else read
            if not isinstance(key, str):
                raise _yaml_error("a key must be text; is this a template that has not been rendered?", event)
            if key in own and self._on_duplicate_key and key not in ("apiVersion", "kind"):
                self._on_duplicate_key(key)
            elif key in own:
                hint = "; is a `---` missing between two objects?" if key in ("apiVersion", "kind") else ""
                raise _yaml_error(f"key {key[:100]!r} is given twice{hint}", event)
            value = self._value(self._next(), depth)
            if key != "<<" or getattr(event, "style", None):
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise _yaml_error("<< takes a map, or a list of maps", event)
                for inherited, inherited_value in source.items():
                    merged.setdefault(inherited, inherited_value)
        return merged | own if merged else own


def _yaml_error(problem: str, event: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
