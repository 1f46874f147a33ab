"""The tables of `leakmeter export`, as lists of dicts."""

import html
import json
from functools import cached_property
from pathlib import Path
from typing import Any

Row = dict[str, Any]
SHOWN = (
    "dataset",
    "entry",
    "miss_rate",
    "name_miss_rate",
    "overmask_rate",
    "rank",
    "meets",
    "confined",
)


def _rows(lines: bytes) -> list[Row]:
    """Read as one array, the rows share their keys, which halves the time and the memory."""
    rows: list[Row] = json.loads(b"[%b]" % lines.rstrip().replace(b"\n", b","))
    return rows


def _cell(name: str, value: Any) -> str:
    is_rate = name.endswith("_rate") and value is not None
    return html.escape(f"{value:.1%}" if is_rate else "" if value is None else str(value))


def _table(rows: list[Row]) -> str:
    """As HTML, without the columns that are empty."""
    names = [
        name for name in (rows[0] if rows else ()) if any(row[name] is not None for row in rows)
    ]
    head = "".join(f"<th>{name}</th>" for name in names)
    lines = ("".join(f"<td>{_cell(name, row[name])}</td>" for name in names) for row in rows)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


class Recommendation(dict[str, Any]):
    """The JSON of `leakmeter recommend`."""

    def _repr_html_(self) -> str:
        choice = self["choice"]

        def row(dataset: str, scores: Row) -> Row:
            measures = ("miss_rate", "overmask_rate")
            return {
                "choice": " + ".join(choice["members"]),
                "steps": len(choice["steps"]),
                "dataset": dataset,
                **{name: scores["metrics"].get(name, {}).get("value") for name in measures},
                "meets": choice["meets"],
            }

        return _table([row(name, own["scores"]) for name, own in choice["datasets"].items()])


class Result(list[Row]):
    """One row for each dataset and entry, so that `pandas.DataFrame(result)` is the main table.

    Attributes:
        scores: Those rows, and one for each type and language.
        summary: All that the command prints under `--json`, such as the verdict and the pairs.
    """

    def __init__(self, folder: Path, summary: dict[str, Any]) -> None:
        self.scores = _rows((folder / "scores.jsonl").read_bytes())
        self.summary = summary
        # Making these into rows takes longer than scoring, so it waits until they are wanted.
        self._documents = (folder / "documents.jsonl").read_bytes()
        self._spans = (folder / "spans.jsonl").read_bytes()
        super().__init__(row for row in self.scores if row["type"] == row["language"] == "all")
        for row in self:
            facts = summary.get("account", {}).get("entries", {}).get(row["entry"], {})
            if enforced := (facts.get("conduct") or {}).get("enforced"):
                row["confined"] = not enforced.get("not_enforced")

    @cached_property
    def documents(self) -> list[Row]:
        """One row for each document and entry."""
        return _rows(self._documents)

    @cached_property
    def spans(self) -> list[Row]:
        """One row for each gold and predicted span, with its outcome."""
        return _rows(self._spans)

    def _repr_html_(self) -> str:
        return _table([{name: row.get(name) for name in SHOWN} for row in self])

    def __repr__(self) -> str:
        rows = [{name: row[name] for name in SHOWN if name in row} for row in self]
        return "Result(" + ",\n       ".join(map(repr, rows)) + ")"
