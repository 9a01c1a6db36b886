"""Stage: the diagnoser's answers for the benchmark's test rows, none of which it was trained on."""

from collections.abc import Sequence
from pathlib import Path

from analogdx.diagnosis.diagnoser import Diagnoser
from analogdx.diagnosis.examination import likeliest_labels
from analogdx.evaluation.predictions import FitSummary, Predictions
from analogdx.pipeline import exchange


def predict_diagnoser(datasets: Sequence[Path], splits: Path, model: Path, predictions: Path, fits: Path) -> None:
    """Under `bench` only: no oscilloscope gives the solver's own time points."""
    diagnoser, rows = Diagnoser.load(model), exchange.read_splits(splits)
    data = {"bench": exchange.load_datasets(datasets)["bench"]}
    labels = likeliest_labels(diagnoser, data["bench"].waveforms)
    fit = FitSummary(
        diagnoser.seconds, validation_accuracy=diagnoser.in_time.calibrations[0].accuracy, train_runs=diagnoser.runs
    )
    found = {"bench": Predictions([labels[split.test] for split in rows["bench"]], [fit] * len(rows["bench"]))}
    exchange.write_predictions(found, rows, data, predictions)
    exchange.write_fits(found, fits)
