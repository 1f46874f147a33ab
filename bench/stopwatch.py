"""Runs a command, and writes its wall time, CPU time and peak bytes to a file.

A child's ru_maxrss starts at its parent's high-water mark. Run with `python -I -S`, this parent
holds about 10 MB, however much the benchmark that started it holds.
"""

import os
import sys
import time

report, *command = sys.argv[1:]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
seconds = time.perf_counter() - started
with open(report, "w", encoding="ascii") as file:
    print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
