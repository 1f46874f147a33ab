"""The whole `score` process against nervaluate's scoring alone, in CPU time."""

import sys

import inputs
import table
from lab import BENCH, Lab, Measurement, require


def prepare(lab: Lab) -> Measurement:
    count = lab.size(150_000, 1_500)
    gold, predictions = (inputs.repeated(lab, name, count) for name in ("gold", "presidio"))

    def measure() -> list[table.Row]:
        flags = ["--resamples", "0", "--json"]
        runs = [
            lab.leakmeter("score", "--gold", gold, "--pred", f"presidio={predictions}", *flags)
            for _ in lab.rounds(3)
        ]
        (dataset,) = runs[0].json()["datasets"].values()
        script = BENCH / "peers/nervaluate_scoring.py"
        peer = lab.run(sys.executable, script, gold, predictions, *dataset["types"]["full"]).json()
        require(
            peer["gold"] == dataset["coverage"]["scored"],
            f"nervaluate scored {peer['gold']} spans, leakmeter {dataset['coverage']['scored']}",
        )
        ours, theirs = min(run.cpu_seconds for run in runs), peer["cpu_seconds"]
        work = f"`score --resamples 0`, whole process, {count:,} documents"
        against = f"nervaluate {peer['version']}, scoring alone: {theirs:.1f} CPU s"
        return [table.at_least(work, f"{ours:.2f} CPU s", against, theirs / ours, 30)]

    return measure
