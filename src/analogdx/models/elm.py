"""The extreme learning machine: a random hidden layer, and output weights by ridge regression."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import get_blas_funcs
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags, check_random_state, gen_batches
from sklearn.utils.validation import validate_data

from analogdx.models.base import Classifier, checked_rows, one_hot
from analogdx.models.hidden import HiddenLayer, product
from analogdx.models.ridge import solve_if_determined, solve_nested, solve_ridge
from analogdx.models.scaling import Scaling, WaveformScaler
from analogdx.models.search import ParameterSet, group_parameter_sets

Precision = Literal["auto", "double"]
Code = Callable[[slice], NDArray]
"""The hidden layer's input for some of the training rows."""

_ROWS_AT_ONCE = 4096
# Rows × inputs. Below this a fit is too short for single precision to save anything.
_SMALLEST_FOR_SINGLE = 100_000


class _ELM(BaseEstimator):
    derivatives = 0
    _solved_together: tuple[str, ...] = ("C", "n_hidden")

    def __init__(
        self,
        n_hidden: int = 100,
        C: float = 1e3,
        gain: float = 1.0,
        scaling: Scaling = "column",
        precision: Precision = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.C = C
        self.gain = gain
        self.scaling = scaling
        self.precision = precision
        self.random_state = random_state

    def hidden_input(self, X: ArrayLike) -> NDArray:
        """What the hidden layer `hidden_` is given."""
        rows = checked_rows(self, X)
        return self._encode(self.scaler_.scale(rows))

    def hidden_output(self, X: ArrayLike) -> NDArray:
        """H, the matrix that the output weights `coef_` multiply."""
        code = self.hidden_input(X)
        return self.hidden_(code)

    def working_precision(self, X: NDArray) -> type:
        """The type in which a fit on these rows computes H."""
        is_single = self.precision == "auto" and X.size >= _SMALLEST_FOR_SINGLE and np.isfinite(self.C)
        return np.float32 if is_single else np.float64

    def _width(self, nodes: int) -> int:
        """Columns of H."""
        return nodes * (self.derivatives + 1)

    def _outputs(self, X: NDArray) -> NDArray:
        codes = (self._encode(self.scaler_.scale(X[rows])) for rows in gen_batches(len(X), _ROWS_AT_ONCE))
        return np.concatenate([self.hidden_(code) @ self.coef_ for code in codes])

    def _fit_weights(self, X: NDArray, T: NDArray) -> None:
        code = self._fit_hidden(X)
        if len(X) < self._width(self.n_hidden) or np.isposinf(self.C):
            self.coef_ = solve_ridge(self.hidden_(code(slice(None))), T, self.C)
            return
        coef = None
        if code(slice(1)).dtype == np.float32:
            coef = solve_if_determined(*self._normal_equations(code, T, np.float32), self.C)
        if coef is None:
            gram, right, _ = self._normal_equations(code, T, np.float64)
            [coef] = solve_nested(gram, right, self.C, [len(gram)])
        self.coef_ = coef

    def _normal_equations(self, code: Code, T: NDArray, dtype: type) -> tuple[NDArray, NDArray, float]:
        """The upper triangle of HᵀH and HᵀT, a block of rows at a time, and the rounding error of an entry of HᵀH.

        The products are of 2H − 1: the mean of H would take up most of the digits.
        """
        width = self._width(self.n_hidden)
        gram, right = np.zeros((width, width)), np.zeros((width, T[0].size + 1))
        blocks = list(gen_batches(len(T), _ROWS_AT_ONCE))
        for rows in blocks:
            centred: NDArray = self.hidden_.centred(code(rows)).astype(dtype, copy=False)
            gram += get_blas_funcs("syrk", dtype=dtype)(0.25, centred.T, lower=True).T
            right += product(centred.T, np.column_stack([T[rows], np.ones(len(centred))]).astype(dtype))
        rounding = np.finfo(dtype).eps * gram.diagonal().mean() / np.sqrt(len(blocks))
        sums = (right[:, -1] + len(T) / 2) / 4
        gram += sums
        gram += sums[:, None]
        return gram, (right[:, :-1].reshape(-1, *T.shape[1:]) + T.sum(axis=0)) / 2, float(rounding)

    def _fit_hidden(self, X: NDArray) -> Code:
        if self.precision not in ("auto", "double"):
            raise ValueError(f"precision must be 'auto' or 'double', not {self.precision!r}")
        random = check_random_state(self.random_state)
        self.scaler_ = WaveformScaler(self.scaling).fit(X)
        code = self._fit_code(X, self.working_precision(X), random)
        self.hidden_ = HiddenLayer.draw(code(slice(1)).shape[1], self.n_hidden, self.gain, random, self.derivatives)
        return code

    def _fit_code(self, X: NDArray, dtype: type, random: np.random.RandomState) -> Code:
        """Learn what the hidden layer takes as its input. Here that is the scaled input itself."""
        return lambda rows: self.scaler_.scale(X[rows], dtype)

    def _encode(self, scaled: NDArray) -> NDArray:
        return scaled

    def _outputs_for_many(
        self, X: NDArray, T: NDArray, X_new: NDArray, parameter_sets: Sequence[ParameterSet]
    ) -> Iterator[tuple[int, NDArray]]:
        """Each parameters's position and its outputs for `X_new`, at the cost of one hidden layer for every C and L."""
        for shared, group in group_parameter_sets(parameter_sets, apart_from=self._solved_together):
            model = clone(self).set_params(**shared)
            nodes = {i: parameters.get("n_hidden", model.n_hidden) for i, parameters in group.items()}
            penalties = {i: parameters.get("C", model.C) for i, parameters in group.items()}
            rows = validate_data(model.set_params(n_hidden=max(nodes.values())), X, dtype=np.float64)
            gram, right, _ = model._normal_equations(model._fit_hidden(rows), T, np.float64)
            H_new = np.asfortranarray(model.hidden_output(X_new))
            for C in set(penalties.values()):
                sizes = {i: model._width(nodes[i]) for i in group if penalties[i] == C}
                for i, beta in zip(sizes, solve_nested(gram, right, C, list(sizes.values())), strict=True):
                    yield i, product(H_new[:, : sizes[i]], beta[: sizes[i]])


class ELMClassifier(Classifier, _ELM):
    """`n_hidden` is the literature's L, and a larger `C` regularises less: infinity gives the pseudo-inverse.

    `gain` is the spread of a hidden node's input: the smaller, the nearer the network is to linear.
    With `precision="auto"` a large fit takes H in single precision, and HᵀH too where its conditioning allows.
    """

    def _fit(self, X: NDArray, codes: NDArray) -> None:
        self._fit_weights(X, one_hot(codes))

    def _predict(self, X: NDArray) -> NDArray:
        return self._outputs(X).argmax(axis=1)

    def fit_predict_many(
        self, X: NDArray, y: NDArray, X_new: NDArray, parameter_sets: Sequence[ParameterSet]
    ) -> dict[int, NDArray]:
        classes, codes = np.unique(y, return_inverse=True)
        outputs = self._outputs_for_many(X, one_hot(codes), X_new, parameter_sets)
        return {i: classes[each.argmax(axis=1)] for i, each in outputs}


class ELMRegressor(RegressorMixin, _ELM):
    """The parameters are those of `ELMClassifier`. Targets are centred, so their mean is not penalised."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = validate_data(self, X, y, dtype=np.float64, multi_output=True, y_numeric=True)
        self.intercept_ = targets.mean(axis=0)
        self._fit_weights(rows, targets - self.intercept_)
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        return self._outputs(checked_rows(self, X)) + self.intercept_

    def fit_predict_many(
        self, X: NDArray, y: NDArray, X_new: NDArray, parameter_sets: Sequence[ParameterSet]
    ) -> dict[int, NDArray]:
        outputs = self._outputs_for_many(X, (y - y.mean(axis=0)).reshape(len(y), -1), X_new, parameter_sets)
        return {i: each.reshape(-1, *y.shape[1:]) + y.mean(axis=0) for i, each in outputs}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
