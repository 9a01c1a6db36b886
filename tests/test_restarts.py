"""Shooting restarts the circuit in every period, and must do so from any state that the circuit reaches."""

import numpy as np
import pytest

from analogdx.simulation import ngspice

OVERDRIVEN = """\
amperes flow through the base resistance
V1 in 0 SIN({volts} 1 1k)
V2 rail 0 {volts}
R1 in b 1
Q1 rail b out power
R2 out 0 4
C1 out 0 100u
.model power {kind}(is=7p bf=70 br=4 rb=2 rc=0.05 re=0.5 cje=500p cjc=250p tf=25n)
"""


@pytest.mark.parametrize("engine", ["ngspice", "auto"])
@pytest.mark.parametrize(("kind", "volts"), [("npn", 30), ("pnp", -30)])
def test_an_overdriven_transistor_settles_as_in_a_long_run(nominal, workers, kind, volts, engine):
    netlist = OVERDRIVEN.format(kind=kind, volts=volts)
    window = "window: {stop: 1m, samples: 20, settle: true}"
    found = nominal(f"{{netlist: rc.cir, probes: v(out), engine: {engine}, {window}}}", netlist)
    long = workers.call(ngspice.run, f"{netlist}.tran 2u 11m\n.end\n")
    assert found[0] == pytest.approx(np.interp(0.01 + np.arange(20) * 5e-5, long["time"], long["out"]), abs=0.01)
