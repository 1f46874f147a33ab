"""Prints how alike planted and real misses rank the tools, on datasets that have gold.

    python3 scripts/planted_against_real.py NAME[=PATH]...

It uses the leakmeter on your path. Each dataset takes about a quarter of an hour on two cores.
"""

import json
import subprocess
import sys
from collections import Counter
from statistics import correlation
from typing import Any

TOOLS = """bert-base-ner commonregex datafog deduce openredaction presidio presidio-multilingual
    privacy-filter redact-pii regex-pii-rs scrubadub spacy""".split()  # noqa: SIM905


def scores(command: str, data: str) -> Any:
    words = ["leakmeter", command, "--data", data, "--policy=identifiers", "--resamples=0"]
    words += ["--json", *(f"--entry={tool}" for tool in TOOLS)]
    (only,) = json.loads(subprocess.check_output(words))["datasets"].values()
    return only


def ranks(values: list[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    return [sum(other < own for other in values) + (values.count(own) + 1) / 2 for own in values]


def missed(cells: list[dict[str, Any]]) -> float:
    return float(sum(cell["missed"] for cell in cells) / sum(cell["values"] for cell in cells))


def weighted(cells: list[dict[str, Any]], gold: list[dict[str, Any]]) -> float:
    """The plain cases, with each type counting as much as it does in the real gold."""
    sizes: Counter[str] = Counter()
    for own in gold:
        sizes[":".join(filter(None, [own["type"], own.get("subtype")]))] += own["values"]
    whole = sum(sizes[cell["type"]] for cell in cells)
    return sum(sizes[cell["type"]] * missed([cell]) for cell in cells) / whole


def main() -> None:
    for data in sys.argv[1:]:
        run, probe = scores("run", data), scores("probe", data)
        real = [run["entries"][tool]["metrics"]["miss_rate"]["value"] for tool in TOOLS]
        every = [probe["entries"][tool]["probe"]["cells"] for tool in TOOLS]
        plain = [[cell for cell in own if cell["variation"] == "plain"] for own in every]
        planted = [[missed(own) for own in every], [missed(own) for own in plain]]
        planted.append([weighted(own, run["gold"]) for own in plain])

        print(f"\n{data}\n{'':24}{'real':>9}{'planted':>9}{'plain':>9}{'weighted':>9}")
        for tool, *rates in zip(TOOLS, real, *planted, strict=True):
            print(f"{tool:24}" + "".join(f"{rate:9.1%}" for rate in rates))
        alike = [correlation(ranks(real), ranks(own)) for own in planted]
        print(f"{'Spearman, with real':33}" + "".join(f"{own:9.2f}" for own in alike), flush=True)


if __name__ == "__main__":
    main()
