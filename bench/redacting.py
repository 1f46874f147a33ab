"""`redact` against a plain loop over Presidio, and its memory on a small and a large file."""

from collections.abc import Iterable
from pathlib import Path
from statistics import median

import inputs
import table
from lab import BENCH, Lab, Measurement, Word, require
from paired import spread

PATTERNS = "name = 'mail'\n[run]\npatterns = { EMAIL = '\\S+@\\S+' }\n"


def write_entry(folder: Path) -> None:
    folder.mkdir()
    (folder / "entry.toml").write_text(PATTERNS)


def texts_of(records: Iterable[inputs.Record]) -> Iterable[inputs.Record]:
    return ({"id": at, "text": record["text"]} for at, record in enumerate(records))


def prepare(lab: Lab) -> Measurement:
    count = lab.size(3_000, 200)
    records = inputs.read(inputs.distinct(lab, count))
    data = lab.cached("to-redact.jsonl", lambda path: inputs.write(path, texts_of(records)))
    lab.leakmeter("adapter", "prepare", "presidio")
    python, model = (
        lab.installed("envs", "presidio") / "bin/python",
        lab.installed("models", "en_core_web_lg"),
    )
    loop: list[Word] = [python, BENCH / "peers/plain_loop.py", "presidio", data, 0, model]
    entry = lab.cached("mail", write_entry)

    def repeated(times: int) -> Path:
        many = (record for _ in range(times) for record in records)
        return lab.cached(f"to-redact-{times}.jsonl", lambda p: inputs.write(p, texts_of(many)))

    def redact(cores: int) -> float:
        cost = lab.leakmeter("redact", data, "--entry=presidio", "--keep=id", cores=cores)
        require(len(cost.output.splitlines()) == count, "records are lacking")
        require("<PERSON>" in cost.output, "no name was masked")
        return cost.seconds

    def against_the_loop() -> list[table.Row]:
        rounds = [(lab.run(*loop, cores=1).seconds, redact(1), redact(2)) for _ in lab.rounds(5)]
        plain, one, two = ([own[at] for own in rounds] for at in range(3))
        slower = [ours / theirs for ours, theirs in zip(one, plain, strict=True)]
        faster = [theirs / ours for ours, theirs in zip(two, plain, strict=True)]
        work = f"`redact` with Presidio, whole process, {count:,} documents"
        against = f"a plain loop: {spread(plain, 1)} s"
        return [
            table.Row(
                f"{work}, one core",
                f"{spread(one, 1)} s",
                against,
                spread(slower, 2),
                "at most 1.1",
                median(slower) <= 1.1,
            ),
            table.Row(
                f"{work}, two cores",
                f"{spread(two, 1)} s",
                against,
                spread(faster, 2),
                "at least 1.7",
                median(faster) >= 1.7,
            ),
        ]

    def memory() -> table.Row:
        small, large = (
            lab.leakmeter("redact", file, "--entry", entry, "--keep=id") for file in files
        )
        work = f"Memory of `redact`, a pattern, {100 * count:,} documents ({large.seconds:.1f} s)"
        ours, against = f"{large.peak_mb:.0f} MB", f"a tenth of them: {small.peak_mb:.0f} MB"
        return table.at_most(work, ours, against, large.peak_mb / small.peak_mb, 1.2)

    files = [repeated(10), repeated(100)]
    return lambda: [*against_the_loop(), memory()]
