"""From an exception to the contract's kind and message."""

import re

from .contract import Error
from .offsets import BadSpanError

# PyTorch, cuBLAS and cuDNN, the CUDA runtime, and ONNX Runtime's capped arena.
_GPU_MEMORY = re.compile(
    r"CUDA (?:error: |failure 2: )?out of memory|_STATUS_ALLOC_FAILED|cudaErrorMemoryAllocation"
    r"|Available memory of \d+ is smaller than requested"
)
# PyTorch and C++ libraries report a failed allocation as an ordinary error.
_MEMORY = re.compile(r"DefaultCPUAllocator: (?:can't allocate|not enough) memory|std::bad_alloc")
# A status message travels percent-encoded in a header block of 8 KiB.
_MESSAGE_BYTES = 2000


def kind(error: BaseException) -> int:
    """The `Error.Kind` that fits."""
    if isinstance(error, BadSpanError):
        return int(Error.KIND_BAD_SPAN)
    if _GPU_MEMORY.search(str(error)):
        return int(Error.KIND_GPU_MEMORY)
    if isinstance(error, MemoryError) or _MEMORY.search(str(error)):
        return int(Error.KIND_MEMORY)
    return int(Error.KIND_TOOL_ERROR)


def message(error: BaseException) -> str:
    """The cause, short and valid as UTF-8."""
    cause = f"{type(error).__name__}: {error}".removesuffix(": ")
    return cause.encode(errors="replace")[:_MESSAGE_BYTES].decode(errors="ignore")
