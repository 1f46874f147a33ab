"""The gRPC server of the `leakmeter.v1.Adapter` service."""

import json
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn, TypeVar, get_args

import grpc

from . import contract, failures, health, launch, pytorch
from .launch import Settings, Task
from .offsets import Unit
from .tool import Tool
from .tool_thread import ToolThread

T = TypeVar("T")
Load = Callable[[dict[str, Any]], Callable[..., Any]]


def serve(
    load: Load,
    *,
    unit: Unit = "codepoints",
    batched: bool = False,
    documents: bool = False,
    version: str | Callable[[], str] = "",
    model_version: str | Callable[[], str] = "",
    labels: Iterable[str] | Callable[[], Iterable[str]] = (),
    tasks: Sequence[Task] | None = None,
    devices: Sequence[str] = ("cpu", "cuda"),
) -> NoReturn:
    """Serve the function that `load(config)` returns, until the host ends the process.

    The function takes `(text, lang)`, or one `Document` if `documents` is set. If `batched` is
    set, each argument is a list and so is the result. `version`, `model_version` and `labels`
    may be functions, which are called once `load` has returned. `tasks` and `devices` restrict
    what the host may ask for.
    """
    if unit not in get_args(Unit):
        raise ValueError(f"unit is {unit!r}, but must be one of {get_args(Unit)}")
    if tasks is not None and not (tasks and set(tasks) <= set(get_args(Task))):
        raise ValueError(f"tasks is {tasks!r}, but must list some of {get_args(Task)}")
    socket = os.environ.get("LEAKMETER_SOCKET")
    if not socket:
        sys.exit("LEAKMETER_SOCKET is not set: start this with `leakmeter adapter check FOLDER`")

    adapter = _Adapter(
        load,
        partial(Tool, unit=unit, batched=batched, documents=documents),
        version,
        model_version,
        labels if callable(labels) else tuple(labels),
        tasks,
        devices,
    )
    server = grpc.server(
        ThreadPoolExecutor(max_workers=8),
        handlers=[adapter.handler(), health.handler()],
        options=contract.GRPC_OPTIONS,
    )
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    try:
        adapter.thread.run()
    except SystemExit as request:
        _leave(request.code if isinstance(request.code, int) else 1)
    except BaseException:
        _leave(1)


def _leave(status: int) -> NoReturn:
    """Exit at once: an ordinary exit would wait for ever on the threads that wait for the tool."""
    with suppress(OSError, ValueError):
        traceback.print_exc()
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)


@dataclass
class _Adapter:
    load: Load
    wrap: Callable[[Callable[..., Any], Task], Tool]
    version: str | Callable[[], str]
    model_version: str | Callable[[], str]
    labels: Iterable[str] | Callable[[], Iterable[str]]
    tasks: Sequence[Task] | None
    devices: Sequence[str]
    thread: ToolThread = field(default_factory=ToolThread)
    tool: Tool | None = None
    description: Any = None

    def handler(self) -> grpc.GenericRpcHandler:
        encode = lambda message: message.SerializeToString()  # noqa: E731
        unary, stream = grpc.unary_unary_rpc_method_handler, grpc.stream_stream_rpc_method_handler
        return grpc.method_handlers_generic_handler(
            contract.SERVICE,
            {
                "Describe": unary(self._on_describe, contract.DescribeRequest.FromString, encode),
                "Load": unary(self._on_load, contract.LoadRequest.FromString, encode),
                "Process": stream(self._on_process, contract.Batch.FromString, encode),
            },
        )

    def _on_describe(self, _request: Any, _context: grpc.ServicerContext) -> Any:
        return self._describe(None) if self.description is None else self.description

    def _on_load(self, request: Any, context: grpc.ServicerContext) -> Any:
        cause = self.thread.call(partial(self._try_load, request))
        if cause is not None:
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, cause)
        return contract.LoadResponse()

    def _on_process(self, batches: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
        tool = self.tool
        if tool is None:
            context.abort(grpc.StatusCode.FAILED_PRECONDITION, "Process was called before Load")
        # A tonic client waits for the headers before it sends its first batch.
        context.send_initial_metadata(())
        for batch in batches:
            yield self.thread.call(partial(tool.process, batch))

    def _try_load(self, request: Any) -> str | None:
        try:
            self._load(request)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # Some libraries call sys.exit when a model is missing.
            traceback.print_exc()
            return failures.message(error)
        return None

    def _load(self, request: Any) -> None:
        if self.tool is not None:
            raise RuntimeError("Load was called twice")
        offered = self.tasks or get_args(Task)
        wanted = request.task or contract.TASKS["detect"]
        task = next((name for name in offered if contract.TASKS[name] == wanted), None)
        if task is None:
            raise ValueError(f"this adapter serves only these tasks: {', '.join(offered)}")
        device = request.device or "cpu"
        if device not in self.devices:
            raise ValueError(f"this adapter runs on {' or '.join(self.devices)}, not on {device}")
        settings = Settings(task, request.threads or 1, device, request.gpu_memory_bytes)
        launch.adopt(settings)
        pytorch.cap_gpu_memory(settings)
        function = self.load(json.loads(request.config_json or "{}"))
        if not callable(function):
            raise TypeError(f"load must return a function, not {type(function).__name__}")
        pytorch.set_threads(settings)
        self.description = self._describe(task)
        self.tool = self.wrap(function, task)

    def _describe(self, loaded: Task | None) -> Any:
        def known(value: T | Callable[[], T]) -> T | None:
            if callable(value):
                return value() if loaded else None
            return value

        return contract.DescribeResponse(
            contract=contract.VERSION,
            tool_version=known(self.version),
            model_version=known(self.model_version),
            labels=sorted(set(known(self.labels) or ())),
            tasks=[contract.TASKS[task] for task in self.tasks or [loaded or "detect"]],
        )
