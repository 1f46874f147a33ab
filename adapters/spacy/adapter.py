"""The named entities of spaCy's pipeline for each document's language."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import pipelines
import spacy

from leakmeter_adapter import Span, serve

loaded: dict[str, Any] = {}


def detect(texts: list[str], hints: list[str | None]) -> list[list[Span]]:
    found: list[list[Span]] = [[] for _ in texts]
    languages = [pipelines.language_for(hint, loaded) for hint in hints]
    for language, batch in pipelines.batches(texts, languages):
        # The transformer pipeline raises an error on nothing but white space.
        pieces = [piece for piece in batch if piece.text.strip()]
        read = loaded[language].pipe(piece.text for piece in pieces)
        for (document, offset, _), parsed in zip(pieces, read, strict=True):
            found[document] += [
                Span(offset + hit.start_char, offset + hit.end_char, hit.label_, text=hit.text)
                for hit in parsed.ents
            ]
    return found


def load(config: dict[str, Any]) -> Callable[[list[str], list[str | None]], list[list[Span]]]:
    for language, folder in pipelines.fetched().items():
        loaded[language] = spacy.load(folder)
    return detect


def labels() -> list[str]:
    return sorted({label for nlp in loaded.values() for label in nlp.get_pipe("ner").labels})


serve(
    load,
    batched=True,
    version=version("spacy"),
    model_version=lambda: pipelines.versions(loaded.values()),
    labels=labels,
    tasks=["detect"],
    devices=["cpu"],
)
