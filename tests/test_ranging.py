"""The range of each run, and the noise that comes with it."""

import numpy as np
import pytest

import analogdx
from analogdx.errors import AnalogdxError
from analogdx.measurement.adc import Channel
from analogdx.measurement.ranging import chosen_range, converter_step
from analogdx.seeds import draw_ids
from analogdx.simulation.recording import channels_of

# Healthy boards give 0.1 V from peak to peak about 0.5 V, and a short of R1 gives 4 V about 20 V.
DIVIDER = "divider\nV1 in 0 SIN(20 2 1k)\nR1 in out 39k\nR2 out 0 1k\n.end\n"


def campaign(tmp_path, instrument, probes="[v(out)]"):
    (tmp_path / "divider.cir").write_text(DIVIDER)
    faults = "faults: [{parts: [R1], kind: short}]"
    (path := tmp_path / "divider.yaml").write_text(
        f"netlist: divider.cir\nprobes: {probes}\n{faults}\nruns: 10\nengine: linear\ninstrument: {instrument}\n"
    )
    return analogdx.simulate(path, cores=1)


def steps_and_noises(data, label):
    rows = data.labels == label
    steps = [np.diff(np.unique(run)).min() for run in data.waveforms[rows]]
    return np.median(steps), np.median((data.waveforms - data.noiseless)[rows].std(axis=2))


@pytest.mark.parametrize(
    ("low", "high", "volts_per_division"),
    [(-1, 1, 0.5), (-3.5, 3.5, 1), (-4, 4, 2), (0, 0, 1e-3), (0.9, 0.91, 2e-3), (4.5, 4.51, 0.1), (-15, -14.9, 1)],
)
def test_a_trace_gets_the_finest_range_that_its_swing_and_the_offset_allow(low, high, volts_per_division):
    assert converter_step(low, high, 8) == pytest.approx(8 * volts_per_division / 256)


def test_every_trace_fits_its_range():
    generator = np.random.default_rng(0)
    middle, half_swing = generator.normal(size=(2, 40, 50)) * 10 ** generator.uniform(-5, 4, (2, 40, 50))
    low, high = middle - abs(half_swing), middle + abs(half_swing)
    bottom, top = chosen_range(low, high)
    assert (bottom < low).all()
    assert (top > high).all()


def test_each_run_has_its_own_range_and_about_one_step_of_noise(tmp_path):
    data = campaign(tmp_path, "{}")
    for label, volts_per_division in (("healthy", 0.02), ("R1 short", 1)):
        step, noise = steps_and_noises(data, label)
        assert step == pytest.approx(8 * volts_per_division / 256)
        assert noise == pytest.approx(step, rel=0.15)
    assert channels_of(data)[0].step == pytest.approx(8 * 0.02 / 256)
    assert not data.meta["channels"][0]["clipped_runs"]


@pytest.mark.parametrize(
    ("setting", "step"), [("ranging: all_runs", 64 / 4096), ("range: {v(out): [-25, 25]}", 50 / 4096)]
)
def test_a_file_can_ask_for_one_range_and_state_the_noise(tmp_path, setting, step):
    data = campaign(tmp_path, f"{{{setting}, bits: 12, noise: {{voltage: 50m}}}}")
    for label in ("healthy", "R1 short"):
        assert steps_and_noises(data, label) == (pytest.approx(step), pytest.approx(0.05, rel=0.1))


def test_the_moments_of_runs_on_different_ranges_are_those_of_their_readings():
    channel, ids = Channel("v(a)", 0.002, -1, 1, 8, limits=(-30, 30)), draw_ids(4000, "ranges")
    for true in (np.linspace(0, 0.1, 7), np.linspace(-10, 10.3, 7), np.linspace(0, 1000, 7)):
        channel.measure(np.tile(true, (len(ids), 1)), ids, readings := np.empty((len(ids), 7)))
        means, variances = channel.moments(np.stack([true, 0 * true]), ids[:2])
        np.testing.assert_allclose(means[0], readings.mean(axis=0), atol=4 * np.sqrt(variances[0].max() / len(ids)))
        assert (readings.var(axis=0)[:1] < 1.1 * variances[0, :1]).all()


def test_each_probe_has_its_own_coupling(tmp_path):
    data = campaign(tmp_path, "{coupling: {V(IN): ac}}", "[v(out), v(in)]")
    np.testing.assert_allclose(data.noiseless[data.labels == "healthy"].mean(axis=(0, 2)), [0.5, 0], atol=0.02)


@pytest.mark.parametrize(
    ("coupling", "message"),
    [("{v(nowhere): ac}", "v.nowhere"), ("{i(R1): ac}", "only a voltage"), ("hf", "no coupling")],
)
def test_a_wrong_coupling_is_an_error(tmp_path, coupling, message):
    with pytest.raises(AnalogdxError, match=rf"instrument\.coupling.*{message}"):
        campaign(tmp_path, f"{{coupling: {coupling}}}")
