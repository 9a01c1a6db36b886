"""How well troubleshooting isolates faults, found by playing it on boards that it has never seen.

The figures are those of IEEE 1522. Faults are drawn by their weights, so plain means over the boards are weighted by
failure rate. A board's *ambiguity group* is the parts of all the suspects in its final 95% set.
"""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.parts_list import PartsList
from analogdx.diagnosis.fault_dictionary import FaultDictionary
from analogdx.errors import SimulationError
from analogdx.evaluation.scores import Estimate, wilson_interval
from analogdx.seeds import draw_ids
from analogdx.simulation.budget import BudgetError
from analogdx.testability.results import Isolation, LiftGroup
from analogdx.troubleshooting.advice import Advice
from analogdx.troubleshooting.board_analysis import BoardAnalysis
from analogdx.troubleshooting.board_measurer import BoardMeasurer
from analogdx.troubleshooting.fresh_boards import FreshBoards, fresh_boards
from analogdx.troubleshooting.knowledge import Knowledge
from analogdx.troubleshooting.measures import Measure
from analogdx.troubleshooting.readings import Reading

FEWEST_BOARDS = 50
"""No figures are given for fewer boards than this."""
USUAL_ANSWERS = 3.5
"""About so many answers are worked out for one board."""
_MOST_TESTS, _MOST_GROUPS = 30, 5
# So many boards are tried first, and so many at most for each one that is wanted.
_FIRST_TRIED, _MOST_TRIED = 48, 10
# To reach the fewest boards, so many times the time may be taken, since a result just short of them wastes it all.
# That last batch is larger than it is expected to need, by the second number.
_MOST_OVERRUN, _MARGIN = 1.8, 1.2
# The processor seconds of one answer: in itself, for each measure that it weighs, and for each case.
_ANSWER_SECONDS = (1.5e-3, 1e-4, 1.5e-5)


@dataclass(frozen=True)
class _Outcome:
    """How troubleshooting ended on one board."""

    group: frozenset[str]
    """The ambiguity group. It is empty if it lacks the true place, or if the board was not called faulty."""
    tests: int
    is_done: bool


def answer_seconds(measures: int, cases: int) -> float:
    """Return the modelled processor seconds that the advice after one reading takes."""
    return float(np.dot(_ANSWER_SECONDS, (1, measures, cases)))


def measure_isolation(dictionary: FaultDictionary, measurer: BoardMeasurer, wanted: int, seconds: float) -> Isolation:
    """Troubleshoot up to so many boards within these modelled seconds, which are added to the measurer's.

    Only the dictionary's own faults are drawn. If the time pays for too few boards, that is a `BudgetError`.
    """
    testbench, simulator = measurer.testbench, measurer.simulator
    labels = {each["label"] for each in dictionary.faults[1:]}
    listed = [*testbench.faults[1:], *testbench.fault_list.named_rare]
    bridges = testbench.fault_list.rare_bridges
    total_weight = sum(each.weight for each in listed) + len(bridges) * bridges.weight
    faults = [each for each in (*listed, *bridges) if each.label in labels]
    costs = {text: cost for text, cost in dictionary.points.costs.items() if Measure.parse(text).kind != "lift"}
    if not (faults and costs):
        raise SimulationError("there is no fault to find" if costs else "the circuit file allows only lifting")
    # Without a missing weight, nothing is simulated on demand.
    bounded = replace(dictionary, points=replace(dictionary.points, costs=costs), missing_weight=0.0)
    knowledge, start = Knowledge(bounded, lambda: measurer), simulator.spent
    ids, first = draw_ids(_MOST_TRIED * wanted, dictionary.seed, "isolation"), _advice(knowledge, [])
    outcomes: list[_Outcome] = []
    tried, failed, count = 0, 0, _FIRST_TRIED
    while count > 0 and len(outcomes) < wanted and tried < len(ids):
        boards = fresh_boards(measurer, knowledge.cases, faults, batch := ids[tried : tried + count])
        outcomes += (ended := _play_all(knowledge, first, boards, measurer))
        simulator.spent += sum(each.tests for each in ended) * answer_seconds(len(costs), len(knowledge.cases))
        tried, failed, spent = tried + len(batch), failed + boards.failed, simulator.spent - start
        needed = (wanted - len(outcomes)) * tried / max(len(outcomes), 1)
        count = int(min(needed + 1, (seconds - spent) * tried / spent, 4 * tried))
        if len(outcomes) < FEWEST_BOARDS:
            fewest = _MARGIN * (FEWEST_BOARDS + 2 - len(outcomes)) * tried / max(len(outcomes), 1)
            count = max(count, int(min(fewest, (_MOST_OVERRUN * seconds - spent) * tried / spent, 4 * tried)))
    if len(outcomes) < FEWEST_BOARDS:
        if tried < len(ids):
            raise BudgetError(f"the budget pays for only {len(outcomes)} boards")
        raise SimulationError(f"only {len(outcomes)} of {tried} faults showed at an output")
    counted = sum(each.weight for each in faults) / total_weight
    return _summary(outcomes, len(outcomes) / (tried - failed), failed, counted)


def _play_all(knowledge: Knowledge, first: Advice, boards: FreshBoards, measurer: BoardMeasurer) -> list[_Outcome]:
    """Return the outcome of each board, in no particular order. The cores share them."""
    workers, parts = measurer.simulator.workers, measurer.testbench.parts_list

    def play(rows: range) -> list[_Outcome]:
        return [_play(knowledge, first, boards, row, parts) for row in rows]

    count = len(boards.faults)
    tasks = deque(partial(play, range(core, count, workers.cores)) for core in range(min(workers.cores, count)))
    outcomes = []
    for _, result in workers.as_completed(tasks, "a process that was troubleshooting has been killed"):
        if isinstance(result, SimulationError):
            raise result
        outcomes += result
    return outcomes


def _advice(knowledge: Knowledge, readings: Sequence[Reading]) -> Advice:
    return BoardAnalysis(knowledge, readings).advise(confirms=False)


def _play(knowledge: Knowledge, advice: Advice, boards: FreshBoards, row: int, parts: PartsList) -> _Outcome:
    """Take the best next measurement of one board, from this first advice on, until none is asked for."""
    readings: dict[Measure, Reading] = {}
    tests = 0
    while not advice.done and tests < _MOST_TESTS:
        measure = Measure.parse(advice.next[0].measure)
        readings[measure] = boards.read(row, measure, is_repeated=bool(readings.pop(measure, None)))
        advice, tests = _advice(knowledge, list(readings.values())), tests + 1
    suspects = [each for each in advice.suspects if each.in_set and advice.verdict == "faulty"]
    group = {_part_name(part, parts) for each in suspects for part in each.parts}
    group |= {_bridge_name(each.nets) for each in suspects if not each.parts}
    return _Outcome(frozenset(group if _broken(boards.faults[row], parts) <= group else ()), tests, advice.done)


def _broken(fault: Fault, parts: PartsList) -> set[str]:
    """Return what must be repaired on a board with this fault, by the names that an ambiguity group uses."""
    return {_part_name(each.target, parts) if each.is_of_part else _bridge_name(each.nets) for each in fault.changes}


def _part_name(target: str, parts: PartsList) -> str:
    """Return the name of the physical part, which is one for both halves of a potentiometer."""
    return "/".join(parts.owners(target))


def _bridge_name(nets: Sequence[str]) -> str:
    return f"{'-'.join(sorted(nets))} bridge"


def _summary(outcomes: Sequence[_Outcome], showing: float, failed: int, counted: float) -> Isolation:
    # Sorted numbers have the same sums, in whatever order the cores have finished.
    sizes, tests = np.sort([len(each.group) for each in outcomes]), np.sort([each.tests for each in outcomes])
    one, two, three = (wilson_interval(float(np.mean((sizes > 0) & (sizes <= n))), len(sizes)) for n in (1, 2, 3))
    counts = Counter(each.group for each in outcomes if each.is_done and len(each.group) > 1)
    # A group that lies within a larger one is counted with that.
    largest: Counter[frozenset[str]] = Counter()
    for group in sorted(counts, key=lambda each: (-len(each), -counts[each], sorted(each))):
        largest[next((each for each in largest if group <= each), group)] += counts[group]
    named = sorted(largest, key=lambda each: (-len(each), -largest[each]))[:_MOST_GROUPS]
    return Isolation(
        to_one=one,
        to_two=two,
        to_three=three,
        missed=wilson_interval(float(np.mean(sizes == 0)), len(sizes)),
        group_size=_mean(sizes[sizes > 0].tolist()) if sizes.any() else None,
        tests=_mean(tests.tolist()),
        most_tests=int(tests.max()),
        groups=[LiftGroup(sorted(each), largest[each]) for each in named],
        boards=len(outcomes),
        showing=showing,
        counted_weight=counted,
        failed=failed,
    )


def _mean(counts: Sequence[int]) -> Estimate:
    """Return the mean, with its 95% interval by the normal approximation."""
    mean, error = float(np.mean(counts)), 1.96 * float(np.std(counts)) / max(len(counts) - 1, 1) ** 0.5
    return Estimate(mean, max(mean - error, min(counts)), mean + error)
