"""Aligning captures and comparing them with simulations, on benches and signals that are given in closed form."""

from dataclasses import replace

import numpy as np
import pytest

from analogdx.diagnosis.alignment.interpolation import with_shift_variance
from analogdx.diagnosis.alignment.lag import best_lags, correlations
from analogdx.diagnosis.alignment.resampling import align
from analogdx.diagnosis.alignment.trigger import find_stimulus
from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.diagnosis.confirmation.goodness_of_fit import Comparison
from analogdx.errors import AnalogdxError
from analogdx.inference.readings import Readings
from analogdx.measurement.captures import Capture
from analogdx.measurement.instrument import Instrument

# Times are in samples of the window.
AXIS, TIME = np.arange(200.0), np.arange(-100.0, 400)
NOISE = np.random.default_rng(0).standard_normal(len(TIME))


def pulse(time):
    return np.interp(time, [0, 2, 80, 82], [0, 1, 1, 0])


def response(time):
    elapsed = np.maximum(time, 0)
    return 1 - np.exp(-elapsed / 40) * np.cos(elapsed / 8)


def sine(time, period=100):
    return np.sin(2 * np.pi * time / period)


SINGLE_SHOT = BenchSetup(
    probes=["v(out)"], units=["V"], start=0.0, step=1.0, nominal=response(AXIS)[None], noises=np.array([1e-3]),
    quanta=np.array([1e-4]), period=0.0, is_running=False, slowest_step=4.0,
    stimulus=np.array([[0, 2, 80, 82, 200], [0, 1, 1, 0, 0.0]]), input_names=["in", "v(in)"], is_loaded=False,
    input_delay=0.0, description=[],
)  # fmt: skip
RUNNING = replace(
    SINGLE_SHOT, nominal=sine(AXIS)[None], period=100.0, is_running=True, stimulus=np.array([TIME, sine(TIME)])
)


def aligned(*traces, bench=SINGLE_SHOT, time=TIME, **named):
    channels = {f"CH{number + 1}": trace for number, trace in enumerate(traces)} | named
    return align(bench, Capture.from_arrays(time, channels), {}, False)


def misfit(capture, simulated, bench=SINGLE_SHOT, repeats=True, **fields):
    """Compare with an instrument that has no noise and no steps, but for the `fields` of the readings."""
    arrays = {"quanta": [[0.0]], "noises": [[0.0]]} | fields
    readings = Readings.on_grid(capture[None, None], bench.noises, bench.quanta)
    readings = replace(readings, **{name: np.array(value) for name, value in arrays.items()})
    residuals = Comparison(bench, readings, False, Instrument()).residuals(simulated[None, None], np.array([repeats]))
    return np.linalg.norm(residuals)


@pytest.mark.parametrize("length", [12, 30])
def test_the_correlation_at_each_lag_is_pearsons(length):
    rng = np.random.default_rng(0)
    signal, template, weights = rng.normal(5, 1, 30), rng.normal(2, 1, length), rng.uniform(0.1, 1, length)
    stretches = [np.roll(signal, -lag)[:length] for lag in range(30 if length == 30 else 31 - length)]
    covariances = [np.cov(each, template, aweights=weights) for each in stretches]
    expected = [each[0, 1] / np.sqrt(each[0, 0] * each[1, 1]) for each in covariances]
    np.testing.assert_allclose(correlations(signal[None], template[None], weights), expected, atol=1e-9)


def test_a_lag_is_found_between_samples_whatever_the_gain_and_offset():
    lags = np.array([0.3, 17.5, 140.8])
    signals = 3 + 2 * sine(AXIS - lags[:, None, None], 200)
    np.testing.assert_allclose(best_lags(signals, sine(AXIS, 200)[None]), lags, atol=0.01)


@pytest.mark.parametrize("zero", [-31.27, 12.6])
def test_a_fast_capture_of_the_input_gives_time_zero_to_a_hundredth_of_a_sample(zero):
    time = np.arange(-100, 400, 0.25)
    match = find_stimulus(SINGLE_SHOT, time, 0.2 + 0.8 * pulse(time - zero))
    assert (match.zero, match.gain, match.offset) == pytest.approx((zero, 0.8, 0.2), abs=0.01)


def test_an_edge_between_two_samples_is_at_the_trigger_if_that_fits_and_else_uncertain():
    bench = replace(SINGLE_SHOT, stimulus=np.array([[0, 0.01, 200], [0, 1, 1]]))
    triggered, untriggered = (find_stimulus(bench, TIME + 0.1, 1.0 * (edge <= TIME)) for edge in (0, 20))
    assert (triggered.zero, triggered.standard_error) == (0, 0)
    assert (untriggered.zero, untriggered.standard_error) == pytest.approx((19.6, 0.25), abs=0.03)
    assert find_stimulus(replace(bench, input_delay=2.0), TIME, 1.0 * (TIME > 0)).standard_error == 2


def test_a_generators_slow_edge_does_not_lower_the_gain():
    bench = replace(SINGLE_SHOT, nominal=np.zeros((1, 1000)), stimulus=np.array([[0, 0.01, 1000], [0, 1, 1]]))
    time = np.arange(-500, 1500, 0.5)
    assert find_stimulus(bench, time, np.interp(time, [19, 21], [0, 1])).gain == pytest.approx(1, abs=0.025)


def test_a_noisy_step_is_found_from_the_rest_before_it():
    bench = replace(SINGLE_SHOT, stimulus=np.array([[0, 0.01, 200], [0, 1, 1]]))
    for noise in np.random.default_rng(0).normal(0, 0.1, (10, len(TIME))):
        assert find_stimulus(bench, TIME, np.heaviside(TIME - 20, 1) + noise).zero == pytest.approx(19.5, abs=0.6)


def test_the_first_whole_pulse_of_a_train_is_used_though_a_later_one_fits_better():
    time = np.arange(-100.0, 700)
    train = pulse(time - 10) + pulse(time - 410) + 0.1 * sine(time, 7) * (time < 300)
    assert find_stimulus(SINGLE_SHOT, time, train).zero == pytest.approx(10, abs=0.3)


def test_a_pulse_narrower_than_the_windows_step_is_found():
    bench = replace(SINGLE_SHOT, stimulus=np.array([[0.2, 0.25, 0.45, 0.5, 200], [0, 1, 1, 0, 0]]))
    time = np.arange(-100, 400, 0.02)
    assert find_stimulus(bench, time, np.interp(time - 33, *bench.stimulus)).zero == pytest.approx(33, abs=0.02)


def test_a_spare_channel_is_the_input_only_if_it_has_the_stimuluss_size():
    assert aligned(pulse(TIME), out=response(TIME)).input_gain == pytest.approx(1)
    assert aligned(4 * pulse(TIME), out=response(TIME)).input_gain is None
    assert aligned(4 * pulse(TIME), response(TIME)).input_gain == pytest.approx(4)


def test_the_nodes_of_a_simulators_file_are_not_searched_for_the_input():
    assert aligned(*[pulse(TIME - 5)] * 9, out=response(TIME)).how.endswith("on time zero.")


def test_a_channel_of_another_shape_is_not_the_input():
    with pytest.raises(AnalogdxError, match="no channel shows the stimulus"):
        aligned(sine(TIME, 30), sine(TIME, 45), bench=RUNNING)
    assert "does not show the model's stimulus" in aligned(sine(TIME), Vin=sine(TIME, 30), bench=RUNNING).complaint


def test_two_copies_of_the_stimulus_are_refused_only_if_their_timing_differs():
    assert aligned(sine(TIME), sine(TIME), bench=RUNNING).how.startswith("The capture gave v(out) from CH2")
    with pytest.raises(AnalogdxError, match="both look like the stimulus"):
        aligned(sine(TIME), sine(TIME - 20), bench=RUNNING)


def test_a_generator_set_low_does_not_swap_the_input_and_the_output():
    found = aligned(0.5 * sine(TIME), sine(TIME - 20), bench=replace(RUNNING, nominal=2 * RUNNING.nominal))
    assert found.input_gain == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("disturbance", [0.5 * (TIME == -50), 0.01 * sine(TIME, 300), 0.05 * NOISE])
def test_a_spike_a_slow_drift_or_noise_before_the_stimulus_is_not_the_response(disturbance):
    found = aligned(response(TIME) + disturbance)
    assert (found.complaint, found.how.endswith("on time zero.")) == ("", True)


def test_an_oscillator_and_a_response_within_the_noise_have_no_onset():
    assert "already moving" in aligned(0.001 * NOISE + (TIME % 100 > 20)).complaint
    for noise in np.random.default_rng(0).normal(0, 0.06, (10, 415)):
        assert aligned(noise + 0.8 * response(TIME[85:] - 60), time=TIME[85:]).by_onset is None
    assert aligned(0.001 * NOISE + 0.8 * response(TIME - 60)).by_onset is not None


def test_the_previous_pulse_of_a_train_is_not_a_response_before_time_zero():
    bench, time = replace(SINGLE_SHOT, period=240.0, nominal=pulse(AXIS)[None]), np.arange(-300.0, 230)
    found = aligned(pulse(time % 240), bench=bench, time=time)
    assert (found.complaint, found.how.endswith("on time zero.")) == ("", True)


def test_samples_are_uncertain_only_at_a_bend_between_samples_or_outside_the_record():
    time = np.arange(-20.5, 199, 3)
    variances = aligned(pulse(time), time=time).readings.variances[0, 0]
    assert variances[[80, 81, 199]].min() > 0.01
    assert not variances[10:70].any()
    assert not aligned(1e-3 * NOISE, time=TIME + 0.5).readings.variances.any()


def test_alignment_by_phase_leaves_only_a_sharp_edge_uncertain():
    bench = replace(RUNNING, noises=np.array([1e-2]))
    smooth, sharp = (aligned(each, bench=bench).readings for each in (sine(TIME), np.sign(sine(TIME + 0.5))))
    assert (smooth.timing, smooth.variances.max(), sharp.timing) == (0, 0, 0.5)
    on_grid = Readings.on_grid(np.sign(sine(AXIS + 0.5))[None, None], bench.noises, bench.quanta)
    assert np.flatnonzero(with_shift_variance(bench, on_grid).variances).tolist() == [49, 50, 99, 100, 149, 150]


def test_a_slow_capture_averages_less_noise_in_a_block():
    time, noise = np.arange(-100.0, 400, 4), np.random.default_rng(0).normal(0, 0.01, 125)
    readings = aligned(1 + noise, time=time, bench=replace(SINGLE_SHOT, noises=np.array([0.01]))).readings
    assert readings.stretch == [4]
    capture = np.repeat(np.random.default_rng(0).normal(0, 0.5, 50), 4)
    assert misfit(capture, 0 * AXIS, noises=[[0.5]], stretch=[4]) < 1 < misfit(capture, 0 * AXIS, noises=[[0.5]])


@pytest.mark.parametrize(
    ("simulated", "allowed", "too_far"),
    [
        pytest.param(sine(AXIS), 0.02 * sine(AXIS, 25), 0.08 * sine(AXIS, 25), id="device models"),
        pytest.param(0 * AXIS, 2e-4 * sine(AXIS), 2e-3 * sine(AXIS), id="solver"),
        pytest.param(12 + 0.05 * sine(AXIS), 0.2, 0.4, id="gain on a DC level"),
        pytest.param(0 * AXIS, 0.019, 0.03, id="offset"),
    ],
)
def test_an_error_is_allowed_up_to_its_limit(simulated, allowed, too_far):
    assert misfit(simulated + allowed, simulated) < 1 < misfit(simulated + too_far, simulated)


def test_a_converters_rounding_is_allowed_even_without_noise():
    assert misfit(np.round(2 * sine(AXIS)) / 2, sine(AXIS), quanta=[[0.5]]) < 1
    assert misfit(0 * AXIS, 0 * AXIS + 0.24, quanta=[[0.5]]) < 1


def test_an_error_below_the_noise_shows_if_it_persists():
    noise, hum = np.random.default_rng(0).normal(0, 0.1, 200), 0.1 * sine(AXIS, 128)
    assert misfit(noise, 0 * AXIS, noises=[[0.1]]) < 1 < misfit(noise + hum, 0 * AXIS, noises=[[0.1]])


def test_a_shift_in_time_is_allowed_as_far_as_time_zero_is_uncertain():
    late, bench = response(AXIS - 1.5), replace(SINGLE_SHOT, jitter=1.6)
    assert misfit(late, response(AXIS), bench) < 0.3
    assert misfit(late, response(AXIS), timing=[0.8]) < 0.3
    assert min(misfit(late, response(AXIS)), misfit(response(AXIS - 4), response(AXIS), bench)) > 1


def test_an_edge_may_be_a_hundredth_of_the_window_late_but_a_fast_signal_may_not():
    def edges(delay):
        return 1.0 * (25 + delay > AXIS % 50)

    assert misfit(edges(2), edges(0)) < 1
    assert misfit(edges(5), edges(0)) > 1
    assert misfit(sine(AXIS, 8), sine(AXIS - (abs(AXIS - 100) < 80), 8)) > 1


def test_a_free_oscillation_is_compared_by_its_levels_and_a_driven_signal_is_not():
    assert misfit(sine(AXIS, 40), sine(AXIS - 9, 40), RUNNING, repeats=False) < 1
    assert misfit(sine(AXIS, 40), 0.7 * sine(AXIS - 9, 40), RUNNING, repeats=False) > 1
    assert misfit(sine(AXIS), sine(AXIS, 40), RUNNING, repeats=False) > 1
