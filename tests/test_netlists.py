"""Netlists as people save them. Each kind of oddity must give the circuit that a clean file gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analogdx.circuit.netlist import reader as reading
from analogdx.circuit.netlist.expressions import DefinedNames
from analogdx.circuit.netlist.hierarchy import MAX_NESTING
from analogdx.circuit.netlist.reader import read_netlist
from analogdx.circuit.netlist.remarks import remarks_on, remarks_on_parts
from analogdx.circuit.netlist.statements import Statement
from analogdx.circuit.netlist.translation import TranslationContext, to_ngspice
from analogdx.errors import AnalogdxError
from analogdx.quantities import read_spice_value
from analogdx.simulation.flatten import flatten

CLEAN = "divider\nV1 in 0 SIN(0 1 1k)\nR1 in out 4.7k\nC1 out 0 10u\n.end\n"
YAML = "{netlist: rc.cir, probes: v(out), engine: ngspice, window: {stop: 2m, samples: 20, settle: false}}"


@pytest.fixture
def flat(tmp_path, workers):
    def read(text, encoding="utf-8", **files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content)
        (tmp_path / "deck.cir").write_bytes(text.encode(encoding))
        return flatten(read_netlist(tmp_path / "deck.cir"), {}, workers)[0]

    return read


def values(deck):
    return {part.name: pytest.approx(part.value) for part in deck.passives}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("4.7k", "4k7"),
        ("4.7k", "4K7"),
        ("4.7k", "4.7kOhm"),
        ("4.7k", "4.7k\u03a9"),
        ("4.7k", "4.7E3 TC=0,0"),
        ("4.7k", "R=4.7k m=1"),
        ("4.7k", "{mc(4k7, 0.05)}"),
        ("4.7k", "{4.7k*(1+flat(0.05))}"),
        ("4.7k", "{agauss(4.7k, 100, 3)}"),
        ("4.7k", "{2*half}\n.param half=2k35"),
        ("4.7k", "{r}\n.step param r list 4.7k 10k"),
        ("4.7k", "{r}\n.param r=4700*cos(2*pi)"),
        ("4.7k", "\n* between\n\n+ 4.7k ; a comment"),
        ("4.7k", "4.7k $ a comment"),
        ("4.7k", "r47\n.param r47=4k7"),
        (".end", "B1 a 0 V=v(in) tripdv=1 tripdt=1n"),
        ("4.7k", "4.7k $upper one"),
        ("4.7k", "\\\\\n4.7k"),
        ("4.7k", "R = 2 * half m=1\n.param half=2350"),
        ("4.7k", "{{half}*2}\n.param half=2350"),
        ("4.7k", "{vt*temp/gmin}\n.param vt=47 temp=200 gmin=2"),
        ("4.7k", "{limit(4k7, 100)}"),
        ("4.7k", "{mc(max(min(4k7,9k),1), tol(1))}\n.func tol(x) {x/20}"),
        ("4.7k", "sheet l=47u w=1u\n.model sheet R(rsh=100 tc1=0.1 tnom=20)"),
        ("4.7k", "sheet l=1u r=4k7\n.model sheet R(rsh=100)"),
        ("4.7k", "{4700*(temp+273.15)/300.15}"),
        ("4.7k", "{warm(2350)}\n.func warm(x) {x*twice}\n.param twice={temper/25}\n.temp 50"),
        ("10u", "C='10u*(1+v(out))'"),
        ("10u", "Q={10u*v(out)}"),
        ("10u", "plate\n.model plate C(cap=10u)"),
        (".end", ".options rseries=1 cshunt=1p rshunt=1g"),
        ("4.7k", "4.7k tol=1 pwr=0.1"),
        ("10u", "10\u00b5F"),
        ("10u", "10\u03bc"),
        ("10u", '10u V=16 Irms=0.1 Rser=0 mfg="Some One"'),
        ("4.7k", "{r}\n.param r 4k7"),
        ("4.7k", "'4700*int(1.9)*sign(3)'"),
        ("4.7k", "{4700*step(1)*limexp(0)}"),
        ("4.7k", "R_R1 4k7 TC=0,0\n.model R_R1 RES R=1 DEV=5% TC1=0 TC2=0"),
        ("4.7k", "Rtwice {2350}\n.MODEL Rtwice RES(R=2 DEV/GAUSS 1% LOT 5%)"),
        ("10u", "C_C1 10u IC=0 TC=0,0\n.model C_C1 CAP C=1 DEV=10% TC1=0 TC2=0 VC1=0 VC2=0"),
        ("10u", "Cbreak 20u\n.model Cbreak CAP (C=0.5)"),
        ("SIN(0 1 1k)", "SINE() AC 1"),
        ("SIN(0 1 1k)", '"" AC 1'),
        (".end", '.STMLIB "deck.stl"\n.savebias bias.txt'),
        ("divider\n", ""),
        ("divider", ""),
        ("divider", "R and C in a row"),
        ("divider", "X-ray detector front end"),
        ("divider", ".title divider\n.probe alli\n.save all"),
        (" ", "\t"),
        ("\n", "\r\n"),
        (".end", ".tran 5m\n.meas tran x find v(out) at 1m\n.backanno"),
        (".end", ".control\nalter r1 = 1\nrun"),
        (".end", ".ALIASES\nR_R1 R1(1=in 2=out )\n.ENDALIASES\n.END\nR9 out 0 1"),
        (".end", '.lib "nom.lib"\n.lib C:\\Users\\x\\standard.dio\n.INCLUDE "/usr/share/other/mathfunc.inc"'),
        (".end", ".subckt unused a b\nA1 a b 0 0 0 0 0 0 OTA g=1\n.ends"),
    ],
)
def test_an_oddity_reads_as_the_clean_netlist(flat, old, new):
    assert values(flat(CLEAN.replace(old, new))) == {"R1": 4700, "C1": 1e-5}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_any_usual_encoding_reads_the_same(flat, encoding):
    assert values(flat(CLEAN.replace("10u", "10\u00b5F ; 25 \u00b0C"), encoding)) == {"R1": 4700, "C1": 1e-5}


@pytest.mark.parametrize("node", ["/out", "Net-(R1-Pad2)", "Net-_U1A-+_", "$N_0001", "15+", "-V", "7", "ausg\u00e4ng"])
def test_any_node_name_can_be_probed_and_settled(nominal, node):
    settled = YAML.replace("false", "true")
    odd = nominal(settled.replace("v(out)", f'"v({node})"'), CLEAN.replace("out", node))
    assert odd == pytest.approx(nominal(settled, CLEAN), abs=1e-5)


@pytest.mark.parametrize(
    ("odd", "plain"),
    [
        ("L1 out 0 1m Rser=5 Rpar=1k", "L1 mid 0 1m\nR8 out mid 5\nR9 out 0 1k"),
        ("I1 0 out PWL(0 0 +1m 1m +0.5m 0)", "I1 0 out PWL(0 0 1m 1m 1.5m 0)"),
        ("I1 0 out PWL (0,0) (1m,1m) (1.5m,0)", "I1 0 out PWL(0 0 1m 1m 1.5m 0)"),
        ("I1 0 out PULSE(0 1m 0 1m 0.5m 0 5m)", "I1 0 out PWL(0 0 1m 1m 1.5m 0)"),
        ("I1 0 out DC 0 SINE(0 1m 1K 0 0 0) AC 1 ACPHASE 0", "I1 0 out SIN(0 1m 1k)"),
        ("G1 0 out (in,0) 1m5", "G1 0 out in 0 1.5m"),
        ("B1 0 out I=tanh(V(in))*{g}\n.param g=1m", "G1 0 out VALUE={1m*tanh(v(in))}"),
        (
            "L1 out 0 1\nL2 a 0 1\nL3 b 0 1\nR8 a 0 9\nR9 b 0 9\nK1 L1 L2 L3 0.9",
            "L1 out 0 1\nL2 a 0 1\nL3 b 0 1\nR8 a 0 9\nR9 b 0 9\nK1 L1 L2 0.9\nK2 L1 L3 0.9\nK3 L2 L3 0.9",
        ),
        ("L1 out 0 Lbreak 1m\n.model Lbreak IND L=2 DEV=5%", "L1 out 0 2m"),
        ("R9 out 0 warm 100 TC=0,0\n.model warm RES TC1=0.01\n.temp 127", "R9 out 0 200"),
        ("B1 0 out I=table(V(in,0),0,0,0.5,1m)", "B1 0 out I=2m*min(max(v(in),0),0.5)"),
        ("Q1 out in 0 q\n.model q NPN(BF=50 DEV 10% IS=1f)", "Q1 out in 0 q\n.model q NPN(BF=50 IS=1f)"),
        ("D1 in out 1N1\n.model 1N1 D(\n+ is=1n\n)", "D1 in out d\n.model d D(is=1n)"),
    ],
)
def test_another_dialect_gives_the_same_response(nominal, odd, plain):
    yaml = YAML.replace("engine:", "stimulus: {source: V1}, engine:")
    found, expected = (nominal(yaml, CLEAN.replace(".end", text)) for text in (odd, plain))
    assert np.abs(expected - nominal(yaml, CLEAN)).max() > 1e-3
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_output_of_a_polynomial_source_can_be_probed(nominal):
    found = nominal(
        YAML.replace("v(out)", "[v(in), v(square)]"), CLEAN.replace(".end", "E1 square 0 POLY(1) in 0 0 0 1")
    )
    assert found[1] == pytest.approx(found[0] ** 2, abs=2e-3)


def test_the_netlists_initial_conditions_count_where_it_asks_for_them(nominal):
    charged = CLEAN.replace("10u", "10u ic=3").replace(".end", ".tran 1u 2m uic")
    assert nominal(YAML, charged)[0, 0] == pytest.approx(3, abs=1e-3)
    assert nominal(YAML.replace("settle:", "initial_conditions: false, settle:"), charged)[0, 0] == 0


def test_includes_are_found_nested_in_any_case_and_by_another_machines_path(flat):
    files = {
        "Models/First.LIB": ".include ../second.inc\n.param r=1k",
        "second.inc": ".lib slow\n.param c=2u\n.endl\n.lib fast\n.param c=1u\n.endl",
        "my parts.net": "R1 in out {r}\nC1 out 0 {c}\n.end",
    }
    text = 't\nV1 in 0 1\n.inc "D:\\work\\models\\first.lib"\n.lib /home/x/second.inc fast\n.include "my parts.net"'
    assert values(flat(text, **files)) == {"R1": 1e3, "C1": 1e-6}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4.7k", "4,7k", "line 3: '4,7k' is ambiguous"),
        ("4.7k", "{4,7k}", "line 3: '4,7k' is ambiguous"),
        ("4.7k", "4.7 k", "line 3: '4.7 k' is ambiguous"),
        ("4.7k", "4 700", "line 3: '4 700' is ambiguous"),
        ("4.7k", "4M7", "line 3: '4M7' is ambiguous"),
        ("4.7k", "4.7.1k", "line 3: '4.7.1k' is not a number"),
        ("4.7k", "{r}\n.param r=4,7k", "line 4: '4,7k' is ambiguous"),
        ("4.7k", "{nowhere}", "line 3: ngspice cannot read this"),
        ("SIN(0 1 1k)", "DC 3,3", "line 2: '3,3' is ambiguous"),
        ("SIN(0 1 1k)", "SIN(0 0,5 1k)", "line 2: 'SIN(0 0,5 1k)' is ambiguous"),
        ("SIN(0 1 1k)", "SINE(0 1 1k 0 0 0 3)", "line 2: V1: ngspice cannot stop a sine"),
        ("SIN(0 1 1k)", "TRNOISE(1m 1u 0 0)", "line 2: V1: a random source"),
        (".end", "E1 a 0 out 0 2,5", "line 5: '2,5' is ambiguous"),
        (".end", "E1 a 0 LAPLACE {v(out)} = {1/(1+s)}", "line 5: E1: ngspice has no such source"),
        (".end", "Q1 out in 0 0 2N3904\n.lib standard.bjt", "line 5: Q1 needs the model '2N3904'"),
        (".end", "D1 out 0 1N914 2", "line 5: D1 needs the model '1N914'"),
        (".end", "X1 out 0 LM741", "line 5: X1 needs the subcircuit 'LM741'"),
        (".end", "A1 out 0 0 0 0 0 0 0 OTA g=1", "line 5: A1 is LTspice's own OTA device"),
        (".end", ".include load.net", "line 5: cannot find the included file 'load.net'"),
        (".end", ".include deck.cir", "does a file include itself?"),
        (".end", ".subckt a 1 2\nR1 1 2 1", "line 5: .subckt without an .ends"),
        (".end", "X1 in 0 a\n.subckt a 1 2\nX1 1 2 a\n.ends", "'a' contains itself"),
        (".end", "r1 out 0 1k", "line 5: r1 is already the name of a part"),
        (".end", ".control\ntran 1u 1m\nR2 out 0 1k", "line 5: .control is never closed by .endc, so 'R2' on line 7"),
        (".end", ".ALIASES\nR2 out 0 1k", "line 5: .aliases is never closed"),
        (" 0 ", " com ", "line 2: the circuit has no node 0"),
        (".end", "X1 in out 0 a\n.subckt a 1 2\nR1 1 2 1\n.ends", "line 5: X1 has 3 nodes, but the subcircuit a has 2"),
        (".end", "X1 in a r=1\n.subckt a 1 2 r=2\nR1 1 2 1\n.ends", "line 5: X1 has 1 node"),
        (".end", "Q1 in out q\n.model q npn", "line 5: Q1 has 2 nodes"),
        (".end", "D1 in out 0 d\n.model d D", "line 5: D1 has 3 nodes"),
        (".end", "V2 a 0 {temp/27}", "line 5: ngspice cannot let this value depend on the temperature"),
        (".end", "R2 out 1k", "line 5: R2: it needs two nodes and a value"),
        (".end", "R2 in out 0 1k", "line 5: '0 1k' is ambiguous"),
        (".end", "R2 in out mid 1k", "line 5: ngspice cannot read this"),
        (".end", "V2 a 0 SFFM(0 1 9k 2 1k 45)", "line 5: versions of ngspice read this source differently"),
        (".end", "B1 a 0 V=e*v(in)\n.param e=3", "line 5: ngspice would use its own 'e'"),
        (".end", "B1 a 0 V=(v(in)", "line 5: an expression leaves a bracket open"),
        (".end", "D1 out 0 b\n.model b ako:a D", "line 6: b is a kind of the model 'a', which is not defined"),
        ("divider", "$ 1 0.000005 10.2 50 5 50", "this is not a SPICE netlist"),
        ("divider", "Version 4\nSHEET 1 880 680", "this is not a SPICE netlist"),
        ("divider", '(export (version "E")', "this is not a SPICE netlist"),
    ],
)
def test_what_is_ambiguous_or_missing_is_refused_with_its_file_and_line(flat, old, new, message):
    with pytest.raises(AnalogdxError, match=r"deck\.cir") as error:
        flat(CLEAN.replace(old, new))
    assert message in str(error.value)


def test_a_spice_rule_that_surprises_is_remarked_on(flat, tmp_path):
    assert values(flat(CLEAN.replace("4.7k", "1M").replace("10u", "1F"))) == {"R1": 1e-3, "C1": 1e-15}
    first, second = remarks_on(read_netlist(tmp_path / "deck.cir"))
    assert "line 3: 1M is in milliohms" in first
    assert "line 4: 1F is in femtofarads" in second


@pytest.mark.parametrize(
    ("lines", "note"),
    [
        (".param load=1M\nR2 out 0 {load}", "line 5: 1M is milli"),
        ("R2 out 0 {2*1.5M}", "line 5: 1.5M is milli"),
        ("B1 a 0 V=pwr(v(in),1.5)", "line 5: pwr keeps the sign of its base"),
        ("B1 a 0 V=v(in)**3", "line 5: ** of a negative base"),
        ("B1 a 0 V=v(in)**3\n* for PSpice", "line 5: ** is read as in PSpice"),
        ("V2 a 0 PWL(0 0 +1m 1 +2m 0)", "line 5: +2m counts from time 0"),
        (".end\nR2 out 0 1k", "line 6: 'R2' and all that follows it come after .end"),
        ("R2 out 0 {1-1}", "R2 has no tolerance and no faults, since its value is 0"),
        ("C2 out out 1n", "C2 has no tolerance and no faults, since both of its pins are on one node"),
        (".param load=1Meg t=1m\nB1 a 0 V=v(in)**2", None),
    ],
)
def test_what_was_assumed_or_left_out_is_remarked_on(flat, tmp_path, lines, note):
    deck = flat(CLEAN.replace(".end", lines))
    notes = [*remarks_on(read_netlist(tmp_path / "deck.cir")), *remarks_on_parts(deck)]
    assert [note in each for each in notes] == [True] * bool(note)


def test_a_resistance_below_one_ohm_may_begin_with_its_r(flat):
    assert values(flat(CLEAN.replace("4.7k", "R47")))["R1"] == 0.47


def test_a_ground_that_only_the_inside_of_a_subcircuit_has_is_no_ground(flat):
    with pytest.raises(AnalogdxError, match="line 2: the circuit has no node 0"):
        flat("t\nV1 in com 1\nX1 in com s\n.subckt s a b\nR1 a b 1k\nV9 own 0 1\n.ends")


def test_the_end_of_an_include_is_not_the_end_of_the_circuit(flat):
    deck = flat(CLEAN.replace("C1", ".include load.inc\nC1"), **{"load.inc": "R2 out 0 1k\n.end\nR3 out 0 2k"})
    assert values(deck) == {"R1": 4700, "R2": 1000, "R3": 2000, "C1": 1e-5}


def test_subcircuits_nest_as_deep_as_the_limit_says(flat):
    def nested(depth):
        chain = "".join(f".subckt s{n} a\nX1 a s{n + 1}\n.ends\n" for n in range(1, depth))
        return f"t\nX1 in s1\n{chain}.subckt s{depth} a\nR1 a 0 1\n.ends\n"

    assert list(flat(nested(MAX_NESTING)).by_name) == ["x1." * MAX_NESTING + "r1"]
    with pytest.raises(AnalogdxError, match=f"line 2: .* past the limit of {MAX_NESTING}"):
        flat(nested(MAX_NESTING + 1))


def test_a_part_that_ngspice_replaces_is_refused(flat, monkeypatch):
    monkeypatch.setattr(DefinedNames, "varies", lambda *_: False)
    with pytest.raises(AnalogdxError, match="line 3: ngspice does not keep R1 as a part"):
        flat(CLEAN.replace("4.7k", "{1k+v(in)}"))


def test_past_a_limit_a_netlist_is_refused_at_once(flat, tmp_path, monkeypatch):
    tower = "".join(f".subckt s{n} a\n" + f"X1 a s{n + 1}\nX2 a s{n + 1}\n.ends\n" for n in range(40))
    with pytest.raises(AnalogdxError, match="past the limit of 200,000"):
        flat(f"t\nX1 in s0\n{tower}.subckt s40 a\nR1 a 0 1\n.ends\n")
    with pytest.raises(AnalogdxError, match="past the limit of 200,000"):
        wide = "".join(
            f".subckt s{n} a\n" + "".join(f"X{i} a s{n + 1}\n" for i in range(10)) + ".ends\n" for n in range(8)
        )
        flat(f"t\nX1 in top\n.subckt top a\nX1 a s0\n{wide}.subckt s8 a\nR1 a 0 1\n.ends\n.ends\n")
    with pytest.raises(AnalogdxError, match="expression grows past the limit"):
        flat("t\nB1 a 0 V=" + "int(" * 40 + "time" + ")" * 40)
    with pytest.raises(AnalogdxError, match="nested past the limit of 100"):
        flat("t\nB1 a 0 V=" + "(" * 5000 + "time" + ")" * 5000)
    with pytest.raises(AnalogdxError, match="20 deep"):
        flat("t\n.include 0.inc\n", **{f"{n}.inc": f".include {n + 1}.inc" for n in range(25)})
    monkeypatch.setattr(reading, "MAX_STATEMENTS", 3)
    with pytest.raises(AnalogdxError, match="past the limit of 3 statements"):
        flat(CLEAN)
    with (tmp_path / "huge.cir").open("wb") as file:
        file.truncate(65 * 2**20)
    with pytest.raises(AnalogdxError, match="limit of 64 MiB"):
        read_netlist(tmp_path / "huge.cir")


EXPONENTS = {"p": -12, "n": -9, "u": -6, "\u00b5": -6, "\u03bc": -6, "m": -3, "k": 3, "K": 3, "Meg": 6, "G": 9}


@given(st.integers(1, 999), st.integers(0, 99), st.sampled_from(sorted(EXPONENTS)), st.booleans())
def test_a_value_reaches_ngspice_as_the_number_that_was_written(whole, fraction, prefix, prefix_as_point):
    text = f"{whole}{prefix}{fraction}" if prefix_as_point else f"{whole}.{fraction}{prefix}"
    [statement] = to_ngspice(Statement(f"R1 1k5 b {text}", ("deck.cir", 2)), TranslationContext())
    assert statement.words[:3] == ["R1", "1k5", "b"]
    assert statement.text.isascii()
    assert read_spice_value(statement.words[3]) == float(f"{whole}.{fraction}e{EXPONENTS[prefix]}")
