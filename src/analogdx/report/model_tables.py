"""The tables of the models' accuracy and tuning."""

import json
import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from analogdx.config.circuit import Published
from analogdx.report.results import PROTOCOL_TITLES, CircuitResults
from analogdx.report.tables import Table
from analogdx.wording import interval, percent, percent_range, seconds


def accuracy_table(results: CircuitResults) -> Table:
    """Return a table of each model's accuracy and training time under each protocol, beside any published figures."""
    models = results.benchmark.model.unique().tolist()
    header, headings = ["Model"], {"By group": "Accuracy by group"}
    rows = [[results.titles[model]] for model in models]
    for protocol in results.datasets:
        by_group = bool(results.ambiguity_groups) and protocol == results.protocol
        name = PROTOCOL_TITLES[protocol].capitalize()
        headings[name] = f"Accuracy, {PROTOCOL_TITLES[protocol]}" if results.dataset.is_simulated else "Accuracy"
        columns = [name, "95% interval", *(["By group"] if by_group else []), "Time (s)"]
        header += columns
        scores = results.scores(protocol)
        for row, model in zip(rows, models, strict=True):
            row += _score_cells(scores.loc[model], by_group) if model in scores.index else [""] * len(columns)
    if results.published:
        header += ["Published", "Published time (s)"]
        for row, model in zip(rows, models, strict=True):
            row += _published_cells(results.published.get(model, Published()))
    if results.testability and results.protocol == "bench":
        best = results.testability.attainable
        last = ["Attainable (estimate)", percent(best.accuracy), percent_range(best.low, best.high)]
        if results.ambiguity_groups and not results.stated_groups:
            last.append(percent(results.testability.attainable_by_group.accuracy))
        rows.append(last + [""] * (len(header) - len(last)))
    caption = f"{results.title}: accuracy and training time"
    return Table("accuracy", caption, header, rows, " ".join(_accuracy_notes(results)), headings)


def _score_cells(score: pd.Series, by_group: bool) -> list[str]:
    cells = [percent(score.accuracy) + (" ‡" if score.leaks else ""), interval(score)]
    if by_group:
        cells.append(percent(score.group_accuracy))
    return [*cells, seconds(score.fit_seconds)]


def _published_cells(published: Published) -> list[str]:
    accuracy = ""
    if published.accuracy is not None:
        accuracy = f"{'≥ ' if published.at_least else ''}{100 * published.accuracy:g}%"
    time = "" if published.seconds is None else f"{published.seconds:g}"
    return [accuracy, f"{time} †" if published.note else time]


def _accuracy_notes(results: CircuitResults) -> Iterator[str]:
    benchmark = results.benchmark
    first = benchmark.iloc[0]
    yield (
        f"The runs were split at random {first.splits} times into {first.train_runs} training runs and"
        f" {first.test_runs} test runs, with each class in the same proportion. Each accuracy is the mean over those"
        " splits. The time is for training on one split with one processor core, and includes the search for settings."
    )
    with_own_runs = results.fits.dropna(subset="train_runs").model
    for row in benchmark[benchmark.model.isin(with_own_runs)].itertuples():
        yield (
            f"{results.titles[row.model]} is an exception: it is trained once, with all cores, on {row.train_runs:,}"
            " simulated runs of its own."
        )
    if results.ambiguity_groups:
        yield "Accuracy by group counts an answer as right if it is in the same ambiguity group as the true class."
    if results.published:
        yield "The published figures come from other data and another computer."
    if benchmark.leaks.any():
        yield "A ‡ marks a score that is significantly above the estimated attainable accuracy, which points to a leak."
    for model, published in results.published.items():
        if published.note and model in set(benchmark.model):
            yield f"† {published.note}"


def tuning_table(results: CircuitResults) -> Table:
    """Return a table of how many settings each model's search tried, and of the values that it chose most often."""
    rows = []
    for (protocol, model), fits in results.fits.groupby(["protocol", "model"], sort=False):
        chosen = pd.DataFrame(
            [{name: _setting_text(value) for name, value in json.loads(each).items()} for each in fits.chosen]
        )
        evaluations, accuracy = fits.evaluations.mean(), fits.validation_accuracy.mean()
        rows.append(
            [
                results.titles[model],
                PROTOCOL_TITLES[protocol],
                "" if math.isnan(evaluations) else f"{evaluations:.0f}",
                "" if math.isnan(accuracy) else percent(accuracy),
                ", ".join(f"{name} = {values.mode()[0]}" for name, values in chosen.items()),
            ]
        )
    header = ["Model", "Protocol", "Evaluations", "Validation", "Most often chosen"]
    note = (
        "The settings are searched anew for each split, using only its training runs. The validation accuracy is the"
        " score of the winning settings during that search, so it tends to be optimistic."
    )
    headings = {"Evaluations": "Settings tried", "Validation": "Validation accuracy"}
    return Table("tuning", f"{results.title}: how the models were tuned", header, rows, note, headings)


def _setting_text(value: Any) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def smoothness_table(results: CircuitResults) -> Table | None:
    """Return a table of how much each hierarchical model's accuracy varies with C and L, if that was measured."""
    if results.smoothness is None:
        return None
    reference = results.smoothness.model.iloc[0]
    rows = []
    for row in results.smoothness.itertuples():
        published = results.published.get(row.model, Published()).surface
        difference = f"{100 * row.difference:.2f} ({100 * row.difference_low:.2f} to {100 * row.difference_high:.2f})"
        rows.append(
            [
                results.titles[row.model],
                PROTOCOL_TITLES[row.protocol],
                percent(row.lowest),
                percent(row.highest),
                f"{100 * row.roughness:.2f}",
                "" if row.model == reference else difference,
                f"{100 * published[0]:g}\u2013{100 * published[1]:g}%" if published else "",
            ]
        )
    difference_column = f"Less {results.titles[reference]}'s"
    header = ["Model", "Protocol", "Lowest", "Highest", "Roughness", difference_column, "Published range"]
    if not any(row[-1] for row in rows):
        header, rows = header[:-1], [row[:-1] for row in rows]
    note = (
        "Roughness is the mean change in accuracy, in percentage points, when C or L moves by one step of the grid. A"
        " model with less roughness is easier to tune. The difference in roughness is taken split by split, and the"
        " brackets hold its 95% interval."
    )
    caption = f"{results.title}: accuracy over the grid of C and L"
    headings = {difference_column: f"Difference from {results.titles[reference]}"}
    return Table("smoothness", caption, header, rows, note, headings)
