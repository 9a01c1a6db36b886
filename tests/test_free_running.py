"""Circuits that oscillate by themselves: their steady state, the file that `init` writes, and their diagnosis."""

import math
import re

import numpy as np
import pytest

from analogdx import api
from analogdx.diagnosis.alignment.resampling import align
from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.errors import AnalogdxError
from analogdx.measurement.captures import Capture
from analogdx.measurement.measurements import FreeRunning, Transient
from analogdx.simulation import ngspice
from analogdx.simulation.engines.ngspice.analyses import samples_of, solve
from analogdx.simulation.engines.ngspice.comparison import error_against_ngspice
from analogdx.simulation.engines.selection import choose_engine
from analogdx.simulation.nominal import nominal_pilots
from analogdx.simulation.replay import deck_of_run
from analogdx.simulation.runs import Outcome

ENGINES = ["ngspice", "nonlinear"]
# A switch puts ±5 V on an RC, and changes over when the capacitor reaches ±2.5 V.
RELAXATION = """\
relaxation oscillator
Vp p 0 5
Vn n 0 -5
S1 p out 0 c s
Ro out n 0.1
R1 out c 10k
C1 c 0 10n
.model s sw(vt=0 vh=2.5 ron=1u roff=1g)
"""
# Van der Pol's oscillator, with ε = 0.2. Nothing starts it, and its operating point is at exactly 0 V.
TANK = "tank\nB1 c 0 I=2m*v(c)*(v(c)*v(c)/3-1)\nL1 c 0 1m\nC1 c 0 100n\nR1 c 0 1g\n"
TAU = 1e-4
PERIOD = 2 * TAU * math.log(3)
ASTABLE = """\
astable multivibrator
V1 vcc 0 9
R1 vcc a 2.2k
R2 vcc d 47k
R3 vcc b 33k
R4 vcc out 2.2k
C1 a d 10n
C2 out b 10n
Q1 a b 0 n
Q2 out d 0 n
.model n npn(bf=150 cje=10p cjc=4p)
.ic v(b)=0 v(d)=0.7
.tran 1u 3m uic
"""


def yaml(engine="ngspice", probes="v(c)", stop="500u", more=""):
    window = f"window: {{stop: {stop}, samples: 100, settle: true}}"
    faults = "faults: [{parts: R1, deviation: [+40%, -40%]}]"
    return f"netlist: rc.cir\nprobes: [{probes}]\n{window}\n{faults}\nengine: {engine}\nruns: 2\n{more}"


def capacitor(time, tau=TAU):
    """Return the relaxation oscillator's capacitor voltage, which rises through 0 V at time zero."""
    halves, elapsed = np.divmod(time + tau * math.log(1.5), tau * math.log(3))
    return (-1) ** halves * (5 - 7.5 * np.exp(-elapsed / tau))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("stop", "within"), [("500u", 0.005), ("20u", 0.005), ("5m", 0.04)])
def test_a_relaxation_oscillator_has_its_closed_form_in_any_window(build, workers, engine, stop, within):
    testbench = build(yaml(engine, stop=stop), RELAXATION)
    nominal = choose_engine(testbench, workers).nominal
    assert nominal.outcome == Outcome.FINE
    np.testing.assert_allclose(nominal.waveforms[0], capacitor(testbench.measurement.axis), atol=within)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_oscillator_leaves_its_unstable_operating_point(nominal, engine):
    trace = nominal(yaml(engine, stop="125u"), TANK)[0]
    # The first terms of the Lindstedt series give the period and the waveform.
    phase = 1.25e-6 * np.arange(100) * 1e5 * (1 - 0.2**2 / 16)
    assert (trace.max(), trace.min()) == pytest.approx((2, -2), abs=0.01)
    np.testing.assert_allclose(trace, 2 * np.sin(phase) + 0.05 * (np.cos(phase) - np.cos(3 * phase)), atol=0.03)
    assert np.interp(0, trace[48:53], phase[48:53]) == pytest.approx(2 * np.pi, rel=1e-3)


def test_cycles_that_scatter_only_by_the_solvers_error_count_as_steady(build, workers):
    comparator = "t\nB1 o 0 V=5*tanh(300*(v(out)/2-v(c)))\nRo o out 1\nCo out 0 100n\nR1 out c 10k\nC1 c 0 10n\n"
    testbench = build(yaml(), comparator)
    setup = testbench.setup(testbench.faults[0], (0.025,))
    output = workers.call(solve, setup, setup.deck, 0.0)
    assert (output.outcome, output.period) == (Outcome.FINE, pytest.approx(PERIOD, rel=0.03))
    assert output.points[-1] < 50 * PERIOD


def test_two_oscillators_that_run_apart_never_repeat(build, workers):
    second = "B2 d 0 I=2m*v(d)*(v(d)*v(d)/3-1)\nL2 d 0 0.37m\nC2 d 0 100n\n"
    testbench = build(yaml(probes="v(c), v(d)", stop="125u"), TANK + second)
    setup = testbench.setup(testbench.faults[0], (0.02, 0.02))
    output = workers.call(solve, setup, setup.deck, 0.0)
    first, later = samples_of(setup, output, 0.0)[0, :2]
    assert output.outcome == Outcome.OSCILLATES and abs(first) < 0.02 < later


def test_check_gives_the_frequency(write_circuit):
    kilohertz = re.search(r"oscillates at about ([\d.]+) kHz", api.check(write_circuit(yaml(), RELAXATION)))[1]
    assert float(kilohertz) == pytest.approx(1e-3 / PERIOD, abs=0.005)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_astable_runs_as_in_plain_ngspice(nominal, workers, engine):
    plain = workers.call(ngspice.run, ASTABLE.replace(".tran 1u 3m", ".tran 10n 3m 1.5m 50n") + ".end\n")
    time, out = plain["time"], plain["out"]
    middle = (out.min() + out.max()) / 2
    edge = np.flatnonzero((out[:-1] < middle) & (out[1:] >= middle))[0]
    zero = np.interp(middle, out[edge : edge + 2], time[edge : edge + 2])
    expected = np.interp(zero + 8e-6 * np.arange(100), time, out)
    np.testing.assert_allclose(nominal(yaml(engine, "v(out)", "800u"), ASTABLE)[0], expected, atol=0.02)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("source", ["6", "PULSE(0 6 5m)", "PWL(0 0 1u 9 3m 9 4m 6)"])
def test_a_circuit_that_comes_to_rest_gives_flat_samples_however_slowly(nominal, engine, source):
    netlist = f"t\nV1 in 0 {source}\nR1 in c 100k\nR2 c 0 200k\nC1 c 0 1u\nD1 0 c d\n.model d d\n.ic v(c)=0\n"
    np.testing.assert_allclose(nominal(yaml(engine), netlist), 4.0, atol=1e-3)


def test_check_says_that_the_circuit_comes_to_rest(write_circuit):
    assert "comes to rest" in api.check(write_circuit(yaml(), "t\nV1 in 0 6\nR1 in c 1k\nC1 c 0 1n\n"))


@pytest.mark.parametrize("source", ["SIN(0 1 1k 0 100)", "PULSE(0 1 0 1u 1u 10u 50u 3)", "SFFM(0 1 10k 2 1k)"])
def test_sources_that_neither_repeat_nor_step_once_cannot_settle(build, source):
    with pytest.raises(AnalogdxError, match="nothing to settle to"):
        build(yaml(), f"t\nV1 in 0 {source}\nR1 in c 1k\nC1 c 0 1n\n")


def test_the_paper_protocol_shows_the_switch_on():
    assert FreeRunning(0.0, 1.0, 4).under_paper_protocol() == Transient(0.0, 1.0, 4, protocol="paper")


def test_the_comparison_with_ngspice_allows_a_slightly_other_period_and_no_more(build, workers):
    testbench = build(yaml(probes="v(c)", stop="2m", more="instrument: {noise: {voltage: 20m}}"), RELAXATION)
    selection = choose_engine(testbench, workers)
    pilots, axis = nominal_pilots(testbench, selection.nominal), testbench.measurement.axis
    slopes = np.diff([capacitor(axis * (1 + each)) for each in (0, 1e-6)], axis=0) / 1e-6
    near, far = (selection.nominal.waveforms + share * slopes for share in (6e-5, 6e-4))
    assert np.abs(near - selection.nominal.waveforms).max() > 0.3 * 0.02
    assert workers.call(error_against_ngspice, pilots, 0, near) < 0.2
    assert workers.call(error_against_ngspice, pilots, 0, far) > 1


@pytest.mark.parametrize("engine", ENGINES)
def test_the_deck_of_a_run_gives_its_samples(campaign, build, workers, engine):
    data = campaign(yaml(engine), RELAXATION)
    text = deck_of_run(build(yaml(engine), RELAXATION), data, "R1+40%", 1, workers)
    zero = float(re.search(r"axis plus (\S+) s", text)[1])
    vectors = workers.call(ngspice.run, text)
    stored = data.noiseless[data.labels == "R1+40%"][1, 0]
    np.testing.assert_allclose(
        np.interp(data.axis + zero, vectors["time"], vectors["analogdx_probe0"]), stored, atol=0.01
    )


def test_init_measures_an_oscillator_running_for_about_two_cycles():
    keys = api.guess_circuit(TANK + ".ic v(c)=1\n.tran 1u 2m uic\n")
    assert (keys["window"]["settle"], keys["window"]["stop"], "stimulus" in keys) == ("true", "150u", False)


def test_init_switches_on_a_supply_only_where_nothing_else_starts_the_oscillator():
    assert "stimulus" not in api.guess_circuit(ASTABLE)
    keys = api.guess_circuit(ASTABLE.partition(".ic")[0])
    assert (keys["stimulus"]["source"], keys["window"]["settle"]) == ("V1", "true")
    assert "resistance" not in keys["stimulus"]


def test_init_finds_an_oscillation_that_is_far_slower_than_the_response_to_a_step():
    """Three RC sections turn the amplifier's output by 180° at √6 / 2πRC, or 390 Hz, where they divide it by 29."""
    sections = "".join(f"R{k} n{k} n{k + 1} 10k\nC{k} n{k + 1} 0 100n\n" for k in range(3))
    netlist = f"t\nVcc vcc 0 9\nB1 n0 0 V=-4*tanh(8*v(n3))\n{sections}R4 n0 out 1k\nR5 vcc out 1k\nC4 out 0 10p\n"
    window = api.guess_circuit(netlist)["window"]
    assert (window["settle"], window["stop"]) == ("true", "6m")


def test_init_shows_the_start_of_an_oscillator_that_waits_for_its_gate():
    gated = TANK.replace("-1)", "-v(gate))") + "V1 gate 0 PWL(0 0 2m 0 2.001m 1)\nRb gate c 10k\n.tran 10m\n"
    assert api.guess_circuit(gated)["window"]["settle"] == "false"


def double_pulse(time):
    """Return a waveform of period 90, which rises through its middle at time zero and again 30 later."""
    return np.interp(time % 90, [0, 2, 10, 14, 28, 32, 50, 54, 88, 90], [0.5, 1, 1, 0, 0, 1, 1, 0, 0, 0.5])


AXIS = np.arange(200.0)
BENCH = BenchSetup(
    ["v(out)"], ["V"], 0.0, 1.0, double_pulse(AXIS)[None], np.array([5e-3]), np.array([4e-3]), period=0.0,
    is_running=True, slowest_step=4.0, stimulus=np.zeros((2, 0)), input_names=["in"], is_loaded=False,
    input_delay=0.0, description=[],
)  # fmt: skip


def aligned(signal, time):
    noise = 5e-3 * np.random.default_rng(0).standard_normal(len(time))
    return align(BENCH, Capture.from_arrays(time, signal + noise), {}, False)


@pytest.mark.parametrize("length", [205, 290, 2000])
@pytest.mark.parametrize("phase", [0, 7, 25, 40, 70])
def test_a_capture_at_any_phase_is_triggered_after_the_longest_time_without_an_edge(length, phase):
    time = np.arange(-length / 2, length / 2, 0.37)
    samples = aligned(double_pulse(time - time[0] + phase), time).readings.samples[0]
    np.testing.assert_allclose(samples, BENCH.nominal, atol=0.05)


def test_a_flat_capture_needs_no_edge_and_a_short_one_may_hide_a_slow_board():
    short, long = (aligned(3.0, np.arange(-10.0, length)) for length in (250, 2500))
    np.testing.assert_allclose(long.readings.samples, 3.0, atol=0.03)
    assert "very slowly" in short.how and "very slowly" not in long.how


def test_a_capture_with_too_little_of_a_slow_cycle_is_refused():
    time = np.arange(300.0)
    with pytest.raises(AnalogdxError, match="capture a longer stretch"):
        aligned(np.interp(time, [200, 204], [0, 1]), time)


def test_running_boards_are_diagnosed_from_captures_at_any_phase(write_circuit, tmp_path):
    circuit = write_circuit(yaml("auto", more="tolerances: {resistors: 2%, capacitors: 2%}"), RELAXATION)
    api.train(circuit, tmp_path / "model.npz", budget=2, cores=1)
    time = np.linspace(-1e-3, 1e-3, 1000)
    noise = 0.02 * np.random.default_rng(0).standard_normal(len(time))
    captures = [Capture.from_arrays(time, capacitor(time + 37e-6, share * TAU) + noise) for share in (1.01, 1.39, 0.6)]
    answers = [(each.verdict, each.candidates[0].label) for each in api.diagnose(tmp_path / "model.npz", captures)]
    assert answers == [("healthy", "healthy"), ("faulty", "R1+40%"), ("faulty", "R1-40%")]
