"""The names that `import analogdx` offers, on files and on objects in memory."""

import ast
import copy
import json
import pkgutil
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import RC_NETLIST, RC_YAML, part_values

import analogdx
from analogdx import AnalogdxError, Capture
from analogdx.diagnosis.examination import Examiner
from analogdx.pipeline.init import init
from analogdx.simulation.board_sample import BoardSample
from analogdx.simulation.shards import Shards

RC = {
    "netlist": "rc.cir",
    "probes": ("v(out)",),
    "window": {"stop": 5e-4, "samples": np.int64(50)},
    "faults": [{"parts": "R1", "deviation": np.array([0.5, -0.5])}],
    "engine": "ngspice",
    "runs": 6,
}
"""The same circuit as `RC_YAML`."""
TIME = np.linspace(0, 5e-4, 101)


def step_response(time_constant):
    noise = np.random.default_rng(0).normal(0, 0.005, len(TIME))
    return Capture.from_arrays(TIME, {"v(out)": 1 - np.exp(-TIME / time_constant) + noise})


@pytest.fixture
def folder(write_circuit, monkeypatch):
    monkeypatch.chdir(write_circuit().parent)
    return Path.cwd()


@pytest.fixture
def analogdx_command(request):
    """The fixture `analogdx`, whose name is the package's in this file."""
    return request.getfixturevalue("analogdx")


@pytest.fixture(scope="module")
def model():
    return analogdx.train(RC | {"netlist": RC_NETLIST, "engine": "auto"}, budget=1)


def test_the_import_and_the_help_load_nothing_slow():
    script = """
import sys
before = set(sys.modules)
import analogdx
assert set(sys.modules) - before == {"analogdx"}
assert {"simulate", "models", "__version__"} <= set(dir(analogdx))
from analogdx import simulate, train, diagnose
from analogdx.cli.commands import app
app(["simulate", "--help"], standalone_mode=False)
assert not {"numpy", "pandas", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("order", [1, -1])
def test_a_name_means_the_same_whatever_was_imported_first(order):
    steps = [
        "import analogdx.testability.settings, analogdx.dataset",
        "from analogdx import assess_testability, Dataset, testability, dataset",
    ]
    checks = """
assert (testability, dataset) == (sys.modules["analogdx.testability"], sys.modules["analogdx.dataset"])
assert analogdx.assess_testability is assess_testability and callable(assess_testability)
assert analogdx.Dataset is Dataset is dataset.Dataset
"""
    subprocess.run([sys.executable, "-c", "\n".join(["import sys", *steps[::order], checks])], check=True)


def test_every_public_name_exists_is_declared_for_type_checkers_and_is_no_submodule():
    [declarations] = (each for each in ast.parse(Path(analogdx.__file__).read_text()).body if isinstance(each, ast.If))
    declared = {}
    exec(ast.unparse(ast.Module(declarations.body, [])), {}, declared)
    declared.pop("__annotations__", None)
    assert declared == {name: getattr(analogdx, name) for name in analogdx.__all__}
    assert {each.name for each in pkgutil.iter_modules(analogdx.__path__)} & set(analogdx.__all__) == {"models"}
    assert analogdx.__version__ == version("analogdx")
    assert not hasattr(analogdx, "simulated")


def test_a_mapping_gives_the_same_data_as_its_file_and_nothing_is_written(folder, monkeypatch):
    monkeypatch.delattr(Shards, "__init__")
    from_file, from_mapping = analogdx.simulate("rc.yaml"), analogdx.simulate(RC)
    assert {path.name for path in folder.iterdir()} == {"rc.cir", "rc.yaml"}
    np.testing.assert_array_equal(from_file.waveforms, from_mapping.waveforms)
    assert from_file.meta == from_mapping.meta
    assert repr(from_file) == "<Dataset: 18 runs in 3 classes, 50 samples of v(out)>"


def test_a_netlist_may_be_text_with_includes_from_the_working_folder(folder):
    (folder / "load.lib").write_text("C1 out 0 100n\n")
    netlist = """
        RC low-pass
        Vin in 0 PULSE(0 1 0 1n 1n 1 2)
        R1 in out 1k
        .include load.lib
    """
    data = analogdx.simulate(RC | {"netlist": netlist, "instrument": {"jitter": 0}}, runs=2)
    resistance, capacitance = part_values(data, "R1", "C1")
    np.testing.assert_allclose(data.noiseless[:, 0], 1 - np.exp(-data.axis / (resistance * capacitance)), atol=2e-3)
    with pytest.raises(AnalogdxError, match=r"^the circuit: <netlist>.* 4: cannot find the included file 'lost\.cir'"):
        analogdx.check(RC | {"netlist": netlist.replace("load.lib", "lost.cir")})


def test_the_guessed_keys_are_those_that_init_writes(folder):
    init("rc.cir", "first.yaml")
    assert analogdx.guess_circuit(RC_NETLIST) == analogdx.read_circuit("first.yaml") | {"netlist": RC_NETLIST}


def test_a_circuit_that_is_read_can_be_changed_and_used_from_another_folder(folder, monkeypatch):
    (folder / "rc.yaml").write_text(RC_YAML + "Diagnoser: {Boards: '*.csv', budget: 5}\n")
    circuit = analogdx.read_circuit("rc.yaml")
    assert circuit["diagnoser"] == {"boards": [str(folder / "*.csv")], "budget": "5"}
    monkeypatch.chdir(folder.parent)
    circuit["window"]["samples"] = 20
    before = copy.deepcopy(circuit)
    assert analogdx.simulate(circuit, runs=1).waveforms.shape == (3, 1, 20)
    assert circuit == before


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("runs:", "rnus:", {"rnus": 6}),
        ("runs: 6", "runs: 0", {"runs": 0}),
        ("runs: 6", "runs: true", {"runs": True}),
        ("500u", "nan", {"window": {"stop": float("nan")}}),
        ("[R1]", "[R9]", {"faults": [{"parts": "R9"}]}),
        ("-50%", "-100%", {"faults": [{"parts": "R1", "deviation": -1}]}),
        ("runs: 6", "runs: 6\nRuns: 7", {"Runs": 7}),
    ],
)
def test_a_mistake_in_a_mapping_has_the_message_that_it_has_in_a_file(folder, old, new, change):
    (folder / "rc.yaml").write_text(RC_YAML.replace(old, new))
    with pytest.raises(AnalogdxError) as in_file:
        analogdx.check("rc.yaml")
    with pytest.raises(AnalogdxError) as in_mapping:
        analogdx.check(RC | change)
    assert str(in_mapping.value) == str(in_file.value).replace("rc.yaml", "the circuit")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: analogdx.simulate(RC, protocol="papre"), "^protocol: unknown value 'papre'; the nearest is 'paper'"),
        (lambda: analogdx.simulate("rc.yaml", engine="spice"), "^engine: unknown .* the nearest is 'ngspice'"),
        (lambda: analogdx.simulate(RC, protocol="scope"), "'scope'; the choices are 'bench', 'paper'$"),
        (lambda: analogdx.check(RC | {"faults": [{"parts": "R1", "kind": "x"}]}), "choices are 'high', 'low'"),
        (lambda: analogdx.check(RC | {"tolerances": {"resistors": 5}}), 'resistors: 5 is ambiguous.* 500%.* "5%"'),
        (lambda: analogdx.check(RC | {"tolerances": {"resistors": 1}}), 'resistors: 1 is ambiguous.* 100%.* "1%"'),
        (lambda: analogdx.check(RC | {"faults": [{"parts": "R1", "deviation": 50}]}), "50 is ambiguous.* 5000%"),
        (lambda: analogdx.check(RC | {"faults": [{"parts": "R1", "between": [-20, -5]}]}), "-20 is ambiguous"),
        (lambda: analogdx.simulate(RC, cores=-1), "^cores: "),
        (lambda: analogdx.train("rc.yaml", budget=0), "^budget: "),
        (lambda: analogdx.simulate(RC | {"probes": {"v(out)"}}), "^the circuit: probes: is of the type set"),
        (lambda: analogdx.simulate(RC_NETLIST), "a dict of its keys, and this is text of several lines"),
        (lambda: analogdx.audit(np.ones((2, 3))), "a Dataset or a path is needed here"),
        (lambda: analogdx.diagnose("rc.model", pd.DataFrame({"out": TIME})), "`Capture.from_arrays` makes one"),
        (lambda: analogdx.label_captures([step_response(1)], ["a", "b"]), "number of labels is 2, but"),
    ],
)
def test_a_wrong_argument_is_named(folder, call, message):
    with pytest.raises(AnalogdxError, match=message):
        call()


def test_a_data_set_in_memory_is_used_and_checked_as_its_file_is(folder):
    data = analogdx.simulate(RC, output="data.npz")
    pd.testing.assert_frame_equal(analogdx.audit(data), analogdx.audit("data.npz"))
    for name, given in {"memory": data, "file": "data.npz"}.items():
        analogdx.export(given, f"{name}.csv")
        analogdx.write_deck(RC, given, f"{name}.cir", 7)
    for suffix in (".csv", ".cir"):
        assert Path(f"memory{suffix}").read_text() == Path(f"file{suffix}").read_text()
    data.save("copy.npz")
    assert analogdx.load_dataset("copy.npz").checksums.tolist() == data.checksums.tolist()
    with pytest.raises(AnalogdxError, match=r"^the data set: .*'labels' gives the number of runs as 17, not 18"):
        analogdx.audit(replace(data, labels=data.labels[1:]))


def test_captures_in_memory_become_a_data_set_with_the_healthy_ones_first():
    lines = [Capture.from_arrays(TIME, {"out": number + 1e3 * TIME}) for number in range(6)]
    labels = np.array(["slow", "Slow", "slow", "good", "good", "good"])
    data = analogdx.label_captures(lines, labels, boards=[1, 1, 2, 3, 4, 5], window={"samples": 10}).checked()
    assert (data.classes, data.healthy, len(set(data.draw_ids))) == (["good", "slow"], "good", 5)
    np.testing.assert_allclose(data.waveforms[:, 0], np.array([3, 4, 5, 0, 1, 2])[:, None] + np.arange(10) / 20)


def test_captures_in_memory_are_diagnosed_beside_files(model, folder):
    model.save("rc.model")
    good, slow = step_response(1e-4), step_response(1.5e-4)
    found = analogdx.diagnose(analogdx.load_model("rc.model"), [good, slow, "lost.csv"], reference=good)
    assert [(each.file, each.verdict) for each in found[:2]] == [("capture 1", "healthy"), ("capture 2", "faulty")]
    assert (found[1].candidates[0].label, found[2].refused) == ("R1+50%", True)


def test_a_model_diagnoses_one_capture_or_its_path_and_raises_if_it_cannot(model, folder):
    slow = step_response(1.5e-4)
    np.savetxt("slow.csv", np.c_[TIME, slow.channels[0].samples], delimiter=",", header="Time,v(out)", comments="")
    from_memory, from_path = model.diagnose(slow), model.diagnose("slow.csv")
    assert (from_path.file, from_path.verdict, from_path.candidates[0].label) == ("slow.csv", "faulty", "R1+50%")
    assert from_memory.candidates == from_path.candidates
    assert all(len(repr(each)) < 200 for each in (model, slow, from_path))
    with pytest.raises(AnalogdxError, match=r"lost\.csv: no such file"):
        model.diagnose("lost.csv")
    with pytest.raises(AnalogdxError, match=r"^channels: give a dict"):
        analogdx.diagnose(model, slow, channels="v(out)=CH1")


def test_the_testability_of_a_mapping_is_what_the_command_prints_for_its_file(analogdx_command, folder):
    found = analogdx.assess_testability(RC, "found.json", budget=1, cache="runs.npz")
    assert BoardSample.is_in(folder / "runs.npz")
    status, printed = analogdx_command("testability", "rc.yaml", "--json", "--budget", 1, "--cache", "again.npz")
    assert (status, json.loads(printed)) == (0, json.loads(Path("found.json").read_text()))
    assert BoardSample.is_in(folder / "again.npz")
    assert (found.states, len(repr(found)) < 200) == (3, True)


@pytest.mark.parametrize(("option", "name"), [("plots", "3_capture_2.png"), ("decks", "3_capture_2.cir")])
def test_a_users_file_under_a_later_boards_name_is_refused_before_any_board_is_examined(
    model, tmp_path, monkeypatch, option, name
):
    one = step_response(1e-4)
    two_boards = Capture.from_arrays(TIME, {f"v(out)@{run}": one.channels[0].samples for run in (1, 2)})
    (tmp_path / name).write_text("mine")
    monkeypatch.delattr(Examiner, "examine")
    with pytest.raises(AnalogdxError, match=f"{name}: exists already"):
        analogdx.diagnose(model, [two_boards, one], reference=one, **{option: tmp_path})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
