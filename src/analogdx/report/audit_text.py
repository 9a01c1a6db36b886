"""The leak audit, as sentences and as a table."""

from collections.abc import Iterator

import pandas as pd

from analogdx.report.tables import Table
from analogdx.wording import percent, percent_range

# What a test row has in common with a training row, for each check but that of the time grid.
_SHARED = {"shared_draws": "random draw", "shared_parts": "part values", "shared_samples": "samples"}


def audit_findings(checks: pd.DataFrame, by_protocol: bool = False) -> Iterator[str]:
    """Yield a sentence for each leak among the audit's `checks`, and one for each data set that has none.

    With `by_protocol`, each sentence names the protocol of its data set.
    """
    for protocol, rows in checks.groupby("protocol", sort=False):
        subject = f"Under the {protocol} protocol, the audit" if by_protocol else "The audit"
        if not rows.leaks.any():
            yield (
                f"{subject} finds no leak. The sample times do not give the class away, and no test row repeats a"
                " training row."
            )
        for row in rows[rows.leaks].itertuples():
            if row.check == "time_grid":
                yield (
                    f"{subject} finds a leak: the sample times alone give away the class of {percent(row.value)} of"
                    f" the test rows, where guessing would get {percent(row.honest)} right."
                )
            else:
                yield (
                    f"{subject} finds a leak: {percent(row.value)} of the test rows have the same"
                    f" {_SHARED[row.check]} as a training row, so a model can score by remembering them."
                )


def audit_table(checks: pd.DataFrame) -> Table:
    """Return a table with a row for each of the audit's `checks`."""
    names = {check: f"test rows with a training row's {shared}" for check, shared in _SHARED.items()}
    names["time_grid"] = "accuracy from the sample times alone"
    rows = [
        [
            row.protocol,
            names[row.check],
            percent(row.value),
            percent_range(row.low, row.high) if row.low < row.high else "",
            percent(row.honest),
            "leaks" if row.leaks else "clean",
        ]
        for row in checks.itertuples()
    ]
    note = "A leak lets a model name the class of a test row without learning anything about the circuit."
    if (checks.low < checks.high).any():
        note += (
            " The range of an accuracy is its 95% interval. For the other checks it runs from the lowest to the highest"
            " share among the splits into training and test rows."
        )
    header = ["Data", "Check", "Found", "Range", "Honest", "Verdict"]
    return Table("audit", "Leak audit", header, rows, note, {"Range": "Range (%)", "Honest": "Without a leak"})
