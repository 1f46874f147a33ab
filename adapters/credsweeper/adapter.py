"""CredSweeper's scan of a file that has no extension, done in memory."""

import re
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

from leakmeter_adapter import Span, serve, settings

# Where the tool ends a line. `str.splitlines` knows more separators.
LINE_END = re.compile(r"\r\n|\r|\n")


def column(found: Any, line: str) -> int:
    if line[found.value_start : found.value_end] == found.value:
        return found.value_start
    # In a PEM key, the tool may count from the start of an earlier value instead of the line's.
    return line.index(found.value)


def load(config: dict[str, Any]) -> Callable[[str, str | None], list[Span]]:
    if find_spec("credsweeper") is None:
        raise RuntimeError("CredSweeper is not installed: it needs Python 3.11 or later")
    import onnxruntime
    from credsweeper.app import CredSweeper
    from credsweeper.file_handler.string_content_provider import StringContentProvider

    # This release cannot try a find against its service, so only telemetry is left to switch off.
    onnxruntime.disable_telemetry_events()
    # The tool forks a server only to get an empty list from it, which is unsafe beside gRPC.
    with patch("credsweeper.credentials.credential_manager.Manager") as manager:
        manager.return_value.list.return_value = []
        sweeper = CredSweeper(
            ml_threshold=float(config["threshold"]), ml_threads_limit=settings().threads
        )
    # Otherwise the first text with a candidate would pay for loading the model.
    _ = sweeper.ml_validator.session

    def detect(text: str, lang: str | None) -> list[Span]:
        lines = LINE_END.split(text)
        starts = [0, *(end.end() for end in LINE_END.finditer(text))]
        candidates = sweeper.file_scan(StringContentProvider(lines))
        sweeper.credential_manager.set_credentials(candidates)
        sweeper.post_processing(None)
        spans = []
        for candidate in sweeper.credential_manager.get_credentials():
            # A PEM key has a part for each line, and a pair of id and secret has two.
            for part in candidate.line_data_list:
                if part.value:
                    start = starts[part.line_pos] + column(part, lines[part.line_pos])
                    end = start + len(part.value)
                    score = candidate.ml_probability
                    spans.append(Span(start, end, candidate.rule_name, score, part.value))
        return spans

    return detect


serve(load, version=lambda: version("credsweeper"), tasks=["detect"], devices=["cpu"])
