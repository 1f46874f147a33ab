"""Writes docs/reference from what a leakmeter binary prints, and checks the manual's links.

    python3 scripts/reference.py BINARY [--check]

With --check it writes nothing, and exits with 1 if a page is out of date.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MARK = "<!-- Written by scripts/reference.py. Change the help or the doc comment in the source. -->"
SCHEMAS = {
    "study": ("A study's keys", "These are the keys of a [study's file](../study.md)."),
    "entry": ("An entry's keys", "These are the keys of an [`entry.toml`](../entry.md)."),
    "dataset": (
        "A dataset's keys",
        "These are the keys of a [dataset's manifest](../datasets.md).",
    ),
    "summary": ("The scores", "`run --json` and `scores.json` have these fields."),
}
# A heading of the help, a flag or an argument, or a further line of either.
HELP_LINE = re.compile(r"(\S.*):$|^ {2,6}([-<\[]\S*(?: \S+)*)(?: {2,}(.*))?$|^ +(.*)$")

Schema = dict[str, Any]


def said(*words: str) -> str:
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"LEAKMETER_HOME": home}
        return subprocess.check_output([sys.argv[1], *words], text=True, env=environment)


def table(head: list[str], rows: Iterable[list[str]]) -> str:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(" ".join(c.split()).replace("|", "\\|") for c in cells) + " |"

    return "\n".join([line(head), "|---" * len(head) + "|", *map(line, rows)])


def flags(help_text: str) -> list[list[str]]:
    rows: list[list[str]] = []
    for found in filter(None, map(HELP_LINE.match, help_text.splitlines())):
        if found[2]:
            rows.append([f"`{found[2]}`", found[3] or ""])
        elif found[4] and rows:
            rows[-1][1] += " " + found[4]
    return [[flag, " ".join(words.split())] for flag, words in rows if "--help" not in flag]


def commands(*path: str) -> Iterator[tuple[str, str]]:
    help_text = said(*path, "--help")
    names = re.findall(r"^  ([a-z]+) {2,}\S", help_text, re.MULTILINE)
    if path and "<COMMAND>" not in help_text:
        yield " ".join(path), help_text
    for name in names if "COMMAND" in help_text else []:
        yield from commands(*path, name) if name != "help" else []


def commands_page() -> str:
    helps = dict(commands())
    of_run = flags(helps["run"])
    parts = ["# Commands and flags", "`leakmeter COMMAND --help` prints the same."]
    for name, help_text in helps.items():
        usage = re.findall(r"^Usage: \S+ (.*)", help_text, re.MULTILINE)[0]
        parts += [
            f"## {name}",
            " ".join(help_text.split("Usage:")[0].split()) + ".",
            f"`leakmeter {usage}`",
        ]
        shared = [row for row in flags(help_text) if name != "run" and row in of_run]
        own = [row for row in flags(help_text) if row not in shared]
        parts += [table(["Flag", "Meaning"], own)] if own else []
        if shared:
            names = ", ".join(flag.split()[0].strip("`,").join("``") for flag, _ in shared)
            parts.append(f"As for [`run`](#run): {names}.")
    return "\n\n".join(parts)


def holds(schema: Schema, known: dict[str, Schema]) -> str:
    """What a value may be, in a few words."""
    if "$ref" in schema:
        name = schema["$ref"].rsplit("/", 1)[-1]
        is_table = "properties" in known[name]
        return f"[{name}](#{name.lower()})" if is_table else holds(known[name], known)
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        return ", ".join(filter(None, (holds(choice, known) for choice in choices)))
    if words := schema.get("enum") or [schema.get("const")] * ("const" in schema):
        return ", ".join(f"`{word}`" for word in words if word is not None)
    if isinstance(schema.get("items"), dict):
        return f"list of {holds(schema['items'], known)}"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"table of {holds(schema['additionalProperties'], known)}"
    kinds = schema.get("type", "anything")
    return ", ".join(own for own in ([kinds] if isinstance(kinds, str) else kinds) if own != "null")


def schema_page(name: str) -> str:
    schema = json.loads(said("schema", name))
    known = schema.get("$defs", {})

    def keys(of: Schema) -> str:
        def row(key: str, own: Schema) -> list[str]:
            usual = own.get("default")
            is_telling = usual not in (None, "", [], {}) and not isinstance(usual, dict)
            default = (
                f" [default: {json.dumps(usual)}]" if is_telling and usual is not False else ""
            )
            return [f"`{key}`", holds(own, known), own.get("description", "") + default]

        return table(["Key", "Holds", "Meaning"], (row(*own) for own in of["properties"].items()))

    title, opening = SCHEMAS[name]
    parts = [f"# {title}", f"{opening} `leakmeter schema {name}` prints them as a JSON Schema."]
    parts.append(keys(schema))
    for part, own in known.items():
        parts += (
            [f"## {part}", own.get("description", ""), keys(own)] if "properties" in own else []
        )
    return "\n\n".join(filter(None, parts))


def shipped_page() -> str:
    def licence(own: dict[str, Any]) -> str:
        return str(own["licence"] or "") + "; not for commercial use" * own["non_commercial"]

    def entry(own: dict[str, Any]) -> list[str]:
        name = f"[`{own['name']}`](../../adapters/{own['name']}/entry.toml)"
        name += " (default)" * own["default"]
        what = f"{own['description']}. {own['untested'] or ''}"
        languages = ", ".join(own["languages"]).replace("*", "any")
        return [name, what, ", ".join(own["tasks"]), languages, licence(own)]

    def dataset(own: dict[str, Any]) -> list[str]:
        name = f"[`{own['name']}`](../../datasets/catalogue/{own['name']}.toml)"
        what = f"{own['description']}. {own['caveat'] or ''}" + " It is gated." * own["gated"]
        read = "real rows" if own["tested"] == "rows" else "invented rows"
        return [name, what, own["kind"], own["family"] or "", licence(own), read]

    entries = json.loads(said("adapter", "list", "--json"))["entries"]
    datasets = json.loads(said("data", "list", "--json"))["datasets"]
    parts = [
        "# Shipped entries and datasets",
        "`leakmeter adapter list` and `leakmeter data list` print these.",
        "## Entries",
        table(["Entry", "What it is", "Tasks", "Languages", "Licence"], map(entry, entries)),
        "## Datasets",
        table(
            ["Dataset", "What it is", "Kind", "Family", "Licence", "Read on"],
            map(dataset, datasets),
        ),
    ]
    return "\n\n".join(parts)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    plain = (re.sub(r"\]\([^)]*\)", "", heading).lower() for heading in headings)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in plain}


def broken_links() -> Iterator[str]:
    folders = [".", "docs", "docs/*", "protocol", "python", "results", "adapters/sdk/*"]
    for page in sorted(page for folder in folders for page in ROOT.glob(f"{folder}/*.md")):
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.relative_to(ROOT)}: the link to {path}#{anchor} is broken"


def main() -> int:
    pages = {"commands": commands_page(), "shipped": shipped_page()}
    pages |= {name: schema_page(name) for name in SCHEMAS}
    faults = []
    for name, text in pages.items():
        page, whole = ROOT / f"docs/reference/{name}.md", f"{MARK}\n\n{text}\n"
        if "--check" not in sys.argv:
            page.write_text(whole)
        elif not page.exists() or page.read_text() != whole:
            faults.append(f"{page.relative_to(ROOT)} is out of date. Run scripts/reference.py")
    faults += broken_links()
    print("\n".join(faults), end="\n" * bool(faults))
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
