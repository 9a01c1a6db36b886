"""How much memory a campaign needs, and how much there is."""

import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from analogdx.errors import AnalogdxError
from analogdx.simulation.testbench import Testbench

# Measured peaks. A sample is held with and without noise, and a sweep's also as complex numbers, gain and phase.
_BYTES_A_SAMPLE, _BYTES_A_SWEEP_POINT, _BYTES_A_PART, _BYTES_A_RUN = 16, 80, 16, 100
_CONTROL_GROUPS = Path("/sys/fs/cgroup")


def campaign_bytes(testbench: Testbench) -> int:
    """Return about how much memory the testbench's campaign takes at its peak, beyond the program itself."""
    each = _BYTES_A_SWEEP_POINT if testbench.measurement.is_small_signal else _BYTES_A_SAMPLE
    samples, parts = len(testbench.probes) * testbench.measurement.samples, len(testbench.population.variations)
    return len(testbench.faults) * testbench.runs * (each * samples + _BYTES_A_PART * parts + _BYTES_A_RUN)


def check_memory(needed: int) -> None:
    """Raise an AnalogdxError if a campaign of so many bytes cannot fit, where the system would kill it in silence."""
    if needed > (free := max(min(_allowances()), 0)):
        raise AnalogdxError(
            f"runs: the campaign needs about {needed / 1e9:.3g} GB of memory, and {free / 1e9:.3g} GB is free;"
            " use fewer runs, samples or probes"
        )


def _allowances() -> Iterator[int]:
    """Yield the bytes that this process may still take, under each limit that applies to it."""
    yield psutil.virtual_memory().available + psutil.swap_memory().free
    taken = psutil.Process().memory_info()
    if (addresses := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        yield addresses - taken.vms
    for file in _control_group_limits():
        with suppress(OSError, ValueError):  # a group without a limit has no such file, or says "max"
            yield int(file.read_text()) - taken.rss


def _control_group_limits() -> Iterator[Path]:
    """Yield the files that may hold the limit of a Linux container or a batch job, in versions 1 and 2 of cgroups."""
    with suppress(FileNotFoundError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            if name := {"memory": "memory.limit_in_bytes", "": "memory.max"}.get(controller):
                own = Path(group.lstrip("/"))
                yield from (_CONTROL_GROUPS / controller / each / name for each in (own, *own.parents))
