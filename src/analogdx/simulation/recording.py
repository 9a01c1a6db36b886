"""Recording a campaign's simulated responses through the instrument."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from itertools import product
from operator import call

import numpy as np
from numpy.typing import NDArray

from analogdx.dataset import Dataset
from analogdx.measurement.adc import Channel
from analogdx.measurement.ranging import covering_range, range_of_each, stays_within
from analogdx.processes import in_threads
from analogdx.simulation.nominal import Nominal
from analogdx.simulation.testbench import Testbench

_LOWEST_GAIN = 1e-15


def set_up_channels(testbench: Testbench, nominal: Nominal, true: NDArray) -> list[Channel]:
    """Return a channel for each probe, given the simulated runs × probes × samples `true`.

    A channel has the range that the settings state. Otherwise each run gets its own, or else one range covers all the
    runs that stay within the channel's limits.
    """
    instrument, is_sweep, channels = testbench.settings.instrument, testbench.measurement.is_small_signal, []
    for index, probe in enumerate(testbench.probes):
        noise, usual, limits = nominal.noise[index], as_real(nominal.waveforms[index]), nominal.limits[index]
        stated, own_limits = instrument.stated_range(probe), None
        if stated or instrument.ranging == "all_runs":
            low, high = stated or covering_range(as_real(true[:, index]), noise, usual, limits)
        else:
            own_limits = float(limits[0]), float(limits[1])
            low, high = (each.item() for each in range_of_each(usual, noise, own_limits, probe.unit))
        # An analyser averages over many cycles, so it has neither an offset nor an oscilloscope's noise.
        offset, share = (0.0, 0.0) if is_sweep else (instrument.offset.of(probe) or 0.0, instrument.noise_share(probe))
        errors = instrument.gain_error or 0.0, offset
        channels.append(Channel(probe.name, noise, low, high, instrument.bits, *errors, share, own_limits, probe.unit))
    return channels


def channels_of(dataset: Dataset) -> list[Channel]:
    """Return the channels that a data set was recorded through."""
    names = {each.name for each in fields(Channel)}
    return [Channel(**{key: each[key] for key in names & each.keys()}) for each in dataset.meta["channels"]]


def as_real(waveforms: NDArray) -> NDArray[np.float64]:
    """Return real waveforms as they are, and a sweep as its real parts followed by its imaginary parts."""
    return np.concatenate([waveforms.real, waveforms.imag], axis=-1) if np.iscomplexobj(waveforms) else waveforms


def record(dataset: Dataset, channels: Sequence[Channel], nominal: Nominal, cores: int) -> Dataset:
    """Return the noise-free data set as these channels record it, with the channels described in its `meta`.

    A sweep is measured as its real and imaginary parts, as an analyser does, and is stored as gain and phase.
    """
    true = dataset.waveforms
    measured, described = np.empty(true.shape, true.dtype), []
    components = {"noise": np.real, "quadrature noise": np.imag} if np.iscomplexobj(true) else {"noise": np.real}
    ends = np.linspace(0, len(true), cores + 1).astype(int)
    for index, channel in enumerate(channels):
        jobs = []
        for (stream, component), rows in product(components.items(), map(slice, ends, ends[1:])):
            waveforms, out = component(true[rows, index]), component(measured[rows, index])
            jobs.append(partial(channel.measure, waveforms, dataset.draw_ids[rows], out, stream))
        in_threads(call, jobs, cores)
        is_clipped = ~stays_within(as_real(true[:, index]), channel.widest)
        clipped = Counter(dataset.labels[is_clipped].tolist())
        swing = float(np.ptp(as_real(nominal.waveforms[index])))
        described.append(asdict(channel) | {"nominal_swing": swing, "clipped_runs": clipped})
    dataset = replace(dataset, waveforms=measured, meta=dataset.meta | {"channels": described})
    if not np.iscomplexobj(true):
        return dataset
    return replace(
        dataset,
        waveforms=_gain_and_phase(measured, nominal.waveforms),
        noiseless=_gain_and_phase(true, nominal.waveforms),
        probes=np.array([f"{probe} {what}" for probe in dataset.probes for what in ("gain", "phase")]),
        units=np.array(["dB", "°"] * len(dataset.probes)),
    )


def _gain_and_phase(responses: NDArray, nominal: NDArray) -> NDArray[np.float64]:
    """Return each probe's complex gains as two rows: the gain in dB, and the phase in degrees.

    The phase is kept within half a turn of the nominal one, so that it does not jump between similar runs.
    """
    gain = 20 * np.log10(np.maximum(np.abs(responses), _LOWEST_GAIN))
    phase = np.degrees(np.unwrap(np.angle(nominal)) + np.angle(responses * np.exp(-1j * np.angle(nominal))))
    return np.stack([gain, phase], axis=2).reshape(len(responses), -1, responses.shape[2])
