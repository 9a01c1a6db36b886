"""Time an ELM's fit against hpelm's defaults, and its (C, L) surface against refitting at every grid point."""

import contextlib
import io
from functools import partial
from itertools import product

import hpelm
import numpy as np
from common import machine, race, shipped
from numpy.typing import NDArray

from analogdx.models import ELMClassifier
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.workers import Workers

NODES, TEST_ROWS = 1000, 2000


def fit_hpelm(X: NDArray, codes: NDArray) -> hpelm.ELM:
    """Return hpelm's classifier, fitted with its default settings."""
    model = hpelm.ELM(X.shape[1], int(codes.max()) + 1, classification="c")
    model.add_neurons(NODES, "sigm")
    with contextlib.redirect_stdout(io.StringIO()):
        model.train(X, np.eye(codes.max() + 1)[codes], "c")
    return model


def fit_ours(X: NDArray, codes: NDArray, precision: str) -> ELMClassifier:
    """Return our classifier with as many nodes, fitted in this precision."""
    return ELMClassifier(NODES, precision=precision, random_state=0).fit(X, codes)


def compare_fits(X: NDArray, codes: NDArray, X_test: NDArray, truth: NDArray) -> None:
    """Print the time and the test accuracy of hpelm's fit, and of ours in each precision."""
    # hpelm leaves scaling to its user, so it gets scaled rows, off the clock.
    mean, spread = X.mean(axis=0), X.std(axis=0)
    fits = {"hpelm": partial(fit_hpelm, (X - mean) / spread, codes)}
    fits |= {precision: partial(fit_ours, X, codes, precision) for precision in ("auto", "double")}
    seconds = race(fits, rounds=15 if len(X) < 10_000 else 4)
    for name, fit in fits.items():
        predicted = fit().predict((X_test - mean) / spread).argmax(axis=1) if name == "hpelm" else fit().predict(X_test)
        ratio, accuracy = seconds["hpelm"] / seconds[name], np.mean(predicted == truth)
        print(f"fit, {len(X):>6} rows, {name:<7}{1e3 * seconds[name]:7.0f} ms {ratio:5.1f}x  accuracy {accuracy:.2%}")


def compare_surfaces(X: NDArray, codes: NDArray, X_test: NDArray) -> None:
    """Print the time of a whole surface with shared work and with refitting, and how far their predictions agree."""
    grid = [{"C": C, "n_hidden": L} for C, L in product(np.logspace(-2, 8, 11), range(100, 1001, 100))]
    ways = {
        "shared": lambda: list(ELMClassifier(random_state=0).fit_predict_many(X, codes, X_test, grid).items()),
        "refitted": lambda: list(
            enumerate(ELMClassifier(**each, random_state=0).fit(X, codes).predict(X_test) for each in grid)
        ),
    }
    seconds = race(ways, rounds=3)
    shared, refitted = (np.array([predicted for _, predicted in sorted(way())]) for way in ways.values())
    print(
        f"surface: {seconds['shared']:.2f} s against {seconds['refitted']:.2f} s,"
        f" {seconds['refitted'] / seconds['shared']:.1f}x; {np.mean(shared == refitted):.2%} of predictions agree"
    )


if __name__ == "__main__":
    print(machine())
    data = run_campaign(shipped("biquad_highpass", engine="linear", runs=4000), Workers())
    order = np.random.default_rng(0).permutation(len(data.labels))
    rows, classes = data.waveforms[order, 0], np.unique(data.labels, return_inverse=True)[1][order]
    for count in (2080, 50_000):
        compare_fits(rows[:count], classes[:count], rows[-TEST_ROWS:], classes[-TEST_ROWS:])
    compare_surfaces(rows[:2080], classes[:2080], rows[-520:])
