"""Ring-downs that were triggered on the response, with no input channel. The captures come from plain ngspice."""

import numpy as np
import pytest
from plain_scope import recorded, waveform

from analogdx import api
from analogdx.measurement.captures import Capture
from analogdx.pipeline.init import init

# Each rings with a period of 100 µs.
CIRCUITS = {
    "square wave": "RLC\nVin in 0 PULSE(0 3 0 10n 10n 10m 20m)\nL1 in a {L}\nC1 a out {C}\nR1 out 0 {R}\n.tran 1u 40m",
    "charged capacitor": "RLC\nC1 out 0 {C} IC=5\nL1 out a {L}\nR1 a 0 {R}\n.tran 1u 3m uic\n",
}
HENRIES, FARADS, OHMS = 22e-3, 12e-9, 150
CHANGED_OHMS = (22, 33, 47, 68, 270, 330, 390, 470, 560, 680, 1000)


@pytest.fixture(scope="module", params=CIRCUITS)
def ringing(request, tmp_path_factory):
    """Return the netlist of the board on its bench, and the model that `init`'s file gives."""
    folder, netlist = tmp_path_factory.mktemp("ringing"), CIRCUITS[request.param]
    (folder / "rlc.cir").write_text(netlist.format(R=OHMS, L=HENRIES, C=FARADS))
    init(folder / "rlc.cir", folder / "rlc.yaml")
    return netlist.replace("Vin in", "Rgen gen in 50\nVin gen"), api.train(folder / "rlc.yaml", budget=8, cores=1)


def shot(netlist, ohms, rng, begins, trigger):
    """Return a random board's capture that `begins` so long after the edge, and has its time zero at `trigger`."""
    ohms, henries, farads = np.array([ohms, HENRIES, FARADS]) * rng.uniform(0.96, 1.04, 3)
    times, netlist = begins + np.arange(2500) * 1e-6, netlist.format(R=ohms + 0.3, L=henries, C=farads)
    volts = waveform(netlist, times, start="uic" if "uic" in netlist else "")
    return Capture.from_arrays(times - trigger, {"CH1": recorded(volts, rng)})


@pytest.mark.parametrize("before_trigger", [0, 40e-6])
def test_a_record_that_begins_after_the_edge_is_diagnosed(ringing, before_trigger):
    (netlist, model), rng = ringing, np.random.default_rng(15)
    boards = [OHMS] * 10 + list(CHANGED_OHMS)
    starts = rng.uniform(10e-6, 100e-6, len(boards))
    captures = [shot(netlist, ohms, rng, at, at + before_trigger) for ohms, at in zip(boards, starts, strict=True)]
    found = api.diagnose(model, captures, cores=1)
    assert [each.verdict for each in found[:10]] == ["healthy"] * 10
    named = [each.candidates[0].label if each.verdict == "faulty" else each.verdict for each in found[10:]]
    assert named == ["R1 high" if ohms > OHMS else "R1 low" for ohms in CHANGED_OHMS]


def test_the_answer_says_where_the_stimulus_started_and_draws_the_part_that_was_seen(ringing, tmp_path):
    netlist, model = ringing
    [found] = api.diagnose(model, shot(netlist, 330, np.random.default_rng(0), 60e-6, 130e-6), plots=tmp_path)
    number, words = found.notes[0].partition("puts the start of the stimulus ")[2].split(" ", 1)
    assert (float(number), words) == (pytest.approx(130, abs=5), "µs before time zero.")
    assert found.candidates[0].changes[0].value == pytest.approx(330, rel=0.2)
    assert len(list(tmp_path.glob("*.png"))) == 1


def test_a_shift_in_time_does_not_explain_another_shape(ringing):
    times = np.arange(-200e-6, 2.3e-3, 1e-6)
    volts = recorded(2 * np.sin(times**2 * 2e7) * np.exp(-times / 1e-3), np.random.default_rng(0))
    assert api.diagnose(ringing[1], Capture.from_arrays(times, {"CH1": volts}))[0].verdict == "unknown"
