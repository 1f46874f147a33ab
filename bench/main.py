"""Measures leakmeter beside its peers, and prints one Markdown table.

environment:
  LEAKMETER            the binary [default: target/release/leakmeter]
  LEAKMETER_TEST_DATA  the folder that holds cases/presidio-synth and data/
  LEAKMETER_BENCH      where inputs are kept, about 3 GB [default: ~/.cache/leakmeter-bench]
  LEAKMETER_HOME       where entries are installed [default: under LEAKMETER_BENCH]

The exit status is 1 if a benchmark could not run or, at full size, missed its target.
"""

import argparse
import sys
import time
from collections.abc import Callable

import aligning
import around_the_model
import attacking
import onnx_runner
import overhead
import probing
import redacting
import resampling
import rescoring
import sampling
import scaling
import scoring
import searching
import serving
import speed_figures
import table
import transformers_runner
import verifying
from lab import BenchError, Lab, Measurement

# Each makes its inputs, and returns the part that is timed.
BENCHMARKS: dict[str, Callable[[Lab], Measurement]] = {
    "scoring": scoring.prepare,
    "resampling": resampling.prepare,
    "presidio": overhead.prepare_presidio,
    "datafog": overhead.prepare_datafog,
    "probing": probing.prepare,
    "redacting": redacting.prepare,
    "serving": serving.prepare,
    "onnx": onnx_runner.prepare,
    "transformers": transformers_runner.prepare,
    "hollow": around_the_model.prepare,
    "verifying": verifying.prepare,
    "rescoring": rescoring.prepare,
    "searching": searching.prepare,
    "attacking": attacking.prepare,
    "scaling": scaling.prepare,
    "aligning": aligning.prepare,
    "sampling": sampling.prepare,
    "speed": speed_figures.prepare,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        "bench/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--small", action="store_true", help="tiny inputs, to see that it works")
    parser.add_argument("--prepare", action="store_true", help="only make inputs and environments")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in BENCHMARKS]:
        parser.error(f"there is no benchmark {unknown[0]}. Choose from {', '.join(BENCHMARKS)}")
    try:
        lab = Lab(arguments.small)
    except BenchError as error:
        parser.error(str(error))

    rows: list[table.Row] = []
    failed = []
    for name in arguments.names or BENCHMARKS:
        print(f"{name}...", end=" ", file=sys.stderr, flush=True)
        started = time.monotonic()
        try:
            measure = BENCHMARKS[name](lab)
            rows += [] if arguments.prepare else measure()
            print(f"{time.monotonic() - started:.0f} s", file=sys.stderr)
        except BenchError as error:
            failed.append(name)
            print(f"failed: {error}", file=sys.stderr)
    if rows:
        print(table.markdown(rows))
        print(f"\n{lab.describe()}")
    if failed:
        print(f"\nCould not run: {', '.join(failed)}.")
    return int(bool(failed) or not (lab.small or all(row.met for row in rows)))


if __name__ == "__main__":
    sys.exit(main())
