"""A capture over the healthy band and the simulated board that explains it."""

from pathlib import Path

import numpy as np

from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.diagnosis.examination import Finding
from analogdx.files import replacing
from analogdx.report.figures import COLOURS, HEALTHY_COLOUR, first_response, house_style, new_figure
from analogdx.report.magnitudes import unit_for

_SMALL = 0.1


def save_diagnosis_figure(bench: BenchSetup, finding: Finding, path: Path) -> None:
    """Draw a board's capture. The only curve beside it is a real simulation, so an unexplained capture has none."""
    found, capture, band, simulated = finding.diagnosis, finding.capture, finding.healthy_band, finding.simulated
    assert capture is not None and band is not None
    panels = [(index, False) for index in range(len(bench.probes))]
    # A small trace gets a second panel, without the band, on which its fit can be judged.
    panels += [(index, True) for index, trace in enumerate(capture) if np.ptp(trace) < _SMALL * np.ptp(band[:, index])]
    with house_style():
        figure = new_figure(0.8 + 2.0 * len(panels))
        # What goes unexplained may lie anywhere in the window.
        shown = bench.samples if simulated is None else first_response(np.vstack([capture, *band, simulated]))
        scale, prefix = unit_for(bench.axis[shown - 1])
        time, axes = bench.axis[:shown] / scale, figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
        for (index, is_close_up), ax in zip(panels, axes, strict=True):
            if not is_close_up:
                low, high = band[:, index, :shown]
                label = "99% of healthy boards"
                ax.fill_between(time, low, high, color=HEALTHY_COLOUR, alpha=0.2, linewidth=0, label=label)
            if simulated is not None and found.explanation:
                slip = ", with a slip at the bench" * (found.verdict == "unknown")
                label = f"simulation: {found.explanation.label}{slip}"
                ax.plot(time, simulated[index, :shown], color=COLOURS[0], linewidth=1, zorder=3, label=label)
            ax.plot(time, capture[index, :shown], ".", color=COLOURS[1], markersize=2.5, label="capture")
            ax.set_ylabel(f"{bench.probes[index]}{', close up' * is_close_up} ({bench.units[index]})")
        axes[0].set_title(f"{Path(found.file).name}: {found.verdict}")
        axes[-1].set_xlabel(
            f"Time ({prefix}s)" + f", the first {shown} of {bench.samples} samples" * (shown < bench.samples)
        )
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, markerscale=2)
        with replacing(path) as partial:
            figure.savefig(partial, dpi=150, format="png")
