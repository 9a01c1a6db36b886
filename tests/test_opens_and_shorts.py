"""Opens and shorts: their resistances, and where their resistors go."""

import numpy as np
import pytest
from conftest import part_values
from scipy import stats

from analogdx.circuit.netlist.reader import read_netlist
from analogdx.config.circuit import load_circuit
from analogdx.errors import AnalogdxError
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.replay import deck_of_run
from analogdx.simulation.testbench import Testbench

DIVIDER = "t\nVin in 0 SIN(1 1 1k)\nR1 in mid 1k\nR2 mid out 1meg\nR3 out 0 1meg\nR4 in 0 2\nC1 in 0 1p\n"


def circuit(rule, engine="linear", probe="v(out)"):
    return (
        f"netlist: rc.cir\nprobes: {probe}\nwindow: {{stop: 1m, samples: 8, settle: false}}\nfaults: [{rule}]\n"
        f"instrument: {{jitter: 0}}\nengine: {engine}\nruns: 4\n"
    )


@pytest.mark.parametrize(
    ("rule", "low", "high"),
    [
        ("parts: C1, kind: short", 0.01, 10),
        ("parts: C1, kind: open", 1e7, 1e9),
        ("parts: R4, kind: short", 0.002, 0.02),
        ("parts: R2, kind: open", 1e8, 1e9),
        ("parts: R1, kind: short, short: [50, 100m]", 0.1, 50),
        ("parts: R1, kind: open, open: [100k, 10g]", 1e5, 1e10),
    ],
)
def test_the_resistance_is_log_uniform(build, rule, low, high):
    bench = build(circuit(f"{{{rule}}}"), DIVIDER)
    ohms = bench.draw(bench.faults[1], 2000, 0, "test").values[:, -1]
    assert low <= ohms.min() and ohms.max() <= high
    assert stats.kstest(ohms, stats.loguniform(low, high).cdf).pvalue > 0.001


@pytest.mark.parametrize("engine", ["ngspice", "linear"])
def test_each_open_and_short_of_a_pair_has_the_resistance_that_the_data_set_states(campaign, engine):
    pair = "{together: [{parts: R2, kind: open}, {parts: R3, kind: [open, short], short: [1k, 1meg]}]}"
    data = campaign(circuit(pair, engine), DIVIDER)
    assert data.parts.tolist()[5:] == ["open resistance", "open resistance 2", "short resistance"]
    r1, r2, r3, first, second, short = part_values(data, "R1", "R2", "R3", *data.parts[5:])
    lower = np.where(short < 1e9, r3 * short / (r3 + short), r3 + second)
    assert data.noiseless[:, 0, :1] == pytest.approx(lower / (r1 + r2 + first + lower), rel=1e-3)
    assert len(np.unique(second)) == len(np.unique(short)) == 5


def test_a_run_whose_data_set_states_no_resistance_has_the_fixed_one(build, workers):
    rule = "{parts: [R1, R4], kind: [open, short]}"
    data = run_campaign(build(circuit(rule.replace("}", ", open: 1g, short: 1}")), DIVIDER), workers)
    assert [change["values"] for fault in data.meta["faults"][1:3] for change in fault["changes"]] == [
        (1e9, 1e9),
        (1, 1),
    ]
    for fault in data.meta["faults"][1:]:
        del fault["changes"][0]["values"]
    data = type(data)(**vars(data) | {"parts": data.parts[:5], "values": data.values[:, :5]})
    bench = build(circuit(rule), DIVIDER)
    for label, ohms in {"R1 open": 1e9, "R1 short": 1, "R4 short": 0.02}.items():
        [line] = (each for each in deck_of_run(bench, data, label, 1, workers).splitlines() if each[:7] == "r.fault")
        assert float(line.split()[-1]) == ohms


def test_a_resistance_for_a_kind_that_the_rule_lacks_is_refused(build):
    with pytest.raises(AnalogdxError, match="add that to 'kind'"):
        build(circuit("{parts: R1, kind: open, short: 1}"), DIVIDER)


def test_a_given_netlist_needs_no_file(write_circuit, workers):
    settings = load_circuit(write_circuit(circuit("{parts: R1}"), DIVIDER))
    netlist = read_netlist(settings.netlist)
    settings.netlist.unlink()
    assert Testbench.build(settings, workers, netlist).population.nominal["R4"] == 2


@pytest.mark.parametrize("engine", ["ngspice", "linear"])
def test_an_open_or_a_short_takes_in_the_parts_parasitics(campaign, engine):
    netlist = "t\nVin in 0 SIN(1 1 1k)\nR1 in out 100\nL1 out 0 1m Rser=300 Rpar=300 Cpar=1p\n"
    data = campaign(circuit("{parts: L1, kind: [open, short], short: 1}", engine, "[v(out), i(L1)]"), netlist)
    [r1] = part_values(data, "R1")
    ohms = np.select([data.labels == "L1 open", data.labels == "L1 short"], [1e12, 1 / (1 + 1 / 150)], 150)[:, None]
    assert data.noiseless[:, 0, :1] == pytest.approx(ohms / (r1 + ohms), rel=1e-3)
    assert data.noiseless[:, 1, :1] == pytest.approx(1 / (r1 + ohms), abs=1e-6)


@pytest.mark.parametrize(("pins", "lead"), [("out 0 0 0", "S"), ("0 0 out 0", "D")])
def test_a_mosfets_bulk_opens_with_the_lead_that_it_is_tied_to(campaign, pins, lead):
    netlist = f"t\nVin in 0 SIN(0 4 1k)\nR1 in out 1k\nM1 {pins} n\n.model n nmos vto=9\n"
    data = campaign(circuit("{parts: M1, kind: open}", "ngspice"), netlist)
    lowest = {
        label: data.noiseless[data.labels == label].min() for label in ("healthy", "M1 G open", f"M1 {lead} open")
    }
    assert list(lowest.values()) == pytest.approx([-0.7, -0.7, -4], abs=0.05)
