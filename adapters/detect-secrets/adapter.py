"""detect-secrets' scan of a file of no known type, done in memory.

The tool reports a value and its line, but no column. The plugin's own patterns give that.
"""

import io
import re
from collections.abc import Callable, Iterator
from importlib.metadata import version
from itertools import product
from typing import Any

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.core.scan import _process_line_based_plugins
from detect_secrets.plugins.high_entropy_strings import HighEntropyStringsPlugin
from detect_secrets.plugins.keyword import QUOTES_REQUIRED_DENYLIST_REGEX_TO_GROUP, KeywordDetector
from detect_secrets.settings import get_plugins, get_settings
from detect_secrets.transformers import get_transformed_file

from leakmeter_adapter import Span, serve

# Where a file that Python reads as text has its line ends. `str.splitlines` knows more.
LINE_END = re.compile(r"\r\n|\r|\n")
VERIFICATION = "detect_secrets.filters.common.is_ignored_due_to_verification_policies"


class File(io.StringIO):
    name = "text"


def readings(text: str) -> Iterator[list[str]]:
    """The lines that `scan_file` reads, and those that it tries if the first have no secret."""
    file = File(text, newline=None)
    yield get_transformed_file(file) or file.readlines()
    file.seek(0)
    yield get_transformed_file(file, use_eager_transformers=True) or []


def matches(plugin: Any, line: str) -> Iterator[tuple[str, tuple[int, int]]]:
    """Each value that the plugin could report, and where its secret stands in the line."""
    if isinstance(plugin, KeywordDetector):
        for pattern, group in QUOTES_REQUIRED_DENYLIST_REGEX_TO_GROUP.items():
            yield from ((match[group], match.span(group)) for match in pattern.finditer(line))
    elif isinstance(plugin, HighEntropyStringsPlugin):
        yield from ((match[2], match.span(2)) for match in plugin.regex.finditer(line))
    else:
        for pattern in plugin.denylist:
            groups = range(1, pattern.groups + 1) or [0]
            for match, group in product(pattern.finditer(line), groups):
                # Of some tokens it reports only the prefix, though it has matched them whole.
                rest = line[match.end(group) : match.end()].rstrip("'\"@ ")
                yield match[group], (match.start(group), match.end(group) + len(rest))


def in_text(line: str, start: int, end: int, text: str, line_end: int) -> tuple[int, int] | None:
    """Where a part of a setting stands in the text. The tool rewrote it as `key = "value"`."""
    key, equals, quoted = line.partition(' = "')
    escaped = quoted[:-1]
    value_at = text.rfind(escaped.replace('\\"', '"'), 0, line_end)
    key_at = text.rfind(key, 0, max(value_at, 0))
    if key_at < 0:
        # The tool filled in a `%(name)s`, so the secret stands elsewhere, or nowhere in one piece.
        at = text.find(line[start:end])
        return (at, at + end - start) if at >= 0 else None

    def place(column: int) -> int:
        if column <= len(key):
            return key_at + column
        within = min(max(column - len(key + equals), 0), len(escaped))
        return value_at + within - escaped.count('"', 0, within + 1)

    return place(start), place(end)


def load(config: dict[str, Any]) -> Callable[[str, str | None], list[Span]]:
    options = get_settings()
    kinds = get_mapping_from_secret_type_to_class().values()
    options.configure_plugins([{"name": kind.__name__} for kind in kinds])
    options.plugins["Base64HighEntropyString"]["limit"] = config["base64_limit"]
    options.plugins["HexHighEntropyString"]["limit"] = config["hex_limit"]
    # As `--no-verify`. The command line would send each find to its service to see if it works.
    options.disable_filters(VERIFICATION)
    plugins = {plugin.secret_type: plugin for plugin in get_plugins()}

    def detect(text: str, lang: str | None) -> list[Span]:
        found: dict[tuple[int, str], set[str]] = {}
        for lines in readings(text):
            for secret in _process_line_based_plugins(list(enumerate(lines, 1)), File.name):
                row = secret.line_number - 1
                found.setdefault((row, secret.type), set()).add(secret.secret_value)
            if found:
                break

        breaks = list(LINE_END.finditer(text))
        starts = [0, *(each.end() for each in breaks)]
        ends = [*(each.start() for each in breaks), len(text)]
        spans = set()
        for (row, label), values in found.items():
            line = lines[row].rstrip()
            # Rewriting can push a setting down, even past the last line.
            own = min(row, len(ends) - 1)
            line_at = text.find(line, starts[own], ends[own])
            for value, (start, end) in matches(plugins[label], line):
                if value not in values:
                    continue
                if line_at >= 0:
                    spans.add((line_at + start, line_at + end, label))
                elif place := in_text(line, start, end, text, ends[own]):
                    spans.add((*place, label))
        return [Span(*span) for span in sorted(spans)]

    return detect


serve(load, version=version("detect-secrets"), tasks=["detect"], devices=["cpu"])
