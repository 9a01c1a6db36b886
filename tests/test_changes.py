"""Each kind of change: its edit against Ohm's law in plain ngspice, and the record that data sets keep of it."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from analogdx.circuit.draws import Population
from analogdx.circuit.faults.change import Change
from analogdx.circuit.faults.fault import HEALTHY, Fault
from analogdx.circuit.faults.kinds import WIRING_CHANGES, Kind, change_type
from analogdx.circuit.faults.value_changes import Drift, ScaleValue, SetValue
from analogdx.circuit.faults.wiring_changes import Leak, Open, Short
from analogdx.circuit.netlist.listing import read_listing
from analogdx.circuit.parameters import InstanceParameter, Parameter, value_of
from analogdx.circuit.tolerances import Variation
from analogdx.errors import AnalogdxError
from analogdx.simulation import ngspice
from analogdx.simulation.campaign import run_campaign

DIVIDER = read_listing(["v1 in 0 1", "r1 in out 1k", "r2 out 0 2k"], {"r2": "R2"})
LOWER = DIVIDER.part("R2")
R2 = value_of(LOWER)
HEALTHY_R2 = Variation.around(R2, 0.05)


def parallel(first, second):
    return first * second / (first + second)


def operating_point(deck):
    return ngspice.run(deck.with_cards(".op").text())


@pytest.mark.parametrize(
    ("change", "label", "mildest_ohms", "ohms_at_500"),
    [
        (SetValue.by_deviation(R2, 0.5), "R2+50%", 3e3, 500),
        (SetValue.at(R2, 4.7e3), "R2=4.7k", 4.7e3, 500),
        (SetValue.between(R2, (-0.8, -0.1)), "R2-10%..-80%", 1.8e3, 500),
        (ScaleValue.by_deviation(R2, -0.5), "R2-50%", 1e3, 500),
        (Drift.beyond(HEALTHY_R2, "high"), "R2 high", 2.1e3, 500),
        (Drift.beyond(HEALTHY_R2, "low"), "R2 low", 1.9e3, 500),
        (next(Open.faults_of(LOWER)).changes[0], "R2 open", 2e3 + 1e7, 2.5e3),
        (next(Short.faults_of(LOWER)).changes[0], "R2 short", parallel(2e3, 10), 400),
        (next(Leak.faults_of(LOWER)).changes[0], "R2 leak", parallel(2e3, 1e6), 400),
    ],
)
def test_an_edit_gives_the_divider_the_resistance_that_it_should(workers, change, label, mildest_ohms, ohms_at_500):
    volts = [workers.call(operating_point, change.apply(DIVIDER, value))["out"][0] for value in (None, 500)]
    assert volts == pytest.approx([ohms / (1e3 + ohms) for ohms in (mildest_ohms, ohms_at_500)], rel=1e-8)
    assert change.label == label
    assert change_type(change.describe()) is type(change)


def test_each_fault_of_a_transistor_is_at_the_pins_of_its_label():
    deck = read_listing(["q1 c b e npn", ".model npn npn"], {})
    found = {}
    for fault in (fault for kind in (Open, Short, Leak) for fault in kind.faults_of(deck.part("q1"))):
        [resistor] = (part for part in fault.rewire(deck).elements.values() if part.kind == "r")
        found[fault.label] = "-".join(sorted(node.upper() for node in resistor.nodes if len(node) == 1))
    assert len(found) == 9
    assert all(label.split()[1] == pins for label, pins in found.items())


@pytest.mark.parametrize(
    ("change", "record"),
    [
        (SetValue.at(R2, 500.0), ("set", "low", (), "R2", (500, 500))),
        (ScaleValue.by_deviation(R2, 0.5), ("scale", "high", (), "R2", (3e3, 3e3))),
        (Drift.beyond(HEALTHY_R2, "low"), ("log_range", "low", (), "R2", (1.9e3, 200))),
        (Open.at_pins("R2 open", LOWER, (0,)), ("open", "open", (0,), "open resistance", (1e7, 1e9))),
        (Short.at_pins("R2 short", LOWER, (0, 1)), ("short", "short", (0, 1), "short resistance", (10, 0.01))),
        (Leak.at_pins("R2 leak", LOWER, (0, 1)), ("leak", "short", (0, 1), "R2 leak", (1e6, 1e3))),
    ],
)
def test_the_stored_record_stays_as_released(change, record):
    keys = ("kind", "direction", "pins", "parameter", "values")
    assert change.describe() == {"target": "R2", "unit": "Ω", **dict(zip(keys, record, strict=True))}


def test_a_deviation_is_scaled_on_the_scale_of_its_distribution():
    short = Short.at_pins("R2 short", LOWER, (0, 1))
    fault = Fault("f", (SetValue.between(R2, (0.1, 0.5)), Drift.beyond(HEALTHY_R2, "low"), short))
    linear, logarithmic, unchanged = fault.with_deviation_scaled(2).changes
    assert linear.values == pytest.approx((2.4e3, 4e3))
    assert logarithmic.values == pytest.approx((2e3 * 0.95**2, 20))
    assert unchanged == short


def test_only_a_part_that_is_set_to_one_value_has_an_exact_one():
    others = SetValue.between(R2, (0.1, 0.5)), ScaleValue.by_deviation(R2, 0.5), Open.at_pins("f", LOWER, (0,), [1e9])
    assert SetValue.by_deviation(R2, 0.5).exact_value == 3e3
    assert [change.exact_value for change in others] == [None] * 3


def test_every_wiring_change_has_a_word_in_a_rule():
    assert {each.rule_word() for each in WIRING_CHANGES} <= set(get_args(Kind))
    with pytest.raises(AnalogdxError, match="unknown kind of fault 'opne'"):
        change_type({"kind": "opne"})


def test_a_subcircuits_parameter_is_not_passed_over_in_silence():
    with pytest.raises(AnalogdxError, match="belongs to a subcircuit"):
        SetValue.at(InstanceParameter("X1.gbw", 1e6, "", "x1", "gbw"), 1e5).apply(DIVIDER)


class Reversed(Change):
    """A kind that the package does not have, with nothing to draw."""

    kind, distribution, direction = "reversed_source", "uniform", "reversed"

    def apply(self, deck, value=None):
        part = deck.part(self.target)
        return deck.with_elements(replace(part, nodes=part.nodes[::-1]))


@pytest.mark.parametrize("engine", ["ngspice", "linear"])
def test_a_campaign_runs_a_new_kind_that_is_one_class(build, workers, engine):
    yaml = f"netlist: rc.cir\nprobes: v(out)\nwindow: {{stop: 1m, samples: 8}}\nengine: {engine}\nruns: 2\n"
    netlist = "t\nVin in 0 SIN(0 1m 1k)\nV2 in out 2\nR1 out 0 1k\n"
    bench = build(yaml, netlist)
    faults = [HEALTHY, Fault.of(Reversed("V2 reversed", "V2", Parameter("V2 reversed", 0.0, "", "v2"), (1.0, 1.0)))]
    population = Population.of(bench.population.variations, faults, 0.0)
    data = run_campaign(replace(bench, faults=faults, population=population), workers)
    assert data.noiseless.mean(axis=(1, 2)) == pytest.approx(np.where(data.labels == "healthy", -2, 2), abs=1e-3)
