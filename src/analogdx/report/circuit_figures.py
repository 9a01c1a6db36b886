"""Figures of how each fault and each part changes the circuit's response."""

from collections.abc import Iterator
from itertools import cycle, product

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
    new_figure,
    panels,
    samples_worth_showing,
)
from analogdx.report.magnitudes import unit_for
from analogdx.report.results import CircuitResults

_PANELS_PER_FIGURE = 20
_MOST_BARS = 40
_DECIBELS_SHOWN = 70
_CHARACTERS_ACROSS_PAGE = 60
_UNLISTED_COLOUR = "#bbbbbb"

Panel = tuple[str, list[tuple[str, str]]]
"""A part's name, and the label and colour of each class that its panel shows."""


def _split_into_figures(results: CircuitResults, name: str) -> Iterator[tuple[str, int, list[Panel]]]:
    """Yield each figure's file name, the index of its probe, and its panels. Each part has a panel for each probe."""
    healthy = [(results.dataset.healthy, HEALTHY_COLOUR)] if results.dataset.healthy else []
    parts = [(part, [*healthy, *zip(labels, cycle(COLOURS))]) for part, labels in results.labels_by_part.items()]
    figures = product(range(len(results.dataset.probes)), range(0, len(parts), _PANELS_PER_FIGURE))
    for number, (probe, start) in enumerate(figures, start=1):
        yield name if number == 1 else f"{name}_{number}", probe, parts[start : start + _PANELS_PER_FIGURE]


def _legend_label(label: str, part: str) -> str:
    return label.removeprefix(part).strip() or "the panel's class"


def _log_frequency_axis(ax: Axes) -> None:
    ax.set_xscale("log")
    ax.xaxis.set(
        major_locator=LogLocator(numticks=6), major_formatter=EngFormatter(sep=""), minor_locator=NullLocator()
    )


def frequency_responses(results: CircuitResults) -> Iterator[CaptionedFigure]:
    """Yield figures of the small-signal gain under each fault, with a panel for each part."""
    if results.dataset.axis_unit == "Hz":
        return  # the figures of the measured sweeps already show it
    for name, index, parts in _split_into_figures(results, "frequency_response"):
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
            _log_frequency_axis(ax)
        add_legends(figure, axes)
        figure.supxlabel("Frequency (Hz)", size=8)
        figure.supylabel(f"Gain to {probe} (dB)", size=8)
        caption = (
            f"Each panel shows how one part's faults change the small-signal gain to {probe}. All other parts have"
            " their nominal values."
        )
        yield CaptionedFigure(name, caption, figure)


def waveforms(results: CircuitResults) -> Iterator[CaptionedFigure]:
    """Yield figures of the mean and the range of each class's samples, with a panel for each part."""
    dataset = results.dataset
    is_sweep = dataset.axis_unit == "Hz"
    axis = dataset.axis if dataset.axis.ndim == 1 else np.median(dataset.axis, axis=0)
    for name, index, parts in _split_into_figures(results, "waveforms"):
        traces = dataset.waveforms[:, index]
        shown = len(axis) if is_sweep else samples_worth_showing(traces)
        scale, prefix = (1.0, "") if is_sweep else unit_for(axis[shown - 1])
        x = axis[:shown] / scale
        figure, axes = panels(len(parts))
        for ax, (part, classes) in zip(axes, parts, strict=True):
            for label, colour in classes:
                if len(runs := traces[dataset.labels == label, :shown]):
                    ax.fill_between(x, runs.min(axis=0), runs.max(axis=0), color=colour, alpha=0.2, linewidth=0)
                    ax.plot(x, runs.mean(axis=0), color=colour, label=_legend_label(label, part))
            ax.set_title(part)
            if is_sweep:
                _log_frequency_axis(ax)
        add_legends(figure, axes)
        figure.supxlabel("Frequency (Hz)" if is_sweep else f"Time ({prefix}s)", size=8)
        figure.supylabel(f"{dataset.probes[index]} ({dataset.units[index]})".removesuffix(" ()"), size=8)
        caption = (
            f"The panels show {dataset.probes[index]} for each fault{results.under(results.protocol)}. A line is the"
            " mean of a class, and its band covers all the runs of that class."
        )
        if shown < len(axis):
            caption += f" Only the first {shown} of the {len(axis)} samples are shown."
        yield CaptionedFigure(name, caption, figure)


def sensitivity(results: CircuitResults) -> CaptionedFigure:
    """Return a bar chart of the parts to which the measurement is most sensitive."""
    ranked = results.parts.sort_values("sensitivity", ascending=False, kind="stable").head(_MOST_BARS)
    figure = new_figure(2.3)
    ax = figure.add_subplot()
    listed = ranked.part.isin(results.labels_by_part)
    ax.bar(ranked.part, ranked.sensitivity, color=np.where(listed, COLOURS[1], _UNLISTED_COLOUR).tolist())
    ax.set_ylabel("Sensitivity (× the noise)")
    if len(ranked) * max(map(len, ranked.part), default=0) > _CHARACTERS_ACROSS_PAGE:
        ax.tick_params(axis="x", rotation=90)
    legend = {"in the fault list": COLOURS[1], "not in the fault list": _UNLISTED_COLOUR}
    handles = [Patch(color=colour, label=label) for label, colour in legend.items()]
    figure.legend(handles=handles, loc="outside upper center", ncols=2)
    caption = "Each bar shows how far the samples move (RMS) when that part's value changes by 1%."
    return CaptionedFigure("sensitivity", caption, figure)
