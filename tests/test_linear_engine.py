"""The linear engine against closed forms and against tightly stepped ngspice."""

from dataclasses import replace

import numpy as np
import pytest
from conftest import RC_NETLIST, RC_YAML, ROOT, shipped
from test_real_netlists import DECKS, bench_of

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.errors import AnalogdxError
from analogdx.simulation.batches import run_alone
from analogdx.simulation.engines.linear import solution
from analogdx.simulation.engines.linear.equations import equations_of
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.engines.selection import choose_engine, why_not_preferred
from analogdx.simulation.runs import Solver

LINEAR, NGSPICE = engine_named("linear"), engine_named("ngspice")
OPAMPS = f'.include "{ROOT}/circuits/opamps.lib"\n'
STEP = "Vin in 0 PWL(0 0 1n 1)\n"
LINEAR_DECKS = ["ng_rc", "ng_lc_bandpass", "hand_opamp_1pole", "pspice_rlc_bank"]
LINEAR_DECKS += ["lt_rc_cp1252", "lt_mdi_coupler", "lt_mc_bandpass", "lt_rlc_step"]


def circuit(window="stop: 5m, samples: 50", more=""):
    return f"netlist: rc.cir\nprobes: v(out)\nwindow: {{{window}}}\nengine: linear\n{more}"


def disagreement(bench, fault, workers, runs=1):
    """As a share of the peak, over the stable draws; None if there is none."""
    draws, setup = bench.draw(fault, runs, 0, "test"), bench.setup(fault, (np.inf,) * len(bench.probes))
    ours = run_alone(LINEAR, setup, draws, workers)
    if not ours.measured.any():
        return None
    stable = draws.take(np.flatnonzero(ours.measured))
    for level in (10, 9, 8, 7, 6):  # the finest step that ngspice can finish with
        theirs = run_alone(NGSPICE, replace(setup, solver=Solver(level)), stable, workers)
        if theirs.measured.all() and not theirs.rescued.any():
            break
    peaks = np.maximum(np.abs(theirs.waveforms).max(axis=2, keepdims=True), 1e-6)
    return (np.abs(ours.waveforms[ours.measured] - theirs.waveforms) / peaks).max()


@pytest.mark.parametrize(
    ("netlist", "expected"),
    [
        pytest.param(
            STEP + "R1 in a 1k\nC1 a 0 1u\nE1 b 0 a 0 1\nR2 b c 1k\nC2 c 0 1u\nE2 d 0 c 0 1\nR3 d out 1k\nC3 out 0 1u",
            lambda t: 1 - np.exp(-t) * (1 + t + t**2 / 2),
            id="a triple pole",
        ),
        pytest.param(
            STEP + "R1 in a 2k\nL1 a out 1\nC1 out 0 1u", lambda t: 1 - np.exp(-t) * (1 + t), id="critical damping"
        ),
        pytest.param(STEP + "L1 in out 1\nC1 out 0 1u", lambda t: 1 - np.cos(t), id="no damping"),
        pytest.param(
            STEP + "C1 in out 0.25u\nC2 out 0 0.75u\nC3 in 0 1u\nR1 out 0 1k",
            lambda t: np.exp(-t) / 4 * (t > 0),
            id="capacitor loops with the source",
        ),
        pytest.param(
            STEP + "L1 in out 0.5\nL2 out a 0.5\nR1 a 0 1k",
            lambda t: (1 - np.exp(-t) / 2) * (t > 0),
            id="inductors in series",
        ),
        pytest.param(
            STEP + "R1 in a 1k\nL1 a 0 1\nL2 out 0 4\nK1 L1 L2 1\nR2 out 0 1e12",
            lambda t: 2 * np.exp(-t) * (t > 0),
            id="a perfect transformer",
        ),
        pytest.param(
            STEP + OPAMPS + "R1 in n 1k\nC1 n out 1u\nX1 0 n out opamp_ideal", lambda t: -t, id="an ideal op-amp"
        ),
        pytest.param(STEP + "G1 0 out in 0 1m\nC1 out 0 1u", lambda t: t, id="a pure integrator"),
        pytest.param(
            "Iin 0 a PWL(0 0 1n 1m)\nVs a 0 0\nF1 0 b Vs 2\nVt b 0 0\n"
            "H1 c d Vt 1k\nVbias d 0 3\nR1 c out 1k\nC1 out 0 1u",
            lambda t: 5 - 2 * np.exp(-t),
            id="current control and a bias",
        ),
        pytest.param(
            "Vin in 0 SIN(1 2 1k 1m 500)\nR1 in out 1k\nR2 out 0 1k",
            lambda t: 0.5 + np.exp((1 - t) / 2) * np.sin(2 * np.pi * t) * (t > 1),
            id="a delayed and damped sine, and no state",
        ),
    ],
)
def test_a_hard_case_has_its_closed_form(nominal, netlist, expected):
    milliseconds = np.arange(50) / 10
    assert nominal(circuit(), f"t\n{netlist}\n")[0] == pytest.approx(expected(milliseconds), abs=3e-6)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("biquad_highpass", {}),
        ("biquad_highpass_incipient", {}),
        ("two_stage_lowpass", {}),
        ("sallen_key_bandpass", {"subcircuits": {"opamp_rails": "opamp_linear"}}),
        ("leapfrog_lowpass", {"subcircuits": {"opamp_rails": "opamp_linear"}}),
    ],
)
def test_a_shipped_circuit_agrees_with_ngspice(workers, name, changes):
    bench = shipped(name, workers, **changes)
    errors = [disagreement(bench, fault, workers) for fault in bench.faults[:: len(bench.faults) // 4]]
    assert max(error for error in errors if error is not None) < 1e-4


@pytest.mark.parametrize("name", LINEAR_DECKS)
def test_a_real_linear_netlist_agrees_with_ngspice(shared, workers, name):
    bench = bench_of(next(deck for deck in DECKS if deck["folder"] == name), workers)
    assert choose_engine(bench, workers).engine == "linear"
    assert disagreement(bench, HEALTHY, workers, runs=2) < 1e-4


def random_network(seed):
    """A resistor tree, so that every node has a level; then parts and op-amp stages anywhere."""
    rng = np.random.default_rng(seed)
    nodes, scales = ["0", "in", "out", *(f"n{n}" for n in range(rng.integers(1, 6)))], {"R": 1e3, "C": 1e-7, "L": 0.1}
    source = rng.choice(["PULSE(-1 2 50u 10u 30u 200u 600u)", "SIN(0.5 1 2k)", "PWL(0 1 0.2m -1 0.3m 2)"])
    lines = [f"Vin in 0 {source}", "Rin in out 1k"]
    lines += [f"Rt{n} {node} {rng.choice(nodes[2:n])} 2k" for n, node in enumerate(nodes) if n > 2]
    for n in range(rng.integers(3, 9)):
        kind, (a, b) = rng.choice(list("RCCL")), rng.choice(nodes, 2, replace=False)
        value = scales[kind] * 10 ** rng.uniform(-1, 1)
        lines.append(f"{kind}{n} {a} {b} {value:.3g}" + " Rser=50" * (kind == "L"))
    for n in range(rng.integers(0, 3)):
        model, (a, b) = rng.choice(["opamp_linear", "opamp_ideal"]), rng.choice(nodes[2:], 2)
        lines += [f"Ra{n} {a} j{n} 2k", f"Rf{n} j{n} o{n} {rng.uniform(1, 9):.2f}k", f"Cf{n} j{n} o{n} 20n"]
        lines += [f"X{n} 0 j{n} o{n} {model}", f"Ro{n} o{n} {b} 2k"]
    return "\n".join(["t", OPAMPS, *lines, ""])


@pytest.mark.parametrize("seed", range(16))
def test_a_random_network_agrees_with_ngspice(build, workers, seed):
    yaml = circuit("stop: 1m, samples: 100, settle: false").replace("v(out)", "[v(out), i(Rin)]")
    if seed % 4 == 3:
        yaml = yaml.replace("window: {stop: 1m, samples: 100, settle: false}", "sweep: {start: 10, stop: 1meg}")
    bench = build(yaml, random_network(seed))
    faults = [HEALTHY, *np.random.default_rng(seed).choice(bench.faults, 2)]
    errors = [error for fault in faults if (error := disagreement(bench, fault, workers)) is not None]
    assert errors and max(errors) < 1e-4


def test_the_steady_state_of_a_pulse_train_is_what_many_periods_come_to(nominal):
    netlist = random_network(1).replace("SIN(0.5 1 2k)", "PWL(0 1 0.2m -1 0.3m 2)")
    netlist = netlist.replace("PWL(0 1 0.2m -1 0.3m 2)", "PULSE(-1 2 50u 10u 30u 200u 600u)")
    late = nominal(circuit("start: 0.6, stop: 0.601, samples: 77, settle: false"), netlist)
    assert nominal(circuit("stop: 1m, samples: 77"), netlist) == pytest.approx(late, abs=1e-6)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("D1 out 0 d\n.model d D", "D1 is not a linear part"),
        ("B1 a 0 V=2*v(out)\nR2 a 0 1", "B1 is not a linear part"),
        ("R2 out 0 1k tc1=0.01", "R2"),
        ("R2 out 0 1k m=2", "R2"),
        ("R2 out 0 rm 1k\n.model rm R(tc1=0.01)", "R2"),
        ("I2 out 0 EXP(0 1m 0 1m)", "waveform of I2"),
        (".ic v(out)=1", ".ic"),
        (".options rshunt=1k", "rshunt"),
        (".tran 1u 1m uic", "initial conditions"),
    ],
)
def test_what_it_does_not_understand_goes_to_another_engine_with_the_reason(build, workers, line, reason):
    yaml, netlist = RC_YAML + "stimulus: {source: Vin}", RC_NETLIST.replace(".end", line)
    choice = choose_engine(build(yaml.replace("ngspice", "auto"), netlist), workers)
    assert choice.engine != "linear" and reason in choice.reason
    with pytest.raises(AnalogdxError, match="the linear engine cannot run this"):
        choose_engine(build(yaml.replace("ngspice", "linear"), netlist), workers)


@pytest.mark.parametrize(("nodes", "hands_over"), [(10, False), (1000, True)])
def test_a_long_ladder_goes_to_another_engine(build, nodes, hands_over):
    rungs = "".join(f"R{n} n{n} n{n + 1} 1k\nC{n} n{n + 1} 0 1n\n" for n in range(nodes))
    bench = build(RC_YAML.replace("v(out)", "v(n1)"), f"t\nVin n0 0 PWL(0 0 1u 1)\n{rungs}")
    assert ("slower than ngspice" in why_not_preferred(LINEAR, bench.setup(HEALTHY))) == hands_over


def large_network(kind):
    """Return a netlist of some 80 states, whose lines are in a random order."""
    sections = {
        "ladder": "R{k} n{k} m{k} 20\nL{k} m{k} n{next} 1m\nC{k} n{next} 0 10n",
        "cascade": "R{k} n{k} m{k} 2k\nC{k} m{k} bias 1n\nX{k} m{k} n{next} n{next} opamp_linear",
        "bus": "R{k} n{k} n{next} 100\nRb{k} n{k} m{k} 1k\nC{k} m{k} 0 10n\nCb{k} m{k} n0 1n",
    }
    lines = "\n".join(sections[kind].format(k=k, next=k + 1) for k in range(41)).splitlines()
    np.random.default_rng(0).shuffle(lines)
    sources = "Vin n0 0 PULSE(-1 2 50u 1u 3u 200u 617.3u)\nVb bias 0 1\nRo n41 out 1\nRl out bias 10k"
    return "\n".join(["t", OPAMPS, sources, *lines, ""])


@pytest.mark.parametrize("kind", ["ladder", "cascade", "bus"])
@pytest.mark.parametrize("settle", ["true", "false"])
def test_a_large_circuit_gives_the_same_with_sparse_matrices_as_with_full_ones(build, monkeypatch, kind, settle):
    bench = build(circuit(f"stop: 1m, samples: 70, settle: {settle}", "stimulus: {source: Vin}"), large_network(kind))
    for fault in bench.faults[:: len(bench.faults) // 3]:
        setup, draws = bench.setup(fault), bench.draw(fault, 2, 0, "test")
        assert equations_of(setup, setup.deck, {})[0].physical_states >= solution.FEWEST_SPARSE
        sparse, stable = solution.respond(setup, draws)
        with monkeypatch.context() as patch:
            patch.setattr(solution, "FEWEST_SPARSE", 1000)
            np.testing.assert_allclose(sparse, solution.respond(setup, draws)[0], rtol=0, atol=1e-9)
        assert stable.all() and (fault.changes or np.ptp(sparse) > 0.1)


def test_a_large_circuit_agrees_with_ngspice_and_has_its_neighbours_side_by_side(build, workers):
    bench = build(circuit("stop: 1m, settle: false", "stimulus: {source: Vin}"), large_network("ladder"))
    assert disagreement(bench, HEALTHY, workers) < 1e-4
    equations, _ = equations_of(bench.setup(HEALTHY), bench.deck, {})
    sections = [int(name[2:]) for name in equations.states[: equations.physical_states]]
    assert np.abs(np.diff(sections)).max() == 1


def test_auto_records_its_check_and_gives_up_a_class_that_fails_it(campaign, monkeypatch):
    yaml = RC_YAML.replace("ngspice", "auto")
    checked = campaign(yaml)
    assert checked.meta["engine"]["name"] == "linear"
    assert all(0 < fault["method"]["error"] <= 0.2 for fault in checked.meta["faults"])

    real = solution.respond

    def wrong_above(ohms):
        def respond(setup, draws):
            waveforms, stable = real(setup, draws)
            return waveforms + 0.01 * (draws.values[:, 0, None, None] > ohms), stable

        return respond

    monkeypatch.setattr(solution, "respond", wrong_above(1400))
    data = campaign(yaml)
    assert [fault["method"]["engine"] for fault in data.meta["faults"]] == ["linear", "ngspice", "linear"]
    assert data.noiseless == pytest.approx(checked.noiseless, abs=1e-3)
    monkeypatch.setattr(solution, "respond", wrong_above(0))
    assert "from ngspice" in campaign(yaml).meta["engine"]["reason"]
