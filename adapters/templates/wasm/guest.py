"""Replace the patterns with your tool, then run `leakmeter adapter check` on this folder.

componentize-py compiles this file against adapter.wit and generates `wit_world` from it. The guest
has no files and no network when it runs, so import and read everything at the top level.
"""

import re

import wit_world
from wit_world import Answer, Description, Detection, Document, Output_Detection, Span, Task, Unit

PATTERNS = {
    "email": re.compile(r"\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", re.ASCII),
    "phone": re.compile(r"\+?\(?\d[\d ().-]{6,16}\d", re.ASCII),
}


class WitWorld(wit_world.WitWorld):
    def describe(self) -> Description:
        return Description(
            contract=1,
            tool_version="0.1.0",
            model_version="",
            labels=list(PATTERNS),
            tasks=[Task.DETECT],
            unit=Unit.CODE_POINTS,
        )

    def load(self, config_json: str, task: Task) -> None:
        """Runs before the first document, with the [config] table of entry.toml as JSON."""

    def process(self, document: Document) -> Answer:
        spans = [
            Span(hit.start(), hit.end(), label, score=None, text=hit[0])
            for label, pattern in PATTERNS.items()
            for hit in pattern.finditer(document.text)
        ]
        return Answer(Output_Detection(Detection(spans, redacted=None)), truncated=False)
