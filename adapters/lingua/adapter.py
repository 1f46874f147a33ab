"""Lingua over all its languages."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from lingua import LanguageDetectorBuilder

from leakmeter_adapter import serve


def load(config: dict[str, Any]) -> Callable[[str, str | None], str | None]:
    # Preloading changes no answer. It keeps the loading out of the first documents' times.
    builder = LanguageDetectorBuilder.from_all_languages().with_preloaded_language_models()
    detector = builder.build()

    def identify(text: str, lang: str | None) -> str | None:
        language = detector.detect_language_of(text)
        return None if language is None else language.iso_code_639_1.name.lower()

    return identify


serve(load, version=version("lingua-language-detector"), tasks=["language"], devices=["cpu"])
