"""Returns only text, with a placeholder for each e-mail address."""

import re
from collections.abc import Callable
from typing import Any

from leakmeter_adapter import serve

ADDRESS = re.compile(r"[a-z0-9.]{1,64}@[a-z0-9.]+[a-z]")


def load(config: dict[str, Any]) -> Callable[[str, str | None], str]:
    return lambda text, lang: ADDRESS.sub("<EMAIL>", text)


serve(load)
