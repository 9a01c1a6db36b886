"""A plant's record as rows of lagged values, split in time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from analogdx.errors import AnalogdxError
from analogdx.models.scaling import WaveformScaler
from analogdx.models.search import VALIDATION_SHARE
from analogdx.studies.identification.settings import IdentificationSettings

_FEWEST_TO_TRAIN = 10
_FEWEST_HELD_OUT = 2
# A free run has diverged once its output is this many times the range of the training rows.
_DIVERGED = 1e12


class PlantRecord:
    """A plant's measured inputs and output, split into early rows for training and later ones for testing.

    `values` has one row for each time step, with the output in its last column, and `train` and `test` are positions in
    it. `X` and `y` are the lagged values and the outputs of the training rows, scaled to [0, 1].
    The methods that predict take a model's `predict`, and return outputs in the plant's own unit.
    """

    def __init__(self, values: NDArray, settings: IdentificationSettings) -> None:
        self._columns, self._lags = np.array(settings.terms).T
        share = settings.train_rows
        first = self._lags.max()
        end = round(share * len(values)) if share < 1 else int(share)
        needed = first + max(_FEWEST_TO_TRAIN, 2 * len(self._lags) + 2)
        if end < needed:
            raise AnalogdxError(
                f"too few rows: {min(end, len(values))} of {len(values)} are for training, and these lags need {needed}"
            )
        if len(values) < end + _FEWEST_HELD_OUT:
            raise AnalogdxError(
                f"too few rows: it has {len(values)}, but train_rows takes {end} and the test needs {_FEWEST_HELD_OUT}"
            )
        if not np.ptp(values[first:end, -1]):
            raise AnalogdxError(f"'{settings.output}' never changes in the training rows, so there is nothing to learn")
        self.values = values
        self.train, self.test = np.arange(first, end), np.arange(end, len(values))
        self._scaler = WaveformScaler("range").fit(values[:end])
        self._scaled = self._scaler.transform(values)
        self.X, self.y = self._lagged(self._scaled, self.train), self._scaled[self.train, -1]

    @property
    def validation(self) -> tuple[NDArray, NDArray]:
        """The rows of `X` to fit on, and the later ones to validate on. Shuffled rows would share lagged values."""
        rows = np.arange(len(self.X))
        cut = round((1 - VALIDATION_SHARE) * len(self.X))
        return rows[:cut], rows[cut:]

    def one_step(self, predict: Callable[[NDArray], NDArray], rows: NDArray) -> NDArray:
        """Return the output at each of `rows`, predicted one step ahead from the measured past."""
        return self._unscaled(predict(self._lagged(self._scaled, rows)))

    def free_run(self, predict: Callable[[NDArray], NDArray]) -> NDArray:
        """Return the outputs of the test rows, simulated by feeding the model its own earlier outputs.

        If the simulation diverges, the remaining outputs are infinite.
        """
        run = self._scaled.copy()
        run[self.test, -1] = np.inf
        for row in self.test[:, None]:
            run[row, -1] = predict(self._lagged(run, row))
            if abs(run[row[0], -1]) > _DIVERGED:
                break
        return self._unscaled(run[self.test, -1])

    def error(self, predicted: NDArray, rows: NDArray) -> float:
        """Return the mean squared error of the outputs that were predicted for `rows`."""
        return float(np.mean((predicted - self.values[rows, -1]) ** 2))

    def _lagged(self, scaled: NDArray, rows: NDArray) -> NDArray:
        return scaled[rows[:, None] - self._lags, self._columns]

    def _unscaled(self, outputs: NDArray) -> NDArray:
        return outputs * self._scaler.scale_[-1] + self._scaler.mean_[-1]
