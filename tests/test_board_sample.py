"""The sample of boards that training and testability share."""

from dataclasses import replace

import numpy as np
import pytest

from analogdx.config.circuit import load_circuit
from analogdx.errors import AnalogdxError
from analogdx.pipeline.fresh_runs import fresh_simulator
from analogdx.simulation.board_sample import BoardSample
from analogdx.simulation.budget import Budget
from analogdx.simulation.engines.registry import engine_named

NETLIST = "Clamp\nVin in 0 PULSE(0 2 0 10u 10u 1 2)\nR1 in out 1k\nC1 out 0 100n\nD1 out 0 d\n.model d D\n"
YAML = (
    "netlist: rc.cir\nprobes: v(out)\nwindow: {stop: 200u, samples: 20}\nfaults: [{parts: R1, between: [+20%, +80%]}]\n"
)


@pytest.fixture
def simulator(write_circuit):
    return fresh_simulator(load_circuit(write_circuit(YAML, NETLIST)), [], Budget(10), 0, 1)[0]


def test_stored_runs_are_not_simulated_again_and_change_no_result(simulator, tmp_path, monkeypatch):
    whole, sample = BoardSample().responses(simulator, [30, 30]), BoardSample(will_be_saved=True)
    sample.responses(simulator, [30, 12])
    sample.save(tmp_path / "boards")
    sample = BoardSample(tmp_path / "boards", will_be_saved=True)
    np.testing.assert_array_equal(sample.responses(simulator, [30, 30]).waveforms, whole.waveforms)

    other_seed = replace(simulator, seed=1)
    reused, fresh = (each.responses(other_seed, [10, 10]) for each in (BoardSample(tmp_path / "boards"), BoardSample()))
    np.testing.assert_array_equal(reused.waveforms, fresh.waveforms)

    monkeypatch.setattr(type(engine_named(simulator.selection.engine)), "simulate", None)
    np.testing.assert_array_equal(sample.responses(simulator, [15, 20]).waveforms[15:], whole.waveforms[30:50])


def test_any_number_of_boards_covers_a_faults_range_without_a_wide_gap(simulator):
    found = BoardSample().responses(simulator, [10, 40])
    ohms = found.values[found.classes == 1, list(simulator.testbench.population.variations).index("R1")]
    for count in (10, 17, 40):
        assert np.diff([1200, *np.sort(ohms[:count]), 1800]).max() < 2 * 600 / count


def test_another_kind_of_file_is_refused_and_kept(analogdx, write_circuit, tmp_path):
    (notes := tmp_path / "notes").write_text("mine")
    with pytest.raises(AnalogdxError, match="notes: is not a file of simulated boards"):
        BoardSample(notes)
    error, _ = analogdx("train", write_circuit(YAML, NETLIST), "-o", tmp_path / "model", "--cache", notes)
    assert (f"{notes}: " in error, notes.read_text()) == (True, "mine")
    error, _ = analogdx("train", write_circuit(YAML, NETLIST), "-o", tmp_path / "new", "--cache", tmp_path / "new")
    assert "as the cache and as another file" in error
