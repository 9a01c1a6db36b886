"""The SQPSO-tuned derived ELM and the regressors that Wang et al. set against it."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from sklearn.dummy import DummyRegressor

from analogdx.errors import AnalogdxError
from analogdx.models.derived import DerivedELMRegressor
from analogdx.models.elm import ELMRegressor
from analogdx.models.lssvm import LSSVMRegressor
from analogdx.models.swarm_elm import ELM_GRID, SwarmELMRegressor
from analogdx.settings import Count, Settings
from analogdx.studies.regression.cross_validation import ComparedModel

_FEWEST_ROWS = 8
# The LSSVM factors a matrix of rows × rows for each parameters.
_MOST_ROWS = 5000


def _folds(given: Any) -> Any:
    return None if isinstance(given, str) and given.lower().replace(" ", "-") == "leave-one-out" else given


class RegressionSettings(Settings):
    folds: Annotated[Annotated[Count, Field(ge=2)] | None, BeforeValidator(_folds)] = 5
    """None is leave-one-out."""
    n_hidden: Count = 20
    derivatives: Count = 2
    evaluations: Count = 600
    population: Count = 20

    def folds_for(self, rows: int) -> int:
        needed = max(_FEWEST_ROWS, self.folds or 0)
        if rows < needed:
            raise AnalogdxError(f"too few rows: it has {rows}, and these folds need {needed}")
        if rows > _MOST_ROWS:
            raise AnalogdxError(f"too many rows: it has {rows}, and the LSSVM takes at most {_MOST_ROWS}")
        return self.folds or rows


def regressors(settings: RegressionSettings) -> dict[str, ComparedModel]:
    """Plain ELMs get as many columns of H as the derived one has. Those without a swarm may also choose their size."""
    derived = DerivedELMRegressor(settings.n_hidden, settings.derivatives)
    plain = ELMRegressor(settings.n_hidden * (settings.derivatives + 1))

    def on_grid(title: str, elm: ELMRegressor) -> ComparedModel:
        sizes = [max(1, elm.n_hidden // 4), elm.n_hidden, 3 * elm.n_hidden]
        return ComparedModel(title, elm, {**ELM_GRID, "n_hidden": sizes})

    def under_swarm(title: str, elm: ELMRegressor, optimiser: str) -> ComparedModel:
        return ComparedModel(title, SwarmELMRegressor(elm, optimiser, settings.evaluations, settings.population))

    kernels = {"scaling": ELM_GRID["scaling"], "gamma": (0.01, 0.03, 0.1, 0.3, 1.0, 3.0), "C": ELM_GRID["C"]}
    return {
        "sqpso_derived_elm": under_swarm("SQPSO derived ELM", derived, "sqpso"),
        "derived_elm": on_grid("Derived ELM", derived),
        "elm": on_grid("ELM", plain),
        "pso_elm": under_swarm("PSO-ELM", plain, "pso"),
        "qpso_elm": under_swarm("QPSO-ELM", plain, "qpso"),
        "lssvm": ComparedModel("LSSVM", LSSVMRegressor(), kernels),
        "mean": ComparedModel("Training mean", DummyRegressor()),
    }
