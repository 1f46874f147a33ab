"""Runs the binary that the wheel holds."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

BINARY = Path(__file__).with_name("bin") / "leakmeter"
ERROR = "error: "


class LeakmeterError(Exception):
    """Bad input, a refusal, or nothing that could run. The message is the command's own."""


def environment() -> dict[str, str]:
    """A notebook's Python is often not on PATH, and tools need one."""
    folders = [*os.get_exec_path(), str(Path(sys.executable).parent)]
    return {**os.environ, "PATH": os.pathsep.join(folders)}


def flags(options: Mapping[str, Any]) -> Iterator[str]:
    """`max_miss=[0.1, {"EMAIL": 0}]` becomes `--max-miss=0.1 --max-miss=EMAIL=0`."""
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            for key, own in value.items():
                is_word = isinstance(own, str | os.PathLike)
                yield f"{flag}={key}={own if is_word else json.dumps(own)}"
        elif isinstance(value, list | tuple | set):
            for one in value:
                yield from flags({name: one})
        elif value is not None and value is not False:
            yield f"{flag}={value}"


def relay_messages(lines: Iterable[str] | None, errors: list[str]) -> None:
    """Passes them to `sys.stderr`, where a notebook shows them, and keeps the errors among them."""
    for line in lines or ():
        if line.startswith(ERROR) or (errors and line.startswith(" ")):
            errors.append(line.removeprefix(ERROR))
        sys.stderr.write(line)


def call(*words: str) -> dict[str, Any]:
    """The command's JSON."""
    errors: list[str] = []
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            [BINARY, "--json", *words],
            env=environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process,
    ):
        try:
            relay_messages(process.stderr, errors)
        except BaseException:
            # A notebook interrupts only its own process.
            process.send_signal(signal.SIGTERM)
            raise
        status = process.wait()
        output.seek(0)
        printed = output.read()

    message = "".join(errors).strip() or f"leakmeter ended with status {status}"
    if status not in (0, 1) or not printed:
        raise LeakmeterError(message)
    if status == 1:
        warnings.warn(message, stacklevel=3)
    result: dict[str, Any] = json.loads(printed)
    return result
