"""Serve a Python tool to leakmeter. The README beside this package is the manual."""

from .launch import Settings, Task, settings
from .offsets import Unit
from .server import serve
from .values import Document, Repair, Result, Span

__all__ = ["Document", "Repair", "Result", "Settings", "Span", "Task", "Unit", "serve", "settings"]
