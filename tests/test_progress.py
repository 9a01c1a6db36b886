"""Long work is announced, and is never silent."""

import re
import time
from collections import deque
from importlib import import_module

import pytest
from conftest import RC_YAML

from analogdx import api, progress
from analogdx.dataset import Dataset
from analogdx.pipeline import split
from analogdx.progress import announce, foretell, progress_bar, step
from analogdx.simulation import workers as workers_module
from analogdx.simulation.engines.nonlinear.engine import NonlinearEngine
from analogdx.simulation.workers import Workers
from analogdx.workflow.job import run_stage
from analogdx.workflow.recipe import Recipe


@pytest.fixture
def wait_to_hear(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_BEAT", 0.01)
    monkeypatch.setattr(progress, "_LONGEST_SILENCE", 0.02)

    def wait(text):
        deadline = time.monotonic() + 60
        while text not in capsys.readouterr().err and time.monotonic() < deadline:
            time.sleep(0.01)
        return time.monotonic() < deadline

    return wait


def test_the_innermost_step_breaks_a_silence(wait_to_hear):
    with step("working"):
        with step("fitting"):
            assert wait_to_hear("still fitting after")
        assert wait_to_hear("still working after")


def test_a_bar_redraws_itself_although_nothing_is_finished(wait_to_hear):
    with progress_bar(3, "pilots", "class") as bar:
        assert wait_to_hear("0/3")
        bar.mininterval = 0.01
        assert wait_to_hear("0/3")


def test_only_long_work_is_announced(capsys):
    announce(4, 2)
    announce(360, 2)
    assert capsys.readouterr().err == "This will take about 3 minutes on 2 cores.\n"


def test_a_class_whose_task_takes_long_is_named_once(monkeypatch, capsys):
    class Task:
        label = "R1 open"

        def __call__(self):
            return 1

    monkeypatch.setattr(workers_module, "_LONG_TASK", -1)
    assert [result for _, result in Workers(1).as_completed(deque([Task(), Task()]))] == [1, 1]
    assert capsys.readouterr().err == "note: the class 'R1 open' is slow to simulate\n"


def test_a_campaign_names_a_class_that_costs_far_more_than_the_others(campaign, monkeypatch, capsys):
    real = NonlinearEngine.simulate

    def simulate(self, setup, draws, runs, rows):
        causes = real(self, setup, draws, runs, rows)
        runs.seconds[rows] += draws.values[rows, 0] < 600
        return causes

    monkeypatch.setattr(NonlinearEngine, "simulate", simulate)
    campaign(RC_YAML.replace("ngspice", "nonlinear"))
    assert re.findall(r"the class '(.*)' is slow", capsys.readouterr().err) == ["R1-50%"]


def test_a_command_corrects_its_forecast_only_if_that_was_far_off(capsys):
    with step("training"):
        for seconds in (4, 1200, 1300, 3600):
            foretell(seconds, 2)
    assert capsys.readouterr().err.splitlines() == [
        "Training will take about 10 minutes on 2 cores.",
        "The rest will take about 30 minutes on 2 cores.",
    ]


@pytest.mark.parametrize("command", ["simulate", "train", "testability"])
def test_a_long_command_first_says_how_long_it_will_take(command, write_circuit, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_SHORT", 0)
    circuit = write_circuit(RC_YAML.replace("ngspice", "nonlinear"))
    getattr(import_module(f"analogdx.pipeline.{command}"), command)(
        circuit, **{} if command == "simulate" else {"budget": 1}
    )
    assert re.match(r".* will take about \d+ s on \d+ core", capsys.readouterr().err)


def test_a_campaign_is_not_silent_while_it_is_stored(write_circuit, tmp_path, wait_to_hear, monkeypatch):
    heard = []
    monkeypatch.setattr(Dataset, "save", lambda *_: heard.append(wait_to_hear("still making the data set")))
    api.simulate(write_circuit(), tmp_path / "data.npz")
    assert heard == [True]


def test_a_job_of_the_workflow_is_not_silent(tmp_path, wait_to_hear, monkeypatch):
    heard = []
    monkeypatch.setattr(split, "split", lambda: heard.append(wait_to_hear("still running rc/split")))
    monkeypatch.setattr(Recipe, "record", lambda _: None)
    run_stage("split", Recipe({}, {}, {}), 1, tmp_path / "rc" / "split.log")
    assert heard == [True]
