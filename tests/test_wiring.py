"""The resistance of wiring, which real boards have and netlists do not show."""

import numpy as np
import pytest
from conftest import RC_NETLIST, RC_YAML
from plain_scope import recorded, waveform

from analogdx import api
from analogdx.config.circuit import load_circuit
from analogdx.errors import AnalogdxError
from analogdx.measurement.captures import Capture
from analogdx.pipeline.init import init

RINGING = """\
Series RLC
Vin in 0 PULSE(0 1 0 10n 10n 1 2)
R1 in a 1.5
L1 a out 100u
C1 out 0 470n
.tran 0.1u 500u
"""


def guessed(folder, netlist):
    (folder / "board.cir").write_text(netlist)
    init(folder / "board.cir", folder / "board.yaml")
    return folder / "board.yaml"


def test_init_allows_for_wiring_once_in_a_loop_and_only_where_it_shows(tmp_path_factory):
    assert list(load_circuit(guessed(tmp_path_factory.mktemp("rlc"), RINGING)).spreads.wiring) == ["L1"]
    assert not load_circuit(guessed(tmp_path_factory.mktemp("rc"), RC_NETLIST.replace("100n", "10u"))).spreads.wiring


def test_a_board_with_wiring_is_healthy_and_one_with_a_high_resistor_is_not(tmp_path):
    model, rng = api.train(guessed(tmp_path, RINGING), budget=6, cores=1), np.random.default_rng(0)
    times = np.arange(-100e-6, 2e-3, 0.5e-6)

    def answer(netlist):
        [found] = api.diagnose(model, Capture.from_arrays(times, {"CH1": recorded(waveform(netlist, times), rng)}))
        return found

    for ohms in (1e-6, 0.1, 0.3, 0.6):
        assert answer(RINGING.replace("C1 out 0", f"Rw w 0 {ohms}\nC1 out w")).verdict == "healthy"
    broken = answer(RINGING.replace("a 1.5", "a 4.7"))
    assert (broken.verdict, broken.candidates[0].label) == ("faulty", "R1 high")


def test_wiring_adds_no_part_and_no_net(build):
    plain, wired = build(), build(RC_YAML + "spreads: {wiring: {C1: 0.5, R1: 0.5}}\n")
    assert (wired.parts, set(wired.board_nets)) == (plain.parts, set(plain.board_nets))


def test_a_capacitor_behind_its_wiring_keeps_its_initial_charge(nominal):
    yaml = "netlist: rc.cir\nprobes: [v(out)]\nwindow: {start: 10u, stop: 510u, samples: 50}\n"
    yaml += "faults: [{parts: R1, kind: open}]\n"
    netlist = "discharge\nR1 out 0 1k\nC1 out 0 100n\n.ic v(out)=2\n.tran 1u 1m uic\n"
    [volts] = nominal(yaml + "spreads: {wiring: {C1: 0.5}}\n", netlist)
    np.testing.assert_allclose(volts, 2 * np.exp(-np.arange(1, 51) / 10), atol=0.01)


@pytest.mark.parametrize(("name", "message"), [("Vin", "Vin is not a resistor"), ("R9", "R9")])
def test_wiring_needs_a_passive_part(build, name, message):
    with pytest.raises(AnalogdxError, match=f"spreads.wiring.*{message}"):
        build(RC_YAML + f"spreads: {{wiring: {{{name}: 1}}}}\n")
