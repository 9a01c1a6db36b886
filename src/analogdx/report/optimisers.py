"""The report's section on the optimisers."""

from collections.abc import Iterator

import pandas as pd
from scipy.stats import wilcoxon

from analogdx.evaluation.scores import CONFIDENCE
from analogdx.report.blocks import Block
from analogdx.report.figures import COLOURS, CaptionedFigure, add_legends, panels
from analogdx.report.magnitudes import log_scale, significant
from analogdx.report.tables import Table
from analogdx.studies.optimisers import OPTIMISERS, ComparisonSettings
from analogdx.wording import listing

# Below this a function counts as solved: what is left says more of rounding than of the optimiser.
_SOLVED = 1e-12


def _finals(curves: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each function, runs × optimisers."""
    last = curves[curves.evaluations == curves.evaluations.max()].groupby("function", sort=False)
    return {
        name.title(): rows.pivot(index="run", columns="optimiser", values="best").clip(_SOLVED) for name, rows in last
    }


def _sqpso_against(rival: str, finals: pd.DataFrame) -> str:
    gaps = finals["sqpso"] - finals[rival]
    if not gaps.any() or wilcoxon(gaps).pvalue > 1 - CONFIDENCE:
        return "within chance"
    return "better" if wilcoxon(gaps, alternative="less").pvalue < 0.5 else "worse"


def optimiser_findings(curves: pd.DataFrame) -> list[str]:
    findings = []
    for rival in OPTIMISERS[:-1]:
        verdicts: dict[str, list[str]] = {}
        for function, finals in _finals(curves).items():
            verdicts.setdefault(_sqpso_against(rival, finals), []).append(function)
        parts = [f"{verdict} on {listing(functions)}" for verdict, functions in sorted(verdicts.items())]
        findings.append(f"Against {rival.upper()}, SQPSO is {'; '.join(parts)}.")
    return findings


def optimiser_blocks(title: str, settings: ComparisonSettings, curves: pd.DataFrame) -> Iterator[Block]:
    rows = [
        [
            function,
            *(significant(finals[optimiser].median(), 2) for optimiser in OPTIMISERS),
            *(_sqpso_against(rival, finals) for rival in OPTIMISERS[:-1]),
        ]
        for function, finals in _finals(curves).items()
    ]
    names = [optimiser.upper() for optimiser in OPTIMISERS]
    note = (
        f"{settings.seeds} seeds in {settings.dimensions} dimensions, with {settings.population} particles and"
        f" {settings.evaluations} evaluations, SQP's included. Every minimum is 0, and values below {_SOLVED:g} count"
        " as that. Verdicts are by Wilcoxon's signed-rank test at 5%, paired by seed."
    )
    header = ["Function", *names, *(f"SQPSO against {name}" for name in names[:-1])]
    yield Table("optimisers", f"{title}: median of the best value found", header, rows, note)
    yield _curves(curves)


def _curves(curves: pd.DataFrame) -> CaptionedFigure:
    functions = curves.assign(best=curves.best.clip(_SOLVED)).groupby("function", sort=False)
    figure, axes = panels(len(functions))
    for ax, (function, rows) in zip(axes, functions, strict=True):
        for optimiser, colour in zip(OPTIMISERS, COLOURS, strict=False):
            bands = rows[rows.optimiser == optimiser].groupby("evaluations").best.quantile([0.25, 0.5, 0.75]).unstack()
            ax.plot(bands.index, bands[0.5], color=colour, label=optimiser.upper())
            ax.fill_between(bands.index, bands[0.25], bands[0.75], color=colour, alpha=0.2, linewidth=0)
        ax.set(title=function.title(), xlabel="Evaluations")
        log_scale(ax)
    figure.supylabel("Best value so far", size="medium")
    add_legends(figure, axes)
    return CaptionedFigure(
        "convergence", "Convergence: the median over the seeds, and the band between the quartiles.", figure
    )
