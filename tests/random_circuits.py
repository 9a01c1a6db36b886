"""Netlists with random model cards or a random topology. A seed always gives the same netlist."""

# ruff: noqa: C408 (parameters read best as keywords)

import numpy as np

_DIODE = dict(
    is_=(1e-15, 1e-8), n=(1, 2), rs=(0.1, 30), bv=(4, 7), ibv=(1e-5, 5e-3), cjo=(5e-12, 2e-10), vj=(0.4, 1),
    m=(0.25, 0.6), tt=(1e-9, 1e-7), eg=(0.7, 1.2), xti=(2, 4), fc=(0.4, 0.8),
)  # fmt: skip
_RARER_DIODE = dict(
    isr=(1e-10, 1e-7), nr=(2, 3), ikf=(1e-4, 0.1), ikr=(1e-4, 0.1), nbv=(1, 3), tcv=(1e-4, 5e-3), tbv1=(1e-4, 5e-3),
    trs1=(1e-3, 8e-3), trs2=(1e-6, 1e-5), ttt1=(1e-3, 8e-3), tm1=(1e-4, 2e-3), tnom=(10, 50), is_=(1e-7, 1e-5),
)  # fmt: skip
_BIPOLAR = dict(
    is_=(1e-16, 1e-12), bf=(30, 500), br=(0.5, 10), nf=(1, 1.1), nr=(1, 1.1), vaf=(10, 150), var=(5, 50),
    ikf=(3e-3, 1), ikr=(1e-3, 0.1), ise=(1e-15, 1e-12), ne=(1.3, 2), isc=(1e-15, 1e-12), nc=(1.3, 2),
    rb=(30, 300), re=(0.1, 5), rc=(0.5, 50), cje=(5e-12, 1e-10), vje=(0.6, 0.9), mje=(0.25, 0.5),
    cjc=(2e-12, 5e-11), vjc=(0.4, 0.8), mjc=(0.25, 0.5), tf=(3e-10, 2e-8), xtf=(0.5, 10), vtf=(2, 10),
    itf=(0.01, 0.5), tr=(1e-8, 3e-7), xtb=(0.5, 2), xti=(2, 4), eg=(1, 1.2), fc=(0.4, 0.8),
)  # fmt: skip
_RARER_BIPOLAR = dict(
    rbm=(1, 20), irb=(1e-5, 1e-3), nk=(0.4, 0.9), xcjc=(0.3, 1), cjs=(5e-12, 1e-10), vjs=(0.5, 0.9), mjs=(0.2, 0.5),
    ptf=(10, 60), tre1=(1e-3, 8e-3), trb1=(1e-3, 8e-3), trm1=(1e-3, 8e-3), trc2=(1e-6, 1e-4), tbf1=(1e-3, 8e-3),
    tnf1=(1e-5, 3e-4), tvaf1=(1e-3, 5e-3), tnom=(10, 50),
)  # fmt: skip
_JFET = dict(
    vto=(-1, -3), beta=(3e-4, 3e-3), lambda_=(2e-3, 0.05), rd=(1, 50), rs=(1, 50), cgs=(5e-12, 1e-10),
    cgd=(2e-12, 5e-11), is_=(1e-15, 1e-11),
)  # fmt: skip
_RARER_JFET = dict(
    pb=(0.5, 1.2), fc=(0.3, 0.8), b=(0.6, 1), tcv=(1e-3, 3e-3), vtotc=(-1e-3, -3e-3), bex=(-1, -2), n=(1, 1.5),
    betatce=(-0.2, -0.6), xti=(2, 4), eg=(1, 1.2), tnom=(10, 50), alpha=(1e-6, 1e-3), vk=(50, 200),
)  # fmt: skip
_MOSFET = dict(lambda_=(2e-3, 0.05), cgso=(1e-10, 2e-8), cgdo=(1e-10, 1e-8), is_=(1e-15, 1e-11))
_RARER_MOSFET = dict(
    kp=(2e-5, 2e-4), gamma=(0.2, 0.9), phi=(0.5, 0.8), rd=(1, 50), rs=(1, 50), rsh=(5, 40), cbd=(5e-12, 1e-10),
    cbs=(5e-12, 1e-10), pb=(0.6, 1), cgbo=(1e-9, 1e-6), cj=(1e-4, 1e-3), mj=(0.3, 0.6), cjsw=(1e-9, 1e-8),
    mjsw=(0.2, 0.5), js=(1e-6, 1e-3), ld=(1e-7, 2e-6), uo=(200, 700), fc=(0.3, 0.8), nsub=(1e15, 3e16),
    nss=(1e10, 1e11), tnom=(10, 50),
)  # fmt: skip


def between(rng, low, high):
    """Return a log-uniform number as text."""
    return f"{low * (high / low) ** rng.random():.4g}"


def settings(rng, usual, rarer=None):
    """Return a value for each of the usual parameters, and for about half of the rarer ones."""
    ranges = usual | {name: each for name, each in (rarer or {}).items() if rng.random() < 0.5}
    return " ".join(f"{name.strip('_')}={between(rng, *each)}" for name, each in ranges.items())


def size(rng):
    return settings(rng, {}, dict(area=(0.5, 3), m=(1, 3), dtemp=(5, 30)))


def mosfet_size(rng):
    rarer = dict(m=(1, 3), ad=(1e-8, 1e-7), as_=(1e-8, 1e-7), pd=(1e-3, 1e-2), ps=(1e-3, 1e-2), nrd=(0.5, 3))
    return settings(rng, dict(l=(1e-5, 3e-5), w=(5e-4, 3e-3)), rarer)


def mosfet_card(rng, sign, has_oxide):
    usual = _MOSFET | ({"tox": (2e-8, 1e-7)} if has_oxide else {})
    card = settings(rng, usual, _RARER_MOSFET)
    threshold = "" if has_oxide and "nsub" in card else f"vto={between(rng, 0.6 * sign, 2 * sign)}"
    return f"{'nmos' if sign > 0 else 'pmos'}({card} {threshold})"


def diode_stage(seed):
    """Return a clipper that drives one diode into breakdown, and a peak detector whose reverse current shows."""
    rng = np.random.default_rng([1, seed])
    return (
        "diodes\nVin in 0 SIN(0 9 200k)\nR1 in out 470\nR2 in a 10k\nR3 b 0 100k\nC1 b 0 100p\n"
        f"D1 out 0 d {size(rng)}\nD2 a b e {size(rng)}\nR4 b out 47k\n"
        f".model d D({settings(rng, _DIODE, _RARER_DIODE)})\n"
        f".model e D({settings(rng, _DIODE | dict(bv=(50, 100)), _RARER_DIODE)} LED if=40m)\n"
    )


def _stream_and_sign(number, seed):
    """Return a stage's random numbers, and the sign of its supply: 1 for an odd seed, which gets N types, or −1."""
    return np.random.default_rng([number, seed]), 1 if seed % 2 else -1


def bipolar_stage(seed):
    """Return an amplifier that clips."""
    rng, sign = _stream_and_sign(2, seed)
    return (
        f"bipolar\nVcc vcc 0 {9 * sign}\nVin in 0 SIN(0 0.8 200k)\nC1 in b 2.2n\nR1 vcc b 47k\nR2 b 0 10k\n"
        f"R3 vcc out 2.2k\nR4 e 0 220\nQ1 out b e {rng.choice(['', 'in', 'vcc'])} q {size(rng)}\n"
        f".model q {'NPN' if sign > 0 else 'PNP'}({settings(rng, _BIPOLAR, _RARER_BIPOLAR)})\n"
    )


def jfet_stage(seed):
    """Return an amplifier whose gate conducts at the peaks, and a JFET whose channel conducts both ways."""
    rng, sign = _stream_and_sign(3, seed)
    return (
        f"jfet\nVcc vcc 0 {9 * sign}\nVin in 0 SIN(0 3 200k)\nR1 in g 4.7k\nR2 vcc d 3.3k\nR3 s 0 220\n"
        f"J1 d g s j {size(rng)}\nJ2 in 0 a j\nR4 a out 4.7k\nR5 d out 10k\n"
        f".model j {'NJF' if sign > 0 else 'PJF'}({settings(rng, _JFET, _RARER_JFET)})\n"
    )


def mosfet_stage(seed):
    """Return an amplifier that clips, and a pass transistor whose body diodes conduct at the peaks."""
    rng, sign = _stream_and_sign(4, seed)
    return (
        f"mosfet\nVcc vcc 0 {6 * sign}\nVin in 0 SIN({2 * sign} 3.5 200k)\nR1 in g 4.7k\nR2 vcc d 2.2k\nR3 s 0 220\n"
        f"M1 d g s 0 m {mosfet_size(rng)}\nR6 in p 1k\nM2 p d out 0 m {mosfet_size(rng)}\nR4 out 0 22k\nR5 d out 4.7k\n"
        f".model m {mosfet_card(rng, sign, seed % 4 < 2)}\n"
    )


def switch_stage(seed):
    """Return a chain of RC sections, each with one kind of switch or an ideal diode."""
    rng = np.random.default_rng([5, seed])
    ohms = dict(ron=(100, 1e3), roff=(1e4, 1e7))
    width = between(rng, 0.1, 0.8) if seed % 3 else -0.3
    limits = settings(rng, dict(ilimit=(1e-3, 5e-3), epsilon=(0.1, 0.5))) if seed % 2 else ""
    return (
        "switches\nVin in 0 SIN(0.3 3 200k)\nVm in m 0\nR1 m 0 1k\nR2 in a 2k\nC1 a 0 1n\nR3 a out 2k\nC2 out 0 1n\n"
        f"Vdc dc 0 2\nS1 a dc in 0 s {'on' * (seed % 2)}\nW1 out 0 Vm w\nS2 a 0 0 in v\nW2 out dc Vm i\nD1 in out d\n"
        f".model s SW(vt={between(rng, 0.2, 0.5)} vh={width} {settings(rng, ohms)})\n"
        f".model w CSW({settings(rng, ohms | dict(it=(1e-3, 2e-3), ih=(1e-4, 5e-4)))})\n"
        f".model v VSWITCH({settings(rng, ohms | dict(von=(0.5, 2.5), voff=(0.5, 2.5)))})\n"
        f".model i ISWITCH({settings(rng, ohms | dict(ion=(2e-3, 3e-3), ioff=(1e-4, 1e-3)))})\n"
        f".model d D({settings(rng, ohms | dict(vfwd=(0.3, 1), vrev=(1, 2)), dict(rrev=(100, 1e3)))} {limits})\n"
    )


def passive_stage(seed):
    """Return a network whose parts have temperature coefficients, models and laws, with options that load it."""
    rng = np.random.default_rng([6, seed])

    def drift():
        return settings(rng, {}, dict(tc1=(1e-3, 8e-3), tc2=(1e-6, 3e-5), m=(1, 3), dtemp=(5, 30), scale=(0.5, 2)))

    stimulus = ("EXP(0.5 3 1u 1u 5u 2u)", "SFFM(0.5 2 500k 2 100k)", "AM(0.5 2 1 100k 500k 1u)")[seed % 3]
    return (
        f"passives\nVin in 0 {stimulus}\nR1 in a 1k {drift()}\nC1 a 0 470p {drift()}\nL1 a b 1m {drift()}\n"
        f"R2 b out 1k rm {drift()}\nC2 out 0 cm 220p\nR3 out 0 R={{3k/(1+0.2*v(out)**2)}}\n"
        "C3 b 0 C={200p*(1+v(b)**2)}\n"
        "C4 a out Q={100p*tanh(v(a,out))}\nL2 out c L={5m/(1+0.2*v(a)**2)}\nR4 c 0 2k tce=0.3\nG1 0 out 0 a 50u m=2\n"
        "D1 0 out d\n.model d D(is={1n*(1+temper/30)})\n"
        f".model rm R({settings(rng, dict(tc1=(1e-3, 8e-3)), dict(tnom=(10, 50), tc2=(1e-6, 3e-5)))})\n"
        f".model cm C({settings(rng, dict(tc1=(1e-3, 8e-3)))})\n"
        f".options {settings(rng, dict(tnom=(10, 50), gmin=(1e-6, 1e-4), rshunt=(1e4, 1e5), cshunt=(1e-11, 1e-10)))}\n"
    )


STAGES = (diode_stage, bipolar_stage, jfet_stage, mosfet_stage, switch_stage, passive_stage)


def random_circuit(seed):
    """Return a random network of passive parts and semiconductors, with a supply and a stimulus of 100 kHz.

    Resistors tie each node to an earlier one and to a rail, so every node has a voltage at DC. The last is `out`.
    """
    rng, lines = np.random.default_rng([7, seed]), []
    nodes = [*(f"n{index}" for index in range(rng.integers(3, 7))), "out"]

    def add(kind, pins, rest):
        lines.append(f"{kind}{sum(line[0] == kind for line in lines) + 1} {' '.join(pins)} {rest}")

    def pins(count):
        return list(rng.choice([*nodes, "0"], count, replace=False))

    for index, node in enumerate(nodes):
        add("R", (node, rng.choice(["in", *nodes[:index]][-2:])), between(rng, 300, 1e4))
        add("R", (node, rng.choice(["0", "0", "vcc"])), between(rng, 3e3, 1e5))
    for _ in range(rng.integers(1, 5)):
        add("C", pins(2), between(rng, 3e-11, 1e-8))
    for index in range(rng.integers(0, 3)):
        first, second = pins(2)
        add("L", (first, f"l{index}"), between(rng, 1e-4, 1e-2))
        add("R", (f"l{index}", second), between(rng, 30, 1e3))
    models = []
    for index in range(rng.integers(2, 6)):
        kind, sign = rng.choice(list("DDQQJM")), rng.choice([1, -1])
        terminals, letter = pins(2 if kind == "D" else 3), "N" if sign > 0 else "P"
        if kind == "M":
            add(kind, [*terminals, terminals[2]], f"m{index} {mosfet_size(rng)}")
            card = mosfet_card(rng, sign, rng.random() < 0.5)
        else:
            add(kind, terminals, f"m{index} {size(rng)}")
            name, *ranges = {
                "D": ("D", _DIODE, _RARER_DIODE),
                "Q": ("NPN" if sign > 0 else "PNP", _BIPOLAR, _RARER_BIPOLAR),
                "J": (f"{letter}JF", _JFET, _RARER_JFET),
            }[kind]
            card = f"{name}({settings(rng, *ranges)})"
        models.append(f".model m{index} {card}")
    stimulus = rng.choice(["SIN(0 4 100k)", "PULSE(-2 4 1u 0.2u 0.5u 4u 10u)"])
    return "\n".join([f"random circuit {seed}", "Vcc vcc 0 9", f"Vin in 0 {stimulus}", *lines, *models, ""])
