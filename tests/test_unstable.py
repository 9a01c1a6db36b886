"""Faults that make a circuit oscillate or run away, against the poles that algebra gives."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT, shipped

from analogdx.circuit.stimulus import Stimulus
from analogdx.measurement.measurements import Sweep, Window
from analogdx.report.campaign_notes import campaign_notes
from analogdx.simulation.batches import run_alone
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.engines.selection import choose_engine
from analogdx.simulation.responses import frequency_responses
from analogdx.simulation.runs import Outcome

LINEAR_OPAMP = {"subcircuits": {"opamp_rails": "opamp_linear"}}
IDEAL_OPAMP = {"subcircuits": {"opamp_rails": "opamp_ideal"}}


def damping(draws):
    """1 / Q of the Sallen-Key band-pass with an ideal op-amp: below 0 it is unstable."""
    p = dict(zip(draws.parts, draws.values.T, strict=True))
    middle = (1 / p["R1"] - p["R5"] / p["R4"] / p["R2"]) / p["C2"] + (1 / p["C1"] + 1 / p["C2"]) / p["R3"]
    return middle / np.sqrt((1 / p["R1"] + 1 / p["R2"]) / (p["R3"] * p["C1"] * p["C2"]))


def outcomes(bench, label, runs, engine, workers):
    fault = next(fault for fault in bench.faults if fault.label == label)
    draws = bench.draw(fault, runs, 0, "test")
    return damping(draws), run_alone(engine_named(engine), bench.setup(fault, (5e-3,)), draws, workers).outcomes


@pytest.mark.parametrize(
    ("engine", "changes", "verdict"),
    [
        ("ngspice", {}, Outcome.OSCILLATES),
        ("ngspice", {"stimulus": Stimulus(waveform="SIN(0 1 7k)")}, Outcome.OSCILLATES),
        ("ngspice", {"sweep": Sweep(start=1e3, stop=1e6)}, Outcome.UNSTABLE),
        ("ngspice", LINEAR_OPAMP, Outcome.UNSTABLE),
        ("ngspice", LINEAR_OPAMP | {"stimulus": Stimulus(waveform="SIN(0 1 7k)")}, Outcome.UNSTABLE),
        ("linear", LINEAR_OPAMP, Outcome.UNSTABLE),
        ("linear", LINEAR_OPAMP | {"sweep": Sweep(start=1e3, stop=1e6)}, Outcome.UNSTABLE),
    ],
)
def test_exactly_the_unstable_draws_oscillate_with_rails_and_are_no_measurement_without(
    workers, engine, changes, verdict
):
    dampings, found = outcomes(shipped("sallen_key_bandpass", workers, **changes), "C1+50%", 24, engine, workers)
    assert (dampings < -0.01).sum() >= 2
    assert set(found[dampings < -0.01]) == {verdict}
    assert set(found[dampings > 0.01]) == {Outcome.FINE}


def test_the_linear_engine_knows_an_unstable_draw_by_its_poles_however_short_the_window(workers):
    bench = shipped("sallen_key_bandpass", workers, window=Window(stop=2e-5), **IDEAL_OPAMP)
    for label, share in {"healthy": 0, "R2-50%": 1, "R3+50%": 1, "C2-50%": 0.97, "C1+50%": 0.22}.items():
        dampings, found = outcomes(bench, label, 2000, "linear", workers)
        assert ((found == Outcome.UNSTABLE) == (dampings < 0)).all()
        assert np.mean(dampings < 0) == pytest.approx(share, abs=0.025)


def test_an_oscillating_class_is_scored_and_reported(workers):
    bench = shipped("sallen_key_bandpass", workers, runs=3, engine="ngspice")
    data = run_campaign(replace(bench, faults=bench.faults[:3]), workers)
    assert data.classes == ["healthy", "R2+50%", "R2-50%"]
    assert np.abs(data.noiseless[data.labels == "R2-50%", 0, -100:]).max(axis=1) == pytest.approx(13, abs=0.6)
    assert list(campaign_notes(data.meta)) == ["The circuit oscillates with R2-50% (3 of 3 runs)."]


def test_the_sallen_key_and_leapfrog_filters_are_the_published_ones(workers):
    def response(name, sweep):
        bench = shipped(name, workers, sweep=sweep, **IDEAL_OPAMP)
        frequencies, gains = frequency_responses(bench, choose_engine(bench, workers), workers)
        return frequencies, np.abs(gains[0, 0])

    frequencies, gain = response("sallen_key_bandpass", Sweep(start=1e4, stop=1e5, points_per_decade=2000))
    band = frequencies[gain > gain.max() / np.sqrt(2)]
    assert frequencies[gain.argmax()] == pytest.approx(24.6e3, rel=0.005)
    assert 24.6e3 / np.ptp(band) == pytest.approx(4.0, abs=0.05)
    frequencies, gain = response("leapfrog_lowpass", Sweep(start=1, stop=1e4, points_per_decade=500))
    assert gain[0] == pytest.approx(0.5, abs=1e-4)
    assert frequencies[gain > 0.5 / np.sqrt(2)].max() == pytest.approx(1460, rel=0.01)


def test_the_precision_rectifier_gives_the_magnitude_of_its_input(nominal):
    yaml = f"{{netlist: '{ROOT}/circuits/precision_rectifier.cir', probes: [v(in), v(out)]}}"
    given, found = nominal(yaml)
    assert found == pytest.approx(np.abs(given), abs=0.06)  # C1 delays it by 4.4 µs
