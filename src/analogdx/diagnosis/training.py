"""Building a diagnoser from as much simulation as its budget allows."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analogdx.circuit.faults.fault import Fault
from analogdx.circuit.netlist.reader import portable_text
from analogdx.diagnosis.alignment.phase import advanced, phase_lags
from analogdx.diagnosis.alignment.resampling import with_grid_doubt
from analogdx.diagnosis.bench_from_circuit import bench_of, with_bench_errors
from analogdx.diagnosis.bench_setup import BenchSetup
from analogdx.diagnosis.calibration import Calibration
from analogdx.diagnosis.diagnoser import Diagnoser, Judge
from analogdx.diagnosis.patches import Patches
from analogdx.diagnosis.settings import DiagnoserSettings
from analogdx.diagnosis.stored_circuit import FEWEST_TRUSTED_RUNS, StoredCircuit
from analogdx.diagnosis.view import View
from analogdx.errors import AnalogdxError
from analogdx.inference.coordinates import Lens
from analogdx.inference.discriminant import Discriminant
from analogdx.inference.readings import Readings
from analogdx.measurement.adc import Channel
from analogdx.measurement.measurements import AcSweep
from analogdx.processes import in_threads
from analogdx.progress import progress_bar
from analogdx.seeds import normals, uniforms
from analogdx.simulation.budget import affordable
from analogdx.simulation.campaign import provenance
from analogdx.simulation.settings import CampaignSettings
from analogdx.simulation.simulator import Responses, Simulator

# Healthy boards set the false-alarm rate, and a fault with a range has more ground to cover than an open or a short.
_NEEDS = {"healthy": 6.0, "range": 3.0, "point": 1.0}
_MOST_RUNS_A_SECOND, _HELD_SHARE, _MOST_HELD, _MOST_HELD_HEALTHY = 250, 0.3, 12_000, 2000
# The model keeps between so many runs of each class, and about so many samples in all.
_STORED_RUNS, _STORED_SAMPLES = (5, 64), 4_000_000
_NUDGE, _ROWS_AT_ONCE, _ROWS_FOR_VOTES = 0.03, 2000, 20_000


@dataclass(frozen=True)
class _Boards:
    true: NDArray[np.float64]
    ids: NDArray[np.uint64]
    classes: NDArray[np.intp]
    logs: NDArray[np.float64]
    """Of each board's faulty values."""


def train_diagnoser(
    simulator: Simulator,
    settings: DiagnoserSettings,
    written: dict[str, Any],
    channels: Sequence[Channel] | None = None,
) -> Diagnoser:
    """Simulate boards of every class, and fit a diagnoser to them.

    `written` is the circuit file's content, which the model keeps. `channels` are those of a finished campaign.
    Without them training sets its own ranges.
    """
    testbench, started = simulator.testbench, time.perf_counter()
    if isinstance(testbench.analysis, AcSweep):
        raise AnalogdxError("a diagnoser reads captures in time, so it needs a 'window' in place of the 'sweep'")
    needs = np.array([_NEEDS[_kind(fault)] for fault in testbench.faults])
    counts = affordable(simulator, settings.budget, round(_MOST_RUNS_A_SECOND * settings.budget), needs)
    responses = simulator.sample(counts, "training", "training boards", stratify_below=FEWEST_TRUSTED_RUNS)
    channels = with_bench_errors(simulator, channels or simulator.channels(responses))
    bench, shares = bench_of(simulator, channels), responses.shares
    boards = _Boards(responses.waveforms, responses.ids, responses.classes, _faulty_logs(simulator, responses))

    circuit = _stored_circuit(simulator, written, responses)

    most = np.append(_MOST_HELD_HEALTHY, np.full(len(counts) - 1, max(_MOST_HELD // len(counts), 20)))
    held = responses.ranks < np.minimum(_HELD_SHARE * shares * counts, most)[boards.classes]
    teach = partial(_teach, bench, channels, held, shares, settings, simulator.workers.cores)
    nudged = _nudged_boards(simulator)
    in_time, by_phase = teach(testbench.faults, boards, nudged, by_phase=False), None
    if bench.aligns_by_phase:
        _put_in_phase(bench, boards.true, boards.ids)
        flat = nudged.reshape(-1, *bench.nominal.shape)
        flat[:] = advanced(bench, flat, phase_lags(bench, flat))
        by_phase = teach(testbench.faults, boards, nudged, by_phase=True)
    faults, seconds = [fault.describe() for fault in testbench.faults], time.perf_counter() - started
    return Diagnoser(bench, faults, shares, in_time, by_phase, len(boards.ids), seconds, provenance(testbench), circuit)


def _kind(fault: Fault) -> str:
    # The resistance of an open or a short seldom matters, though it has a range.
    spans = (len(set(change.values)) > 1 and change.kind not in ("open", "short") for change in fault.changes)
    return "range" if any(spans) else "point" if fault.changes else "healthy"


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


def _faulty_logs(simulator: Simulator, responses: Responses) -> NDArray[np.float64]:
    faults, names = simulator.testbench.faults, list(simulator.testbench.population.variations)
    logs = np.zeros((len(responses.ids), max(len(fault.changes) for fault in faults)))
    for index, fault in enumerate(faults):
        rows = slice(*responses.classes.searchsorted([index, index + 1]))
        for column, change in enumerate(fault.changes):
            if change.values[0] * change.values[1] > 0:
                logs[rows, column] = np.log(np.abs(responses.values[rows, names.index(change.parameter.name)]))
    return logs


def _nudged_boards(simulator: Simulator) -> NDArray[np.float64]:
    """Classes × changes × 2 waveforms, with each value that is listed as one number a little lower and higher."""
    testbench, jobs, places = simulator.testbench, [], []
    for index, fault in enumerate(testbench.faults):
        for column, change in enumerate(fault.changes):
            if not change.pins and change.kind != "scale" and change.values[0] == change.values[1] != 0:
                draws = testbench.population.typical(fault).take([0, 0])
                draws.values[:, draws.parts.index(change.parameter.name)] *= np.exp([-_NUDGE, _NUDGE])
                jobs.append((index, draws))
                places.append((index, column))
    changes = max(len(fault.changes) for fault in testbench.faults)
    nudged = np.zeros((len(testbench.faults), changes, 2, *simulator.selection.nominal.waveforms.shape))
    for place, runs in zip(places, simulator.run(jobs)[1] if jobs else [], strict=True):
        nudged[place] = runs.waveforms if runs.measured.all() else 0
    return nudged


def _put_in_phase(bench: BenchSetup, true: NDArray, ids: NDArray) -> None:
    """In place, and as a capture would be: from any phase, and misled by noise."""
    for rows in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(ids), _ROWS_AT_ONCE)):
        lags = uniforms(ids[rows], "phase")[:, 0] * bench.period / bench.step
        noise = normals(ids[rows], "phase noise", bench.nominal.size).reshape(true[rows].shape) * bench.noises[:, None]
        true[rows] = advanced(bench, true[rows], lags + phase_lags(bench, advanced(bench, true[rows], lags) + noise))


def _teach(
    bench: BenchSetup,
    channels: Sequence[Channel],
    held: NDArray[np.bool_],
    shares: NDArray,
    settings: DiagnoserSettings,
    cores: int,
    faults: Sequence[Fault],
    boards: _Boards,
    nudged: NDArray,
    by_phase: bool,
) -> Judge:
    """It is calibrated on the `held` boards, and then fitted again with them."""
    exact = [replace(channel, bits=30) for channel in channels]
    lens = Lens.focus(exact, boards.true, boards.ids, bench.nominal)
    points, roughness = lens.outline(boards.true, boards.ids, cores)
    slopes = np.einsum("ckps,psd->ckd", np.diff(nudged, axis=2)[:, :, 0] / bench.noises[:, None], lens.axes) / (
        2 * _NUDGE
    )
    healthy = np.flatnonzero(boards.classes == 0)[:_ROWS_AT_ONCE]
    seen = [channel.amplify(boards.true[healthy, index], boards.ids[healthy]) for index, channel in enumerate(channels)]
    band = np.quantile(np.stack(seen, axis=1), [0.005, 0.995], axis=0)
    present, instruments = np.flatnonzero(shares).tolist(), _instruments(bench, channels, exact)

    with progress_bar(2 * len(present) + len(instruments), "fitting", "step") as bar:

        def view_of(used: NDArray) -> View:
            def fit(index: int) -> Patches:
                rows = np.flatnonzero(used & (boards.classes == index))
                bar.update()
                return Patches.fit(index, points[rows], boards.logs[rows], roughness[rows])

            return View(bench.nominal, lens.axes, band, Patches.stack(in_threads(fit, present, cores)), slopes)

        view, priors = view_of(~held), shares * [fault.weight for fault in faults]

        def calibrate(instrument: Sequence[Channel]) -> Calibration:
            readings = Readings.on_grid(
                _measure(instrument, boards.true[held], boards.ids[held]), bench.noises, bench.quanta
            )
            evidence = view.weigh(bench, with_grid_doubt(bench, readings) if by_phase else readings)
            # Small campaigns are repeated, each time with other noise.
            rows = np.tile(np.flatnonzero(~held), max(_ROWS_FOR_VOTES // len(held), 1))
            spread = np.sqrt(np.median(evidence.scatters))
            noisy = points[rows] + spread * np.random.default_rng(0).standard_normal((len(rows), points.shape[1]))
            discriminant = Discriminant.fit(noisy, boards.classes[rows], len(faults))
            bar.update()
            return Calibration.fit(evidence, discriminant, boards.classes[held], shares, priors, settings.false_alarms)

        return Judge(view_of(np.ones(len(held), bool)), in_threads(calibrate, instruments, cores))


def _instruments(bench: BenchSetup, stated: Sequence[Channel], exact: Sequence[Channel]) -> list[Sequence[Channel]]:
    """The circuit file's, one with no steps, and 8 bits over twice the healthy signal, as far as those differ."""
    zoomed = []
    for channel, nominal in zip(stated, bench.nominal, strict=True):
        step = 2 * np.abs(nominal).max() / 2**8 or channel.step
        extra = np.ceil(np.log2((channel.high - channel.low) / step))
        zoomed.append(replace(channel, bits=max(int(extra), 2)))
    kinds: dict[int, Sequence[Channel]] = {}
    for channels in (stated, exact, zoomed):
        kinds.setdefault(round(np.log2(np.mean([each.scatter / each.noise for each in channels]))), channels)
    return list(kinds.values())


def _measure(channels: Sequence[Channel], true: NDArray, ids: NDArray) -> NDArray[np.float64]:
    measured = np.empty_like(true)
    for index, channel in enumerate(channels):
        channel.measure(true[:, index], ids, measured[:, index])
    return measured
