"""Real captures of an RC filter whose parts measure 4,753 Ω and 96.7 nF."""

import pytest

from analogdx import api
from analogdx.measurement.captures import Capture, read_capture

BY_METER = {"R1": 4753, "C1": 96.7e-9}


def answers(shared, name, marked="", stated=""):
    """Return the diagnoses of the board from a netlist that has the `stated` line in place of the `marked` one."""
    netlist = (shared / "physical" / f"{name}.cir").read_text()
    assert marked in netlist
    model = api.train(api.guess_circuit(netlist.replace(marked, stated)), budget=4, cores=1)
    captures = [whole := read_capture(shared / "physical" / f"{name}.csv")]
    if name == "rc_square":  # also the output alone, from 200 µs after the edge, with a time zero of its own
        late = whole.time > 200e-6
        captures.append(Capture.from_arrays(whole.time[late] - 320e-6, {"CH2": whole.channels[1].samples[late]}))
    return api.diagnose(model, captures, cores=1)


@pytest.mark.parametrize("name", ["rc_sine", "rc_square"])
def test_the_board_is_healthy_by_its_marked_values(shared, name):
    assert {each.verdict for each in answers(shared, name)} == {"healthy"}


@pytest.mark.parametrize(
    ("name", "marked", "stated", "label"),
    [
        ("rc_sine", "R1 in out 4.7k", "R1 in out 2.2k", "R1 high"),
        ("rc_square", "R1 in out 4.7k", "R1 in out 2.2k", "R1 high"),
        ("rc_square", "C1 out 0 100n", "C1 out 0 220n", "C1 low"),
    ],
)
def test_a_part_that_differs_from_the_netlist_is_named_with_its_metered_value(shared, name, marked, stated, label):
    for found in answers(shared, name, marked, stated):
        assert (found.verdict, found.candidates[0].label) == ("faulty", label)
        assert "times the model's stimulus" not in found.reason
        [change] = found.candidates[0].changes
        assert change.value == pytest.approx(BY_METER[change.part], rel=0.07)
