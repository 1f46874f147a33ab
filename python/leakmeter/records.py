"""Gives records in memory a file, which the binary reads like any other."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

# A path, the name of a dataset, a list of records, or a pandas DataFrame.
Source = str | os.PathLike[str] | Iterable[Any]


def plain(value: Any) -> Any:
    """For what JSON lacks: NumPy's numbers and arrays, and objects such as Presidio's results."""
    for method in ("tolist", "to_dict", "isoformat"):
        if hasattr(value, method):
            return getattr(value, method)()
    if type(value).__name__ == "NAType":
        return None
    raise TypeError(
        f"a record holds a {type(value).__name__}. Use lists, dicts, strings and numbers"
    )


def _record(item: Any) -> dict[str, Any]:
    if isinstance(item, str):
        return {"text": item}
    if not isinstance(item, Mapping):
        return {"spans": item}
    # pandas fills an empty cell with NaN.
    return {
        name: None if isinstance(value, float) and math.isnan(value) else value
        for name, value in item.items()
    }


def _rows(table: Any) -> Any:
    """An index with a name, as after `set_index("id")`, is a column like the others."""
    named = [name for name in table.index.names if name is not None and name not in table.columns]
    return (table.reset_index(named) if named else table).to_dict("records")


def as_path(source: Source, file: Path) -> str:
    """A path or a name stays as it is. Records are written to `file`."""
    if isinstance(source, str | os.PathLike):
        return os.path.expanduser(source)
    if isinstance(source, Mapping):
        raise TypeError("expected a path or a list of records, and got one dict. Put it in a list")
    table: Any = source
    items = _rows(table) if hasattr(table, "columns") else source
    file.parent.mkdir(exist_ok=True)
    encoder = json.JSONEncoder(default=plain)
    with file.open("w") as lines:
        lines.writelines(encoder.encode(_record(item)) + "\n" for item in items)
    return str(file)
