"""A guest that misbehaves on cue, to show that each fault costs only its own document."""

import re

import wit_world
from wit_world import Answer, Description, Detection, Output_Detection, Span, Task, Unit

EMAIL = re.compile(r"\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", re.ASCII)


def misbehave(text):
    while "LOOP" in text:
        pass
    hoard = []
    while "ALLOCATE" in text:
        hoard.append(bytearray(16 << 20))
    if "OPENFILE" in text:
        with open("/etc/passwd", "rb"):
            pass


class WitWorld(wit_world.WitWorld):
    def describe(self):
        return Description(1, "1", "", ["email"], [Task.DETECT], Unit.CODE_POINTS)

    def load(self, config_json, task):
        pass

    def process(self, document):
        misbehave(document.text)
        hits = EMAIL.finditer(document.text)
        spans = [Span(hit.start(), hit.end(), "email", None, hit[0]) for hit in hits]
        return Answer(Output_Detection(Detection(spans, None)), False)
