"""Training a diagnoser on as many simulated boards as its budget allows."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.netlist.reader import portable_text
from analogdx.diagnosis.alignment.phase import advanced, phase_lags
from analogdx.diagnosis.alignment.resampling import with_shift_variance
from analogdx.diagnosis.bench_from_circuit import bench_of, with_bench_errors
from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.diagnosis.diagnoser import Diagnoser
from analogdx.diagnosis.fitting import fit_model, without_rounding
from analogdx.diagnosis.settings import DiagnoserSettings
from analogdx.diagnosis.stored_circuit import StoredCircuit
from analogdx.inference.readings import Readings
from analogdx.measurement.adc import Channel
from analogdx.simulation.board_sample import BoardSample
from analogdx.simulation.budget import affordable
from analogdx.simulation.campaign import provenance
from analogdx.simulation.settings import CampaignSettings
from analogdx.simulation.simulator import Responses, Simulator

_MOST_RUNS_A_SECOND, _ROWS_AT_ONCE = 250, 2000
# The model keeps between 5 and 64 runs of each class, and about this many samples in all.
_STORED_RUNS, _STORED_SAMPLES = (5, 64), 4_000_000


def training_counts(simulator: Simulator, settings: DiagnoserSettings) -> list[int]:
    """Return how many boards of each class training takes from the shared sample."""
    needs = np.array([_need(fault) for fault in simulator.testbench.faults])
    return affordable(simulator, settings.budget, round(_MOST_RUNS_A_SECOND * settings.budget), needs)


def _need(fault: Fault) -> float:
    """Return a class's relative need of runs. Healthy boards set the alarm, and a range of values must be covered."""
    if not fault.changes:
        return 6.0
    return 3.0 if any(change.has_range and not change.is_catastrophic for change in fault.changes) else 1.0


def train_diagnoser(
    simulator: Simulator,
    settings: DiagnoserSettings,
    written: dict[str, Any],
    sample: BoardSample,
    channels: Sequence[Channel] | None = None,
) -> Diagnoser:
    """Fit a diagnoser to boards of the shared sample. Without a campaign's `channels`, it sets its own ranges.

    `written` holds the keys of the circuit file, which the model keeps.
    """
    testbench, started = simulator.testbench, time.perf_counter()
    testbench.measurement.as_transient("a diagnoser reads captures in time")
    responses = sample.responses(simulator, training_counts(simulator, settings), "training boards")
    channels = with_bench_errors(simulator, channels or simulator.channels(responses))
    bench, circuit = bench_of(simulator, channels), _stored_circuit(simulator, written, responses)
    fit = partial(fit_model, simulator, responses, _instruments(bench, channels), settings.false_alarms)
    triggered, by_phase = fit(partial(_with_input_delay, bench)), None
    if bench.aligns_by_phase:  # this comes last, since it shifts the responses in place
        by_phase = fit(partial(with_shift_variance, bench), partial(_put_in_phase, bench))
    faults, seconds = [fault.describe() for fault in testbench.faults], time.perf_counter() - started
    runs, shares = len(responses.ids), responses.shares
    return Diagnoser(bench, faults, shares, triggered, by_phase, runs, seconds, provenance(testbench), circuit)


def _instruments(bench: BenchSetup, stated: Sequence[Channel]) -> list[Sequence[Channel]]:
    """Return the circuit file's instrument, an ideal one, and 8 bits over twice the signal, as far as they differ."""
    zoomed = []
    for channel, nominal in zip(stated, bench.nominal, strict=True):
        step = 2 * np.abs(nominal).max() / 2**8 or channel.step
        zoomed.append(replace(channel, bits=max(int(np.ceil(np.log2((channel.high - channel.low) / step))), 2)))
    by_error: dict[int, Sequence[Channel]] = {}
    for channels in (stated, without_rounding(stated), zoomed):
        by_error.setdefault(round(np.log2(np.mean([each.scatter / each.noise for each in channels]))), channels)
    return list(by_error.values())


def _with_input_delay(bench: BenchSetup, readings: Readings) -> Readings:
    """Return the readings with the uncertain time origin that aligning on a loaded input leaves."""
    return replace(readings, timing=readings.timing + bench.input_delay / bench.step * bench.aligns_on_input)


def _put_in_phase(bench: BenchSetup, waveforms: NDArray) -> NDArray[np.float64]:
    """Shift each run, in place, to where it best matches the nominal waveform."""
    for rows in np.array_split(waveforms, -(-len(waveforms) // _ROWS_AT_ONCE)):
        rows[:] = advanced(bench, rows, phase_lags(bench, rows))
    return waveforms


def _stored_circuit(simulator: Simulator, written: dict[str, Any], responses: Responses) -> StoredCircuit:
    testbench, classes = simulator.testbench, len(simulator.methods)
    kept = responses.ranks < np.clip(_STORED_SAMPLES // (classes * responses.waveforms[0].size), *_STORED_RUNS)
    settings = {key: value for key, value in written.items() if key in CampaignSettings.model_fields}
    return StoredCircuit(
        netlist=portable_text(testbench.netlist),
        settings=settings | {"netlist": testbench.netlist.path.name, "runs": "1"},
        methods=[asdict(method) for method in simulator.methods],
        seconds=simulator.seconds,
        counts=np.bincount(responses.classes, minlength=classes),
        parameters=list(testbench.population.variations),
        classes=responses.classes[kept],
        values=responses.values[kept],
        waveforms=responses.waveforms[kept].astype(np.float32),
    )
