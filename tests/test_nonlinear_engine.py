"""The nonlinear engine's solver against NumPy and closed forms."""

import numpy as np
import pytest
from nonlinear_circuits import circuit, transistor_stage
from scipy.special import lambertw

from analogdx.simulation.engines.nonlinear import tape
from analogdx.simulation.engines.nonlinear.kernel import execute
from analogdx.simulation.engines.nonlinear.lanes import WIDTH
from analogdx.simulation.engines.nonlinear.tape import Signal, Stage
from analogdx.simulation.simulator import Simulator


@pytest.fixture
def simulator(build, workers):
    return lambda *texts: Simulator.prepare(build(*texts), workers, 0, "test")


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


def test_a_diode_and_a_resistor_follow_the_lambert_function(simulator):
    netlist = "t\nVin in 0 SIN(0 3 1k)\nR1 in out 1k\nD1 out 0 d\n.model d D(is=1n n=1.5)\n"
    found = simulator(circuit("{stop: 1m, samples: 100}"), netlist).selection.nominal
    drive, slope = 3 * np.sin(2 * np.pi * np.arange(100) / 100) + 1e-6, 1.5 * 0.025864917
    expected = drive - slope * lambertw(1e-6 / slope * np.exp(drive / slope)).real
    np.testing.assert_allclose(found.waveforms[0], expected, atol=0.05 * found.noise[0])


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
    assert data.meta["faults"][1]["handed_over_runs"] == np.flatnonzero(ratios < 1).tolist() != []
    assert not data.meta["faults"][0]["handed_over_runs"] + data.meta["failed_runs"]
