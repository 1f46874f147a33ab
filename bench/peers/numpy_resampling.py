"""The group bootstrap and the paired permutation test in NumPy. Arguments: COUNTS.json DRAWS

Like leakmeter, it sums each distinct column once, and swaps only the columns that pairs compare.
It is spared adding documents up by group, and the intervals of all but the compared measures.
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
    "leak_rate": (["leaked_full", "leaked_partial"], ["gold"]),
    "exposure_rate": (["exposed"], ["gold"]),
    "overmask_rate": (["plain_chars_masked"], ["plain_chars"]),
    "strict_f1": (["strict_hits", "strict_hits"], ["typed_pred", "gold"]),
}


def bootstrap_weights(random: Any, weights: Array) -> None:
    groups = weights.shape[1]
    # One draw at a time stays in the cache, and is faster than drawing the whole block at once.
    for row in weights:
        row[:] = np.bincount(random.integers(groups, size=groups), minlength=groups)


def half_weights(random: Any, weights: Array) -> None:
    draws, groups = weights.shape
    octets = random.integers(256, size=(draws, -(-groups // 8)), dtype=np.uint8)
    weights[:] = np.unpackbits(octets, axis=1, count=groups)


def weighted_sums(columns: dict[Any, Array], weigh: Any, draws: int) -> tuple[Any, int]:
    """Each column's sum in each draw, and how many columns were distinct and not all zero."""
    distinct = {column.tobytes(): column for column in columns.values() if column.any()}
    # Single precision halves the product's cost, and is exact for sums below 2^24.
    matrix = np.stack(list(distinct.values()), axis=1).astype(np.float32)
    random, weights = np.random.default_rng(13), np.empty((BLOCK, len(matrix)), np.float32)
    blocks = []
    for _ in range(0, draws, BLOCK):
        weigh(random, weights)
        blocks.append(weights @ matrix)
    sums = dict(zip(distinct, np.concatenate(blocks)[:draws].T.astype(np.float64), strict=True))
    zeros = np.zeros(draws)
    return {key: sums.get(column.tobytes(), zeros) for key, column in columns.items()}, len(sums)


def value(measure: str, counts: dict[Any, Array], row: str) -> Array:
    above, below = (sum(counts[row, name] for name in names) for names in MEASURES[measure])
    return above / below


def resample(columns: dict[Any, Array], entries: list[str], draws: int) -> dict[str, Any]:
    names = {name for sides in MEASURES.values() for side in sides for name in side}
    compared = {(entry, name): columns[entry, name] for entry in entries for name in names}
    totals = {key: int(column.sum()) for key, column in columns.items()}
    drawn, distinct = weighted_sums(columns, bootstrap_weights, draws)
    halves, _ = weighted_sums(compared, half_weights, draws)

    def bounds(series: Array) -> list[float]:
        return np.percentile(series, [2.5, 97.5]).tolist()

    intervals = {
        entry: {m: [value(m, totals, entry), *bounds(value(m, drawn, entry))] for m in MEASURES}
        for entry in entries
    }
    pairs = []
    for a, b in combinations(entries, 2):
        swapped = {
            (own, name): totals[own, name] - halves[own, name] + halves[other, name]
            for own, other in [(a, b), (b, a)]
            for name in names
        }
        for m in MEASURES:
            seen, boot, null = (
                value(m, it, a) - value(m, it, b) for it in (totals, drawn, swapped)
            )
            p = (1 + int((abs(null) >= abs(seen)).sum())) / (1 + draws)
            pairs.append([a, b, m, seen, *bounds(boot), p])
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
