"""The identification paper's claims, beside what is measured."""

from analogdx.config.study_files import Claims
from analogdx.report.magnitudes import significant
from analogdx.report.tables import Table
from analogdx.studies.identification.experiment import IdentificationResults

# A measured ratio agrees with the claimed one within this factor.
_AGREEMENT_FACTOR = 3
# An error has levelled off if more hidden nodes change it by no more than this factor.
_LEVEL_FACTOR = 1.25
_PAPERS_ELM = "elm_pinv"


def claims_table(title: str, claims: Claims, results: IdentificationResults, n_hidden: int) -> Table:
    """Return a table of the paper's claims for its ELM of `n_hidden` nodes, each with what was measured."""
    ratios = results.scores / results.scores.loc[_PAPERS_ELM]
    rows = []
    for model, claimed in claims.times_as_fast.items():
        speed = _ratio_and_verdict(claimed, ratios.fit_seconds[model])
        rows.append([f"Speed relative to {results.titles[model]}", f"{claimed:g}×", *speed, "", ""])
    stated = {model: (f"{claimed:g}×", claimed) for model, claimed in claims.times_as_accurate.items()}
    stated |= dict.fromkeys(claims.slightly_less_accurate, ("just under 1×", 1.0))
    for model, (words, claimed) in stated.items():
        training = _ratio_and_verdict(claimed, ratios.train_mse[model])
        held_out = _ratio_and_verdict(claimed, ratios.test_mse[model])
        rows.append([f"Accuracy relative to {results.titles[model]}", words, *training, *held_out])
    note = (
        "Speed is the other model's training time divided by the ELM's. Accuracy is the other model's one-step error"
        " divided by the ELM's. A ratio above 1 therefore favours the ELM. A result agrees with the paper if it favours"
        f' the same model and is within a factor of {_AGREEMENT_FACTOR}; "same direction" means that it only favours'
        " the same model."
    )
    if claims.error_levels_off:
        rows.append(_levelling_row(results, n_hidden))
        note += (
            f" The last claim is that the error levels off. It holds if the error falls up to {n_hidden} nodes, and"
            f" then changes by a factor of at most {_LEVEL_FACTOR:g}."
        )
    note += " The paper gives no lags and no held-out rows, and its times come from other programs."
    header = ["Claim for the pseudo-inverse ELM", "Paper", "Training rows", "Verdict", "Held-out rows", "Verdict"]
    return Table("claims", f"{title}: the paper's claims", header, rows, note)


def _ratio_and_verdict(claimed: float, measured: float) -> list[str]:
    if (claimed > 1) != (measured > 1):
        verdict = "disagrees"
    elif 1 / _AGREEMENT_FACTOR <= measured / claimed <= _AGREEMENT_FACTOR:
        verdict = "agrees"
    else:
        verdict = "same direction"
    return [f"{significant(measured, 2)}×", verdict]


def _levelling_row(results: IdentificationResults, n_hidden: int) -> list[str]:
    """Return the row for the claim that more than `n_hidden` nodes no longer change the error."""
    sweep = results.nodes[results.nodes.model == _PAPERS_ELM].set_index("n_hidden")
    row = [f"Error with {sweep.index[-1]} nodes relative to {n_hidden}", "about 1×"]
    for errors in (sweep.train_mse, sweep.test_mse):
        ratio = errors.iloc[-1] / errors[n_hidden]
        holds = 1 / _LEVEL_FACTOR <= ratio <= _LEVEL_FACTOR and errors[n_hidden] < errors.iloc[0]
        row += [f"{significant(ratio, 2)}×", "agrees" if holds else "disagrees"]
    return row
