"""The stage that finds how well a trained model's troubleshooting isolates faults."""

from pathlib import Path

from analogdx.diagnosis.diagnoser import Diagnoser
from analogdx.diagnosis.stored_testbench import rebuild_testbench
from analogdx.errors import SimulationError, located
from analogdx.files import write_json
from analogdx.processes import one_blas_thread
from analogdx.progress import step
from analogdx.simulation.budget import BudgetError
from analogdx.simulation.workers import Workers
from analogdx.testability.isolation import measure_isolation
from analogdx.testability.results import Isolation
from analogdx.troubleshooting.board_measurer import BoardMeasurer

# So many boards are played, unless they would take more than so many modelled processor seconds.
_BOARDS, _SECONDS = 300, 60.0


def isolate(model: Path, isolation: Path, cores: int | None = None) -> None:
    """Write the isolation figures of the model's whole fault dictionary as JSON, or else a text on why it has none."""
    diagnoser = Diagnoser.load(model)
    with step("troubleshooting simulated boards"), located(model), one_blas_thread():
        write_json(_figures(diagnoser, Workers(cores)), isolation)


def _figures(model: Diagnoser, workers: Workers) -> Isolation | str:
    if not (model.circuit and (dictionary := model.dictionary)):
        return "the model stores no test points, which need a larger budget for training"
    testbench, methods = rebuild_testbench(model.circuit, workers)
    measurer = BoardMeasurer(testbench, dictionary.points, workers, dictionary.seed, methods[0].solver)
    try:
        return measure_isolation(dictionary, measurer, _BOARDS, _SECONDS)
    except (BudgetError, SimulationError) as error:
        return str(error)
