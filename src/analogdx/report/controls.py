"""The sentences and the table of the control experiments, in which no honest model can do better than guessing."""

from collections.abc import Mapping

import pandas as pd

from analogdx.report.results import PROTOCOL_TITLES
from analogdx.report.tables import Table
from analogdx.wording import interval, percent


def beats_chance(scores: pd.DataFrame) -> bool:
    """Return whether any model's whole 95% interval lies above the accuracy of guessing."""
    return bool((scores.accuracy_low > scores.chance).any())


def shuffled_labels_finding(scores: pd.DataFrame) -> str:
    """Return the finding of the control in which the runs' class labels are shuffled at random."""
    verdict = "No model does significantly better than guessing, which is as it should be."
    if beats_chance(scores):
        verdict = "That is significantly better than guessing, so do not trust the scores of this circuit."
    return (
        f"As a check, the class labels were shuffled at random. The models then score {_accuracy_range(scores)}, and"
        f" guessing scores {percent(scores.chance.max())}. {verdict}"
    )


def twin_finding(scores: pd.DataFrame) -> str:
    """Return the finding of the twin test, in which two classes have the same true output."""
    sentences = [
        "Two faults were simulated that give the same true output, so a model can only guess between them and should"
        f" score {percent(scores.chance.max())}."
    ]
    for protocol, rows in scores.groupby("protocol", sort=False):
        verdict = "so this protocol leaks" if beats_chance(rows) else "and none is significantly better than guessing"
        sentences.append(f"Under the {protocol} protocol the models score {_accuracy_range(rows)}, {verdict}.")
    if beats_chance(scores[scores.protocol == "paper"]):
        sentences.append("The leak can explain a published score that no oscilloscope could reach.")
    return " ".join(sentences)


def control_table(name: str, caption: str, scores: pd.DataFrame, titles: Mapping[str, str]) -> Table:
    """Return a table of each model's accuracy in a control experiment, beside the accuracy of guessing."""
    rows = [
        [titles[row.model], PROTOCOL_TITLES[row.protocol], percent(row.accuracy), interval(row), percent(row.chance)]
        for row in scores.itertuples()
    ]
    header = ["Model", "Protocol", "Accuracy", "95% interval", "Chance"]
    note = "An interval that lies wholly above the accuracy of guessing is a sign of a leak."
    return Table(name, caption, header, rows, note, {"Chance": "Guessing"})


def _accuracy_range(scores: pd.DataFrame) -> str:
    lowest, highest = percent(scores.accuracy.min()), percent(scores.accuracy.max())
    return lowest if lowest == highest else f"{lowest} to {highest}"
