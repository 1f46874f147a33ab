"""The memory that sampling a large file takes.

The documents are short, and each has its own id, text and group: whatever the reader keeps for
each of them shows.
"""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path

import inputs
import pyarrow
import pyarrow.parquet
import table
from inputs import Record
from lab import Lab, Measurement, require

SAMPLE = 300


def batches(lab: Lab) -> Iterator[list[Record]]:
    documents = (
        {"id": str(at), "lang": it["lang"], "text": f"{it['text']} ({at})", "spans": it["spans"]}
        for at, it in zip(count(), cycle(inputs.generate(lab, lab.size(2_000, 100), "all")))
    )
    while True:
        yield list(islice(documents, lab.size(100_000, 10_000)))


def write_lines(lab: Lab, size: int, path: Path) -> None:
    source, encode = batches(lab), json.JSONEncoder(ensure_ascii=False).encode
    with path.open("wb") as file:
        while file.tell() < size:
            file.writelines(f"{encode(document)}\n".encode() for document in next(source))


def write_parquet(lab: Lab, size: int, path: Path) -> None:
    groups = map(pyarrow.Table.from_pylist, batches(lab))
    group = next(groups)
    # Text from templates packs far better than real text, so the file is left unpacked.
    with pyarrow.parquet.ParquetWriter(path, group.schema, compression="none") as writer:
        while path.stat().st_size < size:
            writer.write_table(group)
            group = next(groups)


def prepare(lab: Lab) -> Measurement:
    size = lab.size(1_000_000_000, 1_000_000)
    files = {
        "JSON Lines": lab.cached("large.jsonl", partial(write_lines, lab, size)),
        "Parquet": lab.cached("large.parquet", partial(write_parquet, lab, size)),
    }

    def sample(kind: str, path: Path) -> table.Row:
        cost = lab.leakmeter("data", "convert", path, "--n", SAMPLE)
        taken = Counter(json.loads(line)["lang"] for line in cost.output.split("\n") if line)
        require(set(taken.values()) == {SAMPLE}, f"the sample of {path} holds {dict(taken)}")
        work = (
            f"Memory to sample {SAMPLE} documents in each of {len(taken)} languages from "
            f"{path.stat().st_size / 1e6:,.0f} MB of {kind} (in {cost.seconds:.0f} s)"
        )
        return table.under(work, cost.peak_mb, 300, "MB")

    return lambda: [sample(kind, path) for kind, path in files.items()]
