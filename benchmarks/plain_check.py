"""How well the simulated bench's quick settling and loading agree with a long, fine run of ngspice.

Each board gets an instrument on the net where that matters most, and then simply runs for a long time.
"""

import argparse
from pathlib import Path

import numpy as np
from plain_bench import run_ngspice
from plain_cases import Cases, add_options
from plain_instruments import LOAD_FARADS, LOAD_OHMS, Bench
from plain_settling import voltage


def compare(bench: Bench, seconds: float) -> str:
    """Return the largest differences between the bench and a long run, at the loaded net and at the output."""
    unloaded = dict(zip(bench.nets, bench.settled.samples.mean(axis=0), strict=False))
    net = max(bench.nets, key=lambda net: abs(bench.loaded(net).samples[:, 0].mean() - unloaded[net]))
    lines, period = [], bench.circuit.period
    stop = round(seconds / period) * period
    for probed in dict.fromkeys([net, "out"]):
        board, quick = bench.board.copy(), bench.loaded(probed).samples[:, 0]
        board.add("R", probed, 0, LOAD_OHMS)
        board.add("C", probed, 0, LOAD_FARADS)
        analysis = f"tran {period / 250} {stop} {stop - 1.1 * period} {period / 250}"
        run = run_ngspice(f"{board.text()}\n.options method=gear reltol=1e-4 abstol=1e-9", analysis, voltage(probed))
        slow = np.interp(np.linspace(stop - period, stop, len(quick), endpoint=False), *run.T)
        lines.append(
            f"{probed}: mean {quick.mean():.4f} against {slow.mean():.4f} V, RMS {quick.std():.4f} against "
            f"{slow.std():.4f} V, waveforms {np.std(quick - slow):.4f} V apart"
        )
    return "; ".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--seconds", type=float, default=0.8, help="the length of the long run")
    add_options(parser)
    parser.set_defaults(seed=0, singles=1, doubles=1, healthy=0, listed=False)
    options = parser.parse_args()
    for circuit in (name for name in options.boards if name != "astable"):
        for case in Cases(circuit, options.seed, options.cache).chosen(options):
            faults = "; ".join(fault.description for fault in case.faults)
            print(f"{circuit}, {faults}: {compare(case.bench(options.cache), options.seconds)}", flush=True)
