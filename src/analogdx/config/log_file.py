"""Reading the log of one board's measurements, and adding to it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from analogdx.config.circuit_source import plain_values
from analogdx.config.yaml_file import parse_yaml, validate
from analogdx.errors import AnalogdxError
from analogdx.files import atomically, read_text
from analogdx.measurement.captures import Capture
from analogdx.troubleshooting.settings import Log, LogEntry

_IN_MEMORY = "the capture"


def read_log(path: Path) -> list[LogEntry]:
    """Return the entries of a log. One that is missing or empty has none."""
    return _entries(_text_of(path), path)


def entry_of(keys: Mapping[str, Any]) -> tuple[LogEntry, Capture | None]:
    """Return the entry that a dict stands for, and its capture if that was given in place of a file."""
    if not isinstance(keys, Mapping):
        raise AnalogdxError('a reading is a dict, such as {"measure": "dc(out)", "value": 4.5}')
    capture = keys["file"] if isinstance(keys.get("file"), Capture) else None
    return validate(
        LogEntry, plain_values({**keys, "file": _IN_MEMORY} if capture else keys), keys.get("measure")
    ), capture


def append_to_log(path: Path, keys: Mapping[str, Any]) -> None:
    """Add an entry at the end of a log. What the user has written there stays as it is, with its comments."""
    text = _text_of(path)
    before, ending = _entries(text, path), "\r\n" if "\r\n" in text else "\n"
    lines = re.sub(r"(?im)^(readings ?:) *(?:\[ *\]|null|~)", r"\1", text).splitlines()
    if not any(line.lower().startswith("readings") for line in lines):
        lines.append("readings:")
    indent = next((found[1] for line in lines if (found := re.match(r"( *)-(?: |$)", line))), "  ")
    lines += [indent + line for line in yaml.safe_dump([dict(keys)], sort_keys=False, allow_unicode=True).splitlines()]
    try:
        is_added = _entries(ending.join(lines), path)[:-1] == before
    except AnalogdxError:
        is_added = False
    if not is_added:
        raise AnalogdxError(f"{path}: no reading can be added to it; write 'readings' as a list with a '-' before each")
    with atomically(path.resolve()) as partial:
        partial.write_text(ending.join([*lines, ""]), encoding="utf-8", newline="")


def _text_of(path: Path) -> str:
    return (
        read_text(path).replace("\u00a0", " ").lstrip("\ufeff")
        if path.is_dir() or (path.exists() and path.stat().st_size)
        else ""
    )


def _entries(text: str, path: Path) -> list[LogEntry]:
    if not re.search(r"(?m)^\s*[^#\s-]|^\s*-[^-]", text):
        return []
    # Inside braces, YAML would split an unquoted ohms(a,b) at its comma.
    text = re.sub(r"""([{,]\s*measure: +)(\w+\([^()'"]*,[^()'"]*\))""", r"\1'\2'", text)
    return validate(Log, parse_yaml(text, path), path, path.parent).readings or []
