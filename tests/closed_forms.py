"""The two filters by algebra alone, to check ngspice and the netlists against."""

import numpy as np
from scipy import linalg

STAGE_2 = {f"R{n}": f"R{n + 10}" for n in range(1, 11)} | {"C1": "C3", "C2": "C4"}


def cell_gain(p, s, tap):
    """One four-op-amp cell with ideal op-amps."""
    integrator, inverter = -1 / (s * p["R4"] * p["C2"]), -p["R6"] / p["R5"]
    bp = -(1 / p["R3"]) / (1 / p["R1"] + s * p["C1"] + integrator * inverter / p["R2"])
    tapped = bp * integrator * (inverter if tap == "inv" else 1)
    return -p["R10"] * (bp / p["R7"] + 1 / p["R8"] + tapped / p["R9"])


def gain(circuit, p, s):
    if circuit == "biquad_highpass":
        return cell_gain(p, s, "inv")
    return cell_gain(p, s, "lp") * cell_gain({name: p[other] for name, other in STAGE_2.items()}, s, "lp")


def _state_space(circuit, p):
    """Nodal equations with the one-pole op-amp, reduced to x' = Ax + Bu and y = Cx + Du."""
    cells = [("in", "out", "inv", p)]
    if circuit == "two_stage_lowpass":
        cells = [("in", "mid", "lp", p), ("mid", "out", "lp", {name: p[other] for name, other in STAGE_2.items()})]
    resistors, capacitors, opamps = [], [], []
    for k, (source, out, tap, v) in enumerate(cells):
        n1, n2, n3, n4, bp, lp, inv = (f"{name}{k}" for name in ("n1", "n2", "n3", "n4", "bp", "lp", "inv"))
        ends = [(n1, bp), (inv, n1), (source, n1), (bp, n2), (lp, n3), (n3, inv), (bp, n4), (source, n4)]
        ends += [(f"{tap}{k}", n4), (n4, out)]
        resistors += [(a, b, v[f"R{n}"]) for n, (a, b) in enumerate(ends, start=1)]
        capacitors += [(n1, bp, v["C1"]), (n2, lp, v["C2"])]
        opamps += [(n1, bp), (n2, lp), (n3, inv), (n4, out)]

    # Unknowns: node voltages and capacitor currents. Given: capacitor voltages, op-amp poles and the input.
    nodes = {name: i for i, name in enumerate(sorted({end for a, b, _ in resistors for end in (a, b)}))}
    states = len(capacitors) + len(opamps)
    left = np.zeros((len(nodes) + len(capacitors),) * 2)
    right = np.zeros((len(left), states + 1))
    for a, b, ohms in resistors:
        left[np.ix_([nodes[a], nodes[b]], [nodes[a], nodes[b]])] += np.array([[1, -1], [-1, 1]]) / ohms
    for k, (a, b, _) in enumerate(capacitors):
        left[[nodes[a], nodes[b]], len(nodes) + k] = left[len(nodes) + k, [nodes[a], nodes[b]]] = 1, -1
        right[len(nodes) + k, k] = 1
    for k, (minus, out) in enumerate(opamps, start=len(capacitors)):
        left[nodes[minus], nodes[minus]] += 1 / 2e6
        left[nodes[out], nodes[out]] += 1 / 75
        right[nodes[out], k] = 1 / 75
    left[nodes["in"]], right[nodes["in"], -1] = np.eye(len(left))[nodes["in"]], 1
    solved = np.linalg.solve(left, right)
    rates = [solved[len(nodes) + k] / farads for k, (_, _, farads) in enumerate(capacitors)]
    for k, (minus, _) in enumerate(opamps, start=len(capacitors)):
        rates.append(-2e7 * np.pi * (solved[nodes[minus]] + np.eye(states + 1)[k] / 2e5))
    rates, output = np.array(rates), solved[nodes["out"]]
    return rates[:, :-1], rates[:, -1], output[:-1], output[-1]


def pulse_response(circuit, p, times):
    """To PULSE(0 5 0 1u 1u 10u 1m), as a sum of ramp responses."""
    A, B, C, D = _state_space(circuit, p)
    poles, vectors = linalg.eig(A)
    residues = (C @ vectors) * np.linalg.solve(vectors, B)
    response = np.zeros(len(times))
    for period in (0, 1e-3, 2e-3):
        for corner, slope in ((0, 5e6), (1e-6, -5e6), (11e-6, -5e6), (12e-6, 5e6)):
            t = np.maximum(times - period - corner, 0)[:, None]
            response += slope * (((np.expm1(poles * t) - poles * t) / poles**2) @ residues + D * t[:, 0]).real
    return response
