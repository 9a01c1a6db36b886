"""Our circuit responds as the original file does in plain ngspice, for every netlist that ngspice can run."""

import os
import random
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

from analogdx.circuit.netlist.reader import read_netlist
from analogdx.errors import AnalogdxError, SimulationError
from analogdx.files import read_text
from analogdx.simulation import ngspice
from analogdx.simulation.flatten import flatten
from analogdx.simulation.workers import time_limit

SHARED = Path(os.environ.get("ANALOGDX_TEST_DATA", "unset"))
FILES = [
    *sorted(ROOT.glob("circuits/*.cir")),
    *(
        path
        for folder in ("netlists/*", "cases/netlists", "boards")
        for path in sorted(SHARED.glob(f"{folder}/*"))
        if path.suffix in (".cir", ".net", ".sp", ".spice", ".out")
    ),
]
# Some or all versions of plain ngspice misread these. test_dialects.py has their right values.
MISREAD = {"am_source", "am_source_43", "amperes_in_model", "amperes_suffix", "ideal_diode", "pin_named_gnd"}
REQUESTS = re.compile(
    r"^\s*\.control\b.*?(?:^\s*\.endc|\Z)|^\s*\.(?:tran|ac|dc|op|tf|sens|noise|meas|four|print|plot|probe|save|step|end)\b[^\n]*",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)


def transient(text, stop, folder):
    """Simulate a text as it stands but for its own analyses, with none of our reading. This runs in a worker."""
    text = re.sub(r'^(\.inc\w*) +"?([^"\r\n]+)"?', rf'\1 "{folder}/\2"', text, flags=re.IGNORECASE | re.MULTILINE)
    with time_limit(2):
        vectors = ngspice.run(f"{REQUESTS.sub('*', text)}\n.tran {stop / 400} {stop}\n.end\n")
    if not len(vectors.get("time", ())) or vectors["time"][-1] < stop * 0.999:
        raise SimulationError("it ended early")
    return vectors


def test_every_node_of_every_netlist_at_hand_agrees(workers):
    compared, differing = [], []
    for path in (each for each in FILES if each.stem not in MISREAD):
        theirs = None
        with suppress(AnalogdxError):  # other tests say which files are refused, and why
            netlist = read_netlist(path)
            deck, stop = flatten(netlist, {}, workers)[0], min(netlist.stop_time or 1e-3, 1e-3)
            theirs = workers.call(transient, read_text(path), stop, path.parent)
        if theirs is None:
            continue
        ours = workers.call(transient, deck.text(), stop, path.parent)
        nodes = [name for name in theirs if name in ours and name != "time" and "#" not in name]
        for node in nodes:
            errors = np.abs(np.interp(theirs["time"], ours["time"], ours[node]) - theirs[node])
            if np.quantile(errors, 0.95) > 2e-3 * np.abs(theirs[node]).max() + 1e-5:
                differing.append(f"{path.name}: {node}")
        compared += [path] * bool(nodes)
    assert not differing
    assert len(compared) >= max(len(FILES) / 2, len(list(ROOT.glob("circuits/*.cir"))))


def random_expression(pick, depth=3):
    """Only of what every version of ngspice reads alike."""
    if not depth:
        return pick(["v(in)", "V(in,n1)", "vt", "gmin", "0.3", "250m", "(time*1k)", "(temper/50)"])
    form = pick(
        [
            *("{0}+{1}", "{0} - {1}", "{0}*{1}", "({0})/(2+abs({1}))", "-({0})", "({0})**2", "2^(tanh({0}))"),
            *("max({0}, {1})", "min({0},{1})", "sin({0})", "tanh({0})", "atan({0})", "uramp({0})", "ln(1+abs({0}))"),
            *("exp(16+tanh({0}))*1e-7", "pwr({0},3)", "pow(2+tanh({0}),1.5)", "gauss({0},2)", "int({0})"),
            *("pwl(v(in)+{0}, -9,-1, 0,0, 9,2)", "(({0}) > ({1}) ? ({0}) : ({1}))", "(vt>0 && !(gmin>1))*({0})"),
        ]
    )
    return form.format(random_expression(pick, depth - 1), random_expression(pick, depth - 1))


def random_netlist(seed):
    """A ladder of six stages, each with a part in series, a part to ground, and a buffer on its node."""
    pick = random.Random(seed).choice
    lines = ["ladder", "Vin in 0 SIN(0.2 1.5 1k)", ".param vt=0.7 gmin=0.1 ohms={2*half} half=600"]
    for index in range(1, 7):
        a, b, law = (
            f"n{index - 1}" if index > 1 else "in",
            f"n{index}",
            f"(1+0.3*tanh(v(in)+{random_expression(pick, 2)}))",
        )
        series = [
            *(
                "R# {a} {b} 1.5k",
                "R# {a} {b} {{ohms}}",
                "R# {a} {b} r='1k*{law}' tc1=0.01",
                "R# {a} {b} film l=9u w=1u",
            ),
            *("R# {a} {b} film r=2k m=2", "L# {a} m# L={{50m*{law}}}\nR# m# {b} 500", "X# {a} {b} arm r={{half}}"),
        ]
        shunt = [
            *("C# {b} 0 47n", "C# {b} gnd C={{30n*{law}}}", "C# {b} 0 Q={{40n*tanh(v({b}))}}", "D# {b} 0 n2 area=2"),
            *("Q# {b} {b} 0 in 2N1 1.5", "M# {b} {b} 0 0 fet w=9u l=1u", "J# {b} 0 0 jfet", "S# {b} 0 in 0 relay"),
            *("G# {b} 0 VALUE={{1e-4*{law}}}", "G# {b} 0 POLY(1) {b} 0 0 1e-4 1e-5", "I# {b} 0 0.1mA"),
        ]
        lines += [pick(choices).format(a=a, b=b, law=law).replace("#", str(index)) for choices in (series, shunt)]
        lines.append(f"B{index} out{index} 0 V=v({b})+tanh({random_expression(pick)})")
    definitions = [
        ".func gauss(x,s) {exp(-x*x/s)}\n.func int(x) {x/2}\n.temp 40",
        ".subckt arm p q r=1\nR1 p q {r*(2+v(p,q)*v(p,q)/9)}\nC1 p q 1n\n.ends",
        ".model film R(rsh=100 tc1=0.002)\n.model n2 D(is=1n, n=1.5)\n.model 2N1 npn(is 1e-14 bf 80)",
        ".model fet nmos vto=0.5 level=1 kp=50u\n.model jfet njf(beta=20u)\n.model relay sw(vt=-5 ron=9k)",
    ]
    return "\n".join([*lines, *definitions, ".end", ""])


@pytest.mark.parametrize("seed", range(8))
def test_the_nominal_response_of_a_generated_netlist_agrees(nominal, workers, tmp_path, seed):
    text, outputs = random_netlist(seed), [f"out{index}" for index in (1, 3, 5, 6)]
    probes = ", ".join(f"v({node})" for node in outputs)
    ours = nominal(f"{{netlist: rc.cir, probes: [{probes}], window: {{stop: 1m, samples: 50, settle: false}}}}", text)
    theirs = workers.call(transient, text, 1e-3, tmp_path)
    expected = [np.interp(np.arange(50) * 2e-5, theirs["time"], theirs[node]) for node in outputs]
    assert ours == pytest.approx(np.array(expected), abs=0.01)
