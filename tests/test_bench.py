"""What makes a real bench differ from the plain simulation."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT, part_values, shipped

from analogdx.errors import AnalogdxError
from analogdx.report.campaign_notes import campaign_notes
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.engines.ngspice.solver_output import run_transient
from analogdx.simulation.run_decks import deck_of
from analogdx.simulation.runs import Solver

ENGINES = pytest.mark.parametrize("engine", ["ngspice", "linear"])
QUIET = "instrument: {jitter: 0, noise: {voltage: 1m}}\n"
PULSES, REPEATED_PWL = "PULSE(0 4 {} 1u 1u 249u 1m)", "PWL(0 4 50u 4 51u 0 800u 0 801u 4 1m 4) r=0"
RC = "t\nVin in 0 {source}\nR1 in out 1k\nC1 out 0 {farads}\n"


def circuit(engine, more, stop="1m", faults="[{parts: R1, kind: [high, low]}]"):
    head = f"netlist: rc.cir\nprobes: v(out)\nwindow: {{stop: {stop}, samples: 50}}\nruns: 4\n"
    return f"{head}engine: {engine}\nfaults: {faults}\n{more}"


@ENGINES
@pytest.mark.parametrize("source", [*map(PULSES.format, ["0", "0.8m", "7.3m"]), REPEATED_PWL])
def test_every_draw_settles_though_it_would_take_a_hundred_thousand_periods(campaign, engine, source):
    data = campaign(circuit(engine, QUIET), RC.format(source=source, farads="10m"))
    assert data.noiseless == pytest.approx(1, abs=1e-3)  # the mean of the pulses


def test_a_small_capacitor_that_spills_into_a_large_one_is_settled_with_it(campaign):
    """C2 forgets its charge within a period. The linear engine's steady state is one exact solve."""
    netlist = (
        "t\nVin in 0 PULSE(0 0.5 0 1u 1u 500u 1m)\nC1 in b 1u\nR1 b 0 22k\nE1 e 0 b 0 1\n"
        "R2 e m 4.7k\nC2 m 0 10n\nC3 m out 2.2u\nR3 out 0 22k\n"
    )
    shot, exact = (campaign(circuit(engine, QUIET), netlist).noiseless for engine in ("ngspice", "linear"))
    assert shot == pytest.approx(exact, abs=3e-4)


def test_a_pilot_that_settles_at_a_finer_step_is_not_its_own_reference(campaign):
    netlist = (
        "t\nVin in 0 PULSE(0 1 0 1u 1u 7.25m 14.5m)\nR1 in a 1.04k\nC1 a 0 6.24n\nE1 b 0 a 0 1\n"
        "C2 b c 3.2u\nR2 c 0 4.3k\nE2 d 0 c 0 1\nR3 d out 7.59k\nC3 out 0 117p\n"
    )
    yaml = "{netlist: rc.cir, probes: v(out), window: {stop: 1m, settle: true}, runs: 6, engine: %s, faults: [%s]}"
    shot, exact = (campaign(yaml % (each, "{parts: C2, kind: high}"), netlist) for each in ("ngspice", "linear"))
    assert shot.noiseless == pytest.approx(exact.noiseless, abs=0.2 * exact.meta["noise"][0])


@pytest.mark.parametrize(
    ("sign", "device", "model"),
    [
        ("", "q", "npn(cjs=2p)"),
        ("", "s q 2", "npn(ccs=2p mjs=0.4 vjs=0.6)"),
        ("", "s q area=2 m=1.5", "npn(cjs=1p mjs=0.3)"),
        ("", "s q", "npn(cjs=2p subs=-1)"),
        ("-", "s q", "pnp(cjs=2p mjs=0.3)"),
        ("-", "q", "pnp(cjs=2p mjs=0.3 subs=1)"),
    ],
)
def test_settling_keeps_the_charge_of_a_transistors_substrate(campaign, sign, device, model):
    """ngspice drops it at every restart, and C2 would add that up. The reference is one long run."""
    netlist = (
        f"t\nVcc p 0 {sign}12\nVs s 0 -3\nVin in 0 SIN({sign}1.3 0.05 5meg)\nR0 in b 2k\nQ1 c b e {device}\n"
        f"R1 p c 10k\nR2 e 0 1k\nC1 c 0 15p\nC2 c out 200p\nR3 out 0 10k\n.model q {model}\n"
    )
    yaml = circuit("ngspice", QUIET, "%s", "[{parts: R1, deviation: +20%%}]").replace("runs: 4", "runs: 1")
    settled = campaign(yaml % "400n", netlist)
    late = campaign(yaml % "40.4u, start: 40u, settle: false", netlist)
    assert settled.noiseless == pytest.approx(late.noiseless, abs=4e-4)


def test_a_line_has_filled_again_after_the_restart_before_the_window(campaign):
    netlist = "t\nVin in 0 SIN(0 1 1k)\nR1 in a 50\nT1 a 0 out 0 z0=50 td=1.3m\nR2 out 0 60\nC1 out 0 10u\n"
    yaml = circuit("ngspice", QUIET, "%s", "[{parts: R2, deviation: +20%%}]").replace("runs: 4", "runs: 1")
    settled, late = (campaign(yaml % stop, netlist) for stop in ("1m", "41m, start: 40m, settle: false"))
    assert settled.noiseless == pytest.approx(late.noiseless, abs=4e-4)


@ENGINES
def test_a_window_may_be_a_tiny_part_of_the_period(campaign, engine):
    yaml = circuit(engine, QUIET + "timeout: 5", "500u, settle: true", "[{parts: R1, value: 10meg}]")
    data = campaign(yaml, RC.format(source="PULSE(0 1 0 1n 1n 1 2)", farads="100n"))
    R, C = part_values(data, "R1", "C1")
    lowest = 1 / (1 + np.exp(np.minimum(1 / (R * C), 50)))
    assert data.noiseless[:, 0] == pytest.approx(1 - (1 - lowest) * np.exp(-data.axis / (R * C)), abs=3e-4)


@ENGINES
def test_the_generator_the_probe_and_ac_coupling_act_as_their_circuits(campaign, engine):
    bench = """\
stimulus: {resistance: 500}
spreads: {amplitude: 10%}
instrument: {jitter: 0, noise: {voltage: 1m}, coupling: ac, load: {resistance: 2k, capacitance: 1u}}
"""
    data = campaign(circuit(engine, bench, stop="20m"), RC.format(source="SIN(3 1 50 2m)", farads="1u"))
    R, C, amplitude = part_values(data, "R1", "C1", "amplitude")
    s = 2j * np.pi * 50
    gain = amplitude / (1 + (R + 500) * (1 / 2e3 + s * (C + 1e-6))) * s / (s + 2 * np.pi * 10)
    assert 0.05 < np.ptp(amplitude) < 0.2
    assert data.noiseless[:, 0] == pytest.approx(np.imag(gain * np.exp(s * (data.axis - 2e-3))), abs=3e-4)


def test_supply_temperature_and_gain_vary_from_run_to_run(campaign):
    netlist = "t\nVcc vcc 0 DC 5V\nVin in 0 SIN(0 1 1k)\nR1 vcc out 1k\nD1 out 0 d\nQ1 in in in q\n.temp 60\n"
    netlist += ".model d D(is=1e-14)\n.model q NPN\n"
    spreads = "spreads: {supply: 6%, temperature: [15, 40], transistor_gain: [-50%, +100%]}\n"
    data = campaign(circuit("auto", spreads + QUIET).replace("runs: 4", "runs: 20"), netlist)
    R, supply, celsius, gain = part_values(data, "R1", "Vcc", "temperature", "Q1.gain")
    for values, low, high in [(supply, 4.7, 5.3), (celsius, 15, 40), (gain, 50, 200)]:
        assert low <= values.min() and values.max() <= high and np.ptp(values) > 0.8 * (high - low)
    volts, ratio, thermal = data.noiseless[:, 0, :1], (celsius + 273.15) / 300.15, 8.617333e-5 * (celsius + 273.15)
    saturation = 1e-14 * ratio**3 * np.exp((ratio - 1) * 1.11 / thermal)
    assert volts == pytest.approx(thermal * np.log((supply - volts) / R / saturation), abs=2e-4)


@pytest.mark.parametrize("engine", ["ngspice", "auto"])
def test_a_faulty_amplifier_is_measured_as_after_hundreds_of_periods(workers, engine):
    bench = shipped("transistor_amplifier", workers, runs=2, engine=engine)
    chosen = ["healthy", "R4 short", "R2 high", "Q1 B-C leak"]
    bench = replace(bench, faults=[fault for fault in bench.faults if fault.label in chosen])
    data = run_campaign(bench, workers)
    for fault in bench.faults:
        setup, draws = bench.setup(fault, data.meta["noise"]), bench.draw(fault, 2, 0, "benchmark")
        patient = workers.call(run_transient, replace(setup, solver=Solver(5)), deck_of(setup, draws, 1), 0.502)
        expected = patient.at(0.5 + data.axis + draws.delays[1])
        assert np.abs(data.noiseless[data.labels == fault.label][1] - expected).max() < data.meta["noise"][0] / 2
    assert not list(campaign_notes(data.meta))


@pytest.mark.parametrize("engine", ["ngspice", "auto"])
def test_a_rectifiers_reservoir_settles_at_the_ripple_that_its_load_gives(campaign, engine):
    netlist = "t\nVin in 0 SIN(0 10 50)\nRs in a 1\nD1 a out d\nC1 out 0 10m\nR1 out 0 1k\n.model d D\n"
    data = campaign(circuit(engine, QUIET, stop="20m").replace("samples: 50", "samples: 200"), netlist)
    R, C = part_values(data, "R1", "C1")
    trace = data.noiseless[:, 0]
    assert np.ptp(trace, axis=1) == pytest.approx((trace.mean(axis=1, keepdims=True) * 0.02 / (R * C))[:, 0], rel=0.15)
    assert np.abs(trace[:, 0] - 2 * trace[:, -1] + trace[:, -2]).max() < 2e-4  # it ends where it began


@ENGINES
def test_a_source_marked_ac_without_a_size_takes_the_amplitudes_spread(campaign, engine):
    yaml = circuit(engine, QUIET + "spreads: {amplitude: 10%}")
    bare, plain = (campaign(yaml, RC.format(source=f"{ac} SIN(0 1 1k)", farads="100n")) for ac in ("AC", ""))
    assert bare.noiseless == pytest.approx(plain.noiseless, abs=1e-4)


def test_sources_that_do_not_repeat_together_are_seen_from_switch_on(build):
    netlist = RC.format(source="SIN(0 1 1k)", farads="1u") + "I1 0 out {}\n"
    yaml = circuit("auto", "stimulus: {source: Vin}", stop="5m")
    assert build(yaml, netlist.format("SIN(0 1m 2.5k)")).measurement.settle_period == pytest.approx(2e-3)
    assert build(yaml, netlist.format("PWL(0 0 3m 1m)")).measurement.settle_period is None
    with pytest.raises(AnalogdxError, match="neither repeat together"):
        build(yaml.replace("stop:", "settle: true, stop:"), netlist.format("PWL(0 0 3m 1m)"))


@ENGINES
def test_a_sweep_gives_gain_and_phase_of_voltages_and_currents(campaign, engine):
    yaml = "netlist: rc.cir\nprobes: [v(out), i(C1)]\nsweep: {start: 20, stop: 5k, points_per_decade: 5}\nruns: 5\n"
    data = campaign(yaml + f"engine: {engine}\ninstrument: {{bits: 16}}", RC.format(source="0", farads="1u"))
    drifted = np.isin(data.labels, ["healthy", "R1 high", "C1 low"])
    R, C = (values[drifted] for values in part_values(data, "R1", "C1"))
    voltage = 1 / (1 + 2j * np.pi * data.axis * R * C)
    assert (data.axis_unit, data.axis) == ("Hz", pytest.approx(20 * 10 ** (np.arange(12) / 5)))
    assert data.probes.tolist() == ["v(out) gain", "v(out) phase", "i(C1) gain", "i(C1) phase"]
    for index, expected in ((0, voltage), (2, (1 - voltage) / R)):
        assert data.noiseless[drifted, index] == pytest.approx(20 * np.log10(np.abs(expected)), abs=1e-5)
        assert data.noiseless[drifted, index + 1] == pytest.approx(np.angle(expected, deg=True), abs=1e-4)
    measured = 10 ** (data.waveforms[drifted, 0] / 20) * np.exp(1j * np.radians(data.waveforms[drifted, 1]))
    assert (measured - voltage).std() == pytest.approx(0.005 * np.sqrt(2), rel=0.15)


def test_an_open_loop_without_rails_is_clipped_and_costs_the_other_classes_no_resolution(campaign):
    netlist = f't\n.include "{ROOT}/circuits/opamps.lib"\nVin in 0 SIN(0 1 1k)\nR2 in n 10k\nR1 n out 10k\n'
    data = campaign(circuit("auto", "", faults="[{parts: R1, kind: open}]"), netlist + "X1 0 n out opamp_linear\n")
    healthy = data.labels == "healthy"
    assert np.abs(data.noiseless[~healthy]).max() > 1000
    assert np.abs(data.waveforms - data.noiseless)[healthy].max() < 0.06
    assert list(campaign_notes(data.meta)) == [
        "v(out) leaves the instrument's range, and is clipped, with R1 open (4 of 4 runs)."
    ]
