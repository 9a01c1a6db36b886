"""The nonlinear engine's devices against numerical derivatives and finely stepped ngspice."""

import operator

import numpy as np
import pytest
from nonlinear_circuits import TRANSFORMER, circuit, errors_against_ngspice, transistor_stage

from analogdx.errors import AnalogdxError
from analogdx.simulation.engines.base import ERROR_SHARE_OF_NOISE
from analogdx.simulation.engines.nonlinear.elements import CircuitEquations
from analogdx.simulation.engines.nonlinear.tape import Operation, Signal
from analogdx.simulation.simulator import Simulator


@pytest.fixture
def simulator(build, workers):
    return lambda *texts: Simulator.prepare(build(*texts), workers, 0, "test")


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


def test_initial_conditions_and_ac_parts_are_read(build):
    netlist = (
        "t\nVin in 0 DC 2 AC 3 90 SIN(0 1 1k)\nR1 in out 1k\nC1 out 0 1u IC=2\nC2 out a 1u\nL1 a 0 1m IC=3m\n"
        "L2 b 0 4m\nK1 L1 L2 0.5\nI1 0 b AC\nD1 b 0 d\n.model d D(rs=1)\n.ic v(out)=1.5 v(a)=-1m\n.nodeset v(b)=2\n"
    )
    equations = CircuitEquations(build(circuit("{stop: 1m}"), netlist).deck, (), at_dc=True)
    out, a, b, source, inner = map(equations.indices.get, ("out", "a", "b", "vin#branch", "d1#0"))
    assert (equations.held, equations.guesses) == ({out: 1.5, a: -1e-3}, {b: 2.0})
    assert [each.stated for each in equations.storages[:4]] == pytest.approx([2e-6, None, -3e-6, -3e-6])
    assert equations.outer_nodes == {inner: b}
    assert equations.small_signal == {source: [pytest.approx((0, -3))], b: [(-1, 0)]}
    assert equations.currents[source][-1] == -2
