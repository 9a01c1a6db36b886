"""Long work is announced, and is never silent."""

import time
from collections import deque

import pytest

from analogdx import progress
from analogdx.progress import announce, progress_bar, step
from analogdx.simulation import workers as workers_module
from analogdx.simulation.workers import Workers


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
