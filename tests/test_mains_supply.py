"""A power supply, which has ripple and a DC level but no signal input. The captures come from plain ngspice."""

import numpy as np
from plain_scope import recorded, waveform

from analogdx import api
from analogdx.measurement.captures import Capture

SUPPLY = """\
Half-wave supply
VSEC s 0 SIN(0 12 50)
RSEC s a 2
D1 a out d
C1 out 0 470u
RLOAD out 0 220
.model d D(Is=10n N=1.9 Rs=0.05)
"""


def test_a_supply_is_diagnosed_from_its_ripple_at_any_phase():
    model, rng = api.train(api.guess_circuit(SUPPLY), budget=10, cores=1), np.random.default_rng(0)
    bench = "\n".join(model.bench.description)
    assert "Mains      VSEC" in bench and "Generator" not in bench and "capture the input" not in bench

    def answer(netlist):
        times = np.arange(600) * 1e-4
        volts = waveform(netlist, times + 1 + rng.uniform(0, 0.02))
        return api.diagnose(model, Capture.from_arrays(times, {"CH1": recorded(volts, rng)}), cores=1)[0]

    assert [answer(SUPPLY.replace("0 12 50", f"0 {peak} 50")).verdict for peak in (11.6, 12, 12.4)] == ["healthy"] * 3
    dried = answer(SUPPLY.replace("C1 out 0 470u", "C1 out e 150u\nRe e 0 4"))
    assert (dried.verdict, dried.candidates[0].label) == ("faulty", "C1 dried")
