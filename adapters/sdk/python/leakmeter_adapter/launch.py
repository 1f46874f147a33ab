"""What the host asks of this process, apart from the entry's own configuration."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

Task = Literal["detect", "rewrite", "language", "clean"]


@dataclass(frozen=True)
class Settings:
    """The task, the resources and the places that the host has granted."""

    task: Task = "detect"
    threads: int = 1
    device: str = "cpu"
    gpu_memory_bytes: int = 0
    """0 for no cap."""

    @property
    def models(self) -> Path:
        """The folder that the entry's prepare script filled."""
        return Path(_variable("LEAKMETER_MODELS", "run.prepare"))

    @property
    def endpoint(self) -> str:
        """The base URL of the relayed endpoint, without a final slash."""
        return _variable("LEAKMETER_ENDPOINT", "[endpoint]").rstrip("/")

    def onnx_providers(self) -> list[tuple[str, dict[str, Any]]]:
        """The `providers` argument of an ONNX Runtime session on this device, within the cap."""
        if self.device != "cuda":
            return [("CPUExecutionProvider", {})]
        # The default strategy doubles the arena, which reaches the cap long before the model does.
        options: dict[str, Any] = {"arena_extend_strategy": "kSameAsRequested"}
        if self.gpu_memory_bytes:
            options["gpu_mem_limit"] = self.gpu_memory_bytes
        return [("CUDAExecutionProvider", options)]


_current: Settings | None = None


def settings() -> Settings:
    """The settings of this process, from the call of `load` on."""
    if _current is None:
        raise RuntimeError("settings() is not known yet: call it inside load(config)")
    return _current


def adopt(granted: Settings) -> None:
    """Make `settings()` return these."""
    global _current
    _current = granted


def _variable(name: str, key: str) -> str:
    if value := os.environ.get(name):
        return value
    raise RuntimeError(f"{name} is not set: declare {key} in entry.toml")
