"""Explaining a pair: why it is a complement, a substitute, folded into another pair, or none of these."""

from hierarules_spark.affinities.schema import COMPLEMENT, MIN_CUSTOMER_BASKETS, compute_alpha
from hierarules_spark.analysis.explain_pair_absence import explain_absent_pair, format_controls
from hierarules_spark.analysis.explain_steps import Record, Section, Step
from hierarules_spark.analysis.run import Run
from hierarules_spark.common.formatting import format_count, format_number, format_percent
from hierarules_spark.common.sql import format_in, format_literal

_MAX_FOLDED_PAIRS = 5


def explain_pair(run: Run, first_label: str, second_label: str, segment: str) -> list[Section]:
    """Return the sections that explain the pair of nodes with these labels, in either order."""
    labels = [first_label, second_label]
    segment_rows = f"affinities WHERE segment = {format_literal(segment)}"
    is_pair = " AND ".join(format_in(name, labels) for name in ("item_a", "item_b"))

    def fetch_row(affinity_id: str | None) -> Record | None:
        sql = f"SELECT * FROM {segment_rows} AND affinity_id = {format_literal(affinity_id)}"
        return next(iter(run.fetch_records(sql)), None) if affinity_id else None

    if rows := run.fetch_records(f"SELECT * FROM {segment_rows} AND {is_pair}"):
        return build_pair_sections(run, rows[0], fetch_row(rows[0]["refines"]))
    is_folded_pair = " AND ".join(format_in(f"pair.{name}", labels) for name in ("item_a", "item_b"))
    if rows := run.fetch_records(
        f"SELECT * FROM {segment_rows} AND exists(folded_pairs, pair -> {is_folded_pair})"
    ):
        (pair,) = (pair for pair in rows[0]["folded_pairs"] if {pair["item_a"], pair["item_b"]} == {*labels})
        return [_build_folded_section(run, pair, rows[0])]
    return [explain_absent_pair(run, labels, segment)]


def build_pair_sections(run: Run, row: Record, refined_row: Record | None) -> list[Section]:
    """Explain `row` of `affinities`. `refined_row` is the row with the id `refines`, if it is available."""
    count, expected_count = row["count"], row["expected_count"]
    frequency = f"{format_number(row['stratified_lift'])} times as often as"
    if row["kind"] != COMPLEMENT:
        frequency = "much less often than"
    reason = (
        f"The two are bought together {frequency} {format_controls(run.settings)} would predict: "
        f"in {format_count(count, 'basket')}, against {format_number(expected_count)} expected."
    )
    sections = [
        Section(row["kind"].capitalize(), [("", reason)]),
        Section("Baskets of the pair", _build_count_steps(run, row)),
        Section("Test", _build_test_steps(run, row) + _build_level_steps(row, refined_row)),
    ]
    if run.settings.value:
        sections.append(Section(f"Value ({run.settings.value})", _build_value_steps(row)))
    if folded_pairs := row.get("folded_pairs"):
        title = f"Also accounts for {format_count(len(folded_pairs), 'pair')} at other levels"
        steps = [("", _format_pair(pair)) for pair in folded_pairs[:_MAX_FOLDED_PAIRS]]
        sections.append(Section(title, steps + [("", "...")] * (len(folded_pairs) > len(steps))))
    return [*sections, Section("Terms", _build_term_steps(run, row))]


def _build_folded_section(run: Run, pair: Record, row: Record) -> Section:
    reason = (
        f"The pair passes the test of a {row['kind']}, but has no row: the association is stronger at "
        f"another level, mainly in {_format_pair(row)}."
    )
    relation = "above" if row["kind"] == COMPLEMENT else "below"
    steps = [
        ("", reason),
        ("both", f"{pair['count']:,}"),
        ("expected", f"{format_number(pair['expected_count'])} from {format_controls(run.settings)}"),
        (
            "predicted",
            f"{format_number(pair['predicted_count'])} from the stronger pairs; the count is not clearly "
            f"{relation} that",
        ),
    ]
    return Section(f"Folded into another {row['kind']}", steps)


def _build_count_steps(run: Run, row: Record) -> list[Step]:
    segment_suffix = f" in segment {row['segment']}" if row["segment"] else ""
    steps = [("all", f"{run.record.segment_baskets[row['segment']]:,}{segment_suffix}")]
    for name, side, confidence in (("first", "a", "confidence"), ("second", "b", "reverse_confidence")):
        percent = format_percent(row[confidence])
        steps.append((name, f"{row[f'count_{side}']:,} with {row[f'item_{side}']}; {percent} have the other"))
    customers = f", from {format_count(row['customer_count'], 'customer')}" if run.settings.customer else ""
    return [*steps, ("both", f"{row['count']:,}{customers}")]


def _build_test_steps(run: Run, row: Record) -> list[Step]:
    is_complement = row["kind"] == COMPLEMENT
    bound = f"above {format_number(1 + float(run.settings.tolerance))}" if is_complement else "below 0.5"
    node_count = run.record.affinity_nodes[row["segment"]]
    p_value = f"{row['p_value']:.2g}" if row["p_value"] else "almost 0"
    quotient = f"{row['count']:,} / {format_number(row['expected_count'])}"
    return [
        ("stratified lift", f"{quotient} = {format_number(row['stratified_lift'])}, which is {bound}"),
        (
            "p-value",
            f"{p_value}, below {compute_alpha(node_count):.2g} (5% over all pairs of {node_count:,} nodes)",
        ),
        ("evidence", format_number(row["evidence"])),
    ]


def _build_level_steps(row: Record, refined_row: Record | None) -> list[Step]:
    steps = []
    if refined_row:
        lift = format_number(refined_row["stratified_lift"])
        steps.append(("refines", f"{_format_pair(refined_row)}, whose stratified lift is {lift}"))
    elif row["refines"]:
        steps.append(("refines", f"the broader pair {row['refines']}, which a constraint or filter hides"))
    if row["predicted_count"] != row["expected_count"]:
        prediction = format_number(row["predicted_count"])
        steps.append(
            ("predicted", f"{prediction} from stronger pairs; the count clearly differs from that too")
        )
    return steps


def _build_value_steps(row: Record) -> list[Step]:
    value_a, value_b = format_number(row["value_a"]), format_number(row["value_b"])
    steps = [("first", f"{value_a} in the baskets with both"), ("second", value_b)]
    if row["excess_value"] is not None:
        fraction = f"({row['count']:,} - {format_number(row['expected_count'])}) / {row['count']:,}"
        steps.append(
            ("excess value", f"{fraction} x ({value_a} + {value_b}) = {format_number(row['excess_value'])}")
        )
    return steps


def _build_term_steps(run: Run, row: Record) -> list[Step]:
    expected = "Baskets with both if the two were independent among comparable baskets."
    steps = [
        ("expected", expected),
        ("stratified lift", "Baskets with both, divided by those expected. The report calls it strength."),
        ("p-value", "The probability of so extreme a count, if the two were unrelated."),
        ("evidence", "Grows with the lift and with the count. It ranks the pairs."),
    ]
    if row["kind"] != COMPLEMENT:
        steps.append(("small baskets", "They have little room for a second item, so they count less."))
    if run.settings.customer:
        steps.append(
            ("habits", f"Those of customers with fewer than {MIN_CUSTOMER_BASKETS} baskets are pooled.")
        )
    if row["excess_value"] is not None:
        steps.append(("excess value", "Past sales beyond the expected. It is not a forecast of uplift."))
    return steps


def _format_pair(pair: Record) -> str:
    return f"{pair['item_a']} + {pair['item_b']}"
