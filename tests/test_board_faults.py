"""The faults of real boards: each against plain ngspice, on a netlist whose text is edited to have that fault."""

import numpy as np
import pytest

from analogdx.circuit.faults.kinds import change_type
from analogdx.config.circuit import load_circuit
from analogdx.simulation import ngspice
from analogdx.simulation.batches import run_alone
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.engines.selection import first_choice
from analogdx.simulation.responses import frequency_responses
from analogdx.simulation.testbench import Testbench

# Both op-amps are followers, so two pins share a net. X1's model has a formula, and uses ground beside its own pin.
BOARD = """\
a board with one of everything
VCC vcc 0 DC 9
VIN in 0 SIN(0 1 1k)
C1 in b 1u
R1 vcc b 47k
R2 b 0 33k
Q1 c b e npn
R3 vcc c 1k
R4 e 0 1k
C2 vcc k 10u
R5 k 0 1k
R6 vcc z 1k
D1 0 z zener
RA c w 3k
RB w z 7k
R7 w 0 20k
X1 w o vcc 0 o amp
R8 o m 1k
X2 m out out ideal
R9 out 0 2k
R10 m 0 5k
.model npn NPN(Bf=150 Br=3)
.model zener D(Bv=5.1 Rs=5)
.subckt amp 1 2 3 4 5 params: gain=20
Ri 1 2 100k
Rup 3 mid 10k
Rdown mid 4 20k
Rg mid 0 1meg
Bo x 0 V=v(mid)+3*tanh(gain*v(1,2)/3)
Ro x 5 100
.ends
.subckt ideal plus minus out
Ri plus minus 100k
E1 x 0 plus minus 100
Ro x out 10
.ends
"""
NETS = ["b", "c", "k", "z", "w", "o", "out", "vcc"]
CIRCUIT = f"""\
netlist: rc.cir
probes: [{", ".join(f"v({net})" for net in NETS)}]
window: {{stop: 1m, samples: 20, settle: false}}
instrument: {{jitter: 0}}
potentiometers: [[RA, RB]]
faults:
  - {{parts: electrolytics, kind: [dried, reversed]}}
  - {{parts: junctions, kind: [reversed, turned, rotated]}}
  - {{parts: [R4, RA], kind: [decade, open], rare: true}}
  - {{parts: D1.bv, kind: low}}
  - {{parts: subcircuits}}
  - {{parts: rails, kind: [missing, sagging, weak]}}
  - {{neighbours: others, rare: true}}
"""
X1, X2 = "X1 w o vcc 0 o amp", "X2 m out out ideal"
# A fault's label, the line that it replaces, and the new lines. {0} and {1} are the values that were drawn.
EDITS = [
    ("C1 dried", "C1 in b 1u", "C1 in s {0}\nRs s b {1}"),
    ("C2 reversed", "R5 k 0 1k", "R5 k 0 1k\nBleak vcc k I=max(v(vcc,k)-{1},0)/{0}"),
    ("D1 reversed", "D1 0 z", "D1 z 0"),
    ("D1.bv low", "Bv=5.1", "Bv={0}"),
    ("Q1 C-E turned", "Q1 c b e", "Q1 e b c"),
    ("Q1 B-E turned", "Q1 c b e", "Q1 c e b"),
    ("Q1 C-B-E rotated", "Q1 c b e", "Q1 b e c"),
    ("R4 x10", "R4 e 0 1k", "R4 e 0 10k"),
    ("RA+RB x0.1", "RA c w 3k\nRB w z 7k", "RA c w 300\nRB w z 700"),
    ("RA+RB wiper open", "RA c w 3k\nRB w z 7k", "RA c t 3k\nRB t z 7k\nRo t w {0}"),
    ("e-z bridge", "R5 k 0 1k", "R5 k 0 1k\nRbridge z e {0}"),
    ("X1 dead", X1, ""),
    ("X1 stuck high", X1, "Rs o vcc {0}"),
    ("X1 pin 2 open", X1, "X1 w cut vcc 0 o amp\nRo cut o {0}"),
    ("X1 pin 4 open", X1, "X1 w o vcc cut o amp\nRo cut 0 {0}"),
    ("X1 pin 5 open", X1, "X1 w o vcc 0 cut amp\nRo cut o {0}"),
    ("X2 stuck high", X2, "Rs out vcc {0}"),
    ("X2 stuck low", X2, "Rs out 0 {0}"),
    ("VCC missing", "VCC vcc 0 DC 9", "VCC cut 0 DC 9\nRo cut vcc {0}"),
    ("VCC weak", "VCC vcc 0 DC 9", "VCC cut 0 DC 9\nRo cut vcc {0}"),
    ("VCC sagging", "DC 9", "DC {0}"),
]


@pytest.fixture(scope="module")
def board(tmp_path_factory, workers):
    folder = tmp_path_factory.mktemp("board")
    (folder / "rc.cir").write_text(BOARD)
    (folder / "rc.yaml").write_text(CIRCUIT)
    return Testbench.build(load_circuit(folder / "rc.yaml"), workers)


def plain_response(workers, netlist, nets, times):
    vectors = workers.call(ngspice.run, f"{netlist}.options reltol=1e-5\n.tran 1u 1m\n.end\n")
    return np.array([np.interp(times, vectors["time"], vectors[net]) for net in nets])


def typical_run(bench, label, engine, workers, **values):
    """Return the response of a fault at the middle of its ranges, and the values of its changes."""
    [fault] = (each for each in (*bench.faults, *bench.rare_faults) if each.label == label)
    draws = bench.population.typical(fault)
    for name, value in values.items():
        draws.values[0, draws.parts.index(name)] = value
    setup = bench.setup(fault, (1e-3,) * len(bench.probes))
    runs = run_alone(engine_named(engine), setup.with_solver(level=4), draws, workers)
    assert runs.measured.all() and not runs.handed_over.any()
    assert all(change_type(change.describe()).kind == change.kind for change in fault.changes)
    return runs.waveforms[0], [draws.values[0, draws.parts.index(each.parameter.name)] for each in fault.changes]


@pytest.fixture(scope="module")
def healthy_response(board, workers):
    return plain_response(workers, BOARD, NETS, board.measurement.axis)


@pytest.mark.parametrize(("label", "old", "new"), EDITS, ids=[each[0] for each in EDITS])
def test_a_fault_gives_what_the_edited_netlist_gives(board, workers, healthy_response, label, old, new):
    ours, values = typical_run(board, label, "nonlinear", workers)
    assert BOARD.count(old) == 1
    expected = plain_response(workers, BOARD.replace(old, new.format(*values)), NETS, board.measurement.axis)
    np.testing.assert_allclose(ours, expected, atol=0.01)
    np.testing.assert_allclose(typical_run(board, label, "ngspice", workers)[0], expected, atol=0.01)
    assert np.abs(expected - healthy_response).max() > 0.05


@pytest.mark.parametrize(("label", "old", "new"), [each for each in EDITS if each[0] in ("X1 dead", "X1 pin 2 open")])
def test_a_subcircuits_fault_stays_when_its_parameters_vary(build, workers, label, old, new):
    bench = build(CIRCUIT + "tolerances: {parts: {X1.gain: 10%, X1.Rup: 10%}}\n", BOARD)
    ours, values = typical_run(bench, label, "nonlinear", workers, **{"X1.gain": 21.0, "X1.Rup": 11e3})
    edited = BOARD.replace("gain=20", "gain=21").replace("mid 10k", "mid 11k").replace(old, new.format(*values))
    np.testing.assert_allclose(ours, plain_response(workers, edited, NETS, bench.measurement.axis), atol=0.01)


FILTER = "t\nVin in 0 SIN(4 1 1k)\nR1 in a 1k\n{capacitor} 1u\nE1 out 0 a out 1e5\nR2 out 0 1k\n"
FILTER_CIRCUIT = """\
netlist: rc.cir
probes: [v(a), v(out)]
window: {stop: 1m, samples: 20, settle: false}
instrument: {jitter: 0}
faults: [{parts: C1, kind: [dried, reversed]}, {parts: subcircuits, kind: [dead, stuck]}, {neighbours: [a, out]}]
runs: 3
"""


@pytest.mark.parametrize("capacitor", ["C1 a 0", "C1 0 a"])
def test_a_reversed_capacitor_leaks_whichever_way_the_netlist_has_it(build, workers, capacitor):
    netlist = FILTER.format(capacitor=capacitor)
    bench = build(FILTER_CIRCUIT, netlist)
    ours, (ohms, knee) = typical_run(bench, "C1 reversed", "nonlinear", workers)
    expected = plain_response(workers, f"{netlist}Rl a k {ohms}\nVk k 0 {knee}\n", ["a"], bench.measurement.axis)
    np.testing.assert_allclose(ours[:1], expected, atol=0.005)


def test_an_ideal_opamp_on_a_board_without_rails_sticks_at_a_drawn_level(build, workers):
    bench = build(FILTER_CIRCUIT, FILTER.format(capacitor="C1 a 0"))
    for label, sign in (("E1 stuck high", 1), ("E1 stuck low", -1)):
        ours, (ohms, volts) = typical_run(bench, label, "linear", workers)
        assert 3 < sign * volts < 18
        assert ours[1] == pytest.approx(volts * 1e3 / (1e3 + ohms), rel=1e-5)


def test_only_the_nonlinear_class_of_a_linear_circuit_leaves_the_linear_engine(build, workers):
    bench = build(FILTER_CIRCUIT, FILTER.format(capacitor="C1 a 0"))
    data = run_campaign(bench, workers)
    engines = {fault["label"]: fault["method"]["engine"] for fault in data.meta["faults"]}
    assert engines.pop("C1 reversed") == "nonlinear" and set(engines.values()) == {"linear"}
    assert len(data.labels) == 3 * len(bench.faults)
    assert np.isfinite(frequency_responses(bench, first_choice(bench, workers), workers)[1]).all()
