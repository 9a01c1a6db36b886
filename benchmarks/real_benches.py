"""The diagnoser on two real netlists, with the file that `init` writes, and captures cut from long ngspice runs.

The boards are made here, by editing the netlist's values, and run from switch-on by the `ngspice` program. The
netlists are not ours: ANALOGDX_TEST_DATA names the folder that holds them.
Give a folder to keep the models and runs in.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from common import machine

from analogdx.circuit.deck import Deck
from analogdx.circuit.netlist.reader import read_netlist
from analogdx.circuit.parameters import find_parameter
from analogdx.diagnosis.diagnoser import Diagnoser
from analogdx.pipeline.diagnose import diagnose
from analogdx.pipeline.init import init
from analogdx.pipeline.train import train
from analogdx.simulation.flatten import flatten
from analogdx.simulation.workers import Workers

BOARDS = 20


@dataclass(frozen=True)
class Condition:
    """One state of a board and its bench. `factors` scale parts, and `added` is a line of netlist."""

    truth: str = "healthy"
    factors: dict[str, float] = field(default_factory=dict)
    added: str = ""
    amplitude: float = 1.0
    ohms: float | None = None
    coupling: str = "dc"


@dataclass(frozen=True)
class Circuit:
    """A netlist with its generator's resistance in `ohms`. The capture is the last `kept` seconds of its run."""

    netlist: str
    source: str
    output: str
    ohms: float
    step: float
    stop: float
    kept: float
    conditions: dict[str, Condition]


CIRCUITS = {
    "kicad7_npn_ce": Circuit(
        "npn_ce_amp.spice", "V2", "/out", 50, 4e-7, 0.03, 3e-4,
        {
            "running, 50 ohm generator": Condition(),
            "running, no generator resistance": Condition(ohms=0),
            "supply 5% low": Condition(factors={"V1": 0.95}),
            "AC coupling": Condition(coupling="ac"),
            "gain x 1.5": Condition(factors={"Q1.gain": 1.5}),
            "gain x 2": Condition(factors={"Q1.gain": 2}),
            "R3 +20%": Condition("R3 high", {"R3": 1.2}),
            "R4 x 2.2": Condition("R4 high", {"R4": 2.2}),
            "5k from collector to emitter": Condition("Q1 C-E leak", added="rleak /out net-_q1-e_ 5k"),
            "10k from collector to base": Condition("Q1 B-C leak", added="rleak /out net-_q1-b_ 10k"),
        },
    ),
    "lt_bridge_rect": Circuit(
        "Single-phase-rectifier-R-load-smoothing-capacitor.net", "V1", "out", 0, 2e-5, 0.4, 0.03,
        {
            "running": Condition(),
            "50 ohm generator": Condition(ohms=50),
            "source 5% low": Condition(amplitude=0.95),
            "AC coupling": Condition(coupling="ac"),
            "R2 +20%": Condition("R2 high", {"R2": 1.2}),
            "C1 x 2.2": Condition("C1 high", {"C1": 2.2}),
            "2k across D1": Condition("D1 leak", added="rleak n001 out 2k"),
        },
    ),
}  # fmt: skip


def board_text(circuit: Circuit, condition: Condition, deck: Deck, instances: object, rng: np.random.Generator) -> str:
    """Return the ngspice deck of a random board in this condition, which writes its traces to the file `cut`."""
    factors = {p.name: 1 + np.clip(rng.normal(), -3, 3) * (0.1 if p.kind == "c" else 0.05) / 3 for p in deck.passives}
    for name, factor in (factors | condition.factors).items():
        parameter = find_parameter(name, deck, instances)
        deck = parameter.apply(deck, parameter.nominal * factor)
    source, ohms = deck.part(circuit.source), circuit.ohms if condition.ohms is None else condition.ohms
    plus, minus = source.nodes
    lines = [line for line in deck.text().splitlines()[:-1] if not line.startswith(f"{source.key} ")]
    lines += [
        f"{source.key} emf {minus} {source.waveform.scaled(condition.amplitude)}",
        f"rgen emf {plus} {ohms or 0.01}",
    ]
    lines += [
        condition.added,
        f"rprobe {circuit.output} 0 10meg",
        f"cprobe {circuit.output} 0 15p",
        f"ein seen_in 0 {plus} {minus} 1",
    ]
    lines += [f"eout seen_dc 0 {circuit.output} 0 1", "cac seen_dc seen_ac 15.9n", "rac seen_ac 0 1meg"]
    stop = circuit.stop * (1 + 0.03 * rng.random())
    lines += [
        ".options method=gear rshunt=1e10",
        ".control",
        f"tran {circuit.step} {stop} {stop - circuit.kept} {circuit.step}",
        "linearize",
    ]
    lines += ["set wr_singlescale", f"wrdata cut v(seen_in) v(seen_{condition.coupling})", ".endc", ".end", ""]
    return "\n".join(lines)


def capture(text: str, folder: Path, rng: np.random.Generator) -> tuple[Path, Path]:
    """Return a deck's captures with the input's channel and without. Each has 8 bits on a range that just holds it."""
    if not folder.exists():
        folder.mkdir()
        (folder / "board.cir").write_text(text)
        subprocess.run(["ngspice", "-b", "board.cir"], cwd=folder, capture_output=True, check=False)
    time, *traces = np.loadtxt(folder / "cut").T
    for index, trace in enumerate(traces):
        step = 2.5 * np.abs(trace).max() / 256
        seen = (
            trace * rng.uniform(0.98, 1.02)
            + rng.uniform(-1, 1) * min(0.02, 5 * step)
            + rng.normal(0, 0.005 * np.ptp(trace), len(time))
        )
        traces[index] = step * np.round(seen / step)
    for name, columns, header in (("both.csv", traces, "TIME,CH1,CH2"), ("output.csv", traces[1:], "TIME,CH2")):
        np.savetxt(folder / name, np.column_stack([time - time[0], *columns]), "%.7g", ",", header=header, comments="")
    return folder / "both.csv", folder / "output.csv"


def model_for(netlist: Path, ohms: float, coupling: str, folder: Path) -> Diagnoser:
    """Return a model of the file that `init` writes, with this generator's resistance and this coupling."""
    if not (model := folder / f"{netlist.stem}_{ohms}_{coupling}.npz").exists():
        init(netlist, file := model.with_suffix(".yaml"))
        text = re.sub(r"resistance: \d+ #", f"resistance: {ohms} #", file.read_text(), count=1)
        file.write_text(text.replace("coupling: dc", f"coupling: {coupling}"))
        train(file, model)
    return Diagnoser.load(model)


def measure(name: str, circuit: Circuit, folder: Path) -> None:
    """Diagnose boards in each of a circuit's conditions, and print the verdicts."""
    netlist = Path(os.environ["ANALOGDX_TEST_DATA"], "netlists", name, circuit.netlist)
    deck, instances = flatten(read_netlist(netlist), {}, Workers())
    for number, (title, condition) in enumerate(circuit.conditions.items()):
        model = model_for(
            netlist, circuit.ohms if condition.ohms is None else condition.ohms, condition.coupling, folder
        )
        rngs = np.random.default_rng([1, number]).spawn(BOARDS)
        texts = [board_text(circuit, condition, deck, instances, rng) for rng in rngs]
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            files = list(
                threads.map(capture, texts, [folder / f"{name}_{number}_{each}" for each in range(BOARDS)], rngs)
            )
        for channels, paths in zip(("input and output", "output alone"), zip(*files, strict=True), strict=True):
            found = diagnose(model, paths)
            missed = [
                each
                for each in found
                if each.verdict != "unknown" and condition.truth not in [c.label for c in each.candidates if c.in_set]
            ]
            sure = sum(each.candidates[0].probability > 0.9 for each in missed)
            verdicts = dict(sorted(Counter("refused" if each.refused else each.verdict for each in found).items()))
            print(
                f"{name}, {title}, {channels}: {verdicts}; not in the set {len(missed)}, and confidently wrong {sure}",
                flush=True,
            )


if __name__ == "__main__":
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        for name, circuit in CIRCUITS.items():
            measure(name, circuit, Path(sys.argv[1] if sys.argv[1:] else scratch))
