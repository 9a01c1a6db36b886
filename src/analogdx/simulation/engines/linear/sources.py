"""Independent sources as states of the circuit: a ramp is two integrators, and a sine is a harmonic oscillator."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from analogdx.circuit.deck import Deck
from analogdx.circuit.stimulus import AC_PART
from analogdx.circuit.waveforms import Waveform
from analogdx.errors import AnalogdxError

CONSTANT = "#constant"


class UnsupportedError(AnalogdxError):
    """The deck holds something that the linear engine does not understand. The message says what."""


@dataclass
class Sources:
    """The deck's independent sources as a linear system of their own, whose states jump at the waveforms' corners."""

    initial: dict[str, float] = field(default_factory=dict)
    """The value of each state at switch-on."""
    rates: dict[tuple[str, str], float] = field(default_factory=dict)
    """For a pair of states, what a unit of the second adds to the derivative of the first."""
    events: list[tuple[float, str, float]] = field(default_factory=list)
    """The jumps in order of time, each a time, the name of a state and its new value."""
    levels: dict[str, tuple[float, float, str]] = field(default_factory=dict)
    """For each source: its level at rest, and the weight and name of the state that adds to it."""
    shortest_edge: float = math.inf
    """The duration of the shortest ramp of any source, in seconds."""

    @property
    def names(self) -> list[str]:
        """The names of the states, in order."""
        return list(self.initial)

    @classmethod
    def in_time(cls, deck: Deck, stop: float, step: float) -> Self:
        """Return the deck's sources until `stop`, for a transient whose samples are `step` seconds apart."""
        sources = cls()
        for source in deck.sources:
            waveform, state = source.waveform, f"#{source.key}#level"
            if not waveform or waveform.is_flat:
                sources.levels[source.key] = (waveform.rest if waveform else source.value or 0.0, 0.0, "")
            elif corners := waveform.corners(stop):
                sources.levels[source.key] = (waveform.rest, 1.0, state)
                sources._add_lines(state, corners[0], corners[1] - waveform.rest, step)
            elif waveform.kind == "sin" and not (waveform.padded[3] > 0 and waveform.padded[5]):
                sources.levels[source.key] = (waveform.rest, waveform.arguments[1], state)
                sources._add_sine(state, waveform)
            else:
                raise UnsupportedError(f"it does not know the waveform of {source.name}")
        if any(rest for rest, _, _ in sources.levels.values()):
            sources.initial[CONSTANT] = 1.0
        sources.events.sort()
        return sources

    @classmethod
    def small_signal(cls, deck: Deck) -> Self:
        """Return the deck's sources for a sweep: one state, which is the phasor of the source that has an AC part."""
        levels = {source.key: (0.0, 1.0, "#phasor" if AC_PART.search(source.rest) else "") for source in deck.sources}
        return cls({"#phasor": 1.0}, levels=levels)

    def _add_lines(self, state: str, times: np.ndarray, levels: np.ndarray, step: float) -> None:
        """Add a piecewise-linear waveform. Its slope is kept as the rise in one `step`, a level like the others."""
        slope = f"{state}#slope"
        rises = np.append(np.diff(levels) / np.diff(times) * step, 0.0)
        self.initial |= {state: float(np.interp(0.0, times, levels)), slope: 0.0}
        self.rates[state, slope] = 1 / step
        self.shortest_edge = min([self.shortest_edge, *np.diff(times)[rises[:-1] != 0]])
        for time, level, rise in zip(times.tolist(), levels.tolist(), rises.tolist(), strict=True):
            if time >= 0:
                self.events += [(time, state, level), (time, slope, rise)]
        if times[0] < 0:
            self.events.append((0.0, slope, rises[times.searchsorted(0.0, "right") - 1]))

    def _add_sine(self, state: str, waveform: Waveform) -> None:
        """Add a sine, which may be delayed or damped, as a pair of states that rotate into each other."""
        _, _, frequency, delay, damping, degrees = waveform.padded[:6]
        cosine, speed, phase = f"{state}#cosine", 2 * math.pi * frequency, math.radians(degrees)
        # With a negative delay, the sine has been running for that long at switch-on.
        elapsed = max(-delay, 0.0)
        phase, size = phase + speed * elapsed, math.exp(-damping * elapsed)
        self.initial |= {state: size * math.sin(phase), cosine: 0.0}
        self.rates |= {(state, cosine): speed, (cosine, state): -speed}
        self.rates |= {(state, state): -damping, (cosine, cosine): -damping}
        self.events.append((delay + elapsed, cosine, size * math.cos(phase)))
