"""Prints how alike planted and real misses rank the tools, on datasets that have gold.

    python3 scripts/planted_against_real.py NAME[=PATH]...

It uses the leakmeter on your path. Each dataset takes about a quarter of an hour on two cores.
"""

import json
import subprocess
import sys
from statistics import correlation
from typing import Any

TOOLS = """bert-base-ner commonregex datafog deduce openredaction presidio presidio-multilingual
    privacy-filter redact-pii regex-pii-rs scrubadub spacy""".split()  # noqa: SIM905


def rows(command: str, data: str) -> list[Any]:
    words = [
        "leakmeter",
        command,
        "--data",
        data,
        "--policy=identifiers",
        "--resamples=0",
        "--json",
    ]
    words += [f"--entry={tool}" for tool in TOOLS]
    (scores,) = json.loads(subprocess.check_output(words))["datasets"].values()
    return [scores["entries"][tool] for tool in TOOLS]


def ranks(values: list[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    return [sum(other < own for other in values) + (values.count(own) + 1) / 2 for own in values]


def missed(cells: list[dict[str, Any]]) -> float:
    return float(sum(cell["missed"] for cell in cells) / sum(cell["values"] for cell in cells))


def main() -> None:
    for data in sys.argv[1:]:
        real = [row["metrics"]["miss_rate"]["value"] for row in rows("run", data)]
        cells = [row["probe"]["cells"] for row in rows("probe", data)]
        every = [missed(own) for own in cells]
        plain = [missed([cell for cell in own if cell["variation"] == "plain"]) for own in cells]
        print(f"\n{data}\n{'':24}{'real':>8}{'planted':>8}{'plain':>8}")
        for tool, *rates in zip(TOOLS, real, every, plain, strict=True):
            print(f"{tool:24}" + "".join(f"{rate:8.1%}" for rate in rates))
        alike = [correlation(ranks(real), ranks(own)) for own in (every, plain)]
        print(f"{'Spearman, with real':32}" + "".join(f"{own:8.2f}" for own in alike), flush=True)


if __name__ == "__main__":
    main()
