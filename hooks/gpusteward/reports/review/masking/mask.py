"""The masking step: it learns the secrets of some inputs, and hides them in any output derived from those inputs."""

import hmac
import json
import os
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, unquote

from gpusteward.reports.review.masking.names import HIDDEN, MARKER, is_credential, is_reference
from gpusteward.reports.review.masking.spans import Span, after_flag, joined, spans_in
from gpusteward.runtime.errors import Problem
from gpusteward_render.errors import InputError

Secret = str | int | float
# Returns the text that replaces a secret.
StandIn = Callable[[Secret], str]

# Our hashes of settings. If the other settings are visible, a guess at a secret can be tested against such a hash.
_DIGESTS = (
    "DRIVER_CONFIG_DIGEST",
    "gpusteward.dev/config-digest",
    "gpusteward.dev/applied-template",
    "gpusteward.dev/revision",
)
# These fields identify an object, so they stay readable even if a secret has the same text.
_IDENTIFIERS = ("apiVersion", "kind", "name", "namespace", "secretName", "nodeName")
# A secret like this is not an ordinary word, so it is also hidden wherever else it appears.
_DISTINCTIVE = re.compile(r"(?=.*[A-Za-z])(?=.*[^-A-Za-z./_ ]).{8,}", re.DOTALL)
_SHORTEST_QUOTE = 4
_OPENING = re.compile(rf"(?s)(?:(?<![^\W_])(?<!\w[-./])|(?<=\W-[pP])|(?<=\\n))(?=(.{{{_SHORTEST_QUOTE}}}))")
_PROCESS_KEY = os.urandom(32)


def marker(secret: Secret) -> str:
    """A placeholder that is equal for equal secrets, within this process only."""
    return f"(hidden:{_keyed(secret)[:16]})"


def pseudonym(digest: str) -> str:
    """Another hash of that length, against which no guess can be tested."""
    return _keyed(digest)[: len(digest)]


def _keyed(secret: Secret) -> str:
    return hmac.digest(_PROCESS_KEY, json.dumps(secret).encode(), "sha256").hex()


def without_markers(text: str) -> str:
    return MARKER.sub(HIDDEN, text)


class Mask:
    def __init__(self, *inputs: Any) -> None:
        self.secrets: set[Secret] = set()
        self.digests: set[Secret] = set()
        self._elsewhere: re.Pattern[str] | None = None
        self.learn(*inputs)

    def learn(self, *inputs: Any) -> None:
        """Finds and remembers the secrets in the inputs, which are texts or JSON values."""
        for value in inputs:
            _Walk(_noting(self.secrets), _noting(self.digests), None).over(value)
        self._by_opening = defaultdict(set)
        for form in (form for secret in self._texts() for form in _spellings(secret)):
            self._by_opening[form[:_SHORTEST_QUOTE]].add(form)
        copies = sorted(filter(_DISTINCTIVE.fullmatch, self._texts()), key=len, reverse=True)
        self._elsewhere = (
            re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, copies))})(?![^\W_])") if copies else None
        )

    def data(self, value: Any, stand_in: StandIn = marker) -> Any:
        """A copy with no secret in it. Mask the data, and only then quote, wrap or cut it."""

        def hide(secret: Secret) -> str:
            return secret if isinstance(secret, str) and MARKER.fullmatch(secret) else stand_in(secret)

        return _Walk(hide, hide if self.secrets else str, self._elsewhere).over(value)

    def hidden_in(self, value: Any) -> set[Secret]:
        found: set[Secret] = set()
        self.data(value, _noting(found))
        return found

    def message(self, text: str) -> str:
        """Masks a message of a parser, Helm or a cluster, which may quote a secret alone, escaped or in part."""
        text = without_markers(text)
        return _replaced(text, joined((*self._quotes_in(text), *spans_in(text))), lambda secret: HIDDEN)

    @contextmanager
    def over_errors(self) -> Iterator[None]:
        try:
            yield
        except (InputError, Problem) as error:
            raise (InputError if isinstance(error, InputError) else Problem)(self.message(str(error))) from None

    def _quotes_in(self, text: str) -> Iterator[Span]:
        """Where the text quotes a known secret, however its lines were wrapped."""
        if not self._by_opening:
            return
        places = [found.start() for found in re.finditer(r"\s+|\S|$", text)]
        flat = re.sub(r"\s+", " ", text)
        done = 0
        for opening in _OPENING.finditer(flat):
            start = opening.start()
            forms = self._by_opening.get(opening[1], ()) if start >= done else ()
            if end := max((_end_of_quote(form, flat, start) for form in forms), default=0):
                done = end
                yield places[start], places[end]

    def _texts(self) -> set[str]:
        """The secrets as texts. A `user:password` login also gives its password alone."""
        texts = {str(secret) for secret in self.secrets if not MARKER.search(str(secret))}
        return texts | {unquote(text.partition(":")[2]) for text in texts if re.fullmatch(r"\S+:[^\s/]+", text)}


class _Walk:
    def __init__(self, hide: StandIn, hide_digest: StandIn, elsewhere: re.Pattern[str] | None) -> None:
        self._hide, self._hide_digest, self._elsewhere = hide, hide_digest, elsewhere

    def over(self, value: Any, name: str = "", command: str = "") -> Any:
        """A masked copy of the value. `name` is the name of its field or environment variable."""
        if isinstance(value, dict):
            return self._map(value, name)
        if isinstance(value, list | tuple):
            return self._list(value, name, command)
        if isinstance(value, bool) or not isinstance(value, Secret):
            return value
        if name in _DIGESTS and isinstance(value, str):
            return self._hide_digest(value)
        if is_credential(name) and not is_reference(str(value)):
            return self._hide(value)
        return self._text(value, name, command) if isinstance(value, str) else value

    def _map(self, value: dict[Any, Any], own_name: str) -> dict[Any, Any]:
        result = {}
        for key, item in value.items():
            if value.get("kind") == "Secret" and key in ("data", "stringData") and isinstance(item, dict):
                result[key] = {k: HIDDEN if v in (HIDDEN, None) else self._hide(str(v)) for k, v in item.items()}
                continue
            name = str(value.get("name", value.get("key", own_name)) if key == "value" else key)
            program = value.get("command") if key == "args" else None
            command = " ".join(map(str, program)) if isinstance(program, list) else ""
            result[self._text(key, "name") if isinstance(key, str) else key] = self.over(item, name, command)
        return result

    def _list(self, items: list[Any] | tuple[Any, ...], name: str, command: str) -> list[Any]:
        """Any list of words may be a command line."""
        result, flag = [], ""
        for item in items:
            word = str(item) if isinstance(item, Secret) else ""
            setting, _, rest = word.partition("=")
            # In a list, a value ends with its word and not at a space. That does not apply to a script.
            is_setting = re.fullmatch(r"[-\w.]+", setting) and not re.fullmatch(r"-\w*c", flag) and "\n" not in rest
            if is_setting and is_credential(setting) and not is_reference(rest) and rest[0] not in "\"'":
                result.append(f"{setting}={self._hide(rest)}")
            elif flag and (span := after_flag(flag, word, command)):
                result.append(_replaced(word, [span], self._hide))
            else:
                result.append(self.over(item, name, command if word.startswith("-") else ""))
            flag, command = word, f"{command} {word}"[-400:]
        return result

    def _text(self, text: str, name: str, command: str = "") -> str:
        spans = spans_in(text, command)
        if self._elsewhere and name not in _IDENTIFIERS:
            spans = joined((*spans, *(found.span() for found in self._elsewhere.finditer(text))))
        return _replaced(text, spans, self._hide) if spans else text


def _noting(found: set[Secret]) -> StandIn:
    def note(secret: Secret) -> str:
        found.add(secret)
        return HIDDEN

    return note


def _replaced(text: str, spans: tuple[Span, ...] | list[Span], hide: StandIn) -> str:
    parts, at = [], 0
    for start, end in spans:
        parts += [text[at:start], hide(text[start:end])]
        at = end
    return "".join((*parts, text[at:]))


def _spellings(secret: str) -> set[str]:
    escaped = (json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1], repr(secret)[1:-1])
    # Helm splits the value of --set at a comma, and names the part that it cannot use.
    forms = (secret, quote(secret, errors="replace"), *escaped, *secret.split(","))
    return {" ".join(form.split()) for form in forms}


def _end_of_quote(secret: str, text: str, start: int) -> int:
    """Where the secret that starts here ends, if it is a whole word or a quote that was cut short. Otherwise 0."""
    shared = bisect(range(1, len(secret) + 1), False, key=lambda length: not text.startswith(secret[:length], start))
    rest = text[start + shared : start + shared + 3]
    is_cut = re.match(r"""$|["';…]|\.\.\.|\.$""", rest)
    return start + shared if is_cut or (shared == len(secret) and not re.match(r"[-./]?[^\W_]", rest)) else 0
