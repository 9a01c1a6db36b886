"""Which of a capture's channels is which probe, and which is the input."""

import re
from collections.abc import Mapping, Sequence

from analogdx.diagnosis.alignment.trigger import Match, find_stimulus
from analogdx.diagnosis.bench_setup import INPUT, BenchSetup
from analogdx.errors import AnalogdxError, unknown
from analogdx.measurement.captures import Capture, Trace

_LIKE_THE_STIMULUS, _NEAR_ENOUGH, _TOO_CLOSE_TO_CALL, _MOST_TRIED = 0.9, 0.5, 0.02, 8
# Two sizes within this share of each other count as the same.
_ALIKE = 0.15


def _keys(name: str) -> set[str]:
    """V(/out), Vout and out name the same thing."""
    plain = re.sub(r"[\s/_()]", "", name.lower())
    return {plain, plain.removeprefix("v")} - {""}


def choose_channels(bench: BenchSetup, capture: Capture, stated: Mapping[str, str]) -> tuple[list[Trace], Match | None]:
    """By what is `stated`, then by name, and then in order once the input has been set aside."""
    free, chosen, stated = list(capture.channels), dict[str, Trace](), _roles(bench, stated)
    probed_input = bench.probed_input
    if probed_input and INPUT in stated:
        stated.setdefault(probed_input, stated[INPUT])
    for role, name in stated.items():
        if not (named := [each for each in capture.channels if each.name.lower() == name.lower()]):
            raise unknown("channel", name, (each.name for each in capture.channels))
        for other in (each for each in chosen if chosen[each] is named[0] and {role, each} != {INPUT, probed_input}):
            raise AnalogdxError(f"{named[0].name} is named for both {other} and {role}")
        chosen[role] = named[0]
    for role, names in ({probe: [probe] for probe in bench.probes} | {INPUT: bench.input_names}).items():
        keys, rest = set().union(*map(_keys, names)), [each for each in free if each not in chosen.values()]
        if role not in chosen and len(named := [each for each in rest if _keys(each.name) & keys]) == 1:
            chosen[role] = named[0]
    free = [each for each in free if each not in chosen.values()]
    missing = [probe for probe in bench.probes if probe not in chosen]
    if len(free) < len(missing) and INPUT in chosen and INPUT not in stated:
        free.append(chosen.pop(INPUT))

    match = None
    if bench.stimulus.size and INPUT in chosen:
        match = find_stimulus(bench, capture.time, chosen[INPUT].samples)
    elif bench.stimulus.size and len(missing) < len(free) <= _MOST_TRIED:
        match = _set_input_aside(bench, capture, free, is_needed=bool(missing))
    if missing and len(free) != len(missing):
        present, needed = ", ".join(each.name for each in capture.channels), ", ".join(bench.probes)
        hint = ""
        if len(free) > len(missing):
            liveliest = max(reversed(free), key=lambda each: each.samples.std())
            hint = "; no channel shows the stimulus" * bool(
                bench.stimulus.size and not match and len(free) <= _MOST_TRIED
            )
            hint += f"; say which is which, as in --channel '{missing[0]}={liveliest.name}'"
        raise AnalogdxError(f"has the channels {present}, and the model needs {needed}{hint}")
    by_unit = {unit: [each for each in free if each.unit == unit] for unit in ("V", "A")}
    for probe in missing:
        unit = bench.units[bench.probes.index(probe)]
        chosen[probe] = next((each for each in by_unit[unit] if each in free), None) or _first_unclaimed(free, unit)
        free.remove(chosen[probe])
    if bench.stimulus.size and probed_input and not match:
        found = find_stimulus(bench, capture.time, chosen[probed_input].samples)
        # The model knows what each fault does to this channel, so another shape is no cause for complaint.
        match = found if found.likeness >= _LIKE_THE_STIMULUS else None
    return [chosen[probe] for probe in bench.probes], match


def _first_unclaimed(free: Sequence[Trace], unit: str) -> Trace:
    if not (fitting := [each for each in free if not each.unit]):
        raise AnalogdxError(
            f"{free[0].name} is in {free[0].unit}, and the model needs {unit}; if that is meant, name it with --channel"
        )
    return fitting[0]


def _roles(bench: BenchSetup, stated: Mapping[str, str]) -> dict[str, str]:
    """A channel that is named without a probe is the model's only one."""
    spelling = {"".join(role.lower().split()): role for role in (*bench.probes, INPUT)} | {"": bench.probes[0]}
    for role in (each for each in stated if "".join(each.lower().split()) not in spelling):
        raise unknown("probe", role, [*bench.probes, INPUT])
    return {spelling["".join(role.lower().split())]: name for role, name in stated.items()}


def _set_input_aside(bench: BenchSetup, capture: Capture, free: list[Trace], is_needed: bool) -> Match | None:
    """Take the channel that shows the stimulus out of `free`, and return its match."""
    found = [(find_stimulus(bench, capture.time, each.samples), each) for each in free]
    (best, channel), *others = sorted(found, key=lambda each: each[0].misfit)
    if best.likeness < _LIKE_THE_STIMULUS or (best.misfit > _NEAR_ENOUGH and not is_needed):
        return None
    for rival, other in (each for each in others[:1] if each[0].likeness >= _LIKE_THE_STIMULUS):
        is_off, is_first = abs(best.gain - 1) > _ALIKE, channel is free[0]
        # A generator that is set wrongly scales both channels alike, and can leave the output nearer to the stimulus.
        if len(free) == 2 and _is_off_alike(bench, rival, channel) and (is_off or not is_first):
            best, channel = rival, other
        elif (is_off and not is_first and not _is_off_alike(bench, best, other)) or (
            rival.misfit < best.misfit + _TOO_CLOSE_TO_CALL and abs(rival.zero - best.zero) > bench.step
        ):
            first, second = (each.name for each in free if each in (channel, other))
            raise AnalogdxError(
                f"{first} and {second} both look like the stimulus; say which is, as in --channel '{INPUT}={first}'"
            )
    free.remove(channel)
    return best


def _is_off_alike(bench: BenchSetup, match: Match, output: Trace) -> bool:
    """Return whether the input has the wrong size, and the only probe's channel is off by the same factor."""
    factor = float(output.samples.std() / (bench.nominal.std() + 1e-300))
    return len(bench.probes) == 1 and abs(match.gain - 1) > _ALIKE and abs(factor - match.gain) < _ALIKE * match.gain
