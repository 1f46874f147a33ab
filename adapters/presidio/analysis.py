"""As BatchAnalyzerEngine does: spaCy reads many texts at once, and the rest each alone."""

from typing import Any

import pipelines
from presidio_analyzer import RecognizerResult


def analyze(
    analyzers: dict[str, Any], texts: list[str], languages: list[str], threshold: float | None
) -> list[list[Any]]:
    """The findings in each text, by the analyzer of its language."""
    found: list[list[Any]] = [[] for _ in texts]
    for language, batch in pipelines.batches(texts, languages):
        analyzer = analyzers[language]
        own = [piece.text for piece in batch]
        read = analyzer.nlp_engine.process_batch(own, language, batch_size=len(own))
        for (document, offset, text), (_, artifacts) in zip(batch, read, strict=True):
            hits = analyzer.analyze(
                text=text, language=language, score_threshold=threshold, nlp_artifacts=artifacts
            )
            found[document] += [
                RecognizerResult(hit.entity_type, offset + hit.start, offset + hit.end, hit.score)
                for hit in hits
            ]
    return found
