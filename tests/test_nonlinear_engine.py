"""The nonlinear engine against NumPy, numerical derivatives, a closed form and finely stepped ngspice."""

import operator
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import lambertw

from analogdx.errors import AnalogdxError
from analogdx.simulation.engines.base import ERROR_SHARE_OF_NOISE, Pilots
from analogdx.simulation.engines.ngspice.comparison import error_against_ngspice
from analogdx.simulation.engines.nonlinear import tape
from analogdx.simulation.engines.nonlinear.elements import CircuitEquations
from analogdx.simulation.engines.nonlinear.kernel import execute
from analogdx.simulation.engines.nonlinear.lanes import WIDTH
from analogdx.simulation.engines.nonlinear.tape import Operation, Signal, Stage
from analogdx.simulation.runs import Outcome
from analogdx.simulation.simulator import Simulator

HEAD = "netlist: rc.cir\nengine: nonlinear\nprobes: [v(out)]\n"


def circuit(window, faults="[{parts: R1, kind: [high, open]}]", more=""):
    return f"{HEAD}window: {window}\nfaults: {faults}\n{more}"


def transistor_stage(seed):
    """A stage that clips, with a zener across its output, and random model cards with every parameter in use."""
    rng = np.random.default_rng(seed)

    def card(**ranges):
        return " ".join(
            f"{name.strip('_')}={low * (high / low) ** rng.random():.4g}" for name, (low, high) in ranges.items()
        )

    sign, kind, zener = (1, "NPN", "0 out") if seed % 2 else (-1, "PNP", "out 0")
    transistor = card(
        is_=(1e-16, 1e-12), bf=(30, 500), br=(0.5, 10), nf=(1, 1.1), nr=(1, 1.1), vaf=(10, 150), var=(5, 50),
        ikf=(3e-3, 1), ikr=(1e-3, 0.1), ise=(1e-15, 1e-12), ne=(1.3, 2), isc=(1e-15, 1e-12), nc=(1.3, 2),
        rb=(30, 300), rbm=(1, 20), re=(0.1, 5), rc=(0.5, 50), cje=(5e-12, 1e-10), vje=(0.6, 0.9), mje=(0.25, 0.5),
        cjc=(2e-12, 5e-11), vjc=(0.4, 0.8), mjc=(0.25, 0.5), xcjc=(0.3, 1), tf=(3e-10, 2e-8), xtf=(0.5, 10),
        vtf=(2, 10), itf=(0.01, 0.5), tr=(1e-8, 3e-7), xtb=(0.5, 2), xti=(2, 4), eg=(1, 1.2), fc=(0.4, 0.8),
        **({"irb": (1e-5, 1e-3)} if seed % 4 < 2 else {"nk": (0.4, 0.9)}),
    )  # fmt: skip
    diode = card(
        is_=(1e-15, 1e-8), n=(1, 2), rs=(0.1, 30), bv=(4, 7), ibv=(1e-5, 5e-3), cjo=(5e-12, 2e-10), vj=(0.4, 1),
        m=(0.25, 0.6), tt=(1e-9, 1e-7), eg=(0.7, 1.2), xti=(2, 4), fc=(0.4, 0.8),
    )  # fmt: skip
    return (
        f"stage\nVcc vcc 0 {9 * sign}\nVin in 0 SIN(0 0.8 200k)\nC1 in b 2.2n\nR1 vcc b 47k\nR2 b 0 10k\n"
        "R3 vcc out 2.2k\n"
        f"R4 e 0 220\nQ1 out b e q\nD1 {zener} d\nD2 b e d 3\n.model q {kind}({transistor})\n.model d D({diode})\n"
    )


TRANSFORMER = """\
A transformer, a rectifier, and every kind of controlled source
Vin in 0 PULSE(-3 3 10u 20u 5u 80u 200u)
R1 in p 22
L1 p 0 5m
L2 s 0 20m
R5 s 0 2k
K1 L1 L2 0.95
D1 s a d
Vm a raw 0
C1 raw 0 4.7u
R2 raw 0 1k
E1 sum 0 POLY(2) raw 0 p 0 0.1 0.5 0.2 0.03 -0.02 0.01
F1 0 f Vm 0.1
R3 f 0 330
H1 h 0 Vm 10
G1 0 f h 0 1m
B1 o 0 V=2*tanh(v(sum)/2) - uramp(v(f)-1)/3 + 5*abs(i(Vm)) + min(v(p,s), 0.5)*cos(v(h))/9
R4 o out 1k
C2 out 0 2.2n
.model d D(is=2n n=1.7 rs=0.5 cjo=10p)
"""


@pytest.fixture
def simulator(build, workers):
    return lambda *texts: Simulator.prepare(build(*texts), workers, 0, "test")


def errors_against_ngspice(simulator, waited=0.0):
    """Return the error of one new draw of each class, as a share of the noise. ngspice settles by waiting, if asked."""
    testbench, nominal, errors = simulator.testbench, simulator.selection.nominal, []
    for index, fault in enumerate(testbench.faults):
        draws = testbench.draw(fault, 1, 0, "unseen")
        runs, _ = simulator.run([(index, draws)])
        assert (simulator.methods[index].engine, runs.rescued[0], runs.outcomes[0]) == (
            "nonlinear",
            False,
            Outcome.FINE,
        )
        setup, window = testbench.setup(fault, nominal.noise), testbench.measurement
        if waited:
            setup = replace(
                setup, measurement=replace(window, start=waited, stop=waited + window.stop, settle_period=None)
            )
        pilots = Pilots(setup, draws, 0.0, nominal.limits)
        errors.append(simulator.workers.call(error_against_ngspice, pilots, 0, runs.waveforms[0]))
    return errors


@pytest.mark.parametrize(
    ("function", "expected", "places"),
    [
        (tape.exp, np.exp, np.linspace(-290, 290, WIDTH)),
        (tape.log, np.log, np.geomspace(1e-200, 1e200, WIDTH)),
        (tape.log, np.log, np.linspace(0.6, 1.5, WIDTH)),
        (tape.sin, np.sin, np.linspace(-40, 40, WIDTH)),
        (
            lambda x: tape.select(x - 1.0, 3.0 - x * x, 2.0 / x),
            lambda x: np.where(x > 1, 3 - x * x, 2 / x),
            np.arange(WIDTH) - 4.5,
        ),
    ],
)
def test_recorded_arithmetic_gives_numpys_results(function, expected, places):
    recorder = tape.Tape()
    result = function(given := recorder.input(Stage.ITERATION))
    stages, numbers = recorder.assemble([given, result], {})
    registers = np.zeros((32, WIDTH))
    for value, number in numbers.items():
        registers[number] = places if isinstance(value, Signal) else value
    execute(stages[Stage.ITERATION], registers)
    np.testing.assert_allclose(registers[numbers[result]], expected(places), rtol=1e-11)


def evaluate(value, known):
    """Return a node's value in plain Python, given that of each input."""
    plain = {
        Operation.ADD: operator.add, Operation.SUBTRACT: operator.sub, Operation.MULTIPLY: operator.mul,
        Operation.DIVIDE: operator.truediv, Operation.EXP: lambda x: np.exp(min(x, 300)), Operation.SIN: np.sin,
        Operation.LOG: lambda x: np.log(max(x, 1e-300)), Operation.SQRT: np.sqrt,
        Operation.SELECT: lambda a, b, c: b if a > 0 else c, Operation.INPUT: lambda: 1.0,
    }  # fmt: skip
    if isinstance(value, Signal) and value not in known:
        known[value] = plain[value.operation](*(evaluate(each, known) for each in value.operands))
    return known.get(value, value)


@pytest.mark.parametrize(
    "netlist", [transistor_stage(0), transistor_stage(3), TRANSFORMER], ids=["pnp", "npn", "sources"]
)
def test_every_derivative_is_the_numerical_one(build, netlist):
    equations = CircuitEquations(build(circuit("{stop: 10u}"), netlist).deck, ())
    size, rng = len(equations.unknowns), np.random.default_rng(0)

    def state(x):
        return dict(zip([*equations.unknowns, *equations.previous], [*x, *x], strict=True))

    def values(x):
        known = state(x)
        functions = [
            *(sum(equations.currents[row]) for row in range(size)),
            *(each.value for each in equations.storages),
        ]
        return np.array([evaluate(each, known) for each in functions])

    for x in rng.uniform(-0.4, 0.4, (8, size)) - np.outer([0, 6, -6, 0] * 2, np.arange(size) == equations.index("out")):
        known = state(x)
        slopes = [
            [sum(equations.conductances.get((row, column), [0.0])) for column in range(size)] for row in range(size)
        ]
        slopes += [[each.gradient.get(column, 0.0) for column in range(size)] for each in equations.storages]
        exact = np.array([[evaluate(each, known) for each in row] for row in slopes])
        numerical = np.array([values(x + step) - values(x - step) for step in 1e-6 * np.eye(size)]).T / 2e-6
        assert (
            np.abs(exact - numerical) <= 1e-5 * np.abs(exact) + 1e-7 * np.abs(exact).max(axis=1, keepdims=True)
        ).all()


def test_a_diode_and_a_resistor_follow_the_lambert_function(simulator):
    netlist = "t\nVin in 0 SIN(0 3 1k)\nR1 in out 1k\nD1 out 0 d\n.model d D(is=1n n=1.5)\n"
    found = simulator(circuit("{stop: 1m, samples: 100}"), netlist).selection.nominal
    drive, slope = 3 * np.sin(2 * np.pi * np.arange(100) / 100) + 1e-6, 1.5 * 0.025864917
    expected = drive - slope * lambertw(1e-6 / slope * np.exp(drive / slope)).real
    np.testing.assert_allclose(found.waveforms[0], expected, atol=0.05 * found.noise[0])


@pytest.mark.parametrize("seed", range(4))
def test_random_model_cards_at_any_temperature_agree_with_ngspice(simulator, seed):
    window = f"{{stop: 10u, samples: 100, settle: {seed < 2}}}"
    text = circuit(window, "[{parts: Q1.gain, kind: low}]", "spreads: {temperature: [-20, 100], amplitude: 10%}")
    assert (
        max(errors_against_ngspice(simulator(text, transistor_stage(seed)), 150e-6 * (seed < 2)))
        <= ERROR_SHARE_OF_NOISE
    )


@pytest.mark.parametrize("settles", [False, True])
def test_coupled_inductors_and_controlled_sources_agree_with_ngspice(simulator, settles):
    text = circuit(f"{{stop: 400u, samples: 80, settle: {settles}}}", "[{parts: C1, kind: low}]")
    assert max(errors_against_ngspice(simulator(text, TRANSFORMER))) <= ERROR_SHARE_OF_NOISE


@pytest.mark.parametrize("settles", [False, True])
def test_a_run_does_not_depend_on_the_others_in_its_batch(simulator, settles):
    found = simulator(circuit(f"{{stop: 10u, samples: 50, settle: {settles}}}"), transistor_stage(1))
    draws = found.testbench.draw(found.testbench.faults[1], 3 * WIDTH, 0, "batch")
    together, _ = found.run([(1, draws)])
    for rows in ([40], [47, 3, 20]):
        np.testing.assert_array_equal(found.run([(1, draws.take(rows))])[0].waveforms, together.waveforms[rows])


def test_a_board_that_leaves_its_operating_point_goes_to_ngspice_and_the_data_set_says_so(campaign):
    """Below 1 kΩ, R1 gives the comparator so much positive feedback that it latches."""
    netlist = "t\nVin in 0 PULSE(0 1 10u 1u 1u 1 2)\nR2 in p 1k\nR1 out p 10k\nC1 p 0 1n\nB1 out 0 V=5*tanh(0.4*v(p))\n"
    data = campaign(circuit("{stop: 40u, samples: 20}", "[{parts: R1, between: [-60%, -95%]}]", "runs: 30"), netlist)
    ratios = np.divide(*(data.values[data.labels != "healthy", list(data.parts).index(name)] for name in ("R1", "R2")))
    assert data.meta["faults"][1]["rescued_runs"] == np.flatnonzero(ratios < 1).tolist() != []
    assert not data.meta["faults"][0]["rescued_runs"] + data.meta["failed_runs"]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("J1 out in 0 j\n.model j NJF", "no model of J1"),
        ("D1 out 0 d\n.model d D(isr=1n)", "the parameter 'isr' of D1"),
        ("D1 out 0 d m=2\n.model d D", "all of D1"),
        ("D1 out 0 d\n.model d D(is={1n*(1+temper/9)})", "all of D1"),
        ("Q1 out in 0 q 2\n.model q NPN", "the area of Q1"),
        ("B1 out 0 I=1m*u(v(in)-0.5)", "the formula of B1"),
        ("R3 out 0 1k tc1=0.01", "all of 'R3"),
        (".options gmin=1n", "the card"),
    ],
)
def test_what_the_engine_does_not_understand_is_refused_by_name(simulator, lines, cause):
    netlist = f"t\nVin in 0 SIN(0 1 1k)\nR1 in out 1k\nR2 out 0 1k\n{lines}\n"
    with pytest.raises(AnalogdxError, match=f"the nonlinear engine cannot run this: .*{cause}"):
        simulator(circuit("{stop: 1m}"), netlist)
