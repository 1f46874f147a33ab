"""PyTorch's part of the limits. Importing it takes seconds, so a CPU run never causes that."""

import sys
from importlib import import_module
from importlib.util import find_spec

from .launch import Settings


def cap_gpu_memory(settings: Settings) -> None:
    """Apply the cap before the tool allocates anything."""
    if settings.device != "cuda" or find_spec("torch") is None:
        return
    cuda = import_module("torch").cuda
    if not cuda.is_available():
        raise RuntimeError("the device is cuda, but PyTorch finds no usable GPU")
    if settings.gpu_memory_bytes:
        for gpu in range(cuda.device_count()):
            total = cuda.get_device_properties(gpu).total_memory
            cuda.set_per_process_memory_fraction(min(1.0, settings.gpu_memory_bytes / total), gpu)


def set_threads(settings: Settings) -> None:
    """Set the thread count if the tool has imported PyTorch."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(settings.threads)
