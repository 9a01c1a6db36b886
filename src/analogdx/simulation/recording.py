"""Putting a campaign's true responses through the instrument."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from functools import partial
from operator import call

import numpy as np
from numpy.typing import NDArray

from analogdx.dataset import Dataset
from analogdx.measurement.adc import Channel
from analogdx.measurement.ranging import covering_range, stays_within
from analogdx.processes import in_threads
from analogdx.simulation.nominal import Nominal
from analogdx.simulation.testbench import Testbench

_LOWEST_GAIN = 1e-15


def set_up_channels(testbench: Testbench, nominal: Nominal, true: NDArray) -> list[Channel]:
    """For runs × probes × samples. Each range covers those of them that stay within its limits."""
    instrument, channels = testbench.settings.instrument, []
    for index, probe in enumerate(testbench.probes):
        noise = nominal.noise[index]
        low, high = instrument.stated_range(probe) or covering_range(
            as_real(true[:, index]), noise, as_real(nominal.waveforms[index]), nominal.limits[index]
        )
        offset = 0.0 if testbench.measurement.is_small_signal else instrument.offset.of(probe) or 0.0
        channels.append(Channel(probe.name, noise, low, high, instrument.bits, instrument.gain_error or 0.0, offset))
    return channels


def channels_of(dataset: Dataset) -> list[Channel]:
    """Those that a campaign was recorded through."""
    names = {each.name for each in fields(Channel)}
    return [Channel(**{key: each[key] for key in names & each.keys()}) for each in dataset.meta["channels"]]


def as_real(traces: NDArray) -> NDArray[np.float64]:
    """A sweep's real parts, and then its imaginary parts."""
    return np.concatenate([traces.real, traces.imag], axis=-1) if np.iscomplexobj(traces) else traces


def record(dataset: Dataset, channels: Sequence[Channel], nominal: Nominal, cores: int) -> Dataset:
    """A sweep is measured as its real and imaginary parts, as an analyser does, and stored as gain and phase."""
    true = dataset.waveforms
    measured, described = np.empty(true.shape, true.dtype), []
    sides = {"noise": np.real, "quadrature noise": np.imag} if np.iscomplexobj(true) else {"noise": np.real}
    ends = np.linspace(0, len(true), cores + 1).astype(int)
    for index, channel in enumerate(channels):
        jobs = [
            partial(channel.measure, side(true[rows, index]), dataset.draw_ids[rows], side(measured[rows, index]), name)
            for name, side in sides.items()
            for rows in map(slice, ends, ends[1:])
        ]
        in_threads(call, jobs, cores)
        is_clipped = ~stays_within(as_real(true[:, index]), (channel.low, channel.high))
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
    """The phase is kept within half a turn of the nominal one, so that it does not jump between like runs."""
    gain = 20 * np.log10(np.maximum(np.abs(responses), _LOWEST_GAIN))
    phase = np.degrees(np.unwrap(np.angle(nominal)) + np.angle(responses * np.exp(-1j * np.angle(nominal))))
    return np.stack([gain, phase], axis=2).reshape(len(responses), -1, responses.shape[2])
