"""DataFog's regex engine."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import datafog

from leakmeter_adapter import Span, serve


def load(config: dict[str, Any]) -> Callable[[str, str | None], list[Span]]:
    locales = config.get("locales") or None
    # An unknown locale should stop the entry, not fail each document.
    datafog.scan("", engine="regex", locales=locales)

    def detect(text: str, lang: str | None) -> list[Span]:
        found = datafog.scan(text, engine="regex", locales=locales).entities
        return [Span(hit.start, hit.end, hit.type, hit.confidence, hit.text) for hit in found]

    return detect


serve(load, version=version("datafog"), tasks=["detect"], devices=["cpu"])
