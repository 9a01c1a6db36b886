"""When and where a response is sampled."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from analogdx.errors import AnalogdxError
from analogdx.settings import Count, Positive, Quantity, Settings

Protocol = Literal["bench", "paper"]
MAX_SAMPLES = 1_000_000


class Window(Settings):
    start: Annotated[Quantity, Field(ge=0)] = 0.0
    """Sample k is at start + k (stop − start) / samples."""
    stop: Quantity | None = None
    """By default after two periods, or else at the end of the netlist's `.tran`."""
    samples: Annotated[Count, Field(ge=2, le=MAX_SAMPLES)] = 400
    settle: bool | None = None
    """The steady state, and not the switch-on. By default true if the stimulus repeats within the window."""
    initial_conditions: bool | None = None
    """Switch on from the netlist's, and not from the operating point. By default if it says `uic`."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.stop is not None and self.stop <= self.start:
            raise AnalogdxError("'stop' must come after 'start'")
        return self


class Sweep(Settings):
    start: Positive
    """In hertz."""
    stop: Quantity
    points_per_decade: Annotated[Count, Field(le=10_000)] = 20

    @model_validator(mode="after")
    def _has_two_points(self) -> Self:
        if self.stop < self.start * 10 ** (1 / self.points_per_decade):
            raise AnalogdxError("'stop' must lie at least one point above 'start'")
        return self


@dataclass(frozen=True)
class Transient:
    start: float
    stop: float
    samples: int
    settle_period: float | None = None
    """The sources' period, if the window is to see the steady state."""
    protocol: Protocol = "bench"
    initial_conditions: bool = False
    """Whether switch-on is from the netlist's own initial conditions, and not from its operating point."""

    @property
    def step(self) -> float:
        return (self.stop - self.start) / self.samples

    def end(self, jitter: float) -> float:
        """How far a run from switch-on must go, for a trigger up to `jitter` late. `paper` has no trigger."""
        return self.stop + jitter * (self.protocol == "bench")

    @cached_property
    def axis(self) -> NDArray[np.float64]:
        return self.start + np.arange(self.samples) * self.step


@dataclass(frozen=True)
class AcSweep:
    start: float
    stop: float
    points_per_decade: int = 60

    @property
    def samples(self) -> int:
        return math.floor(math.log10(self.stop / self.start) * self.points_per_decade + 1e-9) + 1

    @cached_property
    def axis(self) -> NDArray[np.float64]:
        return self.start * 10 ** (np.arange(self.samples) / self.points_per_decade)


Analysis = Transient | AcSweep
