"""The report's section on a system identification study, in which models predict a plant's output from its past."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analogdx.config.study_files import IdentificationFile
from analogdx.report.blocks import Block
from analogdx.report.claims import claims_table
from analogdx.report.figures import COLOURS, HEALTHY_COLOUR, CaptionedFigure, add_legends, log_scale, new_figure, panels
from analogdx.report.magnitudes import significant
from analogdx.report.tables import Table
from analogdx.report.terms import explain_abbreviations
from analogdx.report.text_blocks import Heading
from analogdx.studies.identification.experiment import SWEPT, IdentificationResults
from analogdx.studies.identification.record import PlantRecord


def identification_findings(results: IdentificationResults) -> list[str]:
    """Return the findings on the ELM's prediction errors, and on which model predicts best."""
    errors = results.scores.map(significant)
    best_one_step, best_free_run = results.scores.test_mse.idxmin(), results.scores.free_run_mse.idxmin()
    return [
        "The models predict the later rows of a record, which are held out of training. Predicting one step ahead from"
        f" the recorded past, the ELM has a mean squared error of {errors.test_mse['elm']}. In a free run, where it is"
        f" fed its own earlier predictions, the result is {errors.free_run_mse['elm']}.",
        f"The best model one step ahead is {results.titles[best_one_step]}, with an error of"
        f" {errors.test_mse[best_one_step]}. The best in a free run is {results.titles[best_free_run]}, with"
        f" {errors.free_run_mse[best_free_run]}.",
        f"Without regularisation, the ELM's error is {errors.train_mse['elm_pinv']} on its training rows and"
        f" {errors.test_mse['elm_pinv']} on the held-out rows.",
    ]


def identification_blocks(
    title: str, study: IdentificationFile, record: PlantRecord, results: IdentificationResults
) -> Iterator[Block]:
    """Yield the headings, tables and figures of an identification study, in the order in which they are shown."""
    yield Heading("Errors", explain_abbreviations(results.titles.values()))
    yield _score_table(title, study, record, results)
    if study.published:
        yield claims_table(title, study.published, results, study.n_hidden)
    yield Heading("Predictions")
    yield _prediction_figure(study, record, results)
    yield _residual_figure(study, record, results)
    yield _hidden_nodes_figure(study, results)


def _score_table(title: str, study: IdentificationFile, record: PlantRecord, results: IdentificationResults) -> Table:
    extremes = results.runs.groupby("model").test_mse.agg(["min", "max"]).map(significant)
    rows = [
        [
            results.titles[model],
            significant(score.train_mse),
            significant(score.test_mse),
            " to ".join(dict.fromkeys(extremes.loc[model])),
            significant(score.free_run_mse),
            significant(score.fit_seconds, 2),
        ]
        for model, score in results.scores.iterrows()
    ]
    header = ["Model", "Training", "Held out, one step", "Range of the runs", "Held out, free run", "Time (s)"]
    lags = "; ".join(f"{name} at lags {', '.join(map(str, each))}" for name, each in study.lags.items())
    note = (
        f"The first {record.test[0]} rows are for training, and the last {len(record.test)} are held out. A model's"
        f" inputs are {lags}. A lag counts rows back in time. Each figure is a mean over {study.runs} random"
        f" {'seed' if study.runs == 1 else 'seeds'}, and the range is that of the one-step error. The time is for"
        " training, and includes any search for settings."
    )
    caption = f"{title}: mean squared error of {study.output}, and training time"
    return Table("scores", caption, header, rows, note, {"Range of the runs": "Range over the seeds"})


def _shade_held_out_rows(ax: Axes, record: PlantRecord) -> None:
    ax.axvspan(record.test[0] + 0.5, len(record.values), color="#f0f0f0", zorder=0)
    ax.set_xlim(1, len(record.values))


def _captioned(name: str, caption: str, figure: Figure, study: IdentificationFile) -> CaptionedFigure:
    """Give a figure its caption, which says so if the data are synthetic."""
    return CaptionedFigure(name, f"{caption} The data are synthetic." if study.synthetic_step else caption, figure)


def _prediction_figure(
    study: IdentificationFile, record: PlantRecord, results: IdentificationResults
) -> CaptionedFigure:
    figure = new_figure(3 + 0.9 * len(study.inputs))
    axes = figure.subplots(len(study.columns), sharex=True, height_ratios=[*[1] * len(study.inputs), 3])
    rows = np.arange(1, len(record.values) + 1)
    label = "synthetic" if study.synthetic_step else "measured"
    for ax, name, values in zip(axes, study.columns, record.values.T, strict=True):
        ax.plot(rows, values, color=HEALTHY_COLOUR, linewidth=1.6, label=label)
        ax.set_ylabel(name)
        _shade_held_out_rows(ax, record)
    output_axes = axes[-1]
    elm = results.predictions[results.predictions.model == "elm"]
    output_axes.plot(elm.row, elm.one_step, color=COLOURS[0], linewidth=0.8, label="ELM, one step ahead")
    output_axes.plot(elm.row, elm.free_run, "--", color=COLOURS[1], label="ELM, free run")
    output_axes.set_xlabel("Row")
    add_legends(figure, [output_axes])
    caption = (
        "The lowest panel shows the plant's output and the ELM's predictions of it, with the first seed. Above it is"
        " what drives the plant. The shaded rows are held out of training."
    )
    return _captioned("fit", caption, figure, study)


def _residual_figure(study: IdentificationFile, record: PlantRecord, results: IdentificationResults) -> CaptionedFigure:
    figure, axes = panels(len(results.titles))
    for ax, (model, rows) in zip(axes, results.predictions.groupby("model", sort=False), strict=True):
        ax.plot(rows.row, rows.measured - rows.one_step, color=COLOURS[1], linewidth=0.6)
        ax.set(title=results.titles[model], xlabel="Row")
        _shade_held_out_rows(ax, record)
    figure.supylabel(f"Residual of {study.output}", size="medium")
    caption = (
        "A residual is the recorded output minus its prediction one step ahead, here with the first seed. Each panel"
        " has its own scale, and the shaded rows are held out of training."
    )
    return _captioned("residuals", caption, figure, study)


def _hidden_nodes_figure(study: IdentificationFile, results: IdentificationResults) -> CaptionedFigure:
    figure = new_figure(2.8)
    ax = figure.add_subplot()
    for model, colour in zip(SWEPT, COLOURS, strict=False):
        sweep, title = results.nodes[results.nodes.model == model], results.titles[model]
        ax.plot(sweep.n_hidden, sweep.train_mse, "--", color=colour, label=f"{title}: training")
        ax.plot(sweep.n_hidden, sweep.test_mse, "o-", color=colour, markersize=3, label=f"{title}: held out")
    ax.set(xlabel="Hidden nodes", ylabel="Mean squared error,\none step ahead")
    log_scale(ax)
    ax.grid()
    figure.legend(loc="outside upper center", ncols=4)
    caption = (
        "The curves show how the error depends on the number of hidden nodes. The ELM's other settings stay as they"
        f" were tuned for {study.n_hidden} nodes. No setting was chosen from this plot."
    )
    return _captioned("nodes", caption, figure, study)
