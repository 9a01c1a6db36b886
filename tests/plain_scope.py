"""Captures of a netlist by the ngspice program and an 8-bit oscilloscope. Nothing here comes from the product."""

import subprocess

import numpy as np


def waveform(netlist, times, node="out", start=""):
    """Return the node's volts at these times of the run. Before time zero the circuit rests."""
    lines = [line for line in netlist.splitlines() if not line.lower().startswith((".tran", ".end"))]
    step = (times[1] - times[0]) / 2
    lines += [
        f".tran {step} {times[-1]} 0 {step} {start}",
        ".options nopage numdgt=9",
        f".print tran v({node})",
        ".end",
    ]
    done = subprocess.run(["ngspice", "-b"], input="\n".join(lines), capture_output=True, text=True, check=True)
    rows = [line.split() for line in done.stdout.splitlines() if line[:1].isdigit() and "\t" in line]
    _, time, volts = np.array(rows, dtype=float).T
    return np.interp(times, time, volts)


def recorded(volts, rng):
    """Return the volts on the finest 1-2-5 range of 8 divisions that holds them, with noise of one converter step."""
    per_division = min(m * 10.0**e for e in range(-2, 3) for m in (1, 2, 5) if 7 * m * 10.0**e >= np.ptp(volts))
    step = 8 * per_division / 256
    return step * np.round(volts / step + rng.standard_normal(len(volts)))
