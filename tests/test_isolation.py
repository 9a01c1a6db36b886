"""The isolation figures, on a divider whose answer is known."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import yaml

import analogdx as package
from analogdx.config.circuit import load_circuit
from analogdx.pipeline.fresh_runs import fresh_simulator
from analogdx.pipeline.isolate import isolate
from analogdx.simulation.budget import Budget, BudgetError
from analogdx.testability.assessment_plan import AssessmentPlan
from analogdx.testability.isolation import measure_isolation
from analogdx.testability.isolation_budget import LeanIsolation
from analogdx.testability.results import Assessment
from analogdx.troubleshooting.dictionary_building import build_dictionary
from analogdx.troubleshooting.test_points import choose_test_points

# No measurement tells R2 from R3, and R4 does not show at the output.
DIVIDER = "divider\nVin in 0 SIN(0 1 1k)\nR1 in out 1k\nR2 out 0 2k\nR3 out 0 2k\nR4 in 0 10k\n.end\n"
CIRCUIT = {
    "netlist": DIVIDER,
    "probes": ["v(out)"],
    "window": {"samples": 40},
    "tolerances": {"resistors": "1%"},
    "faults": [
        {"parts": ["R1"], "deviation": "+300%", "weight": 6},
        {"parts": ["R2", "R3", "R4"], "deviation": "+300%", "weight": 1},
        {"parts": ["R1"], "kind": "short", "weight": 1, "rare": True},
    ],
}


def lean(keys=CIRCUIT, cores=1):
    settings = load_circuit(keys)
    simulator, _ = fresh_simulator(settings, [], Budget(120, is_firm=False), 0, cores)
    return LeanIsolation.of(simulator, settings.troubleshooting)


def holds(estimate, value):
    return estimate.low <= value <= estimate.high


@pytest.fixture(scope="module")
def found():
    return lean().run(100)


def test_the_figures_follow_from_the_weights(found):
    assert found.boards >= 150
    assert holds(found.to_one, 6 / 8) and found.to_one.high - found.to_one.low < 0.16
    assert found.to_two.mean == found.to_three.mean == pytest.approx(1 - found.missed.mean)
    assert found.missed.mean < 0.02
    assert holds(found.group_size, (6 + 2 * 2) / 8)
    assert 1 <= found.tests.mean <= found.most_tests <= 6
    [group] = found.groups
    assert (group.parts, group.boards) == (["R2", "R3"], round(found.boards * (found.to_two.mean - found.to_one.mean)))
    assert (found.showing, found.counted_weight) == (pytest.approx(8 / 9, abs=0.06), pytest.approx(9 / 10))


def test_the_figures_do_not_depend_on_the_cores(found):
    assert lean(cores=2).run(100) == found


def test_both_halves_of_a_potentiometer_are_one_part():
    found = lean(CIRCUIT | {"potentiometers": [["R2", "R3"]]}).run(100)
    assert (found.to_one.mean, found.groups) == (pytest.approx(1, abs=0.02), [])


def test_a_confident_answer_counts_only_if_it_is_right():
    simulator = (analysis := lean()).simulator
    points = choose_test_points(simulator.testbench, analysis.settings)
    dictionary, measurer = build_dictionary(
        simulator.testbench, points, simulator.methods[0], simulator.workers, 0, 100, has_rare_faults=False
    )
    renamed = [each | {"parts": ["R4"]} if each["parts"] == ["R1"] else each for each in dictionary.faults]
    found = measure_isolation(replace(dictionary, faults=renamed), measurer, 100, np.inf)
    assert found.to_one.mean == 0
    assert holds(found.missed, 6 / 8)


def test_too_little_time_gives_no_figures():
    with pytest.raises(BudgetError):
        lean().run(0.1)
    small = package.assess_testability(CIRCUIT, budget=1, cores=1)
    assert small.isolation is None
    assert "isolation" in [each.analysis for each in small.left_out]


@pytest.mark.parametrize(("spent", "is_included"), [(30, True), (80, False)])
def test_without_a_stated_budget_the_figures_give_way_to_analyses_that_ran_long(spent, is_included):
    simulator, settings = lean().simulator, load_circuit(CIRCUIT)
    without = AssessmentPlan(simulator, settings.testability).survey_counts()
    plan = AssessmentPlan(simulator, settings.testability, settings.troubleshooting)
    assert plan.survey_counts() == without
    simulator.budget.spend(spent)
    assert bool(plan.start_isolation()) == is_included == (not plan.schedule.left_out)


def test_the_budget_that_is_named_gives_the_figures_in_the_terminal(write_circuit, analogdx):
    path = write_circuit(yaml.safe_dump(CIRCUIT | {"netlist": "rc.cir"}), DIVIDER)
    left_out = json.loads(analogdx("testability", path, "--budget", 1, "--json", "--cores", 1)[1])["left_out"]
    [budget] = [each["budget"] for each in left_out if each["analysis"] == "isolation"]
    printed = " ".join(analogdx("testability", path, "--budget", budget, "--cores", 1)[1].split())
    assert "Isolated to one part" in printed
    assert "R2, R3 2" in printed
    assert "with 10% of the weight" in printed


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"faults": [{"parts": ["R4"], "deviation": "+300%"}]}, "showed at an output"),
        ({"window": {}, "sweep": {"start": 100, "stop": "1k"}}, "in place of the 'sweep'"),
    ],
)
def test_a_circuit_without_figures_is_told_why(keys, reason):
    keys = {key: value for key, value in (CIRCUIT | keys).items() if value}
    found = package.assess_testability(keys, budget=8, cores=1)
    assert found.isolation is None
    assert reason in found.why_no_isolation


def test_assessments_open_with_and_without_the_figures(found, tmp_path):
    assessment = package.assess_testability(CIRCUIT, budget=1, cores=1)
    replace(assessment, isolation=found).save(tmp_path / "new.json")
    assert Assessment.load(tmp_path / "new.json").isolation == found
    older = {key: value for key, value in asdict(assessment).items() if "isolation" not in key}
    (tmp_path / "old.json").write_text(json.dumps(older))
    assert Assessment.load(tmp_path / "old.json") == assessment


def test_a_model_is_judged_with_its_rare_faults(tmp_path):
    package.train(CIRCUIT, tmp_path / "model", budget=4, cores=1)
    isolate(tmp_path / "model", tmp_path / "isolation.json", 1)
    found = json.loads((tmp_path / "isolation.json").read_text())
    assert found["counted_weight"] == 1
    assert found["to_one"]["low"] <= 7 / 9 <= found["to_one"]["high"]
