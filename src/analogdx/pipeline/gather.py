"""Stage: a folder of labelled captures becomes a data set."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from analogdx.config.captures import CapturesFile, CaptureWindow, load_captures_file
from analogdx.dataset import Dataset
from analogdx.errors import AnalogdxError, located, unknown
from analogdx.files import is_archive_with
from analogdx.measurement.captures import Capture, Trace, read_capture
from analogdx.ownership import check_output
from analogdx.pipeline.label_table import Entry, healthy_label, read_entries, scarce_labels
from analogdx.pipeline.paths import with_paths
from analogdx.progress import progress_bar
from analogdx.quantities import format_quantity
from analogdx.seeds import draw_ids
from analogdx.wording import listing, span

_MOST_DEFAULT_SAMPLES = 1000


@with_paths
def gather(circuit: Path, dataset: Path | None = None) -> Dataset:
    """Return the labelled captures that the circuit file names as a data set, and store it at `dataset`, if given.

    Each file is read twice, first for its time base, so that no more than one is held whole.
    """
    if dataset:
        check_output(dataset, [circuit], is_same_kind=lambda path: is_archive_with(path, "draw_ids"))
    if not (settings := load_captures_file(circuit)):
        raise AnalogdxError(f"{circuit}: names no 'captures'; a netlist's data set comes from `simulate`")
    with located(circuit):
        entries = read_entries(settings)
        healthy = healthy_label(settings, entries)
        entries.sort(key=lambda each: each.label != healthy)
        grids = np.array([(*each.time[[0, -1]], len(each.time)) for each in _captures(entries, "time bases")])
        axis, notes = _axis(settings.window, grids, entries)
        if scarce := scarce_labels(entries):
            notes.append(f"There are too few captures of {listing(scarce)} to test on. Check the spelling.")
        probes, units, waveforms = settings.probes, None, []
        for row, capture in enumerate(_captures(entries, "captures")):
            probes = probes or [channel.name for channel in capture.channels]
            with located(entries[row].path):
                channels = [_channel(capture, name) for name in probes]
                units = units or [each.unit for each in channels]
                for each, unit in zip(channels, units, strict=True):
                    if each.unit and unit and each.unit != unit:
                        raise AnalogdxError(f"{each.name} is in {each.unit}, but in {unit} in {entries[0].path.name}")
            times = axis if axis.ndim == 1 else axis[row]
            waveforms.append([np.interp(times, capture.time, each.samples) for each in channels])
    found = Dataset(
        waveforms=np.array(waveforms),
        axis=axis,
        axis_unit=np.array("s"),
        probes=np.array(probes),
        units=np.array(units),
        labels=np.array([each.label for each in entries]),
        draw_ids=np.concatenate([draw_ids(1, each.board) for each in entries]),
        meta=_describe(settings, entries, grids) | {"healthy": healthy, "notes": notes},
    )
    if dataset:
        found.save(dataset)
    return found


def _captures(entries: Sequence[Entry], description: str) -> Iterator[Capture]:
    with progress_bar(len(entries), description, "file") as bar:
        for entry in entries:
            yield read_capture(entry.path)
            bar.update()


def _channel(capture: Capture, name: str) -> Trace:
    for channel in (each for each in capture.channels if each.name.lower() == name.lower()):
        return channel
    raise unknown("channel", name, (each.name for each in capture.channels))


def _axis(window: CaptureWindow, grids: NDArray, entries: Sequence[Entry]) -> tuple[NDArray, list[str]]:
    """By default the time that all captures share. Where they share little, each is taken whole."""
    starts, stops, counts = grids.T
    spans, is_stated = stops - starts, window.start is not None or window.stop is not None
    start = starts.max() if window.start is None else window.start
    stop = stops.min() if window.stop is None else window.stop
    if not is_stated and stop - start < np.median(spans) / 2:
        samples = window.samples or min(int(np.median(counts)), _MOST_DEFAULT_SAMPLES)
        shortest, longest = (format_quantity(each, "s") for each in (spans.min(), spans.max()))
        note = (
            f"The captures share too little time for one window: they last from {shortest} to {longest}. Each is"
            " taken whole, so a sample is not at the same time in all of them. A 'window' would choose one stretch."
        )
        return np.linspace(starts, stops, samples, axis=1), [note]
    if stop <= start:
        raise AnalogdxError("window: 'stop' must come after 'start', and both must lie within every capture")
    steps = spans / (counts - 1)
    samples = window.samples or int(np.clip(round((stop - start) / np.median(steps)), 2, _MOST_DEFAULT_SAMPLES))
    axis = start + (stop - start) * np.arange(samples) / samples
    if len(short := np.flatnonzero((starts > start + steps) | (stops < axis[-1] - steps))):
        ends = span(grids[short[0], :2], "s")
        more = f", nor do {len(short) - 1} more" * (len(short) > 1)
        raise AnalogdxError(f"{entries[short[0]].path} runs from {ends} and does not cover the window{more}")
    return axis, []


def _describe(settings: CapturesFile, entries: Sequence[Entry], grids: NDArray) -> dict[str, object]:
    return {
        "protocol": "bench",
        "runs": min(Counter(each.label for each in entries).values()),
        "files": [each.path.name for each in entries],
        "capture_grids": np.column_stack([grids[:, 0], grids[:, 1] - grids[:, 0], grids[:, 2]]).tolist(),
        "provenance": {"labels": settings.table.name},
    }
