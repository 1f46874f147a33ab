"""What an adapter's function receives and returns."""

from collections.abc import Iterable
from typing import NamedTuple, SupportsFloat, SupportsIndex


class Span(NamedTuple):
    """A finding, in the unit given to `serve`: start included, end excluded."""

    start: SupportsIndex
    end: SupportsIndex
    label: str
    score: SupportsFloat | None = None
    text: str | None = None
    """The finding as the tool itself reports it. The host checks the offsets against it."""


class Result(NamedTuple):
    """An answer that a bare list or string cannot express."""

    spans: Iterable[Span] | None = None
    text: str | None = None
    """With spans, the tool's redacted output. Alone, the same as returning the string."""
    truncated: bool = False
    """The tool did not read the whole document."""


class Repair(NamedTuple):
    """An earlier rewrite, and what a judge could still read or infer from it."""

    previous: str
    leaked: tuple[str, ...]


class Document(NamedTuple):
    """All that the host says about a document."""

    text: str
    lang: str | None = None
    draw: int = 0
    repair: Repair | None = None
