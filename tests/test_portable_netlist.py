"""A netlist kept as one text gives the same circuit on a machine that has none of its files."""

import os
from contextlib import suppress
from pathlib import Path

import pytest
from conftest import ROOT

from analogdx.circuit.netlist.reader import portable_text, read_netlist, read_portable
from analogdx.errors import AnalogdxError
from analogdx.simulation.flatten import flatten

SHARED = Path(os.environ.get("ANALOGDX_TEST_DATA", "unset"))
ELSEWHERE = Path("/no/such/folder")


def assert_round_trip(netlist, deck, workers):
    stored = read_portable(portable_text(netlist), ELSEWHERE / netlist.path.name)
    assert flatten(stored, {}, workers)[0] == deck, netlist.path
    assert stored.path.stem == netlist.path.stem
    assert (stored.stop_time, stored.uses_initial_conditions) == (netlist.stop_time, netlist.uses_initial_conditions)


@pytest.mark.parametrize("name", ["deck.cir", "deck.net"])
@pytest.mark.parametrize("title", ["R and C in a row", "* C:\\work\\deck.asc", "** Creating circuit file"])
def test_the_stored_text_gives_the_same_deck(tmp_path, workers, name, title):
    (tmp_path / "parts.lib").write_text("* PSpice model\n.subckt sq a b\nE1 b 0 VALUE={pwr(v(a),3)}\n.ends\n")
    lines = [
        title,
        "V1 in 0 PWL(0 0 +1m 1 +2m 0)",
        "R1 in out {r} ; stepped",
        "C1 out 0 1\u00b5 Rser=1",
        "B1 cube 0 V=pwr(v(in),3)",
        "X1 out other sq",
        ".include parts.lib",
        ".step param r list 4k7 10k",
        ".param hot=50",
        ".temp {hot}",
        ".tran 1u 3m uic",
        ".control\nrun\n.endc",
    ]
    (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
    netlist = read_netlist(tmp_path / name)
    assert_round_trip(netlist, flatten(netlist, {}, workers)[0], workers)


def test_every_netlist_at_hand_makes_the_round_trip(workers):
    others = (path for folder in ("netlists/*", "cases/netlists", "boards") for path in SHARED.glob(f"{folder}/*"))
    read = []
    for path in (*ROOT.glob("circuits/*.cir"), *(each for each in others if each.suffix in (".cir", ".net"))):
        with suppress(AnalogdxError):
            netlist = read_netlist(path)
            read.append((netlist, flatten(netlist, {}, workers)[0]))
    assert read
    for netlist, deck in read:
        assert_round_trip(netlist, deck, workers)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (".include parts.lib", "cannot include a file"),
        (".LIB parts.lib", "cannot include a file"),
        ('V2 a 0 PWL file="data.txt"', "is refused"),
        (".osdi model.osdi", "not a part or a known card"),
    ],
)
def test_a_stored_text_reaches_for_no_file(tmp_path, line, message):
    (tmp_path / "parts.lib").write_text("R2 a 0 1k\n")
    with pytest.raises(AnalogdxError, match=f"line 2: .*{message}"):
        read_portable(f"R1 a 0 1k\n{line}\n", tmp_path / "deck.cir")


def test_commands_in_a_stored_text_are_left_out(tmp_path):
    stored = read_portable("R1 a 0 1k\n.control\nshell ls\n.endc\n*#shell ls\n", tmp_path / "deck.cir")
    assert [each.text for each in (*stored.statements, *stored.requests)] == ["R1 a 0 1k"]
