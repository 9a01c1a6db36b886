"""Two ways to choose measurements without analogdx: at random, and by halving the signal path.

Each yields measures, of which the caller takes those that are allowed and new. Both begin with a capture of the output.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import combinations

from plain_cases import Cases
from plain_instruments import Bench, stream


def at_random(bench: Bench, allowed: Collection[str]) -> Iterator[str]:
    """Yield the allowed measures in a random order."""
    yield "scope(out)"
    yield from stream(bench.name, "random probing").permutation(sorted(allowed)).tolist()


class Technician:
    """Checks the rails, halves the signal path with the scope, and then tests the faulty stage and works outwards.

    The technician knows what healthy boards show at every net, and judges a net without the instruments' noise.
    """

    def __init__(self, bench: Bench, cases: Cases) -> None:
        self.bench, self.cases, self.circuit, self.board = bench, cases, bench.circuit, bench.circuit.nominal
        self.parts = [name for name in self.board.named("QDXRC") if name != "RLOAD"]
        self.wrong_levels: set[str] = set()
        self.scoped: set[str] = set()

    def __iter__(self) -> Iterator[str]:
        yield from self._scope("out")
        if self.circuit.mains:  # Ripple is too small for a DC-coupled capture.
            yield "ac(out)"
        for rail in self.circuit.rails:
            yield from self._level(rail)
            if rail in self.wrong_levels:
                yield f"ohms({rail},0)"
                stage = [rail]
                break
        else:
            stage = yield from self._halve()
        tested: list[str] = []
        while stage:
            yield from self._test_stage(stage)
            if not tested:
                yield from (f"amps({name})" for name in self.bench.sources)
            tested += stage
            beyond = self._neighbours(stage)
            stage = [net for net in beyond if net not in tested] or [n for n in self.bench.nets if n not in tested]
        yield from (f"{kind}({net})" for kind in ("dc", "ac", "scope") for net in tested)

    def _level(self, net: str) -> Iterator[str]:
        yield f"dc({net})"
        self._is_wrong(net)

    def _scope(self, net: str) -> Iterator[str]:
        yield f"scope({net})"
        self.scoped.add(net)
        return self._is_wrong(net)

    def _is_wrong(self, net: str) -> bool:
        """Return whether a net's level or its waveform is wrong, and remember a wrong level."""
        level, waveform = self.cases.healthy_range(net).differences(self.bench.loaded(net))
        self.wrong_levels |= {net} if level else set()
        return level or waveform

    def _halve(self) -> Iterator[str]:
        """Find the first wrong net of the path. Return it, its neighbours, and the nets back to the last right one."""
        path, good, bad = self.circuit.path, -1, len(self.circuit.path) - 1
        while bad - good > 1:
            middle = (good + bad) // 2
            good, bad = (good, middle) if (yield from self._scope(path[middle])) else (middle, bad)
        near, before = self._neighbours([path[bad]]), [path[good]] if good >= 0 else []
        between = [net for net in self._neighbours(before) if set(self._neighbours([net])) & {path[bad], *near}]
        return list(dict.fromkeys([path[bad], *near, *between]))

    def _neighbours(self, nets: Iterable[str]) -> list[str]:
        """Return the nets that one part joins to any of these, but for the rails and the input."""
        found = [other for net in nets for name in self._parts_at([net]) for other in self.board.nets_of(name)]
        return [net for net in dict.fromkeys(found) if net not in ("0", "in", *self.circuit.rails)]

    def _parts_at(self, nets: Collection[str]) -> list[str]:
        return [name for name in self.parts if not set(self.board.nets_of(name)).isdisjoint(nets)]

    def _test_stage(self, nets: list[str]) -> Iterator[str]:
        """Measure the stage's levels. If they are right, follow the signal through it. Then test it unpowered."""
        unseen = [net for net in nets if net not in self.scoped]
        for net in unseen:
            yield from self._level(net)
        signals = [f"ac({net})" for net in nets] if self.circuit.mains else [f"scope({net})" for net in unseen]
        if self.wrong_levels.isdisjoint(nets):
            yield from signals

        def suspicion(name: str) -> tuple[bool, float, bool]:
            pins = set(self.board.nets_of(name)) - {"0", *self.circuit.rails} or set(self.board.nets_of(name))
            return nets[0] in pins, len(pins & self.wrong_levels) / len(pins), name[0] in "QD"

        for name in sorted(self._parts_at(nets), key=suspicion, reverse=True):
            yield from self._unpowered_tests(name)
        yield from (f"ohms({net},0)" for net in nets if net in self.wrong_levels)
        yield from signals

    def _unpowered_tests(self, name: str) -> list[str]:
        """Return the forward test of each junction, and the resistance across the part or between an op-amp's pins."""
        pins = self.board.nets_of(name)
        if name[0] == "Q":
            order = -1 if self.board.models[self.board.parts[name][-1].lower()].lower().startswith("pnp") else 1
            junctions = [(pins[1], pins[2])[::order], (pins[1], pins[0])[::order]]
            return [*(f"diode({anode},{cathode})" for anode, cathode in junctions), f"ohms({pins[0]},{pins[2]})"]
        pairs = combinations([*pins[:2], pins[-1]], 2) if name[0] == "X" else [pins]
        return [f"{'diode' if name[0] == 'D' else 'ohms'}({red},{black})" for red, black in pairs]
