"""The shipped circuits against their closed forms."""

import numpy as np
import pytest
from closed_forms import gain, pulse_response
from conftest import ROOT, shipped

from analogdx.pipeline import testability as stage
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.engines.selection import choose_engine
from analogdx.simulation.responses import frequency_responses, sensitivities

FILTERS = ["biquad_highpass", "two_stage_lowpass"]


@pytest.mark.parametrize("name", FILTERS)
def test_every_class_has_the_ideal_transfer_function(name, workers):
    bench = shipped(name, workers, subcircuits={"opamp_linear": "opamp_ideal"})
    frequencies, gains = frequency_responses(bench, choose_engine(bench, workers), workers)
    for fault, found in zip(bench.faults, gains, strict=True):
        draw = bench.population.typical(fault)
        expected = gain(name, dict(zip(draw.parts, draw.values[0], strict=True)), 2j * np.pi * frequencies)
        assert np.abs(found[0] - expected).max() < 1e-5


def test_the_high_pass_has_its_published_f0_and_q(workers):
    nominal = shipped("biquad_highpass", workers).population.nominal
    s = 1j * np.logspace(-1, 1, 50)
    expected = -(s**2) / (s**2 + s / 1.969 + 1)
    assert gain("biquad_highpass", nominal, 2 * np.pi * 10106 * s) == pytest.approx(expected, abs=1e-3)


def test_the_low_pass_is_the_elliptic_filter_that_it_claims_to_be(workers):
    from scipy import signal

    nominal = shipped("two_stage_lowpass", workers).population.nominal
    w = 2 * np.pi * np.logspace(2, 5.5, 300)
    _, expected = signal.freqs(*signal.ellip(4, 1, 20, 2 * np.pi * 15e3, analog=True), w)
    found = np.abs(gain("two_stage_lowpass", nominal, 1j * w))
    assert found / found[0] == pytest.approx(np.abs(expected / expected[0]), abs=0.12)


@pytest.mark.parametrize(("name", "classes", "samples"), [(FILTERS[0], 13, 400), (FILTERS[1], 15, 195)])
@pytest.mark.parametrize(("engine", "error"), [("ngspice", 1e-3), ("linear", 2e-5)])
def test_bench_waveforms_are_within_a_fifth_of_the_noise_of_the_exact_ones(
    name, classes, samples, engine, error, workers
):
    bench = shipped(name, workers, runs=3, engine=engine)
    data = run_campaign(bench, workers)
    assert data.waveforms.shape == (3 * classes, 1, samples)
    delays = np.concatenate([bench.draw(fault, 3, 0, "benchmark").delays for fault in bench.faults])
    for values, delay, found in zip(data.values, delays, data.noiseless[:, 0], strict=True):
        exact = pulse_response(name, dict(zip(data.parts, values, strict=True)), data.axis + delay)
        assert np.abs(found - exact).max() < error
    assert (data.waveforms - data.noiseless).std() == pytest.approx(5e-3, rel=0.06)


@pytest.mark.parametrize("name", FILTERS)
def test_the_ambiguity_groups_that_are_found_are_those_of_the_algebra(name, workers):
    bench = shipped(name, workers)
    s = 2j * np.pi * np.logspace(2, 6, 80)
    alike = {}
    for fault in bench.faults:
        draw = bench.population.typical(fault)
        response = gain(name, dict(zip(draw.parts, draw.values[0], strict=True)), s)
        alike.setdefault(tuple(response.round(8)), set()).add(fault.label)
    found = stage.testability(ROOT / "config" / "circuits" / f"{name}.yaml", budget=4)
    assert sorted(found.fault_groups) == sorted(sorted(labels) for labels in alike.values() if len(labels) > 1)
    assert found.part_groups == [["C2", "R4"]]


def test_sensitivities_match_the_closed_form(workers):
    bench = shipped("biquad_highpass", workers)
    found = sensitivities(bench, choose_engine(bench, workers), workers)[:, 0]
    nominal = bench.population.nominal
    for (part, value), slope in zip(nominal.items(), found, strict=True):
        up, down = (
            pulse_response("biquad_highpass", nominal | {part: value * k}, bench.measurement.axis)
            for k in (1.005, 0.995)
        )
        assert slope == pytest.approx(np.sqrt(np.mean((up - down) ** 2)), rel=0.01)


def test_the_op_amp_with_rails_slews_and_then_stops_at_its_rail(build, workers):
    netlist = f"""\
    amplifier of gain -10
    .include "{ROOT}/circuits/opamps.lib"
    Vin in 0 PULSE(0 -2 0 1n 1n 1 2)
    R1 in n 100k
    R2 n out 1meg
    X1 0 n out opamp_rails
    """
    bench = build("{netlist: rc.cir, probes: v(out), window: {stop: 4u, samples: 40}}", netlist)
    [trace] = choose_engine(bench, workers).nominal.waveforms
    assert (trace[6] - trace[2]) / 0.4e-6 == pytest.approx(10e6, rel=0.01)
    assert trace[-1] == pytest.approx(13, abs=0.05)
