"""The messages of `leakmeter.v1`, for programs that speak the raw contract.

Generated protobuf modules refuse to load on older runtimes, and every tool's lock pins its own.
These classes are built from the descriptor instead, in a pool that no tool shares.
"""

from importlib.resources import files
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

VERSION = 1
SERVICE = "leakmeter.v1.Adapter"
MAX_MESSAGE_BYTES = 256 * 1024 * 1024
GRPC_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
)

FILE = text_format.Parse(
    files("leakmeter_adapter").joinpath("adapter.txtpb").read_text(encoding="utf-8"),
    descriptor_pb2.FileDescriptorProto(),
)
_POOL = descriptor_pool.DescriptorPool()
_POOL.AddSerializedFile(FILE.SerializeToString())


def _message(name: str) -> Any:
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(f"{FILE.package}.{name}"))


DescribeRequest = _message("DescribeRequest")
DescribeResponse = _message("DescribeResponse")
LoadRequest = _message("LoadRequest")
LoadResponse = _message("LoadResponse")
Batch = _message("Batch")
Document = _message("Document")
Repair = _message("Repair")
Answers = _message("Answers")
Answer = _message("Answer")
Detection = _message("Detection")
Span = _message("Span")
Embedding = _message("Embedding")
Error = _message("Error")

TASKS: dict[str, int] = {
    value.name.removeprefix("TASK_").lower(): value.number
    for value in _POOL.FindEnumTypeByName(f"{FILE.package}.Task").values
    if value.number
}
"""The wire number of each task, by its name in a manifest."""
