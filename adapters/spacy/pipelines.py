"""Which of the fetched spaCy pipelines reads a document, and in what pieces."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from leakmeter_adapter import settings

FALLBACK = "en"
# spaCy refuses a million characters, and asks for about 1 GB of memory per 100,000.
PIECE = 100_000
# Sudachi, the Japanese tokenizer, refuses more than 49,149 bytes, and a character takes up to four.
JAPANESE_PIECE = 12_000
# Where a piece may end, best first.
BREAKS = ("\n", "。", " ")
# In characters. Larger batches take more memory, and are no quicker.
BATCH = 8_000


class Piece(NamedTuple):
    document: int
    offset: int
    text: str


def fetched() -> dict[str, Path]:
    """The folder of each language's pipeline."""
    return {folder.parent.name: folder for folder in sorted(settings().models.glob("*/spacy"))}


def language_for(hint: str | None, languages: Collection[str]) -> str:
    """The hint without its region, as pt for pt-BR, or English if no pipeline has that language."""
    language = (hint or FALLBACK).partition("-")[0]
    if language in languages:
        return language
    if FALLBACK not in languages:
        raise LookupError(f"no pipeline was fetched for `{language}`, nor the English one")
    return FALLBACK


def pieces(text: str, language: str) -> Iterator[tuple[int, str]]:
    """The text in pieces that the language's pipeline can hold, each with its offset."""
    size = JAPANESE_PIECE if language == "ja" else PIECE
    start = 0
    while len(text) - start > size:
        end = last_break(text, start + size // 2, start + size)
        yield start, text[start:end]
        start = end
    yield start, text[start:]


def last_break(text: str, earliest: int, latest: int) -> int:
    for mark in BREAKS:
        place = text.rfind(mark, earliest, latest)
        if place >= 0:
            return place + 1
    return latest


def batches(texts: list[str], languages: list[str]) -> Iterator[tuple[str, list[Piece]]]:
    """The pieces of the texts, in batches of one language each."""
    for language in dict.fromkeys(languages):
        batch: list[Piece] = []
        size = 0
        for document, text in enumerate(texts):
            if languages[document] != language:
                continue
            for offset, piece in pieces(text, language):
                if batch and size + len(piece) > BATCH:
                    yield language, batch
                    batch, size = [], 0
                batch.append(Piece(document, offset, piece))
                size += len(piece)
        yield language, batch


def versions(pipelines: Iterable[Any]) -> str:
    metas = [pipeline.meta for pipeline in pipelines]
    return ", ".join(f"{meta['lang']}_{meta['name']} {meta['version']}" for meta in metas)
