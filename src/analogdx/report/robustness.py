"""The main models under other conditions: a figure, a table and their sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from analogdx.report.figures import ATTAINABLE_STYLE, COLOURS, CaptionedFigure, panels
from analogdx.report.results import CircuitResults
from analogdx.report.tables import Table
from analogdx.wording import listing, percent, percent_range

_AXES = {
    "noise": "Noise, times the instrument's",
    "fault_size": "Fault size, times the listed one",
    "tolerance": "Tolerance, times the stated one",
    "training_size": "Training runs",
    "subcircuits": "Subcircuits under test",
}


def _curves(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each axis with the usual condition among its points, and `x` to draw them at."""
    for axis in (each for each in _AXES if each in set(table.axis)):
        rows = table[table.axis.isin([axis, "none"])]
        places = {"training_size": rows.train_runs, "subcircuits": 1 + (rows.axis == axis)}
        yield axis, rows.assign(x=places.get(axis, rows.level)).sort_values("x", kind="stable")


def robustness_figure(results: CircuitResults) -> CaptionedFigure | None:
    if results.robustness is None or not (curves := list(_curves(results.robustness))):
        return None
    figure, axes = panels(len(curves), row_height=2.1)
    for ax, (axis, rows) in zip(axes, curves, strict=True):
        _draw(ax, rows, results)
        ticks = rows.x.unique()
        names = ["as trained", "swapped"] if axis == "subcircuits" else [f"{tick:g}" for tick in ticks]
        ax.set_xticks(ticks, names)
        ax.set(xlabel=_AXES[axis], xmargin=0.25 if axis == "subcircuits" else 0.08)
    figure.supylabel("Test accuracy (%)", size=8)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=6)
    swaps = listing([f"{new} in place of {old}" for old, new in results.tested_with.items()])
    swaps *= curves[-1][0] == "subcircuits"
    caption = "Accuracy under other conditions, with 95% intervals. The models are tuned and trained under each"
    return CaptionedFigure(
        "robustness", caption + (f", but for the last: there only the test has {swaps}." if swaps else "."), figure
    )


def _draw(ax: Axes, rows: pd.DataFrame, results: CircuitResults) -> None:
    models, best = rows.groupby("model", sort=False), rows.drop_duplicates("x")
    ax.fill_between(best.x, 100 * best.attainable_low, 100 * best.attainable_high, color="k", alpha=0.1, linewidth=0)
    ax.plot(best.x, 100 * best.attainable, **ATTAINABLE_STYLE)
    # Side by side, so that the intervals do not cover each other.
    shifts = (rows.x.max() / rows.x.min()) ** (0.018 * (np.arange(len(models)) - (len(models) - 1) / 2))
    for number, (model, points) in enumerate(models):
        colour, x = COLOURS[number % len(COLOURS)], points.x * shifts[number]
        ax.vlines(x, 100 * points.accuracy_low, 100 * points.accuracy_high, color=colour, linewidth=0.6)
        ax.plot(x, 100 * points.accuracy, "o-", color=colour, markersize=2.5, label=results.titles[model])
    ax.set_xscale("log")
    ax.xaxis.set_minor_locator(NullLocator())
    ax.grid()


def _name(axis: str, level: float) -> str:
    named = {
        "none": "as it is",
        "subcircuits": "subcircuits swapped",
        "training_size": f"{100 * level:g}% of the training runs",
    }
    return named.get(axis, f"{axis.replace('_', ' ')} × {level:g}")


def robustness_table(results: CircuitResults) -> Table | None:
    if (table := results.robustness) is None:
        return None
    rows = []
    for (axis, level), scores in table.groupby(["axis", "level"], sort=False):
        first = scores.iloc[0]
        cells = [percent(row.accuracy) + " †" * bool(row.gap_low > 0) for row in scores.itertuples()]
        best = f"{percent(first.attainable)} ({percent_range(first.attainable_low, first.attainable_high)})"
        rows.append([_name(axis, level), str(first.train_runs), *cells, best])
    header = ["Condition", "Training runs", *(results.titles[model] for model in table.model.unique()), "Attainable"]
    note = (
        "† Behind the row's best model beyond chance, by a paired test that allows for overlapping splits."
        " The others are within chance of it. The draws are not the benchmark's, and each search is a coarser one."
    )
    return Table("robustness", f"{results.title}: accuracy under other conditions", header, rows, note)


def robustness_findings(results: CircuitResults) -> Iterator[str]:
    if (table := results.robustness) is None:
        return
    count = table.groupby(["axis", "level"]).ngroups
    behind = (table.gap_low > 0).groupby(table.model, sort=False).sum()
    if len(behind) > 1 and behind.any():
        times = listing([f"{results.titles[model]} in {each}" for model, each in behind.items()])
        yield f"Of {count} conditions, a model is behind the best beyond chance: {times}."
    elif len(behind) > 1:
        yield f"Under each of {count} conditions the main models are within chance of each other."
    usual, swapped = (table[table.axis == axis].accuracy for axis in ("none", "subcircuits"))
    if len(swapped):
        yield (
            f"Tested with {listing(list(results.tested_with.values()))}, on which they were not trained,"
            " those models score"
            f" {percent_range(swapped.min(), swapped.max())}% in place of {percent_range(usual.min(), usual.max())}%."
        )
