"""The identification paper's claims, beside what is measured."""

from analogdx.config.study_files import Claims
from analogdx.report.magnitudes import significant
from analogdx.report.tables import Table
from analogdx.studies.identification.experiment import Identified

_NEAR = 3
_LEVEL = 0.8
_ELM = "elm_pinv"


def _verdict(claimed: float, measured: float) -> str:
    if (claimed > 1) != (measured > 1):
        return "disagrees"
    return "agrees" if 1 / _NEAR <= measured / claimed <= _NEAR else "same direction"


def claims_table(title: str, claims: Claims, found: Identified, n_hidden: int) -> Table:
    ratios, rows = found.scores / found.scores.loc[_ELM], []

    def judged(claimed: float, measured: float) -> list[str]:
        return [f"{significant(measured, 2)}×", _verdict(claimed, measured)]

    for rival, claimed in claims.times_as_fast.items():
        speed = judged(claimed, ratios.fit_seconds[rival])
        rows.append([f"Speed over {found.titles[rival]}", f"{claimed:g}×", *speed, "", ""])
    stated = {rival: (f"{claimed:g}×", claimed) for rival, claimed in claims.times_as_accurate.items()}
    stated |= dict.fromkeys(claims.slightly_less_accurate, ("just under 1×", 1.0))
    for rival, (words, claimed) in stated.items():
        errors = *judged(claimed, ratios.train_mse[rival]), *judged(claimed, ratios.test_mse[rival])
        rows.append([f"Accuracy over {found.titles[rival]}", words, *errors])
    if claims.error_levels_off:
        sweep = found.nodes[found.nodes.model == _ELM].set_index("n_hidden")
        rows.append([f"Error at {sweep.index[-1]} nodes over that at {n_hidden}", "about 1×"])
        for column in (sweep.train_mse, sweep.test_mse):
            ratio = column.iloc[-1] / column[n_hidden]
            holds = _LEVEL <= ratio <= 1 / _LEVEL and column[n_hidden] < column.iloc[0]
            rows[-1] += [f"{significant(ratio, 2)}×", "agrees" if holds else "disagrees"]
    header = ["Claim for the pseudo-inverse ELM", "Paper", "Training rows", "Verdict", "Held-out rows", "Verdict"]
    note = (
        "Speed is the rival's time over the ELM's, and accuracy the rival's one-step error over the ELM's."
        f" A ratio agrees where it favours the same model and is within a factor of {_NEAR}."
        f" The error has levelled off where it first fell, and then stays within a factor of {1 / _LEVEL:g}."
        " The paper states no lags and no held-out rows, and its times come from other programs."
    )
    return Table("claims", f"{title}: the paper's claims", header, rows, note)
