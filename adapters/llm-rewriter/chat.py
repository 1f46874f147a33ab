"""One chat completion from an OpenAI-compatible endpoint."""

import json
import time
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

ATTEMPTS = 5
LONGEST_WAIT_SECONDS = 30
_OPENER = build_opener(ProxyHandler({}))


def complete(endpoint: str, body: dict[str, Any]) -> str:
    """The model's whole answer. One that was cut off or filtered is an error."""
    reply = _post(f"{endpoint}/chat/completions", body)
    try:
        choice = json.loads(reply)["choices"][0]
        content, reason = choice["message"].get("content"), choice.get("finish_reason")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError("the endpoint's reply is not a chat completion") from error
    if reason == "length":
        raise ValueError("the answer was cut off: raise max_tokens, or the server's context size")
    if reason == "content_filter":
        raise ValueError("the endpoint's content filter stopped the answer")
    return content if isinstance(content, str) else ""


def _post(url: str, body: dict[str, Any]) -> bytes:
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    attempt = 1
    while True:
        try:
            # No timeout here: the host's limit for the document applies.
            with _OPENER.open(request) as response:
                return response.read()
        except HTTPError as error:
            with error:
                detail = error.read(300).decode(errors="replace")
            if attempt == ATTEMPTS or not (error.code == 429 or error.code >= 500):
                raise OSError(f"the endpoint answered {error.code}: {detail}") from None
            asked = error.headers.get("Retry-After", "")
            wait = int(asked) if asked.isdecimal() else 2 ** (attempt - 1)
        time.sleep(min(wait, LONGEST_WAIT_SECONDS))
        attempt += 1
