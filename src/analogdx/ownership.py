"""The rule that protects users' files: analogdx replaces or deletes only what it wrote and finds unchanged.

Whenever it writes a file, it stores the file's SHA-256 checksum in a hidden folder beside it. A file whose content does
not have that checksum belongs to the user, whatever its name, format or date.
"""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from analogdx.errors import AnalogdxError

RECORDS = ".analogdx"


def checksum(path: Path) -> str:
    """Return the SHA-256 checksum of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def record_of(path: Path, suffix: str = ".sha256") -> Path:
    """Return the hidden file in which analogdx keeps what it knows about `path`."""
    return path.parent / RECORDS / f"{path.name}{suffix}"


def recorded_checksums(path: Path) -> list[str]:
    """Return the checksums of what analogdx last wrote to `path`, and of what it wrote there before."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return record_of(path).read_text(encoding="ascii", errors="replace").split()
    return []


def is_ours(path: Path) -> bool:
    """Return whether `path` is a file that analogdx wrote, and that nobody has changed or write-protected since."""
    return os.path.lexists(path) and not _why_to_keep(path)


def _why_to_keep(path: Path) -> str:
    """Return why something that exists must not be replaced, or an empty text if it may be."""
    mode = path.lstat().st_mode
    if not stat.S_ISREG(mode):
        return "is a link" if stat.S_ISLNK(mode) else "is a folder" if stat.S_ISDIR(mode) else "is not a regular file"
    if not (known := recorded_checksums(path)):
        return "exists already, and analogdx has no record of writing it"
    if checksum(path) not in known:
        return "has been changed since analogdx wrote it"
    return "" if mode & stat.S_IWUSR else "is write-protected"


def check_output(
    path: Path,
    inputs: Iterable[Path | None] = (),
    *,
    suffix: str = "",
    is_same_kind: Callable[[Path], bool] | None = None,
    force: bool = False,
) -> None:
    """Raise an AnalogdxError unless a file can be written at `path` without the loss of anything.

    Every write checks this again, so call it only to refuse before long work, or to add conditions. The output must be
    none of `inputs`, and its name must end in `suffix`. With `is_same_kind`, an earlier output is replaced only if it
    passes that test, so that a model never takes the place of a data set. `force` stands for the user's explicit leave
    to replace a regular file of theirs.
    """
    if not path.name.lower().endswith(suffix):
        raise AnalogdxError(f"{path}: is given as the output, which must be a file whose name ends in {suffix}")
    check_folder(path.parent)
    if not os.path.lexists(path):
        return
    if path.exists() and any(each and each.exists() and each.samefile(path) for each in inputs):
        raise AnalogdxError(f"{path}: is an input, so it cannot be an output too")
    # An empty file holds nothing to lose, and is what mktemp and tempfile hand out.
    if stat.S_ISREG((status := path.lstat()).st_mode) and (force or not status.st_size):
        return
    reason = _why_to_keep(path)
    if not reason and is_same_kind and not is_same_kind(path):
        reason = "exists already, and holds another kind of result"
    if reason:
        raise AnalogdxError(f"{path}: {reason}, so it is not replaced; move it, or choose another place for the output")


def check_folder(folder: Path) -> None:
    """Raise an AnalogdxError unless files can be written in `folder`, which need not exist yet."""
    for place in (folder, folder / RECORDS):
        nearest = next(each for each in (place, *place.absolute().parents) if os.path.lexists(each))
        if not nearest.is_dir():
            raise AnalogdxError(f"{nearest.absolute()}: is not a folder, so no output can be written in it")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise AnalogdxError(f"{nearest.absolute()}: this folder is read-only; choose another place for the output")


def remove_ours(paths: Iterable[Path]) -> None:
    """Delete those of `paths` that analogdx wrote and finds unchanged, and leave the others."""
    for path in filter(is_ours, paths):
        path.unlink()
        record_of(path).unlink()
