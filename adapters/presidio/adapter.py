"""Presidio's analyzer, and for the rewrite task its anonymizer on the analyzer's findings."""

from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import presidio_analyzer
import yaml
from presidio_analyzer import AnalyzerEngine, RecognizerResult
from presidio_analyzer.nlp_engine import NlpEngineProvider
from presidio_analyzer.recognizer_registry import RecognizerRegistryProvider

from leakmeter_adapter import Span, serve, settings

# The files that AnalyzerEngine() reads when it is given no argument.
DEFAULTS = Path(presidio_analyzer.__file__).parent / "conf"
# English is the only language with a pack in that configuration, so hints are not used.
LANGUAGE = "en"
# spaCy refuses a million characters, and asks for about 1 GB of memory per 100,000.
PIECE = 100_000
# In characters. Larger batches take more memory, and are no quicker.
BATCH = 8_000
OPTIONAL = {"organizations", "countries"}

Answer = list[Span] | str

engine: Any = None


def build(optional: list[str]) -> Any:
    """The quick start's engine, with its spaCy model read from the prepared folder."""
    if unknown := set(optional) - OPTIONAL:
        raise ValueError(f"`optional` has {sorted(unknown)}; the choices are {sorted(OPTIONAL)}")
    nlp = yaml.safe_load((DEFAULTS / "default.yaml").read_text(encoding="utf-8"))
    nlp["models"] = [{"lang_code": LANGUAGE, "model_name": str(settings().models / "spacy")}]
    if "organizations" in optional:
        nlp["ner_model_configuration"]["labels_to_ignore"].remove("ORGANIZATION")
    nlp_engine = NlpEngineProvider(nlp_configuration=nlp).create_engine()
    registry = with_countries(nlp_engine) if "countries" in optional else None
    return AnalyzerEngine(nlp_engine=nlp_engine, registry=registry)


def with_countries(nlp_engine: Any) -> Any:
    """The default recognizers, and the country-specific ones that Presidio ships switched off."""
    listed = yaml.safe_load((DEFAULTS / "default_recognizers.yaml").read_text(encoding="utf-8"))
    for recognizer in listed["recognizers"]:
        name = recognizer.get("class_name", recognizer["name"])
        kind = getattr(presidio_analyzer.predefined_recognizers, name, None)
        if kind and "country_specific" in kind.__module__:
            recognizer["enabled"] = True
    registry = RecognizerRegistryProvider(
        registry_configuration=listed
    ).create_recognizer_registry()
    registry.add_nlp_recognizer(nlp_engine=nlp_engine)
    return registry


def pieces(text: str) -> Iterator[tuple[int, str]]:
    """The text in pieces that spaCy can hold, cut after a line or else a word, with offsets."""
    start = 0
    while len(text) - start > PIECE:
        earliest, latest = start + PIECE // 2, start + PIECE
        end = text.rfind("\n", earliest, latest) + 1 or text.rfind(" ", earliest, latest) + 1
        yield start, text[start : end or latest]
        start = end or latest
    yield start, text[start:]


def batches(texts: list[str]) -> Iterator[list[tuple[int, int, str]]]:
    """Each piece after the number of its text and its offset."""
    batch: list[tuple[int, int, str]] = []
    size = 0
    for number, text in enumerate(texts):
        for offset, piece in pieces(text):
            if batch and size + len(piece) > BATCH:
                yield batch
                batch, size = [], 0
            batch.append((number, offset, piece))
            size += len(piece)
    yield batch


def load(config: dict[str, Any]) -> Callable[[list[str], list[str | None]], Sequence[Answer]]:
    global engine
    engine = build(config.get("optional", []))
    options = {"language": LANGUAGE, "score_threshold": config.get("threshold")}

    def analyze(texts: list[str]) -> list[list[Any]]:
        """As BatchAnalyzerEngine does: spaCy reads many texts at once, and the rest each alone."""
        found: list[list[Any]] = [[] for _ in texts]
        for batch in batches(texts):
            own = [piece for _, _, piece in batch]
            read = engine.nlp_engine.process_batch(own, LANGUAGE, batch_size=len(own))
            for (number, offset, piece), (_, artifacts) in zip(batch, read, strict=True):
                found[number] += [
                    RecognizerResult(
                        hit.entity_type, offset + hit.start, offset + hit.end, hit.score
                    )
                    for hit in engine.analyze(text=piece, nlp_artifacts=artifacts, **options)
                ]
        return found

    if settings().task == "rewrite":
        from presidio_anonymizer import AnonymizerEngine

        anonymizer = AnonymizerEngine()
        return lambda texts, _langs: [
            anonymizer.anonymize(text, hits).text
            for text, hits in zip(texts, analyze(texts), strict=True)
        ]
    return lambda texts, _langs: [
        [Span(hit.start, hit.end, hit.entity_type, hit.score) for hit in hits]
        for hits in analyze(texts)
    ]


def model_version() -> str:
    meta = engine.nlp_engine.nlp[LANGUAGE].meta
    return f"{meta['lang']}_{meta['name']} {meta['version']}"


serve(
    load,
    batched=True,
    version=version("presidio-analyzer"),
    model_version=model_version,
    labels=lambda: engine.get_supported_entities(LANGUAGE),
    tasks=["detect", "rewrite"],
    devices=["cpu"],
)
