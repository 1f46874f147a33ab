"""The protocol's intervals and paired tests in NumPy. Arguments: COUNTS.json DRAWS

Like leakmeter, it sums each distinct column once. It is spared adding documents up by group, and
the intervals of all but the compared measures.
"""

import json
import sys
import time
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

Array = Any
# Draws in one matrix product.
BLOCK = 256
# Each compared measure: the counts above the line, and those below. Strict F1 is 2h / (p + g).
MEASURES = {
    "miss_rate": (["missed"], ["values"]),
    "name_miss_rate": (["names_missed"], ["names"]),
    "doc_miss_rate": (["docs_missed"], ["docs_with_values"]),
    "leak_rate": (["leaked_full", "leaked_partial"], ["gold"]),
    "exposure_rate": (["exposed"], ["gold"]),
    "overmask_rate": (["plain_chars_masked"], ["plain_chars"]),
    "strict_f1": (["strict_hits", "strict_hits"], ["typed_pred", "gold"]),
}


def weighted_sums(columns: dict[Any, Array], random: Any, draws: int) -> tuple[Any, int]:
    """Each column's sum in each draw, and how many columns were distinct and not all zero."""
    distinct = {column.tobytes(): column for column in columns.values() if column.any()}
    # Single precision halves the cost of the weights and of the product.
    matrix = np.stack(list(distinct.values()), axis=1).astype(np.float32)
    weights = np.empty((BLOCK, len(matrix)), np.float32)
    blocks = []
    for _ in range(0, draws, BLOCK):
        random.standard_exponential(dtype=np.float32, out=weights)
        blocks.append(weights @ matrix)
    sums = dict(zip(distinct, np.concatenate(blocks)[:draws].T.astype(np.float64), strict=True))
    zeros = np.zeros(draws)
    return {key: sums.get(column.tobytes(), zeros) for key, column in columns.items()}, len(sums)


def typical_size(column: Array) -> float:
    return (
        float(np.sqrt(np.mean(column[column > 0].astype(np.float64) ** 2))) if column.any() else 0
    )


def interval(low: Array, high: Array) -> list[float]:
    return [float(np.percentile(low, 2.5)), float(np.percentile(high, 97.5))]


def resample(columns: dict[Any, Array], entries: list[str], draws: int) -> dict[str, Any]:
    random = np.random.default_rng(13)
    drawn, distinct = weighted_sums(columns, random, draws)
    imaginary_weights = random.standard_exponential(draws)

    intervals: dict[str, dict[str, list[float]]] = {entry: {} for entry in entries}
    pairs = []
    for measure, sides in MEASURES.items():
        bounds = {}
        for entry in entries:
            above, below = (sum(drawn[entry, name] for name in names) for names in sides)
            part, whole = (
                sum(int(columns[entry, name].sum()) for name in names) for names in sides
            )
            imaginary = imaginary_weights * sum(
                typical_size(columns[entry, name]) for name in sides[1]
            )
            bounds[entry] = (above / (below + imaginary), (above + imaginary) / (below + imaginary))
            intervals[entry][measure] = [part / whole, *interval(*bounds[entry])]
        for a, b in combinations(entries, 2):
            low, high = bounds[a][0] - bounds[b][1], bounds[a][1] - bounds[b][0]
            tail = min(int((low <= 0).sum()), int((high >= 0).sum()))
            pairs.append(
                [a, b, measure, *interval(low, high), min(1, 2 * (1 + tail) / (1 + draws))]
            )
    return {"columns": distinct, "intervals": intervals, "pairs": pairs}


def main() -> None:
    tally = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))["tally"]
    names, groups = tally["columns"], len({unit["group"] for unit in tally["units"]})
    columns = {
        (row, name): np.array(counts["views"]["full"][at :: len(names)], np.uint32)
        for row, counts in (tally["entries"] | tally["controls"]).items()
        for at, name in enumerate(names)
    }
    started = time.perf_counter()
    result = resample(columns, list(tally["entries"]), int(sys.argv[2]))
    seconds = time.perf_counter() - started
    print(json.dumps({**result, "seconds": seconds, "groups": groups, "version": np.__version__}))


if __name__ == "__main__":
    main()
