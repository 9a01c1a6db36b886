"""The report's section that compares the swarm optimisers on standard test functions."""

from collections.abc import Iterator

import pandas as pd
from scipy.stats import wilcoxon

from analogdx.evaluation.scores import CONFIDENCE
from analogdx.report.blocks import Block
from analogdx.report.figures import COLOURS, CaptionedFigure, add_legends, log_scale, panels
from analogdx.report.magnitudes import significant
from analogdx.report.tables import Table
from analogdx.report.terms import explain_abbreviations
from analogdx.report.text_blocks import Heading
from analogdx.studies.optimisers import OPTIMISERS, ComparisonSettings
from analogdx.wording import listing

# Below this a function counts as solved: what is left says more of rounding than of the optimiser.
_SOLVED = 1e-12
_BASELINES = [name for name in OPTIMISERS if name != "sqpso"]


def optimiser_findings(curves: pd.DataFrame) -> list[str]:
    """Return, for each other optimiser, a finding on the test functions on which SQPSO does better or worse."""
    findings = []
    for baseline in _BASELINES:
        functions_by_verdict: dict[str, list[str]] = {}
        for function, finals in _final_values(curves).items():
            functions_by_verdict.setdefault(_sqpso_against(baseline, finals), []).append(function)
        clauses = [f"{verdict} on {listing(functions)}" for verdict, functions in sorted(functions_by_verdict.items())]
        findings.append(f"Against {baseline.upper()}, SQPSO is {'. It is '.join(clauses)}.")
    return findings


def optimiser_blocks(title: str, settings: ComparisonSettings, curves: pd.DataFrame) -> Iterator[Block]:
    """Yield the table of the optimisers' final values and the figure of their convergence.

    `curves` has the `best` value so far for each `function`, `optimiser`, `run` and number of `evaluations`.
    """
    names = [optimiser.upper() for optimiser in OPTIMISERS]
    yield Heading("Results", explain_abbreviations(names))
    rows = [
        [
            function,
            *(significant(finals[optimiser].median(), 2) for optimiser in OPTIMISERS),
            *(_sqpso_against(baseline, finals) for baseline in _BASELINES),
        ]
        for function, finals in _final_values(curves).items()
    ]
    note = (
        f"Each optimiser minimised each function in {settings.dimensions} dimensions, once for each of {settings.seeds}"
        f" random seeds. It had {settings.population} particles and {settings.evaluations} evaluations of the function,"
        f" including those of any local search. Every true minimum is 0, and a value below {_SOLVED:g} is shown as"
        f" {_SOLVED:g}. The comparisons use Wilcoxon's signed-rank test at the 5% level, paired by seed."
    )
    header = ["Function", *names, *(f"SQPSO against {baseline.upper()}" for baseline in _BASELINES)]
    yield Table("optimisers", f"{title}: median of the lowest value found", header, rows, note)
    yield _convergence_figure(curves)


def _final_values(curves: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Return, for each function's title, a table of runs × optimisers with the lowest value that each found."""
    last = curves[curves.evaluations == curves.evaluations.max()].groupby("function", sort=False)
    return {
        name.title(): rows.pivot(index="run", columns="optimiser", values="best").clip(_SOLVED) for name, rows in last
    }


def _sqpso_against(baseline: str, finals: pd.DataFrame) -> str:
    """Say how SQPSO compares with the `baseline`, by Wilcoxon's two-sided signed-rank test on paired runs."""
    differences = finals["sqpso"] - finals[baseline]
    if not differences.any() or wilcoxon(differences).pvalue > 1 - CONFIDENCE:
        return "not significantly different"
    return "better" if wilcoxon(differences, alternative="less").pvalue < 0.5 else "worse"


def _convergence_figure(curves: pd.DataFrame) -> CaptionedFigure:
    functions = curves.assign(best=curves.best.clip(_SOLVED)).groupby("function", sort=False)
    figure, axes = panels(len(functions))
    for ax, (function, rows) in zip(axes, functions, strict=True):
        for optimiser, colour in zip(OPTIMISERS, COLOURS, strict=False):
            bands = rows[rows.optimiser == optimiser].groupby("evaluations").best.quantile([0.25, 0.5, 0.75]).unstack()
            ax.plot(bands.index, bands[0.5], color=colour, label=optimiser.upper())
            ax.fill_between(bands.index, bands[0.25], bands[0.75], color=colour, alpha=0.2, linewidth=0)
        ax.set(title=function.title(), xlabel="Evaluations")
        log_scale(ax)
    figure.supylabel("Lowest value so far", size="medium")
    add_legends(figure, axes)
    caption = (
        "The panels show how quickly each optimiser approaches the minimum. A line is the median over the seeds, and"
        " its band covers the middle half of them."
    )
    return CaptionedFigure("convergence", caption, figure)
