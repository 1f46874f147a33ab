"""An entry as a function from a text to its redaction."""

import json
import math
import os
import re
import subprocess
import threading
from collections.abc import Iterable, Mapping
from typing import Any, overload

from .command import BINARY, LeakmeterError, environment, flags, relay_messages
from .tables import Row

# So many texts go to the tools at once.
BATCH = 4096
HALF_A_PAIR = re.compile("[\ud800-\udfff]")


def _is_missing(value: Any) -> bool:
    is_nan = isinstance(value, float) and math.isnan(value)
    return value is None or is_nan or type(value).__name__ == "NAType"


class Redactor:
    """Runs an entry, confined as it was when it was scored, until it is closed.

    Keywords are the flags of `leakmeter redact`, as `replace="numbered"` or `lang="es"`.
    If a tool fails on a text, the call raises `LeakmeterError` and returns nothing.
    """

    def __init__(self, entry: str | os.PathLike[str], **options: Any) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._folder = os.getcwd()
        self._words = list(flags({"entry": os.path.expanduser(entry), **options}))
        self._lock = threading.Lock()
        self._start()

    @overload
    def __call__(self, texts: str, lang: str | None = None) -> str: ...
    @overload
    def __call__(self, texts: Iterable[str], lang: str | None = None) -> Any: ...
    def __call__(self, texts: Any, lang: str | None = None) -> Any:
        """A text gives a text, a Series a Series, and any other texts a list."""
        if isinstance(texts, str):
            return self._ask([texts], lang)[0]["text"]
        if _is_missing(texts):
            return texts
        if isinstance(texts, Mapping | bytes) or hasattr(texts, "columns"):
            raise TypeError(f"expected texts, and got a {type(texts).__name__}. Pass one column")
        items = list(texts)
        replies = iter(self._ask([item for item in items if not _is_missing(item)], lang))
        redacted = [item if _is_missing(item) else next(replies)["text"] for item in items]
        if type(texts).__module__.startswith("pandas") and hasattr(texts, "index"):
            return type(texts)(redacted, index=texts.index, name=texts.name)
        return redacted

    def spans(self, text: str, lang: str | None = None) -> list[Row]:
        """The masks, each with its `start` and `end` in code points, and its type as `label`."""
        spans: list[Row] = self._ask([text], lang)[0]["spans"]
        return spans

    def close(self) -> None:
        """Ends the tools. A later call starts them again."""
        process, self._process = self._process, None
        if process and self._owner == os.getpid():
            process.terminate()
            process.wait()
            self._messages.join()

    def __enter__(self) -> "Redactor":
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def __del__(self) -> None:
        self.close()

    def _start(self) -> "subprocess.Popen[str]":
        pipe = subprocess.PIPE
        self._owner = os.getpid()
        self._process = process = subprocess.Popen(
            [BINARY, "masks", *self._words],
            cwd=self._folder,
            env=environment(),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            encoding="utf-8",
        )
        self._errors: list[str] = []
        arguments = (process.stderr, self._errors)
        self._messages = threading.Thread(target=relay_messages, args=arguments, daemon=True)
        self._messages.start()
        self._exchange(process, "")
        return process

    def _exchange(self, process: "subprocess.Popen[str]", request: str) -> list[Row]:
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(request)
            process.stdin.flush()
            line = process.stdout.readline()
        except BrokenPipeError:
            line = ""
        except BaseException:
            # After an interruption, the next call would get this one's answer.
            self.close()
            raise
        if not line.endswith("\n"):
            self.close()
            raise LeakmeterError("".join(self._errors).strip() or "leakmeter ended unexpectedly")
        replies: list[Row] = json.loads(line)
        return replies

    def _ask(self, texts: list[str], lang: str | None) -> list[Row]:
        if others := [text for text in texts if not isinstance(text, str)]:
            raise TypeError(f"expected texts, and got a {type(others[0]).__name__}. Use str()")
        replies: list[Row] = []
        with self._lock:
            # A forked process must not share its parent's pipes.
            is_own = self._owner == os.getpid()
            process = self._process if self._process and is_own else self._start()
            for at in range(0, len(texts), BATCH):
                request = json.dumps([lang, texts[at : at + BATCH]], ensure_ascii=False)
                replies += self._exchange(process, HALF_A_PAIR.sub("\ufffd", request) + "\n")
        for at, reply in enumerate(replies):
            if "error" in reply:
                which = f"text {at + 1} of {len(texts)}" if len(texts) > 1 else "the text"
                raise LeakmeterError(f"{which} is not redacted, since {reply['error']}")
        return replies
