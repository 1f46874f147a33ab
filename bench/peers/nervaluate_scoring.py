"""Times nervaluate on spans that are already in memory. Arguments: GOLD PREDICTIONS TYPE..."""

import gc
import json
import sys
import time
from importlib.metadata import version
from typing import Any

from nervaluate import Evaluator


def spans(path: str, types: list[str]) -> list[list[dict[str, Any]]]:
    with open(path, encoding="utf-8") as lines:
        return [
            [
                # nervaluate's ends are inclusive.
                {"label": span["label"], "start": span["start"], "end": span["end"] - 1}
                for span in json.loads(line)["spans"]
                if span["label"] in types
            ]
            for line in lines
        ]


def main() -> None:
    types = sys.argv[3:]
    gold, predictions = spans(sys.argv[1], types), spans(sys.argv[2], types)
    # The collector's passes over the input are no part of scoring.
    gc.freeze()
    started = time.process_time()
    results = Evaluator(gold, predictions, tags=types, loader="dict").evaluate()
    seconds = time.process_time() - started
    scored = results["overall"]["strict"].possible
    print(json.dumps({"cpu_seconds": seconds, "gold": scored, "version": version("nervaluate")}))


if __name__ == "__main__":
    main()
