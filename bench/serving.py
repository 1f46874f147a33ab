"""What `serve` adds to a tool's own time, for one client that sends one text after another.

The peer is the same tool, called in its own process. Both sides get each text in turn, and the
row has the difference between their 95th percentiles.
"""

import json
import os
import subprocess
import time
from http.client import HTTPConnection
from statistics import median, quantiles

import inputs
import table
from lab import BENCH, Lab, Measurement, Word, require
from paired import spread

WARM_UP = 20


def added(lab: Lab, tool: str, peer: list[Word], texts: list[str]) -> list[float]:
    """Milliseconds at every fifth percentile."""
    environment = os.environ | {"LEAKMETER_HOME": str(lab.home), "OMP_NUM_THREADS": "1"}
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    serve = [lab.binary, "serve", "--entry", tool]
    with (
        subprocess.Popen(serve, env=environment, stdout=pipe, stderr=quiet, text=True) as server,
        subprocess.Popen(
            list(map(str, peer)), env=environment, stdin=pipe, stdout=pipe, text=True
        ) as own,
    ):
        try:
            assert server.stdout and own.stdin and own.stdout
            client = HTTPConnection(server.stdout.readline().strip().removeprefix("http://"))
            times = []
            for text in texts:
                body = json.dumps({"text": text, "language": "en"})
                print(body, file=own.stdin, flush=True)
                alone = float(own.stdout.readline())
                started = time.perf_counter()
                client.request("POST", "/analyze", body.encode())
                reply = client.getresponse()
                reply.read()
                times.append((time.perf_counter() - started, alone))
                require(reply.status == 200, f"serve answered {reply.status}")
            served, plain = (quantiles(own, n=20) for own in zip(*times[WARM_UP:], strict=True))
            return [1000 * (ours - theirs) for ours, theirs in zip(served, plain, strict=True)]
        finally:
            server.terminate()


def prepare(lab: Lab) -> Measurement:
    count = lab.size(500, 100)
    texts = [record["text"] for record in inputs.read(inputs.distinct(lab, WARM_UP + count))]
    for tool in ("datafog", "presidio"):
        lab.leakmeter("adapter", "prepare", tool)

    def row(tool: str, *models: Word) -> table.Row:
        peer: list[Word] = [
            lab.installed("envs", tool) / "bin/python",
            BENCH / "peers/one_by_one.py",
            tool,
        ]
        rounds = [added(lab, tool, [*peer, *models], texts) for _ in lab.rounds(5)]
        highs = [own[-1] for own in rounds]
        work = f"What `serve` adds to {tool} at the 95th percentile, {count} requests"
        usual = f"at the median: {spread([median(own) for own in rounds], 2)} ms"
        return table.Row(work, f"{spread(highs, 2)} ms", usual, "", "under 2 ms", median(highs) < 2)

    return lambda: [row("datafog"), row("presidio", lab.installed("models", "en_core_web_lg"))]
