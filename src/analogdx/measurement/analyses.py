"""When and where a response is sampled."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from analogdx.errors import AnalogdxError
from analogdx.settings import Count, Quantity, Settings

Protocol = Literal["bench", "paper"]


class Window(Settings):
    start: Annotated[Quantity, Field(ge=0)] = 0.0
    stop: Quantity | None = None
    samples: Annotated[Count, Field(ge=2)] = 400
    settle: bool | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.stop is not None and self.stop <= self.start:
            raise AnalogdxError("'stop' must come after 'start'")
        return self


@dataclass(frozen=True)
class Transient:
    start: float
    stop: float
    samples: int
    settle_period: float | None = None
    """The stimulus's period, if whole periods are to pass before the window opens."""
    protocol: Protocol = "bench"

    @property
    def step(self) -> float:
        return (self.stop - self.start) / self.samples

    @property
    def axis(self) -> NDArray[np.float64]:
        return self.start + np.arange(self.samples) * self.step


@dataclass(frozen=True)
class AcSweep:
    start: float
    decades: int
    points_per_decade: int = 60

    @property
    def samples(self) -> int:
        return self.decades * self.points_per_decade + 1

    @property
    def axis(self) -> NDArray[np.float64]:
        return self.start * np.logspace(0, self.decades, self.samples)


Analysis = Transient | AcSweep
