"""How a meter's own resistance moves the net that it is on, which matters most where a fault leaves that net floating.

Each net gets four numbers from the operating point. The first is its level, and its *shift* is the change of that under
a meter to ground. Its two *yields* are the shares of a small pull, upwards and downwards through a meter, that it
follows. A net that is driven yields almost nothing, and one that hangs from a junction yields in one direction only.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import GROUND, Deck, Element
from analogdx.circuit.parameters import Parameter, value_of
from analogdx.circuit.waveforms import Waveform
from analogdx.troubleshooting.meter import METER_OHMS, PULL_VOLTS
from analogdx.troubleshooting.rig_simulator import Boards, Rig, RigSimulator, one_closed
from analogdx.troubleshooting.switched_decks import OPEN_OHMS, switch, with_switches

_HUB, _SOURCE = "analogdx_pull", "v.analogdx.pull"
# All nets together are pulled to plus and minus so many volts.
_FAR = 40.0
# Nets are loaded one by one only if loading them all moves them by so many volts, and by this share of their level.
_LEAST_SHIFT, _LEAST_SHARE = 2e-3, 1e-3
# The same for pulls. A net that is so many volts from ground, and shifts by less than the last figure, is driven.
_LEAST_MOVE, _OFF_GROUND, _DRIVEN_SHIFT = 0.25, 1.0, 0.02


def with_pulls(deck: Deck, nets: Sequence[str], rails: Sequence[Element]) -> tuple[Deck, list[Parameter]]:
    """Return the deck with a source that a meter can join to any net, and the source's parameter with the switches'.

    The mains is held at its peak, since the board would otherwise have no power at the operating point.
    """
    for rail in rails:
        if rail.waveform and rail.waveform.kind == "sin":
            peak = Waveform("sin", (*rail.waveform.padded[:3], 0.0, 0.0, 90.0))
            deck = deck.with_elements(replace(deck.elements[rail.key], rest=str(peak)))
    deck = with_switches(deck.with_added(_SOURCE, (_HUB, GROUND), "1"), _HUB, nets)
    return deck, [value_of(deck.elements[_SOURCE]), *(switch(deck, _HUB, index) for index in range(len(nets)))]


def measure_loading(simulator: RigSimulator, rig: Rig, groups: Sequence[Boards]) -> NDArray[np.float16]:
    """Return boards × nets × 4 of the level, the shift and the two yields, on a rig that `with_pulls` has made."""
    (source, *switches), starts = rig.switches, np.cumsum([0, *map(len, groups)])

    def levels(rows: NDArray, settings: dict[Parameter, NDArray]) -> NDArray:
        """Return every net's level on the boards with these numbers, which must be in order."""
        parts = [slice(*ends) for ends in pairwise(rows.searchsorted(starts))]
        boards = [
            group.take(rows[own] - first, {key: values[own] for key, values in settings.items()})
            for group, first, own in zip(groups, starts, parts, strict=False)
        ]
        return simulator.run(rig, boards)[:, 1 : 1 + len(switches), 0]

    def moved(rows: NDArray, nets: NDArray, volts: NDArray) -> NDArray:
        """Return how far each of these nets moves, if a meter joins it alone to so many volts."""
        pulled = levels(rows, one_closed(switches, nets, METER_OHMS) | {source: volts})
        return pulled[np.arange(len(rows)), nets] - free[rows, nets]

    ohms, volts = (np.tile(each, starts[-1]) for each in ([OPEN_OHMS, *[METER_OHMS] * 3], [0, 0, _FAR, -_FAR]))
    together = levels(np.arange(starts[-1]).repeat(4), dict.fromkeys(switches, ohms) | {source: volts})
    free, grounded, raised, lowered = together.reshape(starts[-1], 4, -1).swapaxes(0, 1)
    found = np.zeros((*free.shape, 3))
    rows, nets = np.nonzero(np.abs(grounded - free) > _LEAST_SHIFT + _LEAST_SHARE * np.abs(free))
    found[rows, nets, 0] = moved(rows, nets, np.zeros(len(rows)))
    shifts = np.abs(found[..., 0])
    found[..., 1:] = (shifts / np.maximum(np.abs(free), _OFF_GROUND))[..., None]
    is_driven = (np.abs(free) > _OFF_GROUND) & (shifts < _DRIVEN_SHIFT)
    rows, nets = (each.repeat(2) for each in np.nonzero((np.abs(raised - lowered) > _LEAST_MOVE) & ~is_driven))
    pulls = np.resize([PULL_VOLTS, -PULL_VOLTS], len(rows))
    found[rows, nets, 1 + (pulls < 0)] = moved(rows, nets, free[rows, nets] + pulls) / pulls
    found[..., 1:] = np.abs(found[..., 1:]).clip(0, 1)
    return np.nan_to_num(np.dstack([free, found])).clip(-1e4, 1e4).astype(np.float16)
