"""Fills LEAKMETER_MODELS from a model that comes as ONNX, without installing torch.

Exits with status 3 when the model needs export.py.
"""

import sys
from pathlib import Path

import published
import script
from source import Source

NEEDS_EXPORT = 3


def fetch(source: Source, out: Path) -> str:
    published.copy_settings(source, out)
    if not (published.copy_tokenizer(source, out) and published.copy_graph(source, out)):
        print(f"{source.name} lacks a tokenizer.json or a usable model.onnx", file=sys.stderr)
        sys.exit(NEEDS_EXPORT)
    return "not exported"


if __name__ == "__main__":
    script.run(fetch)
