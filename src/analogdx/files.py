"""Reading users' text files, and writing outputs either whole or not at all."""

import glob
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import charset_normalizer

from analogdx.ctrl_c import cleaning_up
from analogdx.errors import AnalogdxError
from analogdx.ownership import check_output, checksum, record_of, recorded_checksums

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_TEXT_BYTES = 64 * 2**20
_START_BYTES = 4096
# Left free to choose, the detector takes a short cp1252 file with a micro sign for Big5.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "cp1252", "latin_1"]


def check_size(path: Path, limit: int) -> None:
    """Raise an error unless `path` is a file of at most `limit` bytes."""
    if not path.is_file():
        raise AnalogdxError(f"{path}: {'is a folder, not a file' if path.is_dir() else 'no such file'}")
    if path.stat().st_size > limit:
        raise AnalogdxError(f"{path}: larger than the limit of {limit >> 20} MiB")


def files_matching(pattern: Path) -> list[Path]:
    """Return the sorted files that match, or raise an error if none does.

    In the last part of `pattern`, `*` stands for any text. No other character is special.
    """
    if not (matches := sorted(pattern.parent.glob(glob.escape(pattern.name).replace("[*]", "*")))):
        raise AnalogdxError(f"no file matches {pattern}")
    return matches


def _decoded(content: bytes, path: Path) -> charset_normalizer.CharsetMatch:
    readings = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=10)
    # The detector ranks by likeness to prose, and so puts cp1252's three letters above a UTF-8 sign such as ∞.
    text = min(readings, key=lambda each: not (each.encoding == "utf_8" and each.multi_byte_usage), default=None)
    if text is None:
        raise AnalogdxError(f"{path}: not a text file")
    return text


def read_text(path: Path) -> str:
    """Return the text of a file, whose encoding may be UTF-8, UTF-16, Windows-1252 or Latin-1."""
    check_size(path, MAX_TEXT_BYTES)
    return str(_decoded(path.read_bytes(), path))


def open_text(path: Path) -> TextIO:
    """Open a text file that may be too long to read whole, in the encoding that its first lines show."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    if len(start) == _START_BYTES and b"\n" in start:
        start = start[: start.rfind(b"\n") // 2 * 2 + 2]  # whole characters, in UTF-16 too
    return path.open(encoding=_decoded(start, path).encoding, errors="replace")


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` once it has been written.

    This replaces anything, so it is only for analogdx's hidden files. Outputs go through `replacing`.
    """
    with _partial_file(path) as partial:
        yield partial
        partial.replace(path)


@contextmanager
def replacing(path: Path, force: bool = False) -> Iterator[Path]:
    """Yield a temporary path that becomes the output `path` once it has been written, and record its checksum.

    Whatever stands at `path` must pass `ownership.check_output`, which explains `force`.
    """
    check_output(path, force=force)
    with _partial_file(path) as partial:
        yield partial
        written = checksum(partial)
        check_output(path, force=force)  # again, since writing may take long
        # The record holds the old checksum too, so that a kill between the two steps leaves a file that we recognise.
        replaced = recorded_checksums(path)[:1]
        with atomically(record_of(path)) as record:
            record.write_text("\n".join([written, *replaced, ""]), encoding="ascii")
        partial.replace(path)


@contextmanager
def _partial_file(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path`, and delete whatever is left there at the end."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with cleaning_up(lambda: partial.unlink(missing_ok=True)):
        yield partial


def is_archive_with(path: Path, array: str) -> bool:
    """Return whether the file is a NumPy `.npz` archive that holds an array of this name."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return f"{array}.npy" in archive.namelist()
    return False


def write_text(text: str, path: Path, force: bool = False) -> None:
    """Write an output in UTF-8, under the rule of `replacing`."""
    with replacing(path, force) as partial:
        partial.write_text(text, encoding="utf-8")


def as_json_text(content: Any) -> str:
    """Return `content` as indented JSON, with each dataclass as an object of its fields."""
    return json.dumps(content, indent=1, default=asdict)


def write_json(content: Any, path: Path) -> None:
    """Write an output as JSON, under the rule of `replacing`."""
    write_text(as_json_text(content), path)


def write_csv(table: "DataFrame", path: Path) -> None:
    """Write a table as CSV, without its index and with ten significant digits, under the rule of `replacing`."""
    with replacing(path) as partial:
        table.to_csv(partial, index=False, float_format="%.10g")
