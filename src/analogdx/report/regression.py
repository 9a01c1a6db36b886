"""The report's section on a cross-validated regression."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from analogdx.report.blocks import Block
from analogdx.report.figures import COLOURS, HEALTHY_COLOUR, CaptionedFigure, panels
from analogdx.report.magnitudes import significant
from analogdx.report.tables import Table
from analogdx.wording import listing, percent

_FEW_ROWS = 50


@dataclass(frozen=True)
class RegressionResults:
    title: str
    quantity: str
    folds: int | None
    titles: dict[str, str]
    predictions: pd.DataFrame
    """`target` tells apart problems that were fitted each on its own."""
    scores: pd.DataFrame


def regression_findings(found: RegressionResults) -> list[str]:
    scores, rows = found.scores, len(found.predictions) // len(found.scores)
    best, rmse = scores.rmse.drop("mean").idxmin(), scores.rmse.map(significant)
    findings = [
        f"The best model for {found.quantity} is {found.titles[best]}, with an RMSE of {rmse[best]}."
        f" Guessing the mean gives {rmse['mean']}."
    ]
    leader = scores.rmse.idxmin()
    if leader == "mean":
        findings.append("No model beats that guess.")
    elif tied := [found.titles[model] for model in scores.index[scores.gap_low <= 0] if model != leader]:
        findings.append(f"Within chance of the best: {listing(tied)}.")
    if rows < _FEW_ROWS:
        squares = (found.predictions.predicted - found.predictions.true)[found.predictions.model == best] ** 2
        low, high = (significant(end[best], 2) for end in (scores.rmse_low, scores.rmse_high))
        findings.append(
            f"{rows} rows can show little: that model's RMSE could lie anywhere from {low} to {high}, and one row makes"
            f" {percent(squares.max() / (squares.sum() or 1))} of its squared error. Another seed may change the order."
        )
    return findings


def regression_blocks(found: RegressionResults) -> Iterator[Block]:
    yield _score_table(found)
    if found.predictions.target.nunique() > 1:
        yield _target_table(found)
    yield _scatter(found)


def _score_table(found: RegressionResults) -> Table:
    rows = [
        [
            found.titles[model],
            significant(score.rmse),
            f"{significant(score.rmse_low)}\u2013{significant(score.rmse_high)}",
            significant(score.mae),
            "" if math.isnan(score.mape) else percent(score.mape),
            significant(score.largest_error),
            " to ".join(significant(end, 2) for end in (score.gap_low, score.gap_high)) if score.gap_to_best else "",
            significant(score.fit_seconds, 2),
        ]
        for model, score in found.scores.iterrows()
    ]
    header = ["Model", "RMSE", "95% interval", "MAE", "MAPE", "Largest error", "RMSE less the best", "Time (s)"]
    note = (
        f"{f'{found.folds}-fold' if found.folds else 'Leave-one-out'} cross-validation. Intervals resample the rows,"
        " and leave out the chance in training. MAPE is blank where a true value is 0."
        " Time is for one fit, with its search."
    )
    return Table("scores", f"{found.title}: errors of {found.quantity}", header, rows, note)


def _target_table(found: RegressionResults) -> Table:
    table = found.predictions.assign(square=(found.predictions.predicted - found.predictions.true) ** 2)
    rmse = table.pivot_table("square", "model", "target", sort=False) ** 0.5
    rows = [[found.titles[model], *map(significant, row)] for model, row in rmse.iterrows()]
    return Table("parts", f"{found.title}: RMSE for each part", ["Model", *rmse.columns], rows)


def _scatter(found: RegressionResults) -> CaptionedFigure:
    models = found.predictions[found.predictions.model != "mean"].groupby("model", sort=False)
    figure, axes = panels(len(models))
    for ax, (model, rows) in zip(axes, models, strict=True):
        ax.plot(rows.true, rows.predicted, ".", color=COLOURS[1], markersize=5 if len(rows) < 200 else 1)
        ax.plot(*[(rows.true.min(), rows.true.max())] * 2, color=HEALTHY_COLOUR, linewidth=0.6)
        ax.set_title(found.titles[model])
    figure.supxlabel(f"True {found.quantity}", size="medium")
    figure.supylabel("Predicted", size="medium")
    return CaptionedFigure("predictions", "Each row, as predicted by a model that had not seen it.", figure)


Regressed = RegressionResults
