"""Helpers that turn values into text for messages."""

from collections.abc import Iterable


def plural(number: float, one: str, many: str | None = None) -> str:
    """The word that agrees with a number: "nodes" from `plural(2, "node")`, "is" from `plural(1, "is", "are")`."""
    if number == 1:
        return one
    return f"{one}s" if many is None else many


def count_of(number: int, one: str, many: str | None = None) -> str:
    """A number with its noun: "1 node", "3 nodes", or "2 policies" from `count_of(2, "policy", "policies")`."""
    return f"{number} {plural(number, one, many)}"


def some_of(names: Iterable[str], limit: int = 5) -> str:
    """A sorted list such as "a, b and 7 more", which stays short whatever the size of the fleet."""
    ordered = sorted(names)
    rest = f" and {len(ordered) - limit} more" if len(ordered) > limit else ""
    return ", ".join(ordered[:limit]) + rest


def sentence(phrase: str) -> str:
    """The phrase with a capital letter and one full stop."""
    return f"{phrase[:1].upper()}{phrase[1:].rstrip('.')}."


def cut(text: str, max_bytes: int) -> str:
    """The start of the text: at most `max_bytes` of UTF-8, ending on a whole character."""
    return text.encode(errors="replace")[:max_bytes].decode(errors="ignore")


def printable(text: str) -> str:
    """The text with every control character except the line break written as an escape sequence."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)
