"""Paired resampling against NumPy, on the count columns that a bundle of the same answers holds.

leakmeter's cost is that of `score` with resamples, less that of `score` without.
"""

import sys
from pathlib import Path
from typing import Any

import inputs
import pyarrow
import replay
import table
from lab import BENCH, Lab, Measurement, require

# Different random draws move a bound by far less than this share of the interval's width.
AGREEMENT = 0.15
# The gain from a second core that counts as scaling.
SECOND_CORE = 1.5


def require_agreement(scores: Any, intervals: dict[str, dict[str, list[float]]]) -> None:
    (dataset,) = scores["datasets"].values()
    for tool in inputs.TOOLS:
        for measure, (value, low, high) in intervals[tool].items():
            ours = dataset["entries"][tool]["metrics"][measure]
            apart = max(abs(ours["low"] - low), abs(ours["high"] - high))
            require(
                abs(ours["value"] - value) < 1e-6 and apart <= AGREEMENT * (high - low),
                f"{tool}'s {measure} is {ours}, but NumPy gives {value} in [{low}, {high}]",
            )


def prepare(lab: Lab) -> Measurement:
    groups, draws = lab.size(15_000, 1_500), 10_000
    answers = {tool: inputs.recorded(tool, groups) for tool in inputs.TOOLS}
    study = lab.cached("resampling", lambda folder: replay.write_study(folder, groups, answers))

    def publish(bundle: Path) -> None:
        run = study / "run"
        lab.leakmeter("run", study / "study.toml", "--resamples", 0, "--out", run, replay.REASON)
        lab.leakmeter("publish", run, "--out", bundle)
        for packed in bundle.glob("default/counts/*.zst"):
            packed.with_suffix("").write_bytes(pyarrow.input_stream(packed, "zstd").read())

    counts = lab.cached("resampling-bundle", publish) / "default/counts/gold.json"
    predictions = [f"{tool}={inputs.repeated(lab, tool, groups)}" for tool in inputs.TOOLS]
    score = ["score", "--json", "--gold", str(study / "gold.jsonl"), "--pred", *predictions]

    def side_by_side(cores: int) -> tuple[float, float, str]:
        without, resampled, peers = [], [], []
        for _ in lab.rounds(4):
            without.append(lab.leakmeter(*score, "--resamples", 0, cores=cores))
            resampled.append(lab.leakmeter(*score, "--resamples", draws, cores=cores))
            script = BENCH / "peers/numpy_resampling.py"
            peers.append(lab.run(sys.executable, script, counts, draws, cores=cores).json())
        scores, peer = resampled[0].json(), min(peers, key=lambda peer: peer["seconds"])
        found = (scores["datasets"]["gold"]["groups"], peer["groups"])
        require(found == (groups, groups), f"the two sides have {found} groups, not {groups}")
        require_agreement(scores, peer["intervals"])
        ours = min(run.seconds for run in resampled) - min(run.seconds for run in without)
        require(ours > 0, "resampling took less time than the noise. Use a quiet machine")
        return ours, peer["seconds"], f"NumPy {peer['version']}, {peer['columns']} columns"

    def measure() -> list[table.Row]:
        (one, numpy_one, peer), (two, numpy_two, _) = side_by_side(1), side_by_side(2)
        work = f"{draws:,} paired resamples of {groups:,} groups, one core"
        return [
            table.at_least(work, f"{one:.2f} s", f"{peer}: {numpy_one:.2f} s", numpy_one / one, 2),
            table.at_least(
                "The same on two cores",
                f"{two:.2f} s",
                f"one core: {one:.2f} s (NumPy on two: {numpy_two:.2f} s)",
                one / two,
                SECOND_CORE,
            ),
        ]

    return measure
