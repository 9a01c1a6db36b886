from dataclasses import asdict

import pandas as pd
from conftest import ROOT

from analogdx.circuit.stages import Stage, find_inverting_stages
from analogdx.config.circuit import load_circuit
from analogdx.report.findings import twin_finding
from analogdx.report.page import render_page
from analogdx.report.tables import Table
from analogdx.simulation.testbench import Testbench

TABLE = Table("t", "50% & <b>", ["Part", "Value"], [["=1+1|$N_1", "+50%"], [r"\input{x}", "4.7 kΩ"]])


def test_users_text_stays_text_in_every_format():
    assert TABLE.csv().splitlines()[1] == "'=1+1|$N_1,+50%"
    assert r"| =1+1\|\$N\_1 | +50% |" in TABLE.markdown()
    assert r"\textbackslash{}input\{x\} & 4.7 k$\Omega$ \\" in TABLE.latex()
    assert r"\caption{50\% \& \textless{}b\textgreater{}}" in TABLE.latex()
    section = {"title": "<script>", "description": "<i>", "findings": ["<u>"], "blocks": [{"table": asdict(TABLE)}]}
    page = render_page({"rc": section})
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script>", "<i>", "<u>", "& <b>"))


def test_the_twin_tests_verdict_follows_its_scores():
    def verdict(low):
        scores = {"protocol": ["bench"], "accuracy": [low + 0.05], "accuracy_low": [low], "chance": [0.5]}
        return twin_finding(pd.DataFrame(scores))

    assert "50.0%: none is above chance" in verdict(0.45)
    assert "95.0%: this protocol leaks" in verdict(0.9)


def test_only_a_circuit_that_can_be_drawn_whole_gets_a_schematic(build, workers):
    highpass = Testbench.build(load_circuit(ROOT / "config/circuits/biquad_highpass.yaml"), workers)
    stages = find_inverting_stages(highpass.netlist.statements, highpass.deck)
    assert stages[0] == Stage("X1", "bp", [("R3", "in"), ("R2", "inv")], ["R1", "C1"])
    assert [stage.output for stage in stages] == ["bp", "lp", "inv", "out"]
    loaded = highpass.deck.with_added("rload", ("out", "0"), "1k")
    assert find_inverting_stages(highpass.netlist.statements, loaded) == []
    rc = build()
    assert find_inverting_stages(rc.netlist.statements, rc.deck) == []
