"""Finds nothing, at a known cost in time and memory."""

import time
from collections.abc import Callable
from typing import Any

from leakmeter_adapter import Span, serve

held: list[bytes] = []


def load(config: dict[str, Any]) -> Callable[[str, str | None], list[Span]]:
    # Pages of zeros would never become resident.
    held.append(b"x" * (config["megabytes"] * 1_000_000))

    def detect(text: str, lang: str | None) -> list[Span]:
        time.sleep(config["milliseconds"] / 1000)
        return []

    return detect


serve(load)
