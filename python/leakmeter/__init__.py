"""Compare PII tools from Python.

Further keywords are the command's flags: `n="all"` is `--n all`, `fresh=True` is `--fresh`,
a list repeats a flag, and `map={"MRN": "NUMBER"}` is `--map MRN=NUMBER`.
"""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from .command import LeakmeterError, call, flags
from .functions import Function, name_of, served
from .matching import in_golds_order, with_tokens
from .records import Source, as_path
from .redactor import Redactor
from .tables import Recommendation, Result, Row

__all__ = [
    "LeakmeterError",
    "Recommendation",
    "Redactor",
    "Result",
    "Row",
    "Source",
    "recommend",
    "run",
    "score",
]

Name = str | os.PathLike[str]
Entry = Name | Function
Entries = Entry | Sequence[Entry] | Mapping[str, Entry]


def score(
    gold: Source, predictions: Source | Mapping[str, Source], *, text: bool = False, **options: Any
) -> Result:
    """Scores predictions that were made elsewhere. A dict gives several sets, by name.

    With `text`, the tables hold the text of each document and span.
    """
    if not isinstance(predictions, str | os.PathLike):
        sets = predictions if isinstance(predictions, Mapping) else {"predictions": predictions}
        ordered = {name: in_golds_order(gold, own) for name, own in sets.items()}
        gold, predictions = with_tokens(gold, ordered)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        given = {
            "gold": as_path(gold, folder / "gold.jsonl"),
            "pred": _named(predictions, "predictions", folder),
            "export": folder / "tables",
            "export_format": "jsonl",
            "export_text": text,
        }
        return Result(folder / "tables", call("score", *flags(given), *flags(options)))


def run(
    data: Source | Mapping[str, Source] | None = None,
    entries: Entries = (),
    *,
    study: Name | None = None,
    text: bool = False,
    **options: Any,
) -> Result:
    """Compares entries on data. With no arguments: the default entries, on generated text.

    A list of records is the dataset `records`. A dict gives several datasets, by name.
    An entry may be a function from a text to its spans, or to its redaction. A dict names them.
    """
    with _study(data, entries, study) as (words, folder):
        summary = call("run", *words, *flags(options))
        tables = {"out": folder / "tables", "format": "jsonl", "text": text}
        call("export", summary["run"], *flags(tables))
        return Result(folder / "tables", summary)


def recommend(
    data: Source | Mapping[str, Source] | None = None,
    entries: Entries = (),
    *,
    study: Name | None = None,
    **options: Any,
) -> Recommendation:
    """Chooses what to deploy. Returns the command's JSON, whose `frontier` is a table."""
    with _study(data, entries, study) as (words, _):
        return Recommendation(call("recommend", *words, *flags(options)))


def _named(sources: Source | Mapping[str, Source], default: str, folder: Path) -> list[str]:
    """As NAME=PATH. A lone path or name needs no more."""
    if isinstance(sources, str | os.PathLike):
        return [as_path(sources, folder)]
    named = sources if isinstance(sources, Mapping) else {default: sources}
    return [
        f"{name}={as_path(source, folder / str(at) / f'{default}.jsonl')}"
        for at, (name, source) in enumerate(named.items())
    ]


def _entries(entries: Entries, folder: Path, servers: ExitStack) -> Iterator[Name]:
    if isinstance(entries, str | os.PathLike) or callable(entries):
        entries = [entries]
    pairs = entries.items() if isinstance(entries, Mapping) else [("", one) for one in entries]
    taken: list[str] = []
    for name, entry in pairs:
        if callable(entry):
            name = name or name_of(entry)
            taken.append(name)
            name += f"-{taken.count(name)}" if taken.count(name) > 1 else ""
            yield servers.enter_context(served(name, entry, folder / "functions" / str(len(taken))))
        else:
            yield f"{name}={entry}" if name else entry


@contextmanager
def _study(
    data: Source | Mapping[str, Source] | None, entries: Entries, study: Name | None
) -> Iterator[tuple[list[str], Path]]:
    """The command's words, and a scratch folder."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as servers:
        folder = Path(scratch)
        given = {
            "entry": list(_entries(entries, folder, servers)),
            "data": None if data is None else _named(data, "records", folder),
        }
        yield [*([os.path.abspath(study)] if study else []), *flags(given)], folder
