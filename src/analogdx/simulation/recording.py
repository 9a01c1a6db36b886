"""Putting a campaign's true responses through the instrument."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import numpy as np
from numpy.typing import NDArray

from analogdx.dataset import Dataset
from analogdx.measurement.instrument import Channel, cover
from analogdx.simulation.nominal import Nominal
from analogdx.simulation.testbench import Testbench

_LOWEST_GAIN = 1e-15


def record(dataset: Dataset, testbench: Testbench, nominal: Nominal, cores: int) -> Dataset:
    """A sweep is measured as its real and imaginary parts, as an analyser does, and stored as gain and phase."""
    true, instrument = dataset.waveforms, testbench.settings.instrument
    measured, channels = np.empty(true.shape, true.dtype), []
    sides = {"noise": np.real, "quadrature noise": np.imag} if np.iscomplexobj(true) else {"noise": np.real}
    for index, probe in enumerate(testbench.probes):
        traces = [side(true[:, index]) for side in sides.values()]
        extremes = np.array([extreme(each, axis=1) for each in traces for extreme in (np.min, np.max)])
        usual = np.concatenate([side(nominal.waveforms[index]) for side in sides.values()])
        low, high = instrument.stated_range(probe) or cover(
            nominal.noise[index], usual, extremes[:, _within(extremes, *nominal.limits[index])]
        )
        channel = Channel(probe.name, nominal.noise[index], low, high, instrument.bits)
        ends = np.linspace(0, len(true), cores + 1).astype(int)
        with ThreadPoolExecutor(cores) as threads:
            jobs = [
                threads.submit(channel.measure, each[rows], dataset.draw_ids[rows], side(measured[rows, index]), stream)
                for each, (stream, side) in zip(traces, sides.items(), strict=True)
                for rows in map(slice, ends, ends[1:])
            ]
        for job in jobs:
            job.result()
        clipped = Counter(dataset.labels[~_within(extremes, low, high)].tolist())
        channels.append(asdict(channel) | {"nominal_swing": float(np.ptp(usual)), "clipped_runs": clipped})
    dataset = replace(dataset, waveforms=measured, meta=dataset.meta | {"channels": channels})
    if not np.iscomplexobj(true):
        return dataset
    return replace(
        dataset,
        waveforms=_gain_and_phase(measured, nominal.waveforms),
        noiseless=_gain_and_phase(true, nominal.waveforms),
        probes=np.array([f"{probe} {what}" for probe in dataset.probes for what in ("gain", "phase")]),
        units=np.array(["dB", "°"] * len(dataset.probes)),
    )


def _within(extremes: NDArray, low: float, high: float) -> NDArray[np.bool_]:
    return (extremes.min(axis=0) >= low) & (extremes.max(axis=0) <= high)


def _gain_and_phase(responses: NDArray, nominal: NDArray) -> NDArray[np.float64]:
    """The phase is kept within half a turn of the nominal one, so that it does not jump between like runs."""
    gain = 20 * np.log10(np.maximum(np.abs(responses), _LOWEST_GAIN))
    phase = np.degrees(np.unwrap(np.angle(nominal)) + np.angle(responses * np.exp(-1j * np.angle(nominal))))
    return np.stack([gain, phase], axis=2).reshape(len(responses), -1, responses.shape[2])
