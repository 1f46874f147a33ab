"""Lets a plain function be an entry, by serving it on loopback for as long as a command runs."""

import hashlib
import json
import re
import secrets
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import CodeType
from typing import Any

from .records import plain

Function = Callable[[str], Any]

MANIFEST = """name = "{name}"
description = "A Python function"

[run]
http = {{ text = "{{text}}" }}

[endpoint]
url = "http://127.0.0.1:{port}/{secret}"
function = true

[config]
code = "{code}"
"""


def name_of(function: Function) -> str:
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    return re.sub(r"[^A-Za-z0-9_.-]", "", name).strip("_.-") or "function"


def _code_hash(function: Function) -> str:
    """By this, the ledger sees that a function was edited. It cannot see what that calls."""

    def parts(code: Any) -> Any:
        if isinstance(code, frozenset):
            return sorted(map(repr, code))
        if not isinstance(code, CodeType):
            return code
        return code.co_code, code.co_names, [parts(own) for own in code.co_consts]

    code = getattr(getattr(function, "func", function), "__code__", None)
    return hashlib.sha256(repr(parts(code)).encode()).hexdigest()[:16]


def _span(find: Any) -> Any:
    """spaCy's spans count tokens in `start`, and a match has no label but its group's name."""
    if hasattr(find, "start_char"):
        return [find.start_char, find.end_char, find.label_]
    if isinstance(find, str):
        raise TypeError("a find has no offsets")
    if isinstance(find, re.Match):
        return [*find.span(), find.lastgroup or "OTHER"]
    return find


def _reply(function: Function, text: str) -> str:
    found: Any = function(text)
    if not isinstance(found, str | dict):
        found = list(map(_span, found.ents if hasattr(found, "ents") else found))
    return json.dumps(found, default=plain)


def _described(error: Exception) -> str:
    """Without its message, which may quote the text, and which a notebook would keep."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename != __file__]
    if not own:
        return "an answer that is neither a list of spans nor a text"
    return f"{type(error).__name__} in {own[0].name}, line {own[0].lineno}"


@contextmanager
def served(name: str, function: Function, folder: Path) -> Iterator[Path]:
    """Gives the folder of its entry. The function is never called from two threads at once."""
    secret, lock = secrets.token_hex(8), threading.Lock()
    errors: list[str] = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            if self.path.strip("/") != secret:
                return self.send_error(404)
            text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
            try:
                with lock:
                    body = _reply(function, text)
            except Exception as error:
                errors.append(_described(error))
                body = json.dumps({"error": type(error).__name__})
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_words: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        folder.mkdir(parents=True)
        slots = {"port": server.server_port, "secret": secret, "code": _code_hash(function)}
        (folder / "entry.toml").write_text(MANIFEST.format(name=name, **slots))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield folder
        finally:
            server.shutdown()
            if errors:
                warnings.warn(f"{name} failed on some texts, first with {errors[0]}", stacklevel=2)
