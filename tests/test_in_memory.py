"""Captures and netlists that are given in memory are read as their files would be."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analogdx.circuit.netlist.reader import read_netlist
from analogdx.circuit.tolerances import Spreads
from analogdx.errors import AnalogdxError
from analogdx.measurement.captures import Capture, capture, read_capture

TIME = np.arange(5) * 1e-3
RAMP = np.arange(5.0)


def content(found):
    traces = [(each.name, each.unit, each.samples.tolist(), each.over_range) for each in found.channels]
    return found.time.tolist(), traces, found.notes


def test_arrays_give_the_capture_that_their_file_gives(tmp_path):
    table = pd.DataFrame({"CH1 (mV)": RAMP, "i(R1)": -RAMP, "out": [0, 1, 9.9e37, 2, 1], "gain (dB)": RAMP})
    table.set_index(pd.Index(TIME, name="Time (s)")).to_csv(tmp_path / "scope.csv")
    found = Capture.from_arrays(TIME, table)
    assert content(found) == content(read_capture(tmp_path / "scope.csv"))
    assert content(found)[1][:3] == [
        ("CH1", "V", [0, 0.001, 0.002, 0.003, 0.004], 0),
        ("i(R1)", "A", [0, -1, -2, -3, -4], 0),
        ("out", "", [0, 1, 2, 2, 1], 1),
    ]


@pytest.mark.parametrize("samples", [[0, 1, 2, 3, 4], RAMP.astype(np.float32), pd.Series(RAMP), {"CH1": RAMP}])
def test_a_single_array_is_one_channel(samples):
    assert content(Capture.from_arrays(list(TIME), samples)) == (list(TIME), [("CH1", "", list(RAMP), 0)], ())


def test_a_capture_shares_no_memory_with_its_arrays():
    found = Capture.from_arrays(TIME, {"out": RAMP, "in (mV)": RAMP})
    assert not np.shares_memory(found.time, TIME) and not np.shares_memory(found.channels[0].samples, RAMP)
    assert RAMP.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("time", "channels", "message"),
    [
        (TIME, {}, "at least one channel"),
        (TIME[:1], RAMP[:1], "at least two samples"),
        (TIME[::-1], RAMP, "time goes back from 0.004 to 0.003"),
        ([0, 1, 1, 2, 3], RAMP, "samples 2 and 3 are both at 1 s"),
        ([0, 1, np.nan, 2, 3], RAMP, "time: sample 3 is nan"),
        (np.arange(5).astype("timedelta64[ms]"), RAMP, "time: it must hold real numbers"),
        (TIME, {"out": RAMP[:4]}, "channel 'out': it has 4 samples, but there are 5 times"),
        (TIME, {"out": [0, np.inf, 0, 0, 0]}, "channel 'out': sample 2 is inf"),
        (TIME, {"out": RAMP * 1j}, "must hold real numbers"),
        (TIME, {"out": list("abcde")}, "must hold real numbers"),
        (TIME, {"out": [[1], [1, 2]]}, "one-dimensional"),
        (TIME, {"out": np.ma.masked_less(RAMP, 1)}, "masked"),
        (TIME, np.ones((2, 5)), r"its shape is \(2, 5\)"),
        (TIME, {"Time (s)": TIME, "out": RAMP}, "stands for time"),
    ],
)
def test_arrays_that_make_no_capture_are_refused(time, channels, message):
    with pytest.raises(AnalogdxError, match=message):
        Capture.from_arrays(time, channels)


def test_arrays_have_the_limit_of_a_file(monkeypatch):
    monkeypatch.setattr(capture, "MAX_VALUES", 10)
    with pytest.raises(AnalogdxError, match="exceed the limit of 10"):
        Capture.from_arrays(TIME, {"a": RAMP, "b": RAMP})


def test_the_constructor_points_to_the_checked_way():
    with pytest.raises(AnalogdxError, match="from_arrays"):
        Capture(TIME, {"out": RAMP})


def test_a_capture_and_a_trace_print_in_one_line():
    found = Capture.from_arrays(TIME, {"in": RAMP, "v(out)": RAMP / 10})
    assert repr(found) == "<Capture of in and v(out): 5 samples, 0 s to 4 ms>"
    assert repr(found.channels[1]) == "<Trace 'v(out)': 5 samples, 0 V to 400 mV>"


def test_a_netlist_as_text_is_read_as_its_file_is(tmp_path):
    text = "LTspice filter\nV1 in 0 1\nR1 in out 1k\n.include parts.lib\n.tran 1m\n.end\n"
    (tmp_path / "parts.lib").write_text("C1 out 0 1n\n")
    held = read_netlist(tmp_path / "deck.cir", f"\n{text}")
    (tmp_path / "deck.cir").write_text(text)
    saved = read_netlist(tmp_path / "deck.cir")
    assert [each.keyword for each in held.statements] == ["v1", "r1", "c1"]
    assert (held.statements, held.requests) == (saved.statements, saved.requests)
    assert held.files == (tmp_path / "parts.lib",)


@pytest.mark.parametrize(
    ("text", "message"),
    [("t\nR1 a 0 1k\n.osdi model.osdi\n", "<netlist>, line 3: '.osdi'"), ("Version 4\nSHEET 1 8 8\n", "schematic")],
)
def test_a_netlist_as_text_gets_every_check(text, message):
    with pytest.raises(AnalogdxError, match=message):
        read_netlist(Path("<netlist>"), text)


def test_one_number_for_a_gains_spread_goes_either_way():
    assert Spreads(transistor_gain=0.3).transistor_gain == Spreads(transistor_gain="30%").transistor_gain == (-0.3, 0.3)
