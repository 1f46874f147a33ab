"""`run` and then `report`, where the store already holds every answer."""

import random
from collections.abc import Iterator

import inputs
import replay
import table
from inputs import Record
from lab import Lab, Measurement, require

VARIANTS = 5
LOSS_A_VARIANT = 0.05


def thinned(tool: str, count: int, variant: int) -> Iterator[Record]:
    """A tool's recorded answers less a share of spans: equal entries would be resampled once."""
    chance, loss = random.Random(variant), variant * LOSS_A_VARIANT
    for record in inputs.recorded(tool, count):
        yield {**record, "spans": [span for span in record["spans"] if chance.random() >= loss]}


def prepare(lab: Lab) -> Measurement:
    count = lab.size(20_000, 200)
    entries = {
        f"{tool}-{variant}": thinned(tool, count, variant)
        for tool in inputs.TOOLS
        for variant in range(VARIANTS)
    }
    study = lab.cached("rescoring", lambda folder: replay.write_study(folder, count, entries))
    run = ["run", str(study / "study.toml"), "--out", str(study / "run"), "--json", replay.REASON]
    lab.leakmeter(*run, "--resamples", 0)

    def once() -> float:
        scored = lab.leakmeter(*run, "--resamples", lab.size(10_000, 200))
        (dataset,) = scored.json()["datasets"].values()
        require("Running " not in scored.messages, "an entry ran again, so answers were not stored")
        found = (len(dataset["entries"]), dataset["groups"])
        require(found == (len(entries), count), f"the run had {found} entries and groups")
        return scored.seconds + lab.leakmeter("report", study / "run").seconds

    def measure() -> list[table.Row]:
        work = (
            f"Rescoring, resampling and reporting {len(entries)} entries "
            f"on {count:,} stored documents, each its own group"
        )
        return [table.under(work, min(once() for _ in lab.rounds(2)), 10, "s")]

    return measure
