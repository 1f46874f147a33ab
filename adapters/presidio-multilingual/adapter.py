"""Presidio's analyzer, with the pipeline and the recognizers of each document's language."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import analysis
import engines
import pipelines

from leakmeter_adapter import Span, serve

# One analyzer for each language, so that no answer depends on which others were fetched.
analyzers: dict[str, Any] = {}


def load(config: dict[str, Any]) -> Callable[[list[str], list[str | None]], list[list[Span]]]:
    for language, folder in pipelines.fetched().items():
        analyzers[language] = engines.build(language, folder, config.get("optional", []))
    threshold = config.get("threshold")

    def detect(texts: list[str], hints: list[str | None]) -> list[list[Span]]:
        languages = [pipelines.language_for(hint, analyzers) for hint in hints]
        return [
            [Span(hit.start, hit.end, hit.entity_type, hit.score) for hit in hits]
            for hits in analysis.analyze(analyzers, texts, languages, threshold)
        ]

    return detect


def model_version() -> str:
    return pipelines.versions(one.nlp_engine.nlp[language] for language, one in analyzers.items())


def labels() -> list[str]:
    return sorted({label for one in analyzers.values() for label in one.get_supported_entities()})


serve(
    load,
    batched=True,
    version=version("presidio-analyzer"),
    model_version=model_version,
    labels=labels,
    tasks=["detect"],
    devices=["cpu"],
)
