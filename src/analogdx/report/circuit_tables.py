"""The tables about the circuit and its campaign."""

from collections import Counter
from typing import Any

from analogdx.quantities import format_quantity
from analogdx.report.results import PROTOCOL_TITLES, CircuitResults
from analogdx.report.tables import Table

_LONGEST_ONE_HOT_CODE = 20


def fault_table(results: CircuitResults) -> Table:
    parts, faults = results.parts.set_index("part"), results.faults
    counts = Counter(results.dataset.labels.tolist())
    coded = len(faults) <= _LONGEST_ONE_HOT_CODE
    rows = []
    for index, fault in enumerate(faults):
        changed = [(parts.loc[change["target"]], change) for change in fault["changes"]]
        rows.append(
            [
                f"F{index}",
                *([" ".join("01"[other == index] for other in range(len(faults)))] if coded else []),
                fault["label"],
                ", ".join(format_quantity(part.nominal, part.unit) for part, _ in changed),
                ", ".join(f"{100 * part.tolerance:g}%" for part, _ in changed),
                ", ".join(_faulty_value(part, change) for part, change in changed),
                str(counts[fault["label"]]),
            ]
        )
    header = ["Code", *(["Target"] if coded else []), "Fault", "Nominal", "Tolerance", "Faulty value", "Runs"]
    return Table("faults", f"{results.title}: fault classes", header, rows)


def _faulty_value(part: Any, change: dict[str, Any]) -> str:
    if change["kind"] in ("open", "short"):
        return str(change["kind"])
    values = (format_quantity(part.nominal * factor, part.unit) for factor in sorted(set(change["factors"])))
    return " to ".join(values) + (" ± tolerance" if change["kind"] == "scale" else "")


def sensitivity_table(results: CircuitResults) -> Table:
    ranked = results.parts.sort_values("sensitivity", ascending=False, kind="stable")
    rows = [
        [
            str(rank),
            row.part,
            format_quantity(row.nominal, row.unit),
            f"{row.sensitivity:.3f}",
            "yes" if row.part in results.labels_by_part else "no",
        ]
        for rank, row in enumerate(ranked.itertuples(), start=1)
    ]
    note = "Sensitivity is the RMS change of the samples for 1% of the part, in units of the instrument's noise."
    header = ["Rank", "Part", "Nominal", "Sensitivity", "In the fault list"]
    return Table("sensitivity", f"{results.title}: sensitivity of the parts", header, rows, note)


def failure_table(results: CircuitResults) -> Table | None:
    causes: dict[tuple[str, str], list[str]] = {}
    for protocol, dataset in results.datasets.items():
        for run in dataset.meta["failed_runs"]:
            causes.setdefault((protocol, run["label"]), []).append(run["cause"])
    rows = [
        [PROTOCOL_TITLES[protocol], label, str(len(found)), Counter(found).most_common(1)[0][0]]
        for (protocol, label), found in causes.items()
    ]
    header = ["Protocol", "Class", "Failed runs", "Most common cause"]
    note = "These runs are in no data set and no score."
    return Table("failed_runs", f"{results.title}: runs that gave no measurement", header, rows, note) if rows else None
