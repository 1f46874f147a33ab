"""A GLiNER model, asked for one of the lists in prompts.py."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from gliner import GLiNER
from prompts import PROMPTS

from leakmeter_adapter import Result, Span, serve, settings

# A tokenizer without a limit reports an enormous one.
NO_TOKEN_LIMIT = 1_000_000

prompts: list[str] = []


def is_cut(model: Any, text: str) -> bool:
    """Whether GLiNER drops the end: it keeps `max_len` words, and then what its tokenizer keeps."""
    processor = model.data_processor
    words = [word for word, _start, _end in processor.words_splitter(text)]
    if len(words) > model.config.max_len:
        return True
    tokenizer = processor.transformer_tokenizer
    if tokenizer.model_max_length >= NO_TOKEN_LIMIT:
        return False
    [prompted], _lengths = processor.prepare_inputs([words], [prompts])
    tokens = tokenizer(prompted, is_split_into_words=True, verbose=False)["input_ids"]
    return len(tokens) > tokenizer.model_max_length


def load(config: dict[str, Any]) -> Callable[[list[str], list[str | None]], list[Result]]:
    if config["prompts"] not in PROMPTS:
        raise ValueError(f"`prompts` is {config['prompts']!r}; the choices are {list(PROMPTS)}")
    prompts.extend(PROMPTS[config["prompts"]])
    folder = str(settings().models / "gliner")
    model = GLiNER.from_pretrained(folder, local_files_only=True, map_location=settings().device)

    def detect(texts: list[str], langs: list[str | None]) -> list[Result]:
        results = [Result([]) for _ in texts]
        # Blank texts have nothing to find, and texts of like length need less padding.
        order = [position for position, text in enumerate(texts) if text.strip()]
        order.sort(key=lambda position: len(texts[position]))
        found = model.inference([texts[at] for at in order], prompts, threshold=config["threshold"])
        for position, hits in zip(order, found, strict=True):
            spans = [
                Span(hit["start"], hit["end"], hit["label"], hit["score"], hit["text"])
                for hit in hits
            ]
            results[position] = Result(spans, truncated=is_cut(model, texts[position]))
        return results

    return detect


serve(load, batched=True, version=version("gliner"), labels=lambda: prompts, tasks=["detect"])
