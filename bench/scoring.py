"""The whole `score` process against nervaluate's scoring alone, in CPU time."""

import sys
from collections.abc import Sequence
from typing import Any

import inputs
import table
from lab import BENCH, Cost, Lab, Measurement, require


def prepare(lab: Lab) -> Measurement:
    count = lab.size(150_000, 1_500)
    gold = inputs.repeated(lab, "gold", count)
    predictions = {tool: inputs.repeated(lab, tool, count) for tool in inputs.TOOLS}

    def score(tools: Sequence[str]) -> Cost:
        given = [f"{tool}={predictions[tool]}" for tool in tools]
        return lab.leakmeter("score", "--gold", gold, "--pred", *given, "--resamples", 0, "--json")

    def measure() -> list[table.Row]:
        (dataset,) = score(inputs.TOOLS).json()["datasets"].values()
        types, scored = dataset["types"]["full"], dataset["coverage"]["scored"]
        script = BENCH / "peers/nervaluate_scoring.py"
        sets = {"three tools": inputs.TOOLS, "presidio alone": ("presidio",)}
        peers: dict[str, Any] = {}
        costs: dict[str, list[float]] = {name: [] for name in sets}
        # The two sides take turns, so that a busy spell of the machine falls on both.
        for tool, path in predictions.items():
            peers[tool] = lab.run(sys.executable, script, gold, path, *types).json()
            found = peers[tool]["gold"]
            require(found == scored, f"nervaluate scored {found} spans, leakmeter {scored}")
            for name, tools in sets.items():
                costs[name].append(score(tools).cpu_seconds)

        def row(name: str) -> table.Row:
            ours, theirs = min(costs[name]), sum(peers[tool]["cpu_seconds"] for tool in sets[name])
            work = f"`score --resamples 0`, whole process, {count:,} documents, {name}"
            peer = f"nervaluate {peers['presidio']['version']}, scoring alone: {theirs:.1f} CPU s"
            return table.at_least(work, f"{ours:.2f} CPU s", peer, theirs / ours, 30)

        return [row(name) for name in sets]

    return measure
