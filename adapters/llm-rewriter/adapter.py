"""Asks a chat model to rewrite each record so that nobody in it can be identified."""

from collections.abc import Callable
from typing import Any

import prompt
from chat import complete

from leakmeter_adapter import Document, serve, settings


def load(config: dict[str, Any]) -> Callable[[Document], str]:
    endpoint = settings().endpoint
    options = {key: value for key, value in config.items() if key in ("temperature", "max_tokens")}
    # A server with a single model needs no name, and some refuse a name that they do not know.
    if config.get("model"):
        options["model"] = config["model"]

    def rewrite(document: Document) -> str:
        if not document.text.strip():
            return document.text
        answer = complete(endpoint, {**options, "messages": prompt.messages(document)})
        if rewritten := prompt.unfenced(answer, document):
            return rewritten
        raise ValueError("the model's answer is empty")

    return rewrite


serve(load, documents=True, tasks=["rewrite"])
