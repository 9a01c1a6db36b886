import json

import numpy as np
import pytest
from conftest import RC_NETLIST, RC_YAML, ROOT, part_values

from analogdx.dataset import Dataset
from analogdx.errors import AnalogdxError
from analogdx.report.campaign_notes import accuracy_summary, campaign_notes
from analogdx.simulation.campaign import run_campaign
from analogdx.simulation.recording import channels_of
from analogdx.simulation.workers import Workers

NO_JITTER = "instrument: {jitter: 0, noise: {voltage: 1m, current: 1u}}\n"


@pytest.fixture(autouse=True, params=["ngspice", "auto"])
def either_engine(request, monkeypatch):
    monkeypatch.setitem(globals(), "RC_YAML", RC_YAML.replace("engine: ngspice", f"engine: {request.param}"))


def test_each_run_is_the_step_response_of_its_own_parts(campaign):
    yaml = RC_YAML.replace("[v(out)]", "[v(out), 'v(in, out)', i(R1), i(Vin)]").replace("stop:", "start: 5u, stop:")
    data = campaign(yaml + NO_JITTER)
    R, C = part_values(data, "R1", "C1")
    decay = np.exp(-data.axis / (R * C))
    assert data.labels.tolist() == np.repeat(["healthy", "R1+50%", "R1-50%"], 6).tolist()
    assert data.axis == pytest.approx(5e-6 + np.arange(50) * 495e-6 / 50)
    assert data.units.tolist() == ["V", "V", "A", "A"]
    for probe, expected, error in [(0, 1 - decay, 2e-4), (1, decay, 2e-4), (2, decay / R, 2e-7), (3, -decay / R, 2e-7)]:
        assert np.abs(data.noiseless[:, probe] - expected).max() < error


def test_cores_more_runs_and_more_faults_change_no_sample(build, campaign):
    small = run_campaign(build(RC_YAML), Workers(1))
    more = RC_YAML.replace("faults:", "faults:\n  - {parts: [C1], kind: [open, short]}").replace("runs: 6", "runs: 70")
    large = campaign(more)
    rows = [np.flatnonzero(large.draw_ids == each)[0] for each in small.draw_ids]
    assert (large.labels[rows] == small.labels).all()
    assert (large.waveforms[rows] == small.waveforms).all()
    assert len(set(large.draw_ids)) == 5 * 70


def test_another_seed_or_stream_shares_no_draw(campaign):
    ids = [set(campaign(**options).draw_ids) for options in ({}, {"seed": 1}, {"stream": "training"})]
    assert len(set.union(*ids)) == 3 * 18


def test_the_range_grows_to_hold_a_fault_of_high_gain(campaign):
    netlist = "divider\nVin in 0 SIN(0 1 10k)\nR1 in out 100k\nR2 out 0 1k\n"
    data = campaign("{netlist: rc.cir, probes: v(out), faults: [{parts: R1, kind: short}], runs: 3}", netlist)
    assert data.waveforms.min() < -0.98 < 0.98 < data.waveforms.max()
    errors = np.abs(data.waveforms - data.noiseless).max(axis=(1, 2))
    assert (errors < 0.05 * np.ptp(data.noiseless, axis=(1, 2))).all()


def test_opens_and_shorts_change_the_wiring(campaign):
    data = campaign(RC_YAML.replace("deviation: [+50%, -50%]", "kind: [open, short]").replace("[R1]", "[R1, C1]"))
    late = {label: data.noiseless[data.labels == label, 0, 5].mean() for label in data.classes}
    expected = {"healthy": 1 - np.exp(-0.5), "R1 open": 0, "R1 short": 1, "C1 open": 1, "C1 short": 0}
    assert late == pytest.approx(expected, abs=0.02)


def test_a_repeating_stimulus_settles_unless_told_not_to(campaign):
    netlist = RC_NETLIST.replace("PULSE(0 1 0 1n 1n 1 2)", "SIN(0 1 10k)")
    data = campaign(RC_YAML + NO_JITTER, netlist)
    R, C = part_values(data, "R1", "C1")
    steady = np.imag(np.exp(2j * np.pi * 1e4 * data.axis) / (1 + 2j * np.pi * 1e4 * R * C))
    assert np.abs(data.noiseless[:, 0] - steady).max() < 4e-4
    start_up = campaign(RC_YAML.replace("stop:", "settle: false, stop:") + NO_JITTER, netlist)
    assert np.abs(start_up.noiseless[:, 0] - steady + steady[:, :1] * np.exp(-data.axis / (R * C))).max() < 2e-4


def test_the_paper_protocol_keeps_the_solvers_own_points_without_noise(campaign):
    data = campaign(protocol="paper")
    R, C = part_values(data, "R1", "C1")
    assert data.axis.shape == (18, 50)
    assert np.diff(data.axis).max() > 100 * np.diff(data.axis).min() > 0
    assert (data.waveforms == data.noiseless).all()
    assert np.abs(data.waveforms[:, 0] - (1 - np.exp(-data.axis / (R * C)))).max() < 0.01


def test_an_unstable_class_is_recorded_and_kept_out_of_the_data(campaign):
    netlist = RC_NETLIST.replace(".end", "Gneg 0 out out 0 10m\nRload out 0 50\n.end").replace("100n", "10n")
    data = campaign(RC_YAML.replace("[R1]", "[Rload]").replace("[+50%, -50%]", "[+900%]"), netlist)
    assert data.classes == ["healthy"]
    assert [run["label"] for run in data.meta["failed_runs"]] == ["Rload+900%"] * 6
    assert "without bound" in data.meta["failed_runs"][0]["cause"]


def test_a_data_set_opens_with_plain_numpy_and_comes_back_whole(campaign, tmp_path):
    data = campaign()
    data.save(tmp_path / "data.npz")
    with np.load(tmp_path / "data.npz") as stored:
        names = "waveforms noiseless axis axis_unit probes units labels draw_ids parts values format_version meta"
        assert set(stored) == set(names.split())
        assert stored["format_version"] == 1
        assert json.loads(stored["meta"].item())["faults"][1]["label"] == "R1+50%"
        np.savez(tmp_path / "newer.npz", **{**stored, "format_version": 99})
    assert (Dataset.load(tmp_path / "data.npz").checksums == data.checksums).all()
    with pytest.raises(AnalogdxError, match="newer analogdx"):
        Dataset.load(tmp_path / "newer.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "data.npz").read_bytes()[:5000])
    with pytest.raises(AnalogdxError, match=r"cut\.npz: .* damaged"):
        Dataset.load(tmp_path / "cut.npz")


def test_a_data_set_of_format_1_still_opens_and_the_same_file_still_gives_it(campaign):
    stored = Dataset.load(ROOT / "tests" / "stored" / "dataset_1.npz")
    again = campaign(RC_YAML.replace("runs: 6", "runs: 3").replace("samples: 50", "samples: 10"))
    assert (stored.classes, stored.healthy) == (again.classes, "healthy")
    np.testing.assert_array_equal(stored.values, again.values)
    np.testing.assert_allclose(stored.waveforms, again.waveforms, atol=channels_of(stored)[0].step)
    # The entries that tell of the check and of runs that were handed over are optional.
    assert "check" not in stored.meta and not accuracy_summary(stored.meta)
    assert list(campaign_notes(stored.meta)) == list(campaign_notes(again.meta))
