"""The standard `grpc.health.v1.Health` service.

Each of its two messages has one field, so they are handled as bytes. The package that provides
them would tie the SDK to one protobuf runtime.
"""

from collections.abc import Iterator
from threading import Event

import grpc

from .contract import SERVICE

_SERVING = b"\x08\x01"
_SERVICE_UNKNOWN = b"\x08\x03"
_KNOWN = (b"", b"\x0a\x00", b"\x0a" + bytes([len(SERVICE)]) + SERVICE.encode())


def handler() -> grpc.GenericRpcHandler:
    """Report the server and the adapter service as serving, also while the tool is busy."""
    return grpc.method_handlers_generic_handler(
        "grpc.health.v1.Health",
        {
            "Check": grpc.unary_unary_rpc_method_handler(_check),
            "Watch": grpc.unary_stream_rpc_method_handler(_watch),
        },
    )


def _check(request: bytes, context: grpc.ServicerContext) -> bytes:
    if request not in _KNOWN:
        context.abort(grpc.StatusCode.NOT_FOUND, "unknown service")
    return _SERVING


def _watch(request: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
    ended = Event()
    if context.add_callback(ended.set):
        yield _SERVING if request in _KNOWN else _SERVICE_UNKNOWN
        ended.wait()
