"""Pairs predictions in memory with their gold, where no id in the records does."""

import re
import string
from collections.abc import Mapping
from typing import Any

from .command import LeakmeterError

TAG = re.compile(r"O|[BIESLU](-.+)?")


def _is_pandas(source: Any) -> bool:
    return hasattr(source, "index") and hasattr(source, "iloc")


def _has_ids(table: Any) -> bool:
    return any(re.fullmatch(r"(doc(ument)?_?)?id", str(name), re.I) for name in table.columns)


def _names_a_column(found: Any, gold: Any) -> bool:
    """As after `set_index("id")`, where gold still has that column."""
    return found.index.name is not None and found.index.name in getattr(gold, "columns", ())


def in_golds_order(gold: Any, found: Any) -> Any:
    """A Series goes by its index, and so does a DataFrame whose index is all that it has."""
    if not _is_pandas(found):
        return found
    labels = found.index.tolist()
    is_counted = labels == list(range(len(labels)))
    is_table = hasattr(found, "columns")
    if is_table and (is_counted or _has_ids(found) or any(found.index.names)):
        return found

    own = gold.index.tolist() if _is_pandas(gold) else None
    if own == labels and not _names_a_column(found, gold):
        return found
    is_a_permutation = found.index.name is None and set(labels) == set(range(len(labels)))
    if own is None and is_a_permutation:
        return found.sort_index()
    if own is not None and set(labels) < set(own) and not _names_a_column(found, gold):
        lacking = len(set(own) - set(labels))
        raise LeakmeterError(f"the predictions lack {lacking} of gold's index. Give each row one")
    if own is not None and set(own) <= set(labels) and not _names_a_column(found, gold):
        if len(set(own)) < len(own) or len(set(labels)) < len(labels):
            raise LeakmeterError(
                "an index repeats, and the two are in different orders. Reset both"
            )
        return found.loc[own]
    if is_table or (is_counted and found.index.name is None):
        return found
    return [{"id": label, **_fields(value)} for label, value in zip(labels, found, strict=True)]


def _fields(value: Any) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return value
    return {"output": value} if isinstance(value, str) else {"spans": value}


def _are_tags(sentences: Any) -> bool:
    def is_tagged(sentence: Any) -> bool:
        is_list = hasattr(sentence, "__len__") and not isinstance(sentence, str | Mapping)
        return is_list and all(isinstance(tag, str) and TAG.fullmatch(tag) for tag in sentence)

    is_sequence = hasattr(sentences, "__len__") and not hasattr(sentences, "columns")
    return is_sequence and all(map(is_tagged, sentences)) and any(map(len, sentences))


def _word(number: int) -> str:
    """All are as long, so over-masking is then a share of the tokens."""
    return "x" + "".join(string.ascii_lowercase[number // 26**at % 26] for at in range(5))


def with_tokens(gold: Any, sets: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Lists of tags, as seqeval takes them, have no text. Made-up words stand in for it."""
    if not _are_tags(gold):
        return gold, sets
    tokens, count = [], 0
    for tags in gold:
        tokens.append([_word(count + at) for at in range(len(tags))])
        count += len(tags)

    def records(name: str, sentences: Any) -> list[dict[str, Any]]:
        if not _are_tags(sentences) or list(map(len, sentences)) != list(map(len, tokens)):
            raise LeakmeterError(f"{name} must have one tag for each of gold's, in the same lists")
        pairs = enumerate(zip(tokens, sentences, strict=True))
        return [{"id": at, "tokens": own, "tags": list(tags)} for at, (own, tags) in pairs if own]

    return records("gold", gold), {name: records(name, own) for name, own in sets.items()}
