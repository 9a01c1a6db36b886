"""The tables of an assessment."""

from collections.abc import Iterator

from analogdx.evaluation.scores import Estimate
from analogdx.inference.ambiguity_groups import TOLD_APART
from analogdx.report.tables import CodeBlock, Table
from analogdx.report.testability_text import budget_note, estimate, points
from analogdx.testability.detection_limits import DETECTED
from analogdx.testability.results import Assessment
from analogdx.wording import percent, percent_range


def ambiguity_table(found: Assessment) -> Table | None:
    rows = [["parts", ", ".join(group), ""] for group in found.part_groups]
    for group in found.fault_groups:
        remedies = [each.change for each in found.search.advice if group in each.separates]
        kind = "hidden" if set(group) & set(found.hidden_faults) else "faults"
        rows.append([kind, ", ".join(group), min(remedies, key=len, default="")])
    note = (
        f"Faults are a group if the best choice between any two of them is right less than {100 * TOLD_APART:g}% of"
        " the time. Parts are a group if one, changed by a factor of 1.5, can be imitated by the other as closely."
    )
    return (
        Table("ambiguity", "What these probes cannot tell apart", ["Of", "Group", "Separated by"], rows, note)
        if rows
        else None
    )


def attainable_table(found: Assessment) -> Table:
    kinds = {"the class": found.attainable} | ({"its group": found.attainable_by_group} if found.fault_groups else {})
    rows = [
        [name, percent(each.accuracy), percent_range(each.low, each.high), percent(each.reached)]
        for name, each in kinds.items()
    ]
    header = ["Naming", "Attainable", "95% interval", "Reached on held-out runs"]
    return Table(
        "attainable", "The best that any classifier can do", header, rows, f"{found.method} {budget_note(found)}"
    )


def advice_table(found: Assessment) -> Table | None:
    search = found.search
    rows = [
        [each.change, "yes" if each.voltage_only else "no", str(each.runs), estimate(each.accuracy), points(each.gain)]
        for each in search.advice
    ]
    note = (
        f"The best of {len(search.trials)} single changes and their combinations, each confirmed on fresh draws."
        " The gain is over the present test on as many draws; one whose 95% interval holds 0 is within chance."
    )
    header = ["Change to the test", "Voltages only", "Runs a class", "Accuracy", "Gain in points"]
    return Table("advice", "What to measure next", header, rows, note) if rows else None


def advice_snippets(found: Assessment) -> Iterator[CodeBlock]:
    confirmed = [each for each in found.search.advice if each.gain.low > 0]
    if confirmed:
        yield CodeBlock("The best change. Paste this over the same keys of the circuit file:", confirmed[0].yaml)
    if confirmed and not confirmed[0].voltage_only and (plain := found.search.voltage_only):
        yield CodeBlock(
            f"The best with voltages only{'' if plain.gain.low > 0 else ', within chance of no gain'}:", plain.yaml
        )


def escape_table(found: Assessment) -> Table:
    detection, covered = found.detection, found.detection.coverage
    rows = [
        ["False alarms", estimate(detection.false_alarms)],
        ["Fault coverage, by likelihood", estimate(covered)],
        ["Escapes, by likelihood", estimate(Estimate(1 - covered.mean, 1 - covered.high, 1 - covered.low))],
    ]
    escapes = sorted(detection.escapes.items(), key=lambda item: -item[1].mean)
    rows += [[f"Escapes of {label}", estimate(each)] for label, each in escapes if each.mean]
    note = (
        f"The likelihood-ratio test, with its threshold set for {100 * detection.false_alarm_rate:.2g}% false alarms on"
        " other healthy boards. Faults that never escaped have no row."
    )
    return Table("detection", "A pass or fail test", ["", "Rate (95% interval)"], rows, note)


def limit_table(found: Assessment) -> Table | None:
    def shown(limit: Estimate | None, sign: str) -> str:
        return sign + estimate(limit) if limit else "none"

    rows = [[each.part, shown(each.above, "+"), shown(each.below, "−")] for each in found.detection.limits]
    note = (
        f"What that test detects on {100 * DETECTED:g}% of boards while the other parts vary, with its 95% interval."
        " None: not even ten times or a tenth of the value."
    )
    return (
        Table("smallest_deviations", "The smallest deviation that is detected", ["Part", "Up", "Down"], rows, note)
        if rows
        else None
    )


def assessment_contents(found: Assessment) -> Iterator[str | Table | CodeBlock | None]:
    yield "What can be diagnosed"
    yield from (ambiguity_table(found), attainable_table(found), advice_table(found), *advice_snippets(found))
    yield "Detection"
    yield from (escape_table(found), limit_table(found))
