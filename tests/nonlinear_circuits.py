"""Circuits and comparisons that the tests of the nonlinear engine share."""

from dataclasses import replace

import numpy as np

from analogdx.simulation.engines.base import Pilots
from analogdx.simulation.engines.ngspice.comparison import error_against_ngspice
from analogdx.simulation.runs import Outcome

HEAD = "netlist: rc.cir\nengine: nonlinear\nprobes: [v(out)]\n"


def circuit(window, faults="[{parts: R1, kind: [high, open]}]", more=""):
    return f"{HEAD}window: {window}\nfaults: {faults}\n{more}"


def transistor_stage(seed):
    """A stage that clips, with a zener across its output, and random model cards with every parameter in use."""
    rng = np.random.default_rng(seed)

    def card(**ranges):
        return " ".join(
            f"{name.strip('_')}={low * (high / low) ** rng.random():.4g}" for name, (low, high) in ranges.items()
        )

    sign, kind, zener = (1, "NPN", "0 out") if seed % 2 else (-1, "PNP", "out 0")
    transistor = card(
        is_=(1e-16, 1e-12), bf=(30, 500), br=(0.5, 10), nf=(1, 1.1), nr=(1, 1.1), vaf=(10, 150), var=(5, 50),
        ikf=(3e-3, 1), ikr=(1e-3, 0.1), ise=(1e-15, 1e-12), ne=(1.3, 2), isc=(1e-15, 1e-12), nc=(1.3, 2),
        rb=(30, 300), rbm=(1, 20), re=(0.1, 5), rc=(0.5, 50), cje=(5e-12, 1e-10), vje=(0.6, 0.9), mje=(0.25, 0.5),
        cjc=(2e-12, 5e-11), vjc=(0.4, 0.8), mjc=(0.25, 0.5), xcjc=(0.3, 1), tf=(3e-10, 2e-8), xtf=(0.5, 10),
        vtf=(2, 10), itf=(0.01, 0.5), tr=(1e-8, 3e-7), xtb=(0.5, 2), xti=(2, 4), eg=(1, 1.2), fc=(0.4, 0.8),
        **({"irb": (1e-5, 1e-3)} if seed % 4 < 2 else {"nk": (0.4, 0.9)}),
    )  # fmt: skip
    diode = card(
        is_=(1e-15, 1e-8), n=(1, 2), rs=(0.1, 30), bv=(4, 7), ibv=(1e-5, 5e-3), cjo=(5e-12, 2e-10), vj=(0.4, 1),
        m=(0.25, 0.6), tt=(1e-9, 1e-7), eg=(0.7, 1.2), xti=(2, 4), fc=(0.4, 0.8),
    )  # fmt: skip
    return (
        f"stage\nVcc vcc 0 {9 * sign}\nVin in 0 SIN(0 0.8 200k)\nC1 in b 2.2n\nR1 vcc b 47k\nR2 b 0 10k\n"
        "R3 vcc out 2.2k\n"
        f"R4 e 0 220\nQ1 out b e q\nD1 {zener} d\nD2 b e d 3\n.model q {kind}({transistor})\n.model d D({diode})\n"
    )


TRANSFORMER = """\
A transformer, a rectifier, and every kind of controlled source
Vin in 0 PULSE(-3 3 10u 20u 5u 80u 200u)
R1 in p 22
L1 p 0 5m
L2 s 0 20m
R5 s 0 2k
K1 L1 L2 0.95
D1 s a d
Vm a raw 0
C1 raw 0 4.7u
R2 raw 0 1k
E1 sum 0 POLY(2) raw 0 p 0 0.1 0.5 0.2 0.03 -0.02 0.01
F1 0 f Vm 0.1
R3 f 0 330
H1 h 0 Vm 10
G1 0 f h 0 1m
B1 o 0 V=2*tanh(v(sum)/2) - uramp(v(f)-1)/3 + 5*abs(i(Vm)) + min(v(p,s), 0.5)*cos(v(h))/9
R4 o out 1k
C2 out 0 2.2n
.model d D(is=2n n=1.7 rs=0.5 cjo=10p)
"""


def errors_against_ngspice(simulator, waited=0.0):
    """Return the error of one new draw of each class, as a share of the noise. ngspice settles by waiting, if asked."""
    testbench, nominal, errors = simulator.testbench, simulator.selection.nominal, []
    for index, fault in enumerate(testbench.faults):
        draws = testbench.draw(fault, 1, 0, "unseen")
        runs, _ = simulator.run([(index, draws)])
        assert (simulator.methods[index].engine, runs.rescued[0], runs.outcomes[0]) == (
            "nonlinear",
            False,
            Outcome.FINE,
        )
        setup, window = testbench.setup(fault, nominal.noise), testbench.measurement
        if waited:
            setup = replace(
                setup, measurement=replace(window, start=waited, stop=waited + window.stop, settle_period=None)
            )
        pilots = Pilots(setup, draws, 0.0, nominal.limits)
        errors.append(simulator.workers.call(error_against_ngspice, pilots, 0, runs.waveforms[0]))
    return errors
