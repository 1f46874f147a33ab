"""Conversion from a tool's offset unit to code points."""

from bisect import bisect_left
from collections.abc import Callable
from itertools import accumulate
from operator import index
from typing import Literal, SupportsIndex

Unit = Literal["codepoints", "utf16", "utf8"]


class BadSpanError(ValueError):
    """A span that names no part of its text."""


def converter(text: str, unit: Unit) -> Callable[[SupportsIndex], int]:
    """Return the function from an offset in `unit` to a code point offset in `text`."""
    boundaries = None if unit == "codepoints" or text.isascii() else _boundaries(text, unit)
    length = len(text) if boundaries is None else boundaries[-1]

    def convert(given: SupportsIndex) -> int:
        try:
            offset = index(given)
        except TypeError:
            raise BadSpanError(f"an offset is a {type(given).__name__}, not an integer") from None
        if not 0 <= offset <= length:
            raise BadSpanError(f"offset {offset} is outside a text of length {length} ({unit})")
        if boundaries is None:
            return offset
        position = bisect_left(boundaries, offset)
        if boundaries[position] != offset:
            raise BadSpanError(f"offset {offset} ({unit}) is inside a character")
        return position

    return convert


def _boundaries(text: str, unit: Unit) -> list[int]:
    if unit == "utf16":
        widths = (1 + (character > "\uffff") for character in text)
    else:
        widths = (len(character.encode()) for character in text)
    return list(accumulate(widths, initial=0))
