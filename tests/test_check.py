"""The check of a fast engine against ngspice, on a sample of classes."""

import os
import signal
from dataclasses import replace

import pytest
from conftest import RC_NETLIST, RC_YAML

from analogdx.report.campaign_notes import accuracy_summary, campaign_notes
from analogdx.simulation.engines import check, verdicts
from analogdx.simulation.engines.linear import solution
from analogdx.simulation.engines.registry import engine_named
from analogdx.simulation.engines.selection import first_choice
from analogdx.simulation.engines.verdicts import Verdict, judge
from analogdx.simulation.nominal import nominal_pilots

AUTO = RC_YAML.replace("ngspice", "auto")
MANY = AUTO.replace("[+50%, -50%]", "[+20%, +30%, +40%, +50%, +60%, +70%, +80%, +90%]").replace("runs: 6", "runs: 2")
LATCH = """\
A latch that the stimulus is too weak to flip
Vin in 0 PULSE(0 0.1 10u 1u 1u 1 2)
R1 in p 1k
R2 out p 1k
C1 p 0 1n
B1 out 0 V=5*tanh(2*v(p))
.nodeset v(p)=2 v(out)=5
"""


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(check, "_LEAST_SECONDS", 0)


@pytest.fixture
def spoil(monkeypatch):
    """Return a function that makes the linear engine 10 mV off wherever a test of the setup and the draws holds."""
    real = solution.respond

    def apply(is_wrong):
        def respond(setup, draws):
            waveforms, stable = real(setup, draws)
            return waveforms + 0.01 * is_wrong(setup, draws), stable

        monkeypatch.setattr(solution, "respond", respond)

    return apply


def checked_classes(data):
    return [each["label"] for each in data.meta["check"]]


def test_only_a_sample_is_checked_and_the_data_set_names_it(small_sample, campaign):
    data = campaign(MANY)
    assert len(labels := checked_classes(data)) == 4 and labels[0] is None
    measured = {fault["label"] for fault in data.meta["faults"] if fault["method"]["error"] is not None}
    assert measured == {"healthy", *labels[1:]} and 0 < data.meta["engine"]["error"] <= 0.2
    assert "4 from 4 of the 9 classes agree" in accuracy_summary(data.meta)


def test_a_miss_in_the_sample_finds_the_wrong_classes_outside_it(small_sample, campaign, spoil):
    clean = campaign(MANY)
    sampled = checked_classes(clean)[1]
    wrong = [sampled, next(each for each in clean.classes[1:] if each not in checked_classes(clean))]
    ohms = [10 * (100 + int(label[3:-1])) for label in wrong]
    spoil(lambda setup, draws: sum(abs(draws.values[:, 0, None, None] - each) < 1 for each in ohms))
    data = campaign(MANY)
    assert {fault["label"] for fault in data.meta["faults"] if fault["method"]["engine"] == "ngspice"} == set(wrong)
    assert data.noiseless == pytest.approx(clean.noiseless, abs=1e-3)


def test_a_wrong_steady_state_is_found_although_the_start_up_is_right(campaign, spoil):
    netlist = RC_NETLIST.replace("PULSE(0 1 0 1n 1n 1 2)", "SIN(0 1 10k)")
    assert campaign(AUTO, netlist).meta["engine"]["name"] == "linear"
    spoil(lambda setup, draws: bool(setup.measurement.settle_period))
    assert "on the nominal circuit the linear engine is" in campaign(AUTO, netlist).meta["engine"]["reason"]


def test_a_crash_in_the_check_costs_only_that_board(campaign, monkeypatch):
    def crash_on_nominal(engine, board):
        if not board.draws.ids[0]:
            os.kill(os.getpid(), signal.SIGKILL)
        return judge(engine, board)

    monkeypatch.setattr(check, "judge", crash_on_nominal)
    assert [each["verdict"] for each in campaign(AUTO).meta["check"]] == ["not compared", *["agrees"] * 3]


def test_another_stable_state_is_told_and_is_no_error(campaign, monkeypatch):
    real = verdicts.run_here

    def in_the_low_state(engine, setup, draw):
        """Pull the latch down until the run has begun."""
        pulled = setup.deck.without_cards(".nodeset").with_added("i.pull", ("p", "0"), "pwl(0 0.01 1e-12 0)")
        runs = real(engine, replace(setup, deck=pulled, measurement=replace(setup.measurement, start=8e-6)), draw)
        assert runs.waveforms[0, 0].max() < -4.9
        return runs

    monkeypatch.setattr(verdicts, "run_here", in_the_low_state)
    monkeypatch.setattr("analogdx.simulation.engines.states.run_here", in_the_low_state)
    data = campaign(
        AUTO.replace("-50%", "+20%").replace("500u", "40u").replace("auto", "auto\ninstrument: {noise: {voltage: 5m}}"),
        LATCH,
    )
    assert data.meta["engine"]["name"] == "nonlinear"
    assert {each["verdict"] for each in data.meta["check"]} == {"several stable states"}
    assert any("several stable states" in note for note in campaign_notes(data.meta))


def test_a_difference_is_not_blamed_on_the_engine_while_ngspice_is_still_changing(build, workers):
    """The phase of a lightly damped ringing needs far finer steps than this allowance pays for."""
    netlist = "t\nVin in 0 PULSE(0 1 0 1n 1n 1 2)\nR1 in a 0.02\nL1 a out 10u\nC1 out 0 100n\n"
    bench = build(AUTO, netlist)
    board = nominal_pilots(bench, first_choice(bench, workers).nominal)

    def judged():
        with check.WORK.within(0.02):
            return judge(engine_named("linear"), board)

    verdict, difference = workers.call(judged)
    assert verdict == Verdict.UNDECIDED and difference > 1
