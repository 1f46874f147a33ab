"""CommonRegex as a WebAssembly guest.

Its API returns the matched strings without their places, so this runs the same table of patterns
and strips each match as the API does.
"""

from collections.abc import Iterator
from importlib.metadata import version

import commonregex
import wit_world
from wit_world import Answer, Description, Detection, Document, Output_Detection, Span, Task, Unit

# Read while the component is built: once it runs, it has no files.
VERSION = version("commonregex")


def find(text: str) -> Iterator[Span]:
    for label, pattern in commonregex.regexes.items():
        for match in pattern.finditer(text):
            value = match[0].strip()
            start = match.start() + match[0].index(value)
            yield Span(start, start + len(value), label, None, value)


class WitWorld(wit_world.WitWorld):
    def describe(self) -> Description:
        labels = list(commonregex.regexes)
        return Description(1, VERSION, "", labels, [Task.DETECT], Unit.CODE_POINTS)

    def load(self, config_json: str, task: Task) -> None:
        """The tool has no settings."""

    def process(self, document: Document) -> Answer:
        return Answer(Output_Detection(Detection(list(find(document.text)), None)), False)
