"""No answer is surer than simulation allows. The captures come from the ngspice program, or from closed forms."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from conftest import trained

from analogdx.diagnosis.confirmation import board_simulator
from analogdx.diagnosis.confirmation.board_simulator import AS_STATED, BoardBatch, BoardSimulator
from analogdx.diagnosis.confirmation.likelihoods import floored_likelihoods
from analogdx.diagnosis.confirmation.parameter_space import ParameterSpace
from analogdx.diagnosis.diagnoser import Diagnoser
from analogdx.errors import AnalogdxError
from analogdx.pipeline.diagnose import diagnose
from analogdx.pipeline.init import init
from analogdx.pipeline.train import train
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.runs import Outcome

# The output stands on a DC level. R4 is so small that the resistance of a short across Q1 sets that level.
FOLLOWER = """\
Emitter follower
Vcc vcc 0 9
Vin in 0 SIN(0 1 1k)
C1 in b 1u
R1 vcc b 1k
R2 b 0 1k
Q1 vcc b e npn
R3 e out 22
R4 out 0 22
.model npn NPN(Is=1e-13 Bf=150 Rb=2)
"""
FOLLOWER_YAML = """\
netlist: circuit.cir
probes: [v(out)]
window: {stop: 2m, samples: 60}
spreads: {supply: 5%}
faults: [{parts: R3, kind: high}, {parts: C1, kind: low}, {parts: Q1, kind: short}]
diagnoser: {budget: 0.1}
"""
AMPLIFIER = """\
Inverting amplifier with a gain of 8, on a bias of 0.9 V
Vb bias 0 0.1
Vin in 0 SIN(0 0.25 500)
R1 in n 1.5k
R2 n out 12k
C1 n out 2.2n
E1 out 0 bias n 1e6
"""
AMPLIFIER_YAML = """\
netlist: circuit.cir
stimulus: {resistance: 50}
probes: [v(out)]
window: {stop: 4m, samples: 100}
tolerances: {matched: [{parts: [R1, R2], within: 6%}]}
spreads: {amplitude: 3%}
faults: [{parts: [R1, R2], kind: [high, low]}, {parts: Vb, value: 1u}, {parts: C1, kind: high}]
diagnoser: {budget: 2}
"""
TIME = np.arange(0, 5e-3, 1e-5)


def on_its_own(model):
    """A model needs neither its netlist nor its circuit file."""
    for name in ("circuit.cir", "circuit.yaml"):
        model.with_name(name).unlink()
    return model


@pytest.fixture(scope="module")
def follower(tmp_path_factory):
    return on_its_own(trained(tmp_path_factory.mktemp("follower"), FOLLOWER, FOLLOWER_YAML))


@pytest.fixture(scope="module")
def amplifier(tmp_path_factory):
    return on_its_own(trained(tmp_path_factory.mktemp("amplifier"), AMPLIFIER, AMPLIFIER_YAML))


def run_program(folder, deck, analysis, vector):
    if not shutil.which("ngspice"):
        pytest.skip("the ngspice program is not installed")
    (folder / "run.cir").write_text(f"{deck}\n.control\n{analysis}\nwrdata run.txt {vector}\n.endc\n.end\n")
    subprocess.run(["ngspice", "-n", "-b", "run.cir"], cwd=folder, capture_output=True, timeout=60)
    return np.loadtxt(folder / "run.txt").T


@pytest.fixture
def save(tmp_path):
    """Each channel has 8 bits over a range that just holds it."""
    rng, names = np.random.default_rng(0), (tmp_path / f"{number}.csv" for number in range(1000))

    def write(*traces):
        steps = [max(np.abs(each).max(), 0.04) / 100 for each in traces]
        seen = [q * np.round(each / q + rng.normal(0, 0.5, len(each))) for each, q in zip(traces, steps, strict=True)]
        header = ",".join(["Time (s)", *(f"CH{number + 1} (V)" for number in range(len(traces)))])
        np.savetxt(path := next(names), np.column_stack([TIME, *seen]), "%.7g", ",", header=header, comments="")
        return path

    return write


@pytest.fixture
def follower_board(tmp_path):
    def trace(old="", new=""):
        deck = FOLLOWER.replace(old, new) if old else FOLLOWER + new
        return np.interp(TIME + 0.02, *run_program(tmp_path, deck, "tran 5u 25m 0 5u", "v(out)"))

    return trace


def amplified(amplitude=1.0, R1=1.5e3, R2=12e3):
    """The generator's terminals and the output."""
    turn, path = 0.25 * amplitude * np.exp(1e3j * np.pi * TIME), R1 + 50
    output = -R2 / path / (1 + 1e3j * np.pi * R2 * 2.2e-9) * turn
    return (R1 * turn.imag + 50 * 0.1) / path, output.imag + 0.1 * (1 + R2 / path)


def test_an_explanation_is_a_deck_that_the_ngspice_program_runs_onto_the_capture(
    follower, follower_board, save, tmp_path
):
    board = follower_board("e out 22", "e out 70")
    [found] = diagnose(follower, [save(board)], triggered=True, decks=tmp_path / "decks")
    assert (found.verdict, found.explanation.label, found.confirmed) == ("faulty", "R3 high", ["R3 high"])
    assert found.explanation.values["R3"] == pytest.approx(70, rel=0.15)
    assert found.candidates[0].changes[0].interval[0] < 70 < found.candidates[0].changes[0].interval[1]

    deck = (tmp_path / "decks" / "1_0_csv.cir").read_text()
    [start] = re.findall(r"window starts at (\S+) s", deck)
    printed = subprocess.run(["ngspice", "-n", "-b"], input=deck, capture_output=True, text=True, check=True).stdout
    run = np.array(re.findall(r"(?m)^\d+\t(\S+)\t(\S+)", printed), float).T
    np.testing.assert_allclose(np.interp(TIME[:200] + float(start), *run), board[:200], atol=0.05)


def test_a_board_that_ngspice_is_too_slow_to_settle_gets_a_deck_from_switch_on(follower):
    simulator = BoardSimulator(Diagnoser.load(follower), 1)
    job = BoardBatch(0, AS_STATED, simulator.nominal[None])
    assert "window starts at" in simulator.deck(job, False)
    hurried = replace(simulator.setup(0, AS_STATED), allowance=0)
    simulator.setup = lambda *_: hurried
    with patch.object(board_simulator, "_LEAST_DECK_ALLOWANCE", 1e-9):
        deck = simulator.deck(job, False)
    assert ("starts at switch-on" in deck, "window starts at" in deck, ".tran" in deck) == (True, False, True)


def test_training_refuses_a_sweep_before_it_simulates(tmp_path):
    yaml = AMPLIFIER_YAML.replace("window: {stop: 4m, samples: 100}", "sweep: {start: 10, stop: 1k}")
    refusal = pytest.raises(AnalogdxError, match="needs a 'window' in place of the 'sweep'")
    with patch("analogdx.pipeline.fresh_runs.budgeted_simulator", side_effect=AssertionError), refusal:
        trained(tmp_path, AMPLIFIER, yaml)


@pytest.mark.parametrize("ohms", [0.02, 0.1, 1, 8])
def test_a_short_is_found_at_any_likely_resistance(follower, follower_board, save, ohms):
    [found] = diagnose(follower, [save(follower_board(new=f"Rshort vcc e {ohms}"))])
    [truth] = [each for each in found.candidates if each.label == "Q1 C-E short"]
    assert (found.verdict, truth.in_set, truth.label in found.confirmed) == ("faulty", True, True)
    assert truth.changes[0].value is None


@pytest.mark.parametrize(("old", "new"), [("vcc 0 9", "vcc 0 0"), ("vcc 0 9", "vcc 0 2"), ("b 0 1k", "b 0 300")])
def test_a_fault_that_is_not_listed_names_no_part(follower, follower_board, save, old, new):
    [found] = diagnose(follower, [save(follower_board(old, new))])
    assert (found.verdict, found.confirmed) == ("unknown", [])
    assert found.reason.startswith("First check the power") == new.endswith(" 0 0")


def test_a_model_of_few_runs_calls_healthy_boards_healthy(follower, follower_board, save):
    edits = [("", ""), ("vcc 0 9", "vcc 0 8.65"), ("e out 22", "e out 22.9"), ("in b 1u", "in b 0.92u")]
    assert not Diagnoser.load(follower).has_alarm
    assert [each.verdict for each in diagnose(follower, [save(follower_board(*edit)) for edit in edits])] == [
        "healthy"
    ] * 4


def test_a_model_whose_classes_are_on_ngspice_gives_the_same_answer(follower, follower_board, save):
    model, path = Diagnoser.load(follower), save(follower_board("e out 22", "e out 70"))
    assert {method["engine"] for method in model.circuit.methods} == {"nonlinear"}
    methods = [method | {"engine": "ngspice"} for method in model.circuit.methods]
    for each in (model, replace(model, circuit=replace(model.circuit, methods=methods))):
        found = each.diagnose(path, triggered=True)
        assert (found.confirmed, found.explanation.values["R3"]) == (["R3 high"], pytest.approx(70, rel=0.15))


def test_of_the_boards_that_the_engine_leaves_ngspice_gets_none_that_only_fill_lanes(follower, monkeypatch):
    simulator = BoardSimulator(Diagnoser.load(follower), 1)
    job = BoardBatch(0, AS_STATED, np.tile(simulator.nominal, (16, 1)), spare=15)
    [solved], in_lanes = simulator.run([job]), simulator.spent

    def leave_all(_, setup, draws, runs, rows):
        runs.outcomes[rows] = Outcome.UNSOLVED
        return {}

    monkeypatch.setattr(type(engine_named("nonlinear")), "simulate", leave_all)
    [[first, *spare]] = simulator.run([job])
    assert (all(solved), spare, simulator.spent > 2 * in_lanes) == (True, [None] * 15, True)
    np.testing.assert_allclose(first.waveforms, solved[0].waveforms, atol=simulator.model.bench.noises[0])


def test_answers_do_not_depend_on_the_cores(follower, follower_board, save):
    path = save(follower_board("in b 1u", "in b 0.2u"))
    assert diagnose(follower, [path], cores=1) == diagnose(follower, [path], cores=2)


def test_fewer_runs_give_a_less_sure_answer_and_a_class_without_any_stays_possible():
    def share_of_best(runs, shares=(1, 1, 1), **found):
        counts = runs * np.array(shares)
        likelihoods = floored_likelihoods(np.array([1, 1e-40, 0]), counts, np.array(shares), **found)
        return likelihoods[0] / likelihoods.sum()

    assert share_of_best(10) == pytest.approx(15 / 17)
    assert share_of_best(10) < share_of_best(100) < 0.999 < share_of_best(10_000)
    refuted = {"refuting_misfits": np.array([np.nan, 3, 20])}
    assert share_of_best(10) < share_of_best(10, **refuted) < 0.97 < share_of_best(100, **refuted)
    assert share_of_best(10, is_confirmed=np.array([True, True, False])) < 0.6
    assert share_of_best(10_000, (1, 1, 0), **refuted) == pytest.approx(1 / 1.2, rel=1e-3)


@pytest.mark.parametrize("factor", [0.1, 0.5, 0.8, 0.93, 1, 1.25, 2])
def test_the_amplitude_is_what_the_inputs_channel_shows(amplifier, save, factor):
    [good] = diagnose(amplifier, [save(*amplified(factor))])
    [bad] = diagnose(amplifier, [save(*amplified(factor, R2=30e3))], channels={"input": "CH1"})
    assert (good.verdict, bad.verdict) == ("healthy", "faulty")
    assert "R2 high" in bad.confirmed
    assert good.reason.startswith("The input is") == (factor != 1)


def test_a_fault_that_loads_the_generator_is_not_taken_for_a_low_setting(amplifier, save):
    [found] = diagnose(amplifier, [save(*amplified(R1=180))], channels={"input": "CH1"})
    assert (found.verdict, found.confirmed) == ("faulty", ["R1 low"])
    assert "would load the generator" in found.reason


@pytest.mark.parametrize(
    ("traces", "check"),
    [
        ([10 * amplified()[1]], "the probe factor"),
        ([0.1 * amplified()[1]], "the probe factor"),
        ([0.1 * each for each in amplified()], "the probe factors"),
        ([0.1 * amplified()[0], amplified()[1]], "that channel's probe factor"),
        ([amplified(2)[1]], "the generator's amplitude"),
        ([amplified()[1] - amplified(0)[1]], "the coupling"),
    ],
)
def test_a_slip_that_fits_a_healthy_board_is_said_first(amplifier, save, traces, check):
    [found] = diagnose(amplifier, [save(*traces)], channels={"input": "CH1"} if "that" in check else None)
    assert (found.verdict, bool(found.explanation)) == ("unknown", not check.startswith("the probe"))
    assert found.reason.startswith(f"First check {check}")
    chances = {each.label: each.probability for each in found.candidates}
    assert chances["healthy"] >= 0.3 and max(chances.values()) < 0.6


def test_a_capture_in_which_either_channel_may_be_the_input_is_refused(amplifier, save):
    [found] = diagnose(amplifier, [save(0.1 * amplified()[0], 0.25 * amplified()[1])])
    assert (found.refused, "CH1 and CH2 both look like the stimulus" in found.reason) == (True, True)


def test_a_healthy_answer_gives_the_size_of_a_fault_that_it_cannot_exclude(amplifier, save):
    [found] = diagnose(amplifier, [save(*amplified(1.25))])
    assert "R1 high" in found.not_excluded
    [mildest] = next(each.changes for each in found.candidates if each.label == "R1 high")
    assert mildest.value < 1.15 * 1.5e3


def test_an_outdated_deck_does_not_stay_beside_a_new_answer(amplifier, save, tmp_path):
    path = save(amplified()[1])
    diagnose(amplifier, [path], decks=tmp_path / "decks")
    assert len(list(tmp_path.glob("decks/*.cir"))) == 1
    save(np.sign(amplified()[1])).replace(path)
    assert diagnose(amplifier, [path], decks=tmp_path / "decks")[0].verdict == "unknown"
    assert not list(tmp_path.glob("decks/*.cir"))


def test_a_fitted_board_keeps_its_tolerances_and_its_matched_parts(amplifier):
    simulator = BoardSimulator(Diagnoser.load(amplifier))
    space, names = ParameterSpace(simulator, 0, AS_STATED), [each.name for each in simulator.parameters]
    values = space.values(np.random.default_rng(0).normal(0, 10, (200, len(space.columns))))
    r1, r2, c1 = (
        values[:, names.index(name)] / nominal for name, nominal in (("R1", 1.5e3), ("R2", 12e3), ("C1", 2.2e-9))
    )
    assert (np.abs(r1 - 1).max(), np.abs(c1 - 1).max()) == pytest.approx((0.05, 0.1))
    assert (r1 / r2).max() == pytest.approx(1.06)


def tampered(model, folder, edit):
    with np.load(model) as stored:
        arrays = dict(stored)
    content = json.loads(arrays["diagnoser"].item())
    edit(content["circuit"])
    np.savez(folder / "tampered.npz", **arrays | {"diagnoser": json.dumps(content)})
    return folder / "tampered.npz"


def test_a_model_from_a_stranger_runs_no_command(amplifier, save, tmp_path):
    touch = f"shell touch {tmp_path}/ran"
    lines = f".control\n{touch}\n.endc\n*#{touch}\n"
    model = tampered(amplifier, tmp_path, lambda circuit: circuit.update(netlist=circuit["netlist"] + lines))
    assert diagnose(model, [save(amplified()[1])], decks=tmp_path / "decks")[0].verdict == "healthy"
    assert not (tmp_path / "ran").exists()
    assert "shell" not in (tmp_path / "decks" / "1_0_csv.cir").read_text()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda circuit: circuit.update(netlist=circuit["netlist"] + ".include other.lib\n"), "cannot include a file"),
        (lambda circuit: circuit.update(netlist=circuit["netlist"] + 'V9 z 0 PWL file="data.txt"\n'), "is refused"),
        (lambda circuit: circuit["settings"]["stimulus"].update(waveform="SIN(0 1 1k)\n.control"), "damaged"),
        (lambda circuit: circuit["settings"].update(faults=[{"parts": "R1"}]), "does not agree"),
        (lambda circuit: circuit["methods"][0]["solver"].update(level=10**9), "damaged"),
        (lambda circuit: circuit["methods"][0]["solver"].update(level="1\n.control"), "damaged"),
        (lambda circuit: circuit.update(values=circuit["seconds"]), "damaged"),
        (lambda circuit: circuit.update(settings=[]), "damaged"),
    ],
)
def test_a_model_that_was_tampered_with_is_refused(amplifier, save, tmp_path, edit, cause):
    with pytest.raises(AnalogdxError, match=rf"tampered\.npz: .*{cause}"):
        diagnose(tampered(amplifier, tmp_path, edit), [save(amplified()[1])])


@pytest.mark.parametrize(
    ("circuit", "answers"),
    [
        (
            "inv",
            {
                "inv_good_2ch": ("healthy", "Healthy"),
                "inv_gen_half_2ch": ("healthy", "The input is 0.5 times"),
                "inv_gen_minus20_2ch": ("healthy", "The input is 0.8 times"),
                "inv_probe_tenth_2ch": ("healthy", "The input is 0.1 times"),
                "inv_probe_x10_1ch": ("unknown", "First check the probe factor"),
                "inv_gen_double_1ch": ("unknown", "First check the generator"),
            },
        ),
        ("bias", {"bias_accoupled": ("unknown", "First check the coupling")}),
        ("output_trigger", {"output_trigger": ("healthy", "Healthy")}),
    ],
)
def test_the_shared_benches(shared, tmp_path, circuit, answers):
    folder = shared / "cases" / "bench"
    init(folder / f"{circuit}.cir", tmp_path / "circuit.yaml")
    found = diagnose(train(tmp_path / "circuit.yaml", budget=3), [folder / f"{name}.csv" for name in answers])
    for answer, (verdict, start) in zip(found, answers.values(), strict=True):
        assert (answer.verdict, answer.reason[: len(start)]) == (verdict, start)
