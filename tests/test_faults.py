"""Every kind of fault, against what algebra says that it does."""

import numpy as np
import pytest
from conftest import ROOT, part_values
from hypothesis import given
from hypothesis import strategies as st

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.circuit.faults.wiring_changes import Open, Short
from analogdx.circuit.netlist.listing import read_listing
from analogdx.errors import AnalogdxError

EXACT = "tolerances: {resistors: 0%, capacitors: 0%}\ninstrument: {jitter: 0, noise: {voltage: 1m}}\nruns: 3\n"
BOARD = """\
t
Vcc vcc 0 10
Vin in 0 SIN(0 1 1k)
R1 vcc base 1meg
R2 vcc out 1k
C1 in other 1u
Q1 out base 0 npn
Q2 twin twin 0 npn
R3 vcc twin 10k
D1 other 0 diode
X1 in half divider
.model npn NPN(bf=200)
.model diode D
.subckt divider top middle params: ratio=1
Rtop top middle {1k*ratio}
Rbottom middle 0 1k
.ends
"""


def circuit(faults, probes="v(out)", more=EXACT):
    return f"netlist: rc.cir\nprobes: [{probes}]\nwindow: {{stop: 1m, samples: 8, settle: false}}\n{faults}\n{more}"


def labels(build, faults):
    return [fault.label for fault in build(circuit(faults), BOARD).faults[1:]]


def by_class(data, sample=0, probe=0):
    return {label: data.noiseless[data.labels == label, probe, sample].mean() for label in data.classes}


def test_by_default_every_passive_and_junction_can_fail(build):
    passives = [f"{part} {kind}" for part in ("R1", "R2", "C1", "R3") for kind in ("high", "low", "open", "short")]
    opens = [f"{part} {pin} open" for part in ("Q1", "Q2") for pin in "BCE"]
    pairs = ["Q1 B-C", "Q1 B-E", "Q1 C-E", "Q2 B-E", "Q2 C-E", "D1"]  # Q2's base is wired to its collector
    bridges = [f"{pair} {kind}" for pair in pairs for kind in ("short", "leak")]
    assert sorted(labels(build, "")) == sorted([*passives, *opens, *bridges, "D1 open"])
    bench = build(circuit("", more=""), BOARD)
    high, low = (bench.draw(fault, 2000, 0, "test").values[:, 0] / 1e6 for fault in bench.faults[1:3])
    assert [high.min(), high.max(), low.max(), low.min()] == pytest.approx([1.05, 10, 0.95, 0.1], rel=0.01)


def test_one_rule_covers_a_group_with_exclusions_and_weights(build):
    rule = "faults: [{parts: passives, exclude: [r3], kind: open, weight: 2, weights: {capacitors: 5, R1: 0.5}}]"
    faults = build(circuit(rule), BOARD).faults[1:]
    assert {fault.label: fault.weight for fault in faults} == {"R1 open": 1, "R2 open": 2, "C1 open": 10}
    assert labels(build, "faults: [{parts: [X1.R*], value: 2k2}]") == ["X1.Rtop=2.2k", "X1.Rbottom=2.2k"]


def test_values_pairs_and_subcircuits_change_the_divider_as_they_should(campaign):
    faults = """\
faults:
  - {parts: [X1.Rtop], value: 3k, deviation: -50%}
  - {parts: [X1.ratio], deviation: +300%}
  - together:
      - {parts: [X1.Rtop, X1.Rbottom], deviation: +200%}
      - {parts: [X1.Rtop, X1.Rbottom], deviation: +200%, kind: open, exclude: X1.Rtop}"""
    assert by_class(campaign(circuit(faults, "v(half)"), BOARD), sample=2) == pytest.approx(
        {
            "healthy": 1 / 2,
            "X1.Rtop-50%": 2 / 3,
            "X1.Rtop=3k": 1 / 4,
            "X1.ratio+300%": 1 / 5,
            "X1.Rtop+200% & X1.Rbottom+200%": 1 / 2,
            "X1.Rtop+200% & X1.Rbottom open": 1,
        },
        abs=1e-3,
    )


def test_a_transistors_faults_change_that_transistor_only(campaign):
    faults = (
        "faults: [{parts: Q1.gain, between: [-20%, -80%]}, {parts: Q1, kind: [open, leak]}, {parts: Vcc, value: 5}]"
    )
    data = campaign(circuit(faults, "v(out), v(base), v(twin), v(vcc)"), BOARD)
    out, base, twin, vcc = data.noiseless[:, :, :1].transpose(1, 0, 2)
    gain, leak = part_values(data, "Q1.gain", "Q1 C-E leak")
    intact = np.isin(data.labels, ["healthy", "Q1.gain-20%..-80%", "Q1 C-E leak", "Vcc=5"])
    collector_current = (vcc - out) / 1e3 - out / leak
    assert collector_current[intact] == pytest.approx((gain * (vcc - base) / 1e6)[intact], rel=2e-3, abs=2e-5)
    assert len(np.unique(gain)) == len(np.unique(leak)) == 4
    assert np.ptp(twin[data.labels != "Vcc=5"]) < 1e-5
    assert [by_class(data)[f"Q1 {pin} open"] for pin in "BCE"] == pytest.approx([10] * 3, abs=0.2)


def test_a_threshold_fault_follows_the_square_law(campaign):
    netlist = "t\nVd d 0 10\nVg g 0 SIN(3 1m 1k)\nR1 d out 1k\nM1 out g 0 0 n w=1u l=1u\n.model n NMOS(vto=1 kp=1m)\n"
    faults = "faults: [{parts: M1.threshold, value: 2}, {parts: [M1.gain, M1.w], deviation: +100%}]"
    expected = {"healthy": 8, "M1.threshold=2": 9.5, "M1.gain+100%": 6, "M1.w+100%": 6}
    assert by_class(campaign(circuit(faults), netlist)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("engine", ["ngspice", "linear"])
def test_an_op_amps_bandwidth_sets_its_followers_corner(campaign, engine):
    netlist = f't\n.include "{ROOT}/circuits/opamps.lib"\nVin in 0 AC 1\nX1 in out out opamp_linear\n'
    faults = "faults: [{parts: X1.gbw, between: [-90%, -99%]}]"
    yaml = f"netlist: rc.cir\nprobes: v(out)\nsweep: {{start: 1k, stop: 1meg}}\n{faults}\nengine: {engine}\nruns: 4"
    data = campaign(yaml, netlist)
    [bandwidth] = part_values(data, "X1.gbw")
    assert len(np.unique(bandwidth)) == 5
    assert data.noiseless[:, 0] == pytest.approx(-10 * np.log10(1 + (data.axis / bandwidth) ** 2), abs=1e-3)


def test_matched_parts_keep_their_ratio_and_their_tolerance(build):
    matched = "tolerances: {distribution: uniform, matched: [{parts: [R2, R3], within: 0.2%}]}"
    draws = build(circuit("", more=matched), BOARD).draw(HEALTHY, 3000, 0, "test")
    r1, r2, r3 = (draws.values[:, draws.parts.index(name)] for name in ("R1", "R2", "R3"))
    assert 0.0015 < np.abs(r3 / r2 / 10 - 1).max() <= 0.002
    assert 0.049 < np.abs(r2 / 1e3 - 1).max() <= 0.05 + 1e-12
    assert abs(np.corrcoef(r1, r2)[0, 1]) < 0.05


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("{parts: Q1.gian, deviation: -50%}", "'gian'; the nearest is 'gain'"),
        ("{parts: X1.ration, deviation: -50%}", "the nearest is 'X1.ratio'"),
        ("{parts: Q1, deviation: -50%}", "name a parameter of it, such as Q1.gain"),
        ("{parts: X1, kind: high}", "X1 is a subcircuit"),
        ("{parts: Vcc, kind: open}", "only a passive part, a diode, a transistor or a subcircuit can open"),
        ("{parts: inductors}", "covers no fault"),
        ("{parts: L*}", "no part matches 'L*'"),
        ("{parts: all, exclude: R7}", "exclude: unknown part 'R7'"),
        ("{parts: R1, value: 1meg}", "other than its own"),
    ],
)
def test_a_fault_that_cannot_be_is_refused(build, rule, message):
    with pytest.raises(AnalogdxError, match=r"faults\[0\]") as error:
        labels(build, f"faults: [{rule}]")
    assert message in str(error.value)


NODES = st.sampled_from(["0", "1", "a", "/out", "r1", "1k"])
PARTS = st.lists(st.tuples(st.sampled_from("rcl"), NODES, NODES, st.floats(1e-15, 1e12)), min_size=1, max_size=8)


@given(PARTS, st.data())
def test_an_edit_changes_its_own_part_only_and_survives_as_text(parts, data):
    deck = read_listing([f"{kind}{n} {a} {b} {value!r} m=1" for n, (kind, a, b, value) in enumerate(parts)], {})
    before, part = deck.text(), data.draw(st.sampled_from(list(deck.elements.values())))
    value, kind = data.draw(st.floats(1e-15, 1e12)), data.draw(st.sampled_from([Open, Short]))
    change = kind.at_pins("f", part, (0,) if kind is Open else (0, 1))
    edited = change.apply(deck.with_elements(part.with_value(value)))
    read = dict(read_listing(edited.text().splitlines()[1:], {}).elements)
    [added] = (read.pop(key) for key in set(read) - set(deck.elements))
    changed = read.pop(part.key)

    assert deck.text() == before
    assert read == {key: element for key, element in deck.elements.items() if key != part.key}
    assert (changed.value, changed.qualifiers, changed.nodes[1]) == (value, "m=1", part.nodes[1])
    if kind is Open:
        assert added.nodes == (part.nodes[0], changed.nodes[0]) and changed.nodes[0] not in before
    else:
        assert added.nodes == changed.nodes == part.nodes and added.value <= 10
