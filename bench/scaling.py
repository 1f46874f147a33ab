"""How the time of `score` grows with the documents and with one document, and its memory."""

from functools import partial
from pathlib import Path

import inputs
import table
from inputs import Record
from lab import Cost, Lab, Measurement

NAMES = ("gold", "presidio")
MOST_GROWTH = 12


def write_joined(name: str, count: int, path: Path) -> None:
    """So many documents as one, with the gold's or a tool's spans."""
    texts: list[str] = []
    spans: list[Record] = []
    offset = 0
    records = zip(inputs.recorded("gold", count), inputs.recorded(name, count), strict=True)
    for document, record in records:
        spans += [
            {**span, "start": offset + span["start"], "end": offset + span["end"]}
            for span in record["spans"]
        ]
        texts.append(document["text"] + "\n")
        offset += len(texts[-1])
    text = {"lang": "en", "text": "".join(texts)} if name == "gold" else {}
    inputs.write(path, [{"id": "0", **text, "spans": spans}])


def joined(lab: Lab, name: str, count: int) -> Path:
    return lab.cached(f"joined-{name}-{count}.jsonl", partial(write_joined, name, count))


def prepare(lab: Lab) -> Measurement:
    documents, pieces = lab.size(100_000, 1_000), lab.size(10_000, 300)
    many = [[inputs.repeated(lab, name, n * documents) for name in NAMES] for n in (1, 10)]
    long = [[joined(lab, name, n * pieces) for name in NAMES] for n in (1, 10)]
    (first,) = inputs.read(long[0][0])

    def score(gold: Path, predictions: Path) -> list[Cost]:
        # The fixed cost of resampling would hide some of the growth.
        flags = ["--pred", f"presidio={predictions}", "--resamples", "0"]
        return [lab.leakmeter("score", "--gold", gold, *flags) for _ in lab.rounds(2)]

    def growth(work: str, smaller: str, sizes: list[list[Path]]) -> table.Row:
        one, ten = (min(cost.seconds for cost in score(*files)) for files in sizes)
        return table.at_most(
            work, f"{ten:.2f} s", f"{smaller}: {one:.2f} s", ten / one, MOST_GROWTH
        )

    def measure() -> list[table.Row]:
        size = f"{len(first['text']):,} characters, {len(first['spans']):,} spans"
        gold, predictions = many[1]
        peak = lab.leakmeter("score", "--gold", gold, "--pred", f"presidio={predictions}").peak_mb
        return [
            growth("`score` on ten times the documents", f"{documents:,} documents", many),
            growth("`score` on one document of ten times the length and spans", size, long),
            table.under(f"Memory of `score` on {10 * documents:,} documents", peak, 2000, "MB"),
        ]

    return measure
