"""scrubadub's Scrubber."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import scrubadub

from leakmeter_adapter import Span, serve


def load(config: dict[str, Any]) -> Callable[[str, str | None], list[Span]]:
    scrubber = scrubadub.Scrubber(locale=config.get("locale"))
    for name in config.get("optional", []):
        scrubber.add_detector(name)

    def detect(text: str, lang: str | None) -> list[Span]:
        # Findings that touch come merged into one without a type, which keeps its parts.
        return [
            Span(part.beg, part.end, part.type, text=part.text)
            for filth in scrubber.iter_filth(text)
            for part in getattr(filth, "filths", [filth])
        ]

    return detect


serve(load, version=version("scrubadub"), tasks=["detect"], devices=["cpu"])
