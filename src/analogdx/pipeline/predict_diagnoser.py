"""The stage that gives the diagnoser's answers for the benchmark's test rows, none of which it was trained on."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analogdx.diagnosis.diagnoser import Diagnoser
from analogdx.evaluation.predictions import FitSummary, Predictions
from analogdx.inference.readings import Readings
from analogdx.pipeline import exchange


def predict_diagnoser(datasets: Sequence[Path], splits: Path, model: Path, predictions: Path, fits: Path) -> None:
    """Write the likeliest class of each test row, by the densities alone and with all classes equally likely.

    Only the protocol `bench` is answered, since no oscilloscope gives the solver's own time points.
    """
    diagnoser, rows = Diagnoser.load(model), exchange.read_splits(splits)
    data, bench = {"bench": exchange.load_datasets(datasets)["bench"]}, diagnoser.bench
    screenings = diagnoser.triggered.screen(Readings.on_grid(data["bench"].waveforms, bench.noises, bench.quanta))
    labels = np.array(
        [diagnoser.faults[np.argmax(each.likelihoods * diagnoser.shares)]["label"] for each in screenings]
    )
    fit = FitSummary(diagnoser.seconds, validation_accuracy=diagnoser.accuracy, train_runs=diagnoser.runs)
    found = {"bench": Predictions([labels[split.test] for split in rows["bench"]], [fit] * len(rows["bench"]))}
    exchange.write_predictions(found, rows, data, predictions)
    exchange.write_fits(found, fits)
