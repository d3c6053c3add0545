"""The report of an import. A line gives a field's path and never its value, which may be a secret."""

from dataclasses import dataclass, field
from enum import StrEnum


class Part(StrEnum):
    DIFFERENT = "Will act differently"
    LEFT_OUT = "Left out"
    NO_EFFECT = "Had no effect anyway"
    UNSUPPORTED = "Cannot work here"


@dataclass(frozen=True)
class ImportNotes:
    lines: dict[Part, list[str]] = field(default_factory=lambda: {part: [] for part in Part})
    subject: str = ""
    # Whether the input was a chart's values, whose paths do not start with `spec`.
    is_of_values: bool = False

    def about(self, subject: str, *, is_of_values: bool = False) -> "ImportNotes":
        return ImportNotes(self.lines, subject, is_of_values)

    def differs(self, line: str) -> None:
        self._add(Part.DIFFERENT, line)

    def left_out(self, path: str, why: str) -> None:
        self._add(Part.LEFT_OUT, f"{self.as_written(path)} is not carried over: {why}")

    def no_effect(self, path: str, why: str) -> None:
        self._add(Part.NO_EFFECT, f"{self.as_written(path)} is not carried over: {why}")

    def unsupported(self, line: str) -> None:
        self._add(Part.UNSUPPORTED, line)

    def as_written(self, path: str) -> str:
        """The path of a resource's field as it is in the input."""
        return path.removeprefix("spec.") if self.is_of_values else path

    def field_at(self, *steps: str) -> str:
        """The path, as it is in the input, of the field that these steps lead to from the spec."""
        return self.as_written(".".join(("spec", *steps)))

    def _add(self, part: Part, text: str) -> None:
        line = ": ".join(filter(None, (self.subject, text)))
        if line not in self.lines[part]:
            self.lines[part].append(line)
