"""Looks each text up in answers.json, which bench/replay.py writes beside a copy of this file."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from leakmeter_adapter import Span, serve


def load(config: dict[str, Any]) -> Callable[[str, str | None], list[Span]]:
    answers = json.loads(Path("answers.json").read_text())
    return lambda text, lang: [Span(*span) for span in answers.get(text, [])]


serve(load)
