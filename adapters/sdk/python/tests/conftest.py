"""Starts real adapter processes and talks to them over a Unix socket."""

import textwrap
from contextlib import ExitStack

import pytest

from leakmeter_adapter.testing import Client

PRELUDE = "from leakmeter_adapter import *\n"


@pytest.fixture
def adapter(tmp_path):
    """Serve this source; `modules` are written beside it, where it can import them."""
    with ExitStack() as stack:

        def start(source, environment=None, **modules):
            for name, text in {"adapter": PRELUDE + textwrap.dedent(source), **modules}.items():
                (tmp_path / f"{name}.py").write_text(textwrap.dedent(text), encoding="utf-8")
            return stack.enter_context(Client(tmp_path / "adapter.py", environment))

        yield start
