"""Campaigns lose nothing to a hang, a crash or a kill."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from conftest import RC_NETLIST, RC_YAML

from analogdx.dataset import Dataset
from analogdx.errors import AnalogdxError
from analogdx.pipeline.deck import deck
from analogdx.pipeline.simulate import simulate
from analogdx.report.campaign_notes import campaign_notes
from analogdx.simulation import ngspice
from analogdx.simulation.campaign import run_campaign


def spin(*_):
    while True:
        pass


def crash(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def cut_short(vectors):
    return {name: vector[: len(vector) // 2] for name, vector in vectors.items()}


@pytest.fixture
def sabotage(campaign, monkeypatch):
    """A clean campaign, and the same where ngspice misbehaves on the deck of row 8."""

    def run(misbehave, when=lambda deck: True):
        clean, real = campaign(RC_YAML + "timeout: 0.3"), ngspice.run
        capacitor = repr(float(clean.values[8, 1]))

        def unreliable(deck, *more):
            vectors = real(deck, *more)
            return misbehave(vectors) if capacitor in deck and when(deck) else vectors

        monkeypatch.setattr(ngspice, "run", unreliable)
        return clean, campaign(RC_YAML + "timeout: 0.3")

    return run


@pytest.mark.parametrize(
    ("misbehave", "cause"),
    [(spin, "it ran past the time-out"), (crash, "ngspice crashed"), (cut_short, "it ended early")],
)
def test_a_run_that_never_succeeds_is_recorded_and_changes_no_other(sabotage, misbehave, cause):
    clean, data = sabotage(misbehave)
    [failed] = data.meta["failed_runs"]
    assert (failed["label"], failed["run"], failed["cause"][: len(cause)]) == ("R1+50%", 2, cause)
    assert (data.checksums == np.delete(clean.checksums, 8)).all()
    assert (data.values == np.delete(clean.values, 8, axis=0)).all()
    assert f"R1+50% (1 of 6 runs), since {cause}" in next(campaign_notes(data.meta))


@pytest.mark.parametrize("misbehave", [spin, crash, cut_short])
def test_safer_options_rescue_a_run(sabotage, misbehave):
    clean, data = sabotage(misbehave, when=lambda deck: "method=gear" not in deck)
    assert [fault["rescued_runs"] for fault in data.meta["faults"]] == [[], [2], []]
    assert data.noiseless == pytest.approx(clean.noiseless, abs=5e-3)


def test_one_crash_leaves_no_mark(sabotage, tmp_path):
    def first_time(deck):
        is_first = not (tmp_path / "crashed").exists()
        (tmp_path / "crashed").touch()
        return is_first

    clean, data = sabotage(crash, when=first_time)
    assert (data.noiseless == clean.noiseless).all()
    assert data.meta == clean.meta


def test_a_circuit_that_ngspice_cannot_solve_is_recorded_with_its_words(campaign):
    netlist = RC_NETLIST.replace(".end", "Vx x 0 1\nR2 x y 1k\nR3 y 0 1k\nB1 z 0 V=sqrt(0.6-v(y))\nR4 z 0 1\n")
    data = campaign(RC_YAML.replace("[R1]", "[R2]"), netlist)
    assert data.classes == ["healthy", "R2+50%"]
    assert [run["label"] for run in data.meta["failed_runs"]] == ["R2-50%"] * 6
    assert "sqrt" in data.meta["failed_runs"][0]["cause"]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_campaign_resumes_and_gives_the_same_data(write_circuit, tmp_path, monkeypatch, number):
    circuit, output = write_circuit(RC_YAML.replace("runs: 6", "runs: 800")), tmp_path / "data.npz"
    start = "import signal; signal.signal(2, signal.default_int_handler); from analogdx.cli import main; main()"
    process = psutil.Popen([sys.executable, "-c", start, "simulate", circuit, "-o", output], stderr=subprocess.DEVNULL)
    wait_for(lambda: len(list(tmp_path.glob(".data.npz.shards/*.npz"))) >= 3)
    family = process.children(recursive=True)
    process.send_signal(number)
    assert process.wait() != 0
    wait_for(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in family))
    assert not output.exists()

    damaged, *whole = tmp_path.glob(".data.npz.shards/*.npz")
    damaged.write_bytes(damaged.read_bytes()[:-2000])
    finished, real = sum(len(np.load(shard)["rows"]) for shard in whole), ngspice.run

    def counted(*arguments):
        with (tmp_path / "calls").open("a") as file:
            file.write(".")
        return real(*arguments)

    monkeypatch.setattr(ngspice, "run", counted)
    resumed = simulate(circuit, output)
    assert 2400 - finished <= (tmp_path / "calls").stat().st_size < 2400 - finished + 20
    assert not list(tmp_path.glob(".data*"))
    fresh = simulate(circuit, tmp_path / "fresh.npz")
    assert (resumed.noiseless == fresh.noiseless).all()
    assert (resumed.checksums == fresh.checksums).all()
    assert resumed.meta == fresh.meta


def test_shards_of_another_circuit_are_not_used(build, workers, tmp_path):
    from analogdx.simulation.shards import Shards

    run_campaign(build(), workers, shards=Shards(tmp_path / "data.npz"))
    edited = build(netlist=RC_NETLIST.replace("(0 1 0", "(0 2 0"))
    assert run_campaign(edited, workers, shards=Shards(tmp_path / "data.npz")).noiseless.max() > 1.9


def test_workers_do_not_grow_over_a_campaign(campaign, monkeypatch, tmp_path):
    real = ngspice.run

    def weighed(*arguments):
        with (tmp_path / "bytes").open("a") as file:
            print(psutil.Process().memory_info().rss, file=file)
        return real(*arguments)

    monkeypatch.setattr(ngspice, "run", weighed)
    campaign(RC_YAML.replace("runs: 6", "runs: 2000"))
    sizes = np.loadtxt(tmp_path / "bytes")
    # One process would have grown by 40 MB.
    assert sizes[-1000:].max() < sizes[:1000].max() + 5e6


@pytest.mark.parametrize(
    ("source", "protocol"),
    [("PULSE(0 1 0 1n 1n 1 2)", "bench"), ("PULSE(0 1 0 1n 1n 1 2)", "paper"), ("SIN(0 1 10k)", "bench")],
)
def test_any_samples_deck_gives_that_sample_again(write_circuit, workers, tmp_path, source, protocol):
    yaml = RC_YAML.replace("deviation: [+50%, -50%]", "kind: [high, open]") + "spreads: {amplitude: 5%}"
    circuit = write_circuit(yaml, RC_NETLIST.replace("PULSE(0 1 0 1n 1n 1 2)", source))
    simulate(circuit, tmp_path / "data.npz", protocol)
    data = Dataset.load(tmp_path / "data.npz")
    deck(circuit, tmp_path / "data.npz", tmp_path / "run.cir", 9)
    text = (tmp_path / "run.cir").read_text()
    vectors = workers.call(ngspice.run, text)
    times = data.axis[9] if protocol == "paper" else data.axis + float(text.split("axis plus ")[1].split()[0])
    assert np.interp(times, vectors["time"], vectors["analogdx_probe0"]) == pytest.approx(
        data.noiseless[9, 0], abs=1e-12
    )

    write_circuit(yaml.replace("5%", "4%"), RC_NETLIST.replace("PULSE(0 1 0 1n 1n 1 2)", source))
    with pytest.raises(AnalogdxError, match="has changed since"):
        deck(circuit, tmp_path / "data.npz", tmp_path / "run.cir", 9)
