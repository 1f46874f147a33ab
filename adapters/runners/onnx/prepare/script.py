"""How a prepare script starts and ends."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from source import PrepareError, Source, from_environment


def run(prepare: Callable[[Source, Path], str]) -> None:
    """Let `prepare` fill LEAKMETER_MODELS, and record what it says of how it did so."""
    try:
        if not (models := os.environ.get("LEAKMETER_MODELS")):
            raise PrepareError("LEAKMETER_MODELS is not set")
        out = Path(models)
        out.mkdir(parents=True, exist_ok=True)
        source = from_environment()
        how = prepare(source, out)
    except PrepareError as error:
        sys.exit(" ".join(str(error).split()))
    (out / "origin.txt").write_text(f"{source.origin}, {how}\n", encoding="utf-8")
