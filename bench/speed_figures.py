"""Whether `speed` reports the delay and the allocation of an adapter that has known ones."""

from pathlib import Path

import inputs
import table
from lab import BENCH, Lab, Measurement

ENTRY = BENCH / "entries/known-cost"
MILLISECONDS = 20
# The interpreter's own memory counts too, so this must dwarf it.
MEGABYTES = 1000
TOLERANCE = 0.1


def medians(lab: Lab, entry: str | Path, data: Path, *settings: str) -> dict[str, float]:
    """The median of each figure that `speed` gives one entry."""
    flags = ["--part", "all", "--n", "all", "--json", *settings]
    out = lab.folder / "speed"
    speed = lab.leakmeter("speed", "--entry", entry, "--data", data, "--out", out, *flags).json()
    (timing,) = speed["entries"].values()
    return {name: spread["median"] for name, spread in timing["figures"].items()}


def prepare(lab: Lab) -> Measurement:
    data = inputs.distinct(lab, lab.size(32, 8))
    lab.leakmeter("adapter", "prepare", ENTRY)

    def measure() -> list[table.Row]:
        delay = f"--set=known-cost.milliseconds={MILLISECONDS}"
        found = medians(lab, ENTRY, data, delay, f"--set=known-cost.megabytes={MEGABYTES}")
        checks = [
            ("latency", "latency_median_ms", MILLISECONDS, "ms"),
            ("rate at batch 8", "documents_per_s_batch_8", 1000 / MILLISECONDS, "documents/s"),
            ("peak memory", "peak_memory_mb", MEGABYTES, "MB"),
        ]
        return [
            table.near(f"`speed` on a known adapter: {what}", found[key], known, unit, TOLERANCE)
            for what, key, known, unit in checks
        ]

    return measure
