"""A circuit file as a dict that can be changed in Python and used from any folder."""

from pathlib import Path
from typing import Any

from analogdx.config.captures import load_captures_file
from analogdx.config.circuit import load_circuit
from analogdx.config.circuit_source import CircuitSource
from analogdx.settings import Settings


def editable_keys(path: Path) -> dict[str, Any]:
    """Validate a circuit file, and return its keys as they were written but with absolute paths."""
    source = CircuitSource.of(path)
    return _with_absolute_paths(source.keys, load_captures_file(source) or load_circuit(source))


def _with_absolute_paths(written: Any, validated: Any) -> Any:
    """Return the written value, with each path in it replaced by the place where validation found that it leads."""
    if isinstance(validated, Path):
        return str(validated.absolute())
    if isinstance(validated, list) and validated and isinstance(validated[0], Path):
        return [str(path.absolute()) for path in validated]
    if isinstance(validated, Settings) and isinstance(written, dict):
        return {
            key.lower(): _with_absolute_paths(value, getattr(validated, key.lower(), None))
            for key, value in written.items()
        }
    return written
