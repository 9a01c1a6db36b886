"""The twin test's part of the report."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.dataset import Dataset
from analogdx.report.blocks import Block, save_blocks
from analogdx.report.figures import ATTAINABLE_STYLE, COLOURS, CaptionedFigure, first_response, new_figure
from analogdx.report.findings import twin_finding
from analogdx.report.magnitudes import unit_for
from analogdx.report.model_figures import draw_accuracies
from analogdx.report.model_tables import control_table


def twin_section(
    scores: pd.DataFrame, datasets: Mapping[str, Dataset], titles: Mapping[str, str], folder: Path
) -> dict[str, Any]:
    def contents() -> Iterator[Block]:
        yield _figure(scores, datasets, titles)
        yield control_table("twin_test", "Twin test: accuracy on two identical classes", scores, titles)

    return {
        "title": "Twin test",
        "description": "A check of the two protocols: a score above chance can only come from the simulator.",
        "findings": [twin_finding(scores)],
        "blocks": save_blocks(contents(), folder / "figures", folder / "tables"),
    }


def _figure(scores: pd.DataFrame, datasets: Mapping[str, Dataset], titles: Mapping[str, str]) -> CaptionedFigure:
    figure = new_figure(2.5)
    *views, accuracy = figure.subplots(1, len(datasets) + 1)
    for ax, (protocol, dataset) in zip(views, datasets.items(), strict=True):
        twins = [label for label in dataset.classes if label != HEALTHY.label]
        shown = first_response(dataset.waveforms[:, 0])
        scale, prefix = unit_for(float(np.median(dataset.axis[..., shown - 1])))
        for label, colour, style in zip(twins, COLOURS[2:], ("-", "--"), strict=False):
            own = dataset.labels == label
            if protocol == "paper":
                x, runs = np.arange(shown, dtype=float), dataset.axis[own, :shown] / scale
                runs = runs - np.median(dataset.axis[dataset.labels != HEALTHY.label, :shown], axis=0) / scale
                ax.set(title="The solver's times (paper)", xlabel="Sample", ylabel=f"Time less its median ({prefix}s)")
            else:
                x, runs = dataset.axis[:shown] / scale, dataset.waveforms[own, 0, :shown]
                ax.set(
                    title="The output (bench)",
                    xlabel=f"Time ({prefix}s)",
                    ylabel=f"{dataset.probes[0]} ({dataset.units[0]})",
                )
            ax.fill_between(x, *np.quantile(runs, [0.05, 0.95], axis=0), color=colour, alpha=0.25, linewidth=0)
            ax.plot(x, np.median(runs, axis=0), style, color=colour, label=label)
    draw_accuracies(accuracy, scores, titles)
    accuracy.axvline(100 * scores.chance.max(), **ATTAINABLE_STYLE)
    handles = [*views[0].get_legend_handles_labels()[0], *accuracy.get_legend_handles_labels()[0]]
    figure.legend(handles=handles, loc="outside upper center", ncols=5)
    caption = "The twins' outputs are alike, and the solver's time points are not. Bands hold 90% of the runs."
    return CaptionedFigure("twin_test", caption, figure)
