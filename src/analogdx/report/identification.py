"""The report's section on an identified plant."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from analogdx.config.study_files import IdentificationFile
from analogdx.report.blocks import Block
from analogdx.report.claims import claims_table
from analogdx.report.figures import COLOURS, HEALTHY_COLOUR, CaptionedFigure, add_legends, new_figure, panels
from analogdx.report.magnitudes import log_scale, significant
from analogdx.report.tables import Table
from analogdx.studies.identification.experiment import SWEPT, Identified
from analogdx.studies.identification.record import Record


def identification_findings(found: Identified) -> list[str]:
    scores = found.scores
    shown, best, best_free = scores.map(significant), scores.test_mse.idxmin(), scores.free_run_mse.idxmin()
    return [
        f"On held-out rows the ELM's mean squared error is {shown.test_mse['elm']} one step ahead,"
        f" and {shown.free_run_mse['elm']} in a free run.",
        f"Best one step ahead: {found.titles[best]}, {shown.test_mse[best]}."
        f" Best in a free run: {found.titles[best_free]}, {shown.free_run_mse[best_free]}.",
        f"Without regularisation the ELM has {shown.train_mse['elm_pinv']} on its training rows,"
        f" and {shown.test_mse['elm_pinv']} on the held-out ones.",
    ]


def identification_blocks(title: str, study: IdentificationFile, record: Record, found: Identified) -> Iterator[Block]:
    yield _score_table(title, study, record, found)
    if study.published:
        yield claims_table(title, study.published, found, study.n_hidden)
    yield _fit(study, record, found)
    yield _residuals(study, record, found)
    yield _nodes(study, found)


def _score_table(title: str, study: IdentificationFile, record: Record, found: Identified) -> Table:
    spread = found.runs.groupby("model").test_mse.agg(["min", "max"]).map(significant)
    rows = [
        [
            found.titles[model],
            *map(significant, (score.train_mse, score.test_mse)),
            " to ".join(dict.fromkeys(spread.loc[model])),
            significant(score.free_run_mse),
            significant(score.fit_seconds, 2),
        ]
        for model, score in found.scores.iterrows()
    ]
    header = ["Model", "Training", "Held out, one step", "Range of the runs", "Held out, free run", "Time (s)"]
    lags = "; ".join(f"{name} {', '.join(map(str, each))}" for name, each in study.lags.items())
    note = (
        f"Mean of {study.runs} runs. The first {record.test[0]} rows train, and the last {len(record.test)} are held"
        f" out. Lags: {lags}. A free run feeds the model its own outputs. Time includes any search."
    )
    return Table("scores", f"{title}: mean squared error of {study.output}, and time", header, rows, note)


def _mark_split(ax: Axes, record: Record) -> None:
    ax.axvspan(record.test[0] + 0.5, len(record.values), color="#f0f0f0", zorder=0)
    ax.set_xlim(1, len(record.values))


def _synthetic(study: IdentificationFile) -> str:
    return " The data are synthetic." * bool(study.synthetic_step)


def _fit(study: IdentificationFile, record: Record, found: Identified) -> CaptionedFigure:
    figure, rows = new_figure(3 + 0.9 * len(study.inputs)), np.arange(1, len(record.values) + 1)
    axes = figure.subplots(len(study.columns), sharex=True, height_ratios=[*[1] * len(study.inputs), 3])
    for ax, name, values in zip(axes, study.columns, record.values.T, strict=True):
        ax.plot(
            rows, values, color=HEALTHY_COLOUR, linewidth=1.6, label="synthetic" if study.synthetic_step else "measured"
        )
        ax.set_ylabel(name)
        _mark_split(ax, record)
    elm = found.predictions[found.predictions.model == "elm"]
    ax.plot(elm.row, elm.one_step, color=COLOURS[0], linewidth=0.8, label="ELM, one step")
    ax.plot(elm.row, elm.free_run, "--", color=COLOURS[1], label="ELM, free run")
    ax.set_xlabel("Row")
    add_legends(figure, [ax])
    return CaptionedFigure(
        "fit", f"The record and the first run's ELM. Shaded rows are held out.{_synthetic(study)}", figure
    )


def _residuals(study: IdentificationFile, record: Record, found: Identified) -> CaptionedFigure:
    figure, axes = panels(len(found.titles))
    for ax, (model, rows) in zip(axes, found.predictions.groupby("model", sort=False), strict=True):
        ax.plot(rows.row, rows.measured - rows.one_step, color=COLOURS[1], linewidth=0.6)
        ax.set(title=found.titles[model], xlabel="Row")
        _mark_split(ax, record)
    figure.supylabel(f"Residual of {study.output}", size="medium")
    return CaptionedFigure(
        "residuals", f"One-step residuals of the first run, each on its own scale.{_synthetic(study)}", figure
    )


def _nodes(study: IdentificationFile, found: Identified) -> CaptionedFigure:
    figure = new_figure(2.8)
    ax = figure.add_subplot()
    for model, colour in zip(SWEPT, COLOURS, strict=False):
        sweep, title = found.nodes[found.nodes.model == model], found.titles[model]
        ax.plot(sweep.n_hidden, sweep.train_mse, "--", color=colour, label=f"{title}: training")
        ax.plot(sweep.n_hidden, sweep.test_mse, "o-", color=colour, markersize=3, label=f"{title}: held out")
    ax.set(xlabel="Hidden nodes", ylabel="Mean squared error, one step")
    log_scale(ax)
    ax.grid()
    figure.legend(loc="outside upper center", ncols=4)
    caption = f"Error against hidden nodes, at the C and gain chosen for {study.n_hidden}. Nothing is chosen from it."
    return CaptionedFigure("nodes", caption + _synthetic(study), figure)
