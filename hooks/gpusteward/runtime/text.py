"""Words for messages."""

from collections.abc import Iterable


def some_of(names: Iterable[str], limit: int = 5) -> str:
    """`a, b and 7 more`: a list for a message, which must stay short whatever the size of the fleet."""
    ordered = sorted(names)
    rest = f" and {len(ordered) - limit} more" if len(ordered) > limit else ""
    return ", ".join(ordered[:limit]) + rest


def sentence(phrase: str) -> str:
    return f"{phrase[:1].upper()}{phrase[1:].rstrip('.')}."


def cut(text: str, max_bytes: int) -> str:
    """At most that many bytes of UTF-8, ending on a whole character."""
    return text.encode(errors="replace")[:max_bytes].decode(errors="ignore")


def printable(text: str) -> str:
    """Control characters, other than the line break, are spelled out."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)
