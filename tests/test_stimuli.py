"""Stimuli out of the ordinary, and circuits that have none."""

import numpy as np
import pytest
from conftest import part_values

from analogdx.errors import AnalogdxError

TANK = "t\nL1 out a 1m\nR1 a 0 4\nC1 out 0 1u IC=2\n"
WINDOW = "netlist: rc.cir\nprobes: v(out)\ninstrument: {jitter: 0}\nwindow: {stop: 1m, samples: 50, "


@pytest.mark.parametrize("engine", ["ngspice", "linear"])
def test_a_sine_with_a_negative_delay_is_under_way_at_switch_on(nominal, engine):
    netlist = "t\nVin in 0 SIN(1 2 3k -0.1m 500 30)\nR1 in out 1k\nR2 out 0 1k\n"
    since = np.arange(50) * 2e-5 + 1e-4
    expected = 0.5 + np.exp(-500 * since) * np.sin(2 * np.pi * 3e3 * since + np.pi / 6)
    assert nominal(f"{WINDOW}settle: false}}\nengine: {engine}", netlist)[0] == pytest.approx(expected, abs=3e-3)


def test_a_tank_rings_down_without_a_source(campaign):
    data = campaign(WINDOW + "initial_conditions: true}\nfaults: [{parts: R1, kind: high}]\nruns: 2", TANK)
    ohms, henries, farads = part_values(data, "R1", "L1", "C1")
    decay = ohms / (2 * henries)
    speed = np.sqrt(1 / (henries * farads) - decay**2)
    expected = 2 * np.exp(-decay * data.axis) * (np.cos(speed * data.axis) + decay / speed * np.sin(speed * data.axis))
    assert data.noiseless[:, 0] == pytest.approx(expected, abs=0.01)


def test_initial_conditions_that_would_be_ignored_are_pointed_out(build):
    with pytest.raises(AnalogdxError, match=r"set window\.initial_conditions"):
        build(WINDOW + "}", TANK)


def test_a_burst_can_settle_only_if_it_outlasts_the_window(build):
    netlist = "t\nVin in 0 PULSE(0 1 0 1u 1u 50u 100u {})\nR1 in out 1k\nC1 out 0 1u\n"
    assert build(WINDOW + "settle: true}", netlist.format(10)).measurement.settle_period == pytest.approx(1e-4)
    with pytest.raises(AnalogdxError, match="nothing to settle to"):
        build(WINDOW + "settle: true}", netlist.format(9))
