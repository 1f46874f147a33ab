"""bert-base-ner in the ONNX runner against the transformers pipeline, each at its best batch."""

import inputs
import speed_figures
import table
from lab import ROOT, Lab, Measurement

ENTRY = "bert-base-ner"


def prepare(lab: Lab) -> Measurement:
    count = lab.size(96, 8)
    data = inputs.distinct(lab, count)
    lab.leakmeter("adapter", "prepare", ENTRY)
    # Exporting the model installed the pipeline's packages, and fetched its weights.
    python = lab.installed("envs", "onnx-export") / "bin/python"

    def measure() -> list[table.Row]:
        ours = speed_figures.medians(lab, ENTRY, data)["documents_per_s_best_batch"]
        script = ROOT / "tests/peers/ner_pipeline.py"
        peer = lab.run(python, script, data, "--time", "--threads", len(lab.cpus)).json()
        theirs = peer["documents_per_second"]
        work = f"{ENTRY} in the ONNX runner, float32, {count} documents"
        against = f"the transformers pipeline at batch {peer['batch']}: {theirs:.1f} documents/s"
        return [table.at_least(work, f"{ours:.1f} documents/s", against, ours / theirs, 1.5)]

    return measure
