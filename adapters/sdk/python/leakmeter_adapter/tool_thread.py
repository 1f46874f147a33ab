"""Hands work from gRPC's threads to the thread that called `serve`.

Tools keep SQLite connections and thread-local state, and some install signal handlers, so loading
and every later call must happen on one thread, normally the main one.
"""

from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")


class ToolThread:
    """A queue of calls that `run` works through."""

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()

    def call(self, work: Callable[[], T]) -> T:
        """Wait for `work` to run there, and return or raise what it did."""
        outcome: Future[T] = Future()
        self._calls.put((work, outcome))
        return outcome.result()

    def run(self) -> NoReturn:
        """Work until the process is told to exit."""
        while True:
            work, outcome = self._calls.get()
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)
