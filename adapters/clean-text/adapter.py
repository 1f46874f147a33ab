"""clean-text's `clean`. The entry's configuration is passed to it as keywords."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from cleantext import clean

from leakmeter_adapter import serve


def load(config: dict[str, Any]) -> Callable[[str, str | None], str]:
    def cleaned(text: str, lang: str | None) -> str:
        german = (lang or "").lower().replace("_", "-").partition("-")[0] == "de"
        return clean(text, **{"lang": "de" if german else "en", **config})

    # An unknown keyword should stop the entry, not fail each document.
    cleaned("", None)
    return cleaned


serve(load, version=version("clean-text"), tasks=["clean"], devices=["cpu"])
