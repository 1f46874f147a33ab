"""Prints a tool's seconds for each line of JSON on its input. Arguments: TOOL [MODEL_FOLDER]"""

import json
import sys
import time

from plain_loop import datafog, presidio

tool, *models = sys.argv[1:]
detect = presidio(*models) if tool == "presidio" else datafog()
for line in sys.stdin:
    text = json.loads(line)["text"]
    started = time.perf_counter()
    detect(text)
    print(time.perf_counter() - started, flush=True)
