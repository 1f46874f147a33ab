"""Replace the patterns with your tool, then run `leakmeter adapter check` on this folder."""

import re
from collections.abc import Callable
from typing import Any

from leakmeter_adapter import Span, serve

PATTERNS = {
    "email": re.compile(r"\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+", re.ASCII),
    "phone": re.compile(r"\+?\(?\d[\d ().-]{6,16}\d", re.ASCII),
}


def load(config: dict[str, Any]) -> Callable[[str, str], list[Span]]:
    # Runs once, without a network. `config` is the [config] table of entry.toml.
    def detect(text: str, lang: str) -> list[Span]:
        # Offsets are string indices, end excluded. A fourth argument is the score.
        return [
            Span(hit.start(), hit.end(), label)
            for label, pattern in PATTERNS.items()
            for hit in pattern.finditer(text)
        ]

    return detect


serve(load)
