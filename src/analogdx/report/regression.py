"""The report's section on a cross-validated regression."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from analogdx.report.blocks import Block
from analogdx.report.figures import COLOURS, HEALTHY_COLOUR, CaptionedFigure, panels
from analogdx.report.magnitudes import significant
from analogdx.report.tables import Table
from analogdx.report.terms import explain_abbreviations
from analogdx.report.text_blocks import Heading
from analogdx.wording import listing, percent

_FEW_ROWS = 50


@dataclass(frozen=True)
class RegressionResults:
    """The cross-validated predictions and scores of a regression study. The model "mean" always guesses the mean."""

    title: str
    quantity: str
    """The name of what is predicted."""
    folds: int | None
    """The number of folds, or None for leave-one-out."""
    titles: dict[str, str]
    """The title to show for each model name."""
    predictions: pd.DataFrame
    """Each model's prediction for each row. The column `target` names the problem, where several were fitted apart."""
    scores: pd.DataFrame
    """The errors over all rows, indexed by model name."""


def regression_findings(results: RegressionResults) -> list[str]:
    """Return the findings on which model predicts best, and on how sure that ranking is."""
    scores, rmse = results.scores, results.scores.rmse.map(significant)
    best = scores.rmse.drop("mean").idxmin()
    findings = [
        f"The best model for {results.quantity} is {results.titles[best]}, with a root-mean-square error (RMSE) of"
        f" {rmse[best]}. Always guessing the mean gives an RMSE of {rmse['mean']}."
    ]
    if scores.rmse.idxmin() == "mean":
        findings.append("No model does better than that guess.")
    elif tied := [results.titles[model] for model in scores.index[scores.gap_low <= 0] if model != best]:
        findings.append(f"{listing(tied)} {'is' if len(tied) == 1 else 'are'} not significantly worse than the best.")
    predictions = results.predictions[results.predictions.model == best]
    if len(predictions) < _FEW_ROWS:
        squares = (predictions.predicted - predictions.true) ** 2
        findings.append(
            f"With only {len(predictions)} rows, these results are uncertain. The best model's RMSE could lie anywhere"
            f" from {significant(scores.rmse_low[best], 2)} to {significant(scores.rmse_high[best], 2)}, and a single"
            f" row accounts for {percent(squares.max() / (squares.sum() or 1))} of its squared error. Another random"
            " seed may change the ranking."
        )
    return findings


def regression_blocks(results: RegressionResults) -> Iterator[Block]:
    """Yield the heading, tables and figure of a regression study, in the order in which they are shown."""
    yield Heading("Errors", explain_abbreviations(results.titles.values()))
    yield _score_table(results)
    if results.predictions.target.nunique() > 1:
        yield _part_table(results)
    yield _scatter_figure(results)


def _score_table(results: RegressionResults) -> Table:
    rows = [
        [
            results.titles[model],
            significant(score.rmse),
            f"{significant(score.rmse_low)}\u2013{significant(score.rmse_high)}",
            significant(score.mae),
            "" if math.isnan(score.mape) else percent(score.mape),
            significant(score.largest_error),
            f"{significant(score.gap_low, 2)} to {significant(score.gap_high, 2)}" if score.gap_to_best else "",
            significant(score.fit_seconds, 2),
        ]
        for model, score in results.scores.iterrows()
    ]
    header = ["Model", "RMSE", "95% interval", "MAE", "MAPE", "Largest error", "RMSE less the best", "Time (s)"]
    scheme = f"{results.folds}-fold" if results.folds else "leave-one-out"
    note = (
        f"The errors come from {scheme} cross-validation. MAE is the mean absolute error. MAPE is the mean absolute"
        " error as a percentage of the true value, and is left blank if a true value is 0. The intervals come from"
        " resampling the rows, so they do not include the randomness of training. The time is for training one model,"
        " and includes the search for its settings."
    )
    headings = {"RMSE less the best": "RMSE minus the best (95% interval)"}
    return Table("scores", f"{results.title}: errors of {results.quantity}", header, rows, note, headings)


def _part_table(results: RegressionResults) -> Table:
    table = results.predictions.assign(square=(results.predictions.predicted - results.predictions.true) ** 2)
    rmse = table.pivot_table("square", "model", "target", sort=False) ** 0.5
    rows = [[results.titles[model], *map(significant, row)] for model, row in rmse.iterrows()]
    return Table("parts", f"{results.title}: RMSE for each part", ["Model", *rmse.columns], rows)


def _scatter_figure(results: RegressionResults) -> CaptionedFigure:
    models = results.predictions[results.predictions.model != "mean"].groupby("model", sort=False)
    figure, axes = panels(len(models))
    for ax, (model, rows) in zip(axes, models, strict=True):
        ax.plot(rows.true, rows.predicted, ".", color=COLOURS[1], markersize=5 if len(rows) < 200 else 1)
        ends = rows.true.min(), rows.true.max()
        ax.plot(ends, ends, color=HEALTHY_COLOUR, linewidth=0.6)
        ax.set_title(results.titles[model])
    figure.supxlabel(f"True {results.quantity}", size="medium")
    figure.supylabel("Predicted", size="medium")
    caption = (
        "Each dot is one row, predicted by a model that was not trained on it. A perfect prediction is on the line."
    )
    return CaptionedFigure("predictions", caption, figure)
