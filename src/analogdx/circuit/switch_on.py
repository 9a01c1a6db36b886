"""How long the sources of a circuit that runs by itself take to reach their final levels."""

from analogdx.circuit.connections import depends_on_time
from analogdx.circuit.deck import Deck
from analogdx.circuit.stimulus import Drive
from analogdx.circuit.waveforms import Waveform

# An exponential has ended after this many time constants.
_TIME_CONSTANTS = 20
# A pulse that is longer than this many seconds stands for a step.
_LONGEST_PULSE = 1e6


def switch_on_time(deck: Deck) -> float | None:
    """Return the time after which no source changes, or None if one repeats, even if only as a burst.

    The sources' waveforms must have their defaults filled in.
    """
    ends = [end for waveform in Drive.of(deck).waveforms if (end := _end(waveform)) is not None]
    return None if len(ends) < len(Drive.of(deck).waveforms) or depends_on_time(deck) else max(ends, default=0.0)


def _end(waveform: Waveform) -> float | None:
    """Return when a single pulse, step or piecewise linear waveform reaches its final level, and None for any other."""
    if waveform.kind == "exp":
        _, _, rise_delay, rise, fall_delay, fall = waveform.padded[:6]
        return (
            rise_delay + _TIME_CONSTANTS * rise if fall_delay > _LONGEST_PULSE else fall_delay + _TIME_CONSTANTS * fall
        )
    if waveform.kind == "pulse" and not waveform.period and waveform.padded[7] <= 1:
        _, _, delay, rise, fall, width = waveform.padded[:6]
        return max(delay + rise + (0.0 if width > _LONGEST_PULSE else width + fall), 0.0)
    if waveform.kind == "pwl" and "r=" not in waveform.options:
        times, levels = waveform.arguments[::2], waveform.arguments[1::2]
        changes = (time for time, before, after in zip(times[1:], levels, levels[1:], strict=False) if before != after)
        return max(changes, default=0.0) + float(waveform.options.removeprefix("td=") or 0)
    return None
