"""The data set, which is a labelled set of waveforms, and the NumPy archive that stores it."""

import json
import zipfile
import zlib
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from analogdx.errors import AnalogdxError, located
from analogdx.files import is_archive_with, replacing
from analogdx.wording import listing

FORMAT_VERSION = 1

_DAMAGED = "not an analogdx data set, or a damaged one"
_WAVEFORM_DIMENSIONS = ("runs", "probes", "samples")
_KINDS = {"real numbers": "fiu", "text": "U", "whole numbers or text": "iuU"}


class _Array(NamedTuple):
    """What a stored array must hold, and the shapes that it may have, by the names of their dimensions."""

    holds: str
    shapes: list[tuple[str, ...]]
    required: bool = True


_LAYOUT = {
    "waveforms": _Array("real numbers", [_WAVEFORM_DIMENSIONS]),
    "axis": _Array("real numbers", [("samples",), ("runs", "samples")]),
    "axis_unit": _Array("text", [(), ("units of the axis",)]),
    "probes": _Array("text", [("probes",)]),
    "units": _Array("text", [("probes",)]),
    "labels": _Array("text", [("runs",)]),
    "draw_ids": _Array("whole numbers or text", [("runs",)]),
    "meta": _Array("text", [()]),
    "noiseless": _Array("real numbers", [_WAVEFORM_DIMENSIONS], required=False),
    "parts": _Array("text", [("parts",)], required=False),
    "values": _Array("real numbers", [("runs", "parts")], required=False),
}


def ranks_within(classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return each run's position among the runs of its class, from 0. `classes` must be sorted."""
    return np.arange(len(classes)) - np.searchsorted(classes, classes)


@dataclass(frozen=True)
class Dataset:
    """Labelled waveforms of a circuit, either simulated or captured. Each row is one run."""

    waveforms: NDArray[np.float64]
    """Runs × probes × samples, as the instrument measured them."""
    axis: NDArray[np.float64]
    """The time or frequency of each sample. It is runs × samples if each run has its own."""
    axis_unit: NDArray[np.str_]
    """The unit of the axis, which is s or Hz."""
    probes: NDArray[np.str_]
    """The name of each probe, such as v(out)."""
    units: NDArray[np.str_]
    """The unit of each probe."""
    labels: NDArray[np.str_]
    """The class of each run."""
    draw_ids: NDArray[np.uint64]
    """An identifier of each run's board. Runs of one board stay on one side of every split."""
    meta: dict[str, Any]
    """How the data were made: the protocol, the faults, the engine and so on. It holds only what JSON can."""
    noiseless: NDArray[np.float64] | None = None
    """The simulated waveforms before the instrument added its errors. Captures have none."""
    parts: NDArray[np.str_] | None = None
    """The names of the parts and conditions that vary between simulated boards."""
    values: NDArray[np.float64] | None = None
    """Runs × parts: the values that were drawn for each run."""

    def __repr__(self) -> str:
        if np.ndim(self.waveforms) != len(_WAVEFORM_DIMENSIONS):
            return f"<Dataset: waveforms of the wrong shape {np.shape(self.waveforms)}>"
        runs, _, samples = np.shape(self.waveforms)
        probes = listing(list(map(str, self.probes)))
        return f"<Dataset: {runs:,} runs in {len(set(self.labels)):,} classes, {samples:,} samples of {probes}>"

    @property
    def checksums(self) -> NDArray[np.str_]:
        """A short checksum of each run's samples and label, which shows what data a prediction was made on."""
        runs = zip(self.waveforms, self.labels, strict=True)
        # The letter keeps a spreadsheet from reading 12e345 as a number.
        return np.array([f"x{zlib.crc32(run.tobytes() + label.encode()):08x}" for run, label in runs])

    @property
    def is_simulated(self) -> bool:
        """Whether analogdx simulated these runs, as opposed to importing them."""
        return "faults" in self.meta

    @property
    def healthy(self) -> str | None:
        """The label of the boards without a fault. Captures may have none."""
        return self.meta["faults"][0]["label"] if self.is_simulated else self.meta.get("healthy")

    @property
    def classes(self) -> list[str]:
        """The labels that occur, in the order of the circuit file."""
        return list(dict.fromkeys(self.labels.tolist()))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the data set as one NumPy archive."""
        with located(path):
            arrays = self._arrays()
        with replacing(Path(path)) as partial, partial.open("wb") as file:
            np.savez(file, **arrays)

    @staticmethod
    def is_simulated_in(path: Path) -> bool:
        """Return whether the file holds a simulated data set, which unlike a captured one can be made again."""
        return is_archive_with(path, "format_version") and is_archive_with(path, "parts")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Open a stored data set, or raise an `AnalogdxError` that names the file and what is wrong with it.

        A data set that opens has at least one run, arrays that agree in size, and only finite samples.
        """
        with located(path):
            arrays = _read_arrays(Path(path))
            _check_version(arrays.get("format_version"))
            return cls._from_arrays(arrays, _DAMAGED)

    def checked(self) -> Self:
        """Return a data set that was built or changed in Python after the checks of `load`, with lists as arrays."""
        return self._from_arrays(self._arrays(), "not a valid data set")

    def _arrays(self) -> dict[str, Any]:
        """Return the arrays of the data set's file, by name."""
        try:
            given = {field.name: getattr(self, field.name) for field in fields(self)}
            given |= {"meta": json.dumps(self.meta), "format_version": FORMAT_VERSION}
            return {name: np.asarray(array) for name, array in given.items() if array is not None}
        except (TypeError, ValueError) as error:
            raise AnalogdxError(f"a data set holds only regular arrays, and JSON in 'meta' ({error})") from None

    @classmethod
    def _from_arrays(cls, arrays: dict[str, Any], complaint: str) -> Self:
        """Check the arrays and return their data set. `complaint` starts the message if the layout is wrong."""
        with located(complaint):
            sizes = _check_shapes(arrays)
            arrays["meta"] = _read_meta(arrays["meta"], sizes["runs"])
        for dimension in _WAVEFORM_DIMENSIONS:
            if not sizes[dimension]:
                raise AnalogdxError(f"the data set is empty: it has no {dimension}")
        _check_finite(arrays)
        return cls(**{name: arrays[name] for name in _LAYOUT if name in arrays})


def _read_arrays(path: Path) -> dict[str, Any]:
    """Read the arrays that a data set may hold. Nothing is unpickled."""
    if not path.is_file():
        raise AnalogdxError("is a folder, not a file" if path.is_dir() else "no such file")
    arrays = {}
    failure = "it is no whole .npz archive"
    with path.open("rb") as file:
        try:
            with NpzFile(file) as stored:
                for name in (each for each in ("format_version", *_LAYOUT) if each in stored):
                    failure = f"'{name}' cannot be read"
                    arrays[name] = np.asarray(stored[name])
        except MemoryError:
            raise AnalogdxError(f"{failure}, since it is larger than this computer's memory") from None
        except (ValueError, EOFError, OSError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error) as error:
            raise AnalogdxError(f"{_DAMAGED}: {failure} ({str(error).partition('. ')[0] or 'cut short'})") from None
    return arrays


def _check_version(version: NDArray | None) -> None:
    """Raise an AnalogdxError unless the stored format's number is one that this version can read."""
    if version is None:
        raise AnalogdxError(f"{_DAMAGED}: it has no 'format_version'")
    if version.size != 1 or version.dtype.kind not in "fiu" or not version.item() >= 1:
        raise AnalogdxError(f"{_DAMAGED}: 'format_version' must be a number from 1 on")
    if version.item() > FORMAT_VERSION:
        raise AnalogdxError(f"format {version.item()} needs a newer analogdx; this one reads {FORMAT_VERSION}")


def _check_shapes(arrays: dict[str, NDArray]) -> dict[str, int]:
    """Check each array's type and shape against the layout, and return the size of each named dimension."""
    sizes: dict[str, int] = {}
    for name, (holds, shapes, required) in _LAYOUT.items():
        if (array := arrays.get(name)) is None:
            if required:
                raise AnalogdxError(f"it has no '{name}'")
            continue
        # NumPy gives an empty list the type of floats.
        if array.size and array.dtype.kind not in _KINDS[holds]:
            raise AnalogdxError(f"'{name}' must hold {holds}, and holds the type {array.dtype}")
        if (shape := next((each for each in shapes if len(each) == array.ndim), None)) is None:
            expected = " × ".join(shapes[0]) or "one value"
            raise AnalogdxError(f"'{name}' has the shape {array.shape}, where {expected} is expected")
        for dimension, size in zip(shape, array.shape, strict=True):
            if sizes.setdefault(dimension, size) != size:
                raise AnalogdxError(f"'{name}' gives the number of {dimension} as {size:,}, not {sizes[dimension]:,}")
    return sizes


def _check_finite(arrays: dict[str, NDArray]) -> None:
    """Raise an AnalogdxError that locates the first NaN or infinity among the numbers."""
    for name in ("waveforms", "noiseless", "axis", "values"):
        if name in arrays and not (finite := np.isfinite(arrays[name])).all():
            first = np.unravel_index(finite.argmin(), finite.shape)
            raise AnalogdxError(
                f"'{name}' must be finite, but is NaN or infinite in {np.sum(~finite):,} of {finite.size:,} places;"
                f" the first is {name}[{', '.join(map(str, first))}]"
            )


class _Checked(BaseModel):
    """The base of the schemas of `meta`, which convert no types and allow only finite numbers."""

    model_config = ConfigDict(strict=True, defer_build=True, allow_inf_nan=False)


class _Meta(_Checked):
    """The entries of `meta` that analogdx reads from any data set. It may hold others besides."""

    protocol: str = "bench"
    healthy: str | None = None
    capture_grids: list[tuple[float, float, float]] | None = None


class _Run(_Checked):
    label: str
    run: int


class _Fault(_Checked):
    label: str
    weight: float
    changes: list[dict[str, Any]]
    method: dict[str, Any]
    rescued_runs: list[int]
    handed_over_runs: list[int] = []
    estimated_error: float | None = None


class _Finding(_Checked):
    label: str | None
    verdict: str
    difference: float | None


class _SimulatedMeta(_Meta):
    """The entries that a simulated data set has as well, from which its runs' decks are written again."""

    faults: list[_Fault] = Field(min_length=1)
    failed_runs: list[_Run]
    runs: int
    nominal: dict[str, float]
    noise: list[float]
    engine: dict[str, Any]
    provenance: dict[str, Any]
    check: list[_Finding] = []


def _read_meta(stored: NDArray, runs: int) -> dict[str, Any]:
    """Return the stored JSON text as a dict, after checking the entries that analogdx reads."""
    try:
        meta = json.loads(stored.item())
    except (ValueError, RecursionError):
        meta = None
    if not isinstance(meta, dict):
        raise AnalogdxError("'meta' must be a JSON object, such as {}")
    try:
        checked = (_SimulatedMeta if "faults" in meta else _Meta).model_validate_json(stored.item())
    except ValidationError as error:
        problem = error.errors()[0]
        raise AnalogdxError(f"{'.'.join(map(str, ['meta', *problem['loc']]))}: {problem['msg'].lower()}") from None
    if checked.capture_grids is not None and len(checked.capture_grids) != runs:
        raise AnalogdxError(
            f"meta.capture_grids gives the number of runs as {len(checked.capture_grids):,}, not {runs:,}"
        )
    return meta
