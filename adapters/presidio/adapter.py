"""Presidio's analyzer, and for the rewrite task its anonymizer on the analyzer's findings."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import analysis
import presidio_analyzer
import yaml
from presidio_analyzer import AnalyzerEngine
from presidio_analyzer.nlp_engine import NlpEngineProvider
from presidio_analyzer.recognizer_registry import RecognizerRegistryProvider

from leakmeter_adapter import Span, serve, settings

# The files that AnalyzerEngine() reads when it is given no argument.
DEFAULTS = Path(presidio_analyzer.__file__).parent / "conf"
# English is the only language with a pack in that configuration, so hints are not used.
LANGUAGE = "en"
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


def load(config: dict[str, Any]) -> Callable[[list[str], list[str | None]], Sequence[Answer]]:
    global engine
    engine = build(config.get("optional", []))

    def analyze(texts: list[str]) -> list[list[Any]]:
        languages = [LANGUAGE] * len(texts)
        return analysis.analyze({LANGUAGE: engine}, texts, languages, config.get("threshold"))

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
