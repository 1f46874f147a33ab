"""A client for an adapter's own tests. It starts the script unconfined."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import grpc

from . import contract
from .launch import Task


class Client:
    """Runs an adapter script in this interpreter for the length of a `with` block."""

    def __init__(self, script: Path, environment: Mapping[str, str] | None = None) -> None:
        with ExitStack() as stack:
            socket = Path(stack.enter_context(TemporaryDirectory()), "socket")
            self.process = stack.enter_context(
                subprocess.Popen(
                    [sys.executable, script.name],
                    cwd=script.parent,
                    env={
                        **os.environ,
                        "LEAKMETER_SOCKET": str(socket),
                        "PYTHONPATH": str(Path(__file__).resolve().parents[1]),
                        **(environment or {}),
                    },
                )
            )
            stack.callback(self.process.kill)
            while not socket.exists():
                if self.process.poll() is not None:
                    raise RuntimeError(f"{script} exited with status {self.process.returncode}")
                time.sleep(0.01)
            self.channel = stack.enter_context(
                grpc.insecure_channel(f"unix:{socket}", contract.GRPC_OPTIONS)
            )
            grpc.channel_ready_future(self.channel).result(timeout=60)
            self._stack = stack.pop_all()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def describe(self) -> Any:
        """The `DescribeResponse`."""
        return self._call("Describe", contract.DescribeResponse)(contract.DescribeRequest())

    def load(self, config: object = None, task: Task = "detect", **fields: Any) -> "Client":
        """Load the tool. `fields` are further fields of `LoadRequest`."""
        config_json = json.dumps(config or {})
        request = contract.LoadRequest(config_json=config_json, task=contract.TASKS[task], **fields)
        self._call("Load", contract.LoadResponse)(request)
        return self

    def stream(self, batches: Iterable[Any]) -> Any:
        """The raw `Process` call."""
        return self._call("Process", contract.Answers, "stream_stream")(iter(batches))

    def answer(self, *texts: str, **fields: Any) -> list[Any]:
        """Answer the texts as one batch. `fields` are further fields of each `Document`."""
        documents = [
            contract.Document(id=str(position), text=text, **fields)
            for position, text in enumerate(texts)
        ]
        [reply] = self.stream([contract.Batch(documents=documents)])
        return list(reply.answers)

    def _call(self, method: str, response: Any, shape: str = "unary_unary") -> Any:
        return getattr(self.channel, shape)(
            f"/{contract.SERVICE}/{method}",
            lambda message: message.SerializeToString(),
            response.FromString,
        )
