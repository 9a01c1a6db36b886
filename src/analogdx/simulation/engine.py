"""The ngspice engine: a deck, draws and an analysis in; waveforms and failures out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.deck import GROUND, Deck
from analogdx.circuit.draws import Draws
from analogdx.errors import AnalogdxError, SimulationError
from analogdx.measurement.analyses import AcSweep, Analysis, Transient
from analogdx.measurement.instrument import MAX_JITTER_STEPS
from analogdx.measurement.probes import Probe
from analogdx.simulation import ngspice
from analogdx.simulation.workers import time_limit

# An unstable linear model reaches 1e175 V without a word from ngspice.
PHYSICAL_LIMIT = 1e6
UNBOUNDED = "the response grows without bound"
_SAFER_OPTIONS = "method=gear itl1=1000 itl4=200 abstol=1e-9 rshunt=1e12"


@dataclass(frozen=True)
class Solver:
    """How hard ngspice works on a run."""

    level: int = 0
    """0 is ngspice's default. Each level more about halves the error."""
    settle_periods: int = 0
    safer: bool = False


@dataclass(frozen=True)
class Setup:
    """What the runs of one class share."""

    deck: Deck
    probes: tuple[Probe, ...]
    analysis: Analysis
    timeout: float
    solver: Solver = Solver()


@dataclass
class Runs:
    waveforms: NDArray
    """Runs × probes × samples, NaN for a failed run. An AC sweep gives complex values."""
    axis: NDArray[np.float64]
    """Runs × samples."""
    failures: dict[int, str] = field(default_factory=dict)
    rescued: list[int] = field(default_factory=list)
    """The runs that needed the safer options."""

    @classmethod
    def empty(cls, setup: Setup, count: int) -> "Runs":
        shape = (count, len(setup.probes), setup.analysis.samples)
        dtype = complex if isinstance(setup.analysis, AcSweep) else float
        return cls(np.full(shape, np.nan, dtype), np.full(shape[::2], np.nan))


def with_probes(deck: Deck, probes: Sequence[Probe]) -> Deck:
    """Copy each probe to a node of our own without loading it, so no user's name enters a command."""
    for index, probe in enumerate(probes):
        node = _probe_node(index)
        if probe.unit == "V":
            plus, minus = (*map(deck.node, probe.targets), GROUND)[:2]
            deck = deck.with_added(f"g.{node}", (GROUND, node, plus, minus), "1")
        else:
            part = deck.part(probe.targets[0])
            if not part.nodes:
                raise AnalogdxError(f"{part.name} has no pin to measure a current in")
            deck = deck.with_in_series(part.key, 0, f"v.{node}", "0")
            deck = deck.with_added(f"f.{node}", (GROUND, node), f"v.{node} 1")
        deck = deck.with_added(f"r.{node}", (node, GROUND), "1")
    return deck.with_cards(".save " + " ".join(f"v({_probe_node(i)})" for i in range(len(probes))))


def _probe_node(index: int) -> str:
    return f"analogdx_probe{index}"


def run_decks(setup: Setup, draws: Draws, latest_trigger: float = 0.0) -> Iterator[str]:
    """The whole deck of each run."""
    keys = [setup.deck.part(name).key for name in draws.parts]
    for values, delay in zip(draws.values, draws.delays, strict=True):
        cards = _analysis_cards(setup.analysis, setup.solver, max(float(delay), latest_trigger))
        yield setup.deck.with_values(dict(zip(keys, values, strict=True))).with_cards(*cards).text()


def _analysis_cards(analysis: Analysis, solver: Solver, delay: float) -> list[str]:
    options = f".options noinit {_SAFER_OPTIONS if solver.safer else ''}".strip()
    if isinstance(analysis, AcSweep):
        stop = analysis.start * 10**analysis.decades
        return [options, f".ac dec {analysis.points_per_decade} {analysis.start!r} {stop!r}"]
    if analysis.protocol == "paper":
        return [options, f".tran {analysis.step!r} {analysis.stop!r}"]
    # A smaller largest step alone stalls at the error on the stimulus's edges. The truncation
    # tolerance refines those, and the first argument of .tran sets the first, unchecked, step.
    first, largest = analysis.step / 4**solver.level, analysis.step / 2 ** (solver.level / 3)
    lead = _lead(analysis, solver)
    keep_from = max(0.0, lead + analysis.start - (MAX_JITTER_STEPS + 2) * analysis.step)
    return [
        f"{options} trtol={7 / 4**solver.level!r}",
        f".tran {first!r} {lead + analysis.stop + delay!r} {keep_from!r} {largest!r}",
    ]


def _lead(analysis: Transient, solver: Solver) -> float:
    return solver.settle_periods * (analysis.settle_period or 0.0)


def solve(setup: Setup, text: str) -> tuple[NDArray, NDArray]:
    """The solver's own points, and the probes at each."""
    with time_limit(setup.timeout):
        vectors = ngspice.run(text)
    analysis = setup.analysis
    axis = vectors.get("frequency" if isinstance(analysis, AcSweep) else "time", np.empty(0)).real
    end = analysis.axis[-1] + (_lead(analysis, setup.solver) if isinstance(analysis, Transient) else 0)
    if not len(axis):
        raise SimulationError(ngspice.complaint())
    traces = np.array([vectors[_probe_node(index)] for index in range(len(setup.probes))])
    if isinstance(analysis, Transient) and not np.all(np.abs(traces) < PHYSICAL_LIMIT):
        raise SimulationError(UNBOUNDED)
    if axis[-1] < end * (1 - 1e-9) or ngspice.aborted():
        raise SimulationError(f"it ended early: {ngspice.complaint()}")
    return axis, traces


def sample(setup: Setup, points: NDArray, traces: NDArray, delay: float) -> tuple[NDArray, NDArray]:
    """The axis and the probes × samples that the analysis keeps of a run."""
    analysis = setup.analysis
    if isinstance(analysis, Transient) and analysis.protocol == "paper":
        kept = np.flatnonzero(points >= analysis.start)[: analysis.samples]
        if len(kept) < analysis.samples:
            raise AnalogdxError(f"the paper protocol needs {analysis.samples} solver points, and got {len(kept)}")
        return points[kept], traces[:, kept]
    shift = _lead(analysis, setup.solver) + delay if isinstance(analysis, Transient) else 0.0
    return analysis.axis, np.array([np.interp(analysis.axis + shift, points, trace) for trace in traces])


def simulate(setup: Setup, draws: Draws) -> Runs:
    runs = Runs.empty(setup, len(draws))
    for row, text in enumerate(run_decks(setup, draws)):
        try:
            runs.axis[row], runs.waveforms[row] = sample(setup, *solve(setup, text), draws.delays[row])
        except SimulationError as error:
            runs.failures[row] = str(error)
    return runs
