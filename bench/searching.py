"""`recommend`, where the store already holds every answer."""

import json
from pathlib import Path

import inputs
import replay
import table
from lab import Lab, Measurement, require
from rescoring import VARIANTS, thinned

THRESHOLDS = [step / 13 for step in range(1, 13)]
GRID = f'[grid.threshold]\nkind = "threshold"\nvalues = {THRESHOLDS}\n'
TEST_DOCUMENTS = 300


def write_study(folder: Path, count: int, with_grids: bool) -> None:
    """So many dev documents, and a few for test."""
    total = count + TEST_DOCUMENTS
    entries = {
        f"{tool}-{variant}": thinned(tool, total, variant)
        for tool in inputs.TOOLS
        for variant in range(VARIANTS)
    }
    replay.write_study(folder, total, entries)
    gold = inputs.read(folder / "gold.jsonl")
    marked = ({**one, "split": "dev" if at < count else "test"} for at, one in enumerate(gold))
    inputs.write(folder / "gold.jsonl", marked)
    if with_grids:
        for name in entries:
            add_grid(folder / name)


def add_grid(entry: Path) -> None:
    """Each span gets a score, so that every threshold gives another mask."""
    answers = json.loads((entry / "answers.json").read_text())
    spans = (span for own in answers.values() for span in own)
    for at, span in enumerate(spans):
        span.append(at * 0.618 % 1)
    (entry / "answers.json").write_text(json.dumps(answers))
    manifest = (entry / "entry.toml").read_text()
    filtering = manifest.replace("[run]", "[run]\nthreshold_filters = true")
    (entry / "entry.toml").write_text(filtering + GRID)


def prepare(lab: Lab) -> Measurement:
    count = lab.size(20_000, 200)

    def command(with_grids: bool) -> list[str]:
        name = "searching-grids" if with_grids else "searching"
        study = lab.cached(name, lambda folder: write_study(folder, count, with_grids))
        words = ["recommend", str(study / "study.toml"), "--dev-n=all", "--json"]
        lab.leakmeter(*words)
        return words

    def row(words: list[str], what: str) -> table.Row:
        runs = [lab.leakmeter(*words) for _ in lab.rounds(3)]
        found = runs[0].json()
        require("Running " not in runs[0].messages, "an entry ran again")
        require(found["dev_documents"] == count, f"it searched {found['dev_documents']} documents")
        steps = len(found["choice"]["steps"])
        require(steps > 0, "the choice has no step")
        work = f"`recommend`, {what} on {count:,} stored documents: {found['tried']:,} choices"
        return table.under(f"{work}, {steps} steps", min(run.seconds for run in runs), 20, "s")

    plain, with_grids = command(False), command(True)
    return lambda: [row(plain, "15 entries"), row(with_grids, "15 entries with 12 thresholds each")]
