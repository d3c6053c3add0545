"""Kubernetes objects as files: reading what people save, and writing YAML that every parser reads alike."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from gpusteward_render import dialect
from gpusteward_render.errors import InputError

Obj = dict[str, Any]

MAX_BYTES = 256 * 2**20
_SPACE = re.compile(r"[\s\ufeff]*")


def read_objects(path: Path) -> list[Obj]:
    """The Kubernetes objects in a JSON or YAML file, with Lists unpacked. `-` is standard input."""
    return objects_in(parse_documents(read_bytes(path), str(path)), path)


def objects_in(documents: list[Any], path: Path) -> list[Obj]:
    if not documents:
        # A failed `kubectl get` leaves an empty file, which must not be mistaken for a healthy cluster.
        raise InputError(f"{'standard input' if str(path) == '-' else path} is empty")
    return list(_unpack(documents, str(path)))


def read_bytes(path: Path) -> bytes:
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            # Read in chunks, because a single read(MAX_BYTES) would allocate that much memory at once.
            data = b"".join(islice(iter(partial(file.read, 2**20), b""), (MAX_BYTES >> 20) + 1))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB")
    return data


def parse_objects(data: bytes | str, origin: str) -> list[Obj]:
    return list(_unpack(parse_documents(data, origin), origin))


def parse_documents(data: bytes | str, origin: str, on_duplicate_key: dialect.OnDuplicateKey = None) -> list[Any]:
    """The documents of a JSON or YAML stream, without the empty ones."""
    try:
        text = data if isinstance(data, str) else data.decode(json.detect_encoding(data))
        documents = [document for document in _load(text, on_duplicate_key) if document is not None]
        _check_depth(documents)
    except (yaml.YAMLError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"cannot read {origin} as JSON or YAML: {_describe(error)}") from error
    return documents


def _load(text: str, on_duplicate_key: dialect.OnDuplicateKey) -> list[Any]:
    try:
        return list(_json_values(text))
    except json.JSONDecodeError as not_json:
        try:
            return list(dialect.load_all(text, on_duplicate_key))
        except (yaml.scanner.ScannerError, yaml.parser.ParserError):
            if re.match(r'\s*[{\[][\s{]*"', text):
                raise not_json from None
            raise


def _json_values(text: str) -> Iterator[Any]:
    """Several calls of `kubectl get -o json` may have written to one file."""
    decoder, end = json.JSONDecoder(object_pairs_hook=_dict_with_unique_keys), 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        if text[space.end()] not in "{[":
            raise json.JSONDecodeError("Expecting an object", text, space.end())
        value, end = decoder.raw_decode(text, space.end())
        yield value


def _dict_with_unique_keys(pairs: list[tuple[str, Any]]) -> Obj:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError(f"key {Counter(key for key, _ in pairs).most_common(1)[0][0][:100]!r} is given twice")
    return mapping


def _check_depth(level: list[Any]) -> None:
    """Rejects deep nesting, which would overflow the stack of recursive code later.

    YAML aliases can nest deeper than the parser sees.
    """
    for _ in range(dialect.MAX_DEPTH):
        members = (value.values() if type(value) is dict else value for value in level if type(value) in (dict, list))
        level = [member for some in members for member in some if type(member) in (dict, list)]
        if not level:
            return
    raise ValueError(dialect.TOO_DEEP)


def _describe(error: Exception) -> str:
    match error:
        case RecursionError() | yaml.MarkedYAMLError(problem="exceeded maximum nesting depth"):
            return dialect.TOO_DEEP
        case yaml.MarkedYAMLError(problem="found character that cannot start any token", problem_mark=mark) if mark:
            return f"line {mark.line + 1}: YAML cannot indent with a tab, or start a value with `, @ or %"
        case yaml.MarkedYAMLError(problem_mark=mark) if mark:
            return f"line {mark.line + 1}: {error.problem}"
        case json.JSONDecodeError():
            return f"line {error.lineno}: {error.msg.removesuffix(' at').removesuffix(' starting')}"
        case UnicodeDecodeError():
            return f"byte {error.start + 1} is not {error.encoding.upper()} text; save the file as UTF-8"
        case MemoryError():
            return "it does not fit in memory"
    return " ".join(str(error).split())


def _unpack(documents: Iterable[Any], origin: str) -> Iterator[Obj]:
    for number, document in enumerate(documents, 1):
        match document:
            case list():
                yield from _unpack(document, origin)
            case {"kind": str(kind), "items": list() | None as items} if kind.endswith("List"):
                # The API server omits apiVersion and kind from the items of a typed list such as a NodeList.
                implied = {"apiVersion": document.get("apiVersion"), "kind": kind.removesuffix("List")}
                yield from _unpack((implied | item if isinstance(item, dict) else item for item in items or ()), origin)
            case {"apiVersion": str(), "kind": str(kind), "metadata": {"name": str(name)} as metadata} if kind:
                for field in ("labels", "annotations"):
                    _check_strings(metadata.get(field) or {}, f"{origin}: {kind} {name}: metadata.{field}")
                yield document
            case _:
                raise InputError(
                    f"{origin}: item {number} is not a Kubernetes object: it needs apiVersion, kind and metadata.name"
                )


def _check_strings(mapping: Any, where: str) -> None:
    if not isinstance(mapping, dict):
        raise InputError(f"{where} must be a map")
    for key, value in mapping.items():
        if not isinstance(value, str):
            raise InputError(f"{where}[{key}] must be a string, not {json.dumps(value, default=str)[:40]}; quote it")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def write_double_quoted(self, text: str, split: bool = True) -> None:
        self.allow_unicode = _is_safe_unescaped(text)
        super().write_double_quoted(text, split)
        self.allow_unicode = True


def _is_safe_unescaped(text: str) -> bool:
    """False if the text must be escaped.

    Parsers disagree about Unicode line breaks, and terminals obey Unicode's text direction marks.
    """
    return text.isascii() or text.replace("\n", "").isprintable()


# PyYAML would leave these strings unquoted, and Helm and kubectl would read them as booleans and numbers.
_AMBIGUOUS = re.compile(r"[yYnN]|[-+]?\.?\d[\d.]*([eE][-+]?\d+)?|[-+]?0[oOxXbB][-+]?\w+")


def _represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    style = "|" if "\n" in text else '"' if _AMBIGUOUS.fullmatch(text.replace("_", "")) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style if _is_safe_unescaped(text) else '"')


_Dumper.add_representer(str, _represent_text)


def dump_yaml(*documents: Any, sort_keys: bool = False) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=sort_keys, width=120, allow_unicode=True)
