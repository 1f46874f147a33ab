"""`probe` with Presidio, from the start of the tool to the last line."""

import inputs
import table
from lab import Lab, Measurement, require


def prepare(lab: Lab) -> Measurement:
    lab.leakmeter("adapter", "prepare", "presidio")

    def row(data: str) -> table.Row:
        words = ["probe", "--data", str(inputs.public(f"data/{data}")), "--entry=presidio"]
        words += [f"--values={lab.size(20, 1)}", "--fresh", "--json"]
        runs = [lab.leakmeter(*words) for _ in lab.rounds(2)]
        cells = runs[0].json()["probe"]["entries"]["presidio"]["cells"]
        values = sum(cell["values"] for cell in cells)
        require(values > 0, "nothing was planted")
        work = f"`probe`, Presidio on {values:,} values planted in `{data}`"
        return table.under(work, min(run.seconds for run in runs), 60, "s")

    return lambda: [row("loghub"), row("pupa")]
