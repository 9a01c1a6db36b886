"""Finding the pins of the subcircuits that are parts of a board, by letting ngspice flatten the netlist again."""

from contextlib import suppress

from analogdx.circuit.deck import Deck
from analogdx.circuit.netlist.instances import Instances
from analogdx.circuit.subcircuits import Subcircuit, ideal_opamps, part_instances, read_subcircuits, with_marked_pins
from analogdx.errors import AnalogdxError
from analogdx.simulation.flatten import flat_deck
from analogdx.simulation.workers import Workers


def find_subcircuits(deck: Deck, instances: Instances, source_key: str | None, workers: Workers) -> list[Subcircuit]:
    """Return each instance and ideal op-amp that is one part of the board. `source_key` is the stimulus."""
    found = []
    if names := part_instances(deck, source_key):
        # ngspice may refuse a resistor on a logic gate's pin. Such a circuit can still have all other faults.
        with suppress(AnalogdxError):
            marked = workers.call(flat_deck, with_marked_pins(instances).text({}), instances.has_logic_gates, {})
            found = read_subcircuits(names, deck, instances, marked)
    return [*found, *ideal_opamps(deck)]
