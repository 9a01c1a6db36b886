"""Figures of what the circuit does."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.report.figures import (
    COLOURS,
    HEALTHY_COLOUR,
    CaptionedFigure,
    add_legends,
    first_response,
    new_figure,
    panels,
)
from analogdx.report.magnitudes import unit_for
from analogdx.report.results import CircuitResults

_PANELS_PER_FIGURE = 20
_MOST_BARS = 40
_DECIBELS_SHOWN = 70

Panel = tuple[str, list[tuple[str, str]]]


def _pages(results: CircuitResults, name: str) -> Iterator[tuple[str, int, list[Panel]]]:
    """For each figure: its name, its probe, and for each part the classes to draw with their colours."""
    healthy = [(results.dataset.healthy, HEALTHY_COLOUR)] if results.dataset.healthy else []
    parts = [(part, [*healthy, *zip(labels, cycle(COLOURS))]) for part, labels in results.labels_by_part.items()]
    starts = range(0, len(parts), _PANELS_PER_FIGURE)
    pages = [(probe, start) for probe in range(len(results.dataset.probes)) for start in starts]
    for number, (probe, start) in enumerate(pages, start=1):
        yield name if number == 1 else f"{name}_{number}", probe, parts[start : start + _PANELS_PER_FIGURE]


def _legend_label(label: str, part: str) -> str:
    return label.removeprefix(part).strip() or "this class"


def _in_decades(ax: Axes) -> None:
    ax.set_xscale("log")
    ax.xaxis.set(
        major_locator=LogLocator(numticks=6), major_formatter=EngFormatter(sep=""), minor_locator=NullLocator()
    )


def frequency_responses(results: CircuitResults) -> Iterator[CaptionedFigure]:
    if results.dataset.axis_unit == "Hz":
        return  # the measurements themselves show it
    for name, index, parts in _pages(results, "frequency_response"):
        probe = results.dataset.probes[index]
        table = results.frequency_response[results.frequency_response.probe == probe]
        decibels = table.assign(gain=20 * np.log10(np.maximum(table.gain, 1e-12))).groupby("label")
        figure, axes = panels(len(parts))
        for ax, (part, classes) in zip(axes, parts, strict=True):
            for label, colour in classes:
                curve = decibels.get_group(label)
                ax.plot(curve.frequency, curve.gain, color=colour, label=_legend_label(label, part))
            floor = decibels.get_group(HEALTHY.label).gain.max() - _DECIBELS_SHOWN
            ax.set(title=part, ylim=(max(ax.get_ylim()[0], floor), None))
            _in_decades(ax)
        add_legends(figure, axes)
        figure.supxlabel("Frequency (Hz)", size=8)
        figure.supylabel(f"Gain to {probe} (dB)", size=8)
        yield CaptionedFigure(
            name, f"Small-signal response at {probe} for each fault, with the other parts nominal.", figure
        )


def waveforms(results: CircuitResults) -> Iterator[CaptionedFigure]:
    dataset, is_sweep = results.dataset, results.dataset.axis_unit == "Hz"
    axis = dataset.axis if dataset.axis.ndim == 1 else np.median(dataset.axis, axis=0)
    for name, index, parts in _pages(results, "waveforms"):
        traces = dataset.waveforms[:, index]
        shown = len(axis) if is_sweep else first_response(traces)
        scale, prefix = (1.0, "") if is_sweep else unit_for(axis[shown - 1])
        figure, axes = panels(len(parts))
        for ax, (part, classes) in zip(axes, parts, strict=True):
            for label, colour in classes:
                if len(runs := traces[dataset.labels == label, :shown]):
                    time = axis[:shown] / scale
                    ax.fill_between(time, runs.min(axis=0), runs.max(axis=0), color=colour, alpha=0.2, linewidth=0)
                    ax.plot(time, runs.mean(axis=0), color=colour, label=_legend_label(label, part))
            ax.set_title(part)
            if is_sweep:
                _in_decades(ax)
        add_legends(figure, axes)
        figure.supxlabel("Frequency (Hz)" if is_sweep else f"Time ({prefix}s)", size=8)
        figure.supylabel(f"{dataset.probes[index]} ({dataset.units[index]})".removesuffix(" ()"), size=8)
        span = f" The first {shown} of {len(axis)} samples are shown." if shown < len(axis) else ""
        caption = f"Waveforms by fault under {results.protocol}: each class's mean, and the band of all its runs.{span}"
        yield CaptionedFigure(name, caption, figure)


def sensitivity(results: CircuitResults) -> CaptionedFigure:
    ranked = results.parts.sort_values("sensitivity", ascending=False, kind="stable").head(_MOST_BARS)
    figure = new_figure(2.3)
    ax = figure.add_subplot()
    listed = ranked.part.isin(results.labels_by_part)
    ax.bar(ranked.part, ranked.sensitivity, color=np.where(listed, COLOURS[1], "#bbbbbb").tolist())
    ax.set_ylabel("RMS change for 1% / noise")
    ax.tick_params(axis="x", rotation=90 if len(ranked) * max(map(len, ranked.part), default=0) > 72 else 0)
    ax.legend(handles=[Patch(color=COLOURS[1], label="in the fault list"), Patch(color="#bbbbbb", label="not in it")])
    return CaptionedFigure(
        "sensitivity", "The parts, ranked by how far a change of 1% moves the sampled waveform.", figure
    )
