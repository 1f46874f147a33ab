"""How the time to align a redactor's text, and to work out ROUGE-L, grows with the text.

The tools' answers are stored before the clock starts, so the time is the host's alone.
"""

import csv
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import inputs
import replay
import table
from lab import BENCH, Lab, Measurement, require

MOST_GROWTH = 15


def address(number: int) -> str:
    return f"{['ida', 'ove', 'runa'][number % 3]}.sand{number}@mail{number % 7}.com"


# Each gives the text before a line's address, the address, and the text after it.
SHAPES: dict[str, Callable[[int], tuple[str, str, str]]] = {
    "a repetitive log": lambda line: ("INFO login ok user=", address(line % 5), " retry=0\n"),
    "a list of addresses": lambda line: ("", address(line), "\n"),
    "Japanese": lambda line: (f"第{line}号の連絡先は", address(line), "です。"),
}


def write_document(shape: str, lines: int, path: Path) -> None:
    pieces: list[str] = []
    spans = []
    length = 0
    for before, value, after in map(SHAPES[shape], range(lines)):
        start = length + len(before)
        spans.append({"start": start, "end": start + len(value), "label": "EMAIL"})
        pieces += [before, value, after]
        length = start + len(value) + len(after)
    inputs.write(path, [{"id": "0", "text": "".join(pieces), "spans": spans}])


def write_pair(lines: int, path: Path) -> None:
    log = [SHAPES["a repetitive log"](line) for line in range(lines)]
    original = "".join(before + value + after for before, value, after in log)
    redacted = "".join(before + "<EMAIL>" + after for before, _, after in log)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([["original", "redacted"], [original, redacted]])


def prepare(lab: Lab) -> Measurement:
    sizes = [lab.size(8_000, 300) * times for times in (1, 10)]
    entry = lab.cached("redactor", partial(shutil.copytree, BENCH / "entries/redactor"))

    def align(shape: str, lines: int) -> float:
        name = f"{shape.replace(' ', '-')}-{lines}.jsonl"
        data = lab.cached(name, partial(write_document, shape, lines))
        command = ["run", "--entry", str(entry), "--data", str(data), "--part", "all", "--json"]
        command.append(replay.REASON)
        (dataset,) = lab.leakmeter(*command).json()["datasets"].values()
        counts = dataset["entries"]["redactor"]["counts"]
        require(
            counts["strict_hits"] == lines, f"{name}: {counts['strict_hits']} spans were placed"
        )
        return min(lab.leakmeter(*command).seconds for _ in lab.rounds(3))

    def compare(lines: int) -> float:
        pair = lab.cached(f"pair-{lines}.csv", partial(write_pair, lines))
        flags = ["--original", "original", "--rewritten", "redacted", "--model", "none"]
        return min(lab.leakmeter("similarity", pair, *flags).seconds for _ in lab.rounds(3))

    def growth(work: str, seconds: Callable[[int], float]) -> table.Row:
        one, ten = map(seconds, sizes)
        smaller = f"{sizes[0]:,} lines: {one:.2f} s"
        return table.at_most(
            f"{work}, {sizes[1]:,} lines", f"{ten:.2f} s", smaller, ten / one, MOST_GROWTH
        )

    def measure() -> list[table.Row]:
        log = "a repetitive log"
        return [
            *(growth(f"Aligning and scoring {shape}", partial(align, shape)) for shape in SHAPES),
            growth(f"`similarity`, with ROUGE-L, on {log}", compare),
        ]

    return measure
