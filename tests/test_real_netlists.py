"""Other people's netlists, unedited."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest

from analogdx.circuit.faults.fault import HEALTHY
from analogdx.config.circuit import CircuitFile, load_circuit
from analogdx.errors import AnalogdxError
from analogdx.pipeline.init import init
from analogdx.simulation import ngspice
from analogdx.simulation.batches import run_alone
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.engines.selection import choose_engine
from analogdx.simulation.testbench import Testbench

FOLDER = Path(os.environ.get("ANALOGDX_TEST_DATA", "unset"), "netlists")
DECKS = list(csv.DictReader((FOLDER / "index.tsv").open(), delimiter="\t")) if FOLDER.is_dir() else []
pytestmark = pytest.mark.skipif(not DECKS, reason="ANALOGDX_TEST_DATA does not name the folder of real netlists")

CAUSES = {
    "ng_vdmos_100w": r"100W\.sp: the operating point does not converge",
    "lt_class_a_nomodel": "line 6: Q1 needs the model '2N3904'",
    "orcad_mfb_bandpass": "line 8: X_U6 needs the subcircuit 'LM741'",
    "lt_ad820_noninv": r"ad820_alt\.net, line 3: A1 is LTspice's own",
}
# These have several outputs of equal standing, or one between two nodes.
OTHER_OUTPUT = {"kicad_hipass_3opamps", "lt_mdi_coupler", "pspice_rlc_bank", "esim_precision_rect"}


def each(expected):
    decks = [deck for deck in DECKS if deck["expected"] == expected]
    return pytest.mark.parametrize("deck", decks, ids=[deck["folder"] for deck in decks])


def bench_of(deck, workers, samples=400, **more):
    settings = {
        "netlist": FOLDER / deck["folder"] / deck["file"],
        "probes": f"v({deck['output']})",
        "stimulus": {"source": deck["source"], "waveform": deck["stimulus"] or None},
        "window": {"stop": deck["stop"], "samples": samples, "settle": False},
    }
    return Testbench.build(CircuitFile.model_validate(settings | more), workers)


@each("runs")
def test_it_gives_its_nominal_output_range(deck, workers):
    bench = bench_of(deck, workers, samples=5000 if deck["folder"] == "lt_rlc_step" else 800)
    runs = run_alone(engine_named("ngspice"), bench.setup(HEALTHY, (1e-2,)), bench.population.typical(HEALTHY), workers)
    low, high = map(float, deck["nominal_output_range_volts"].split(".."))
    assert not runs.causes
    assert [np.min(runs.waveforms), np.max(runs.waveforms)] == pytest.approx([low, high], abs=0.01 * (high - low))


@each("clear error")
def test_it_is_refused_with_its_cause(deck, workers):
    if deck["folder"] == "ng_vdmos_100w" and ngspice.version() > 44:
        pytest.skip("this ngspice finds the operating point, and test_plain_ngspice.py compares the response")
    with pytest.raises(AnalogdxError, match=CAUSES[deck["folder"]]):
        choose_engine(bench_of(deck, workers, timeout=1), workers)


@each("runs")
def test_init_finds_its_output(deck, tmp_path):
    init(FOLDER / deck["folder"] / deck["file"], tmp_path / "guessed.yaml")
    settings = load_circuit(tmp_path / "guessed.yaml")
    assert settings.window.stop > 0
    assert deck["folder"] in OTHER_OUTPUT or settings.probes == [f"v({deck['output'].lower()})"]
