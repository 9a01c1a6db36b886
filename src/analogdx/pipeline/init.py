"""From a netlist to a first circuit file."""

import os
from pathlib import Path

from analogdx.circuit.netlist.reader import read_netlist
from analogdx.circuit.selection import with_board
from analogdx.config.circuit import CircuitFile
from analogdx.config.starter import starter_text
from analogdx.config.yaml_file import parse_yaml, validate
from analogdx.errors import AnalogdxError, located
from analogdx.files import write_text
from analogdx.ownership import check_output
from analogdx.pipeline.paths import with_paths
from analogdx.simulation.auto_setup.board import find_board
from analogdx.simulation.auto_setup.proposal import propose_test
from analogdx.simulation.flatten import flatten
from analogdx.simulation.testbench import Testbench, default_runs
from analogdx.simulation.workers import Workers
from analogdx.wording import listing, span


@with_paths
def init(netlist: Path, circuit: Path, force: bool = False) -> list[str]:
    """Write a first circuit file for the netlist, and return lines that say what was guessed."""
    if circuit.exists() and not force:
        raise AnalogdxError(f"{circuit}: exists already; give --force to replace it")
    read, workers = read_netlist(netlist), Workers()
    check_output(circuit, read.files, force=force)
    deck, _ = flatten(read, {}, workers)
    deck = with_board(deck, board := find_board(deck))
    with located(netlist):
        guess = propose_test(deck, read, workers)
        # Relative where the two are likely to move together.
        path, folder = netlist.resolve(), circuit.resolve().parent
        relative = Path(os.path.relpath(path, folder))
        named = (path if relative.parts.count("..") > 3 else relative).as_posix()
        draft = parse_yaml(starter_text(named, deck, guess, classes=1, runs=1), circuit)
        if not draft["faults"]:
            raise AnalogdxError("has no resistor, capacitor, inductor, diode or transistor that could fail")
        classes = len(Testbench.build(validate(CircuitFile, draft, circuit, folder), workers).faults)
    write_text(starter_text(named, deck, guess, classes, default_runs(classes)), circuit, force)

    window, stimulus = guess.window, "none: the circuit runs of its own accord"
    if guess.source and (signal := guess.waveform or guess.source.waveform):
        stimulus = f"{guess.source.name}, {signal.shown[:200]}, through {guess.generator_ohms:g} ohms"
    times = span([window.start, window.stop], "s")
    return [
        f"Guessed for {circuit}:",
        *([f"  board   the parts of {listing(board)}"] if board else []),
        f"  input   {stimulus}",
        f"  output  v({guess.output})",
        f"  window  {times}, {'settled' if guess.settle else 'from switch-on'}: {window.reason}",
        f"  faults  {classes - 1}, with {default_runs(classes)} runs of each",
    ]
