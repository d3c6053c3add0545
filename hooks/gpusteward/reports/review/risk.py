"""A risk of a change, as values. Its sentence is put together last."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum


class Danger(Enum):
    """The kinds of risk, in the order of a report. The name in lower case is the `kind` in JSON."""

    REFUSAL = "Will be refused"
    GUARD = "Weaker guard"
    HOOK = "Weaker hook"
    DRIVER = "New driver"
    DRAIN = "Drains nodes"
    APPROVAL = "New approval"
    SAFEGUARD = "Weaker safeguard"
    LIMIT = "Raised limit"
    DEFAULT = "Changed default"
    REMOVAL = "Removal"
    SETUP = "Runs on nodes"
    RBAC = "Wider RBAC"
    PRIVILEGE = "New privilege"
    SCHEMA = "Narrower CRD"
    IMMUTABLE = "Immutable field"
    RESTART = "Restarts pods"
    UNSEEN = "Not shown"

    @property
    def rank(self) -> int:
        return list(Danger).index(self)


@dataclass(frozen=True)
class Risk:
    """`text` is our own, with a {} for each of the `facts`. Those come from the user's files, and need quoting."""

    danger: Danger
    subject: str
    text: str
    facts: tuple[str, ...] = ()

    def sentence(self, quote: Callable[[str], str] = lambda text: " ".join(text.split())) -> str:
        return f"{quote(self.subject)} {self.text.format(*map(quote, self.facts))}."


def risk(danger: Danger, subject: str, text: str, *facts: object) -> Risk:
    return Risk(danger, subject, text, tuple(map(str, facts)))


def listing(danger: Danger, subject: str, lead: str, details: Iterable[str]) -> Iterator[Risk]:
    """One risk that lists the details, or none if there are no details."""
    if facts := tuple(dict.fromkeys(details)):
        yield Risk(danger, subject, f"{lead} {'; '.join(['{}'] * len(facts))}", facts)
