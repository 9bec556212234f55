"""Why a pair is neither a row of `affinities` nor folded into one."""

from collections.abc import Mapping, Sequence

import numpy as np

from hierarules_spark.affinities.schema import compute_alpha
from hierarules_spark.analysis.explain_steps import Record, Section, Step
from hierarules_spark.analysis.run import Run
from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.common.formatting import format_count, format_number
from hierarules_spark.common.sql import format_in, format_literal
from hierarules_spark.config.settings import Settings
from hierarules_spark.taxonomy.constraints import has_node_constraints


def format_controls(settings: Settings) -> str:
    """Return what `expected_count` adjusts for, as the subject of a sentence."""
    controls = ["basket size", *["customers' own habits"] * bool(settings.customer), *settings.adjust_for]
    return " and ".join(filter(None, [", ".join(controls[:-1]), controls[-1]]))


def explain_absent_pair(run: Run, labels: Sequence[str], segment: str) -> Section:
    """Return the first reason that the stored run proves, or else the conditions of the test."""
    rows = run.fetch_records(
        f"SELECT * FROM items WHERE {format_in('item', labels)} AND {format_in('segment', ['', segment])}"
    )
    # A segment lists only its frequent nodes. The count over all segments is an upper bound for the others.
    nodes = {row["item"]: row for row in sorted(rows, key=lambda row: row["segment"])}
    reason = (
        _describe_overlap(run, labels)
        or _describe_rare_node(run, nodes)
        or _describe_constraints(run, labels)
    )
    return Section("No affinity", [("", reason)] if reason else _build_test_steps(run, nodes, segment))


def _describe_overlap(run: Run, labels: Sequence[str]) -> str | None:
    is_under_both = " AND ".join(
        f"(item = {literal} OR array_contains(ancestors, {literal}))"
        for literal in map(format_literal, labels)
    )
    sql = (
        f"SELECT item FROM items WHERE segment = '' AND count > 0 AND {is_under_both} "
        "ORDER BY size(ancestors), item LIMIT 1"
    )
    if rows := run.fetch_records(sql):
        return f"The pair is not tested, because {rows[0]['item']} counts toward both sides."
    return None


def _describe_rare_node(run: Run, nodes: Mapping[str, Record]) -> str | None:
    node, min_count = (
        min(nodes.values(), key=lambda node: (node["count"], node["item"])),
        run.settings.affinity_min_count,
    )
    if node["count"] >= min_count:
        return None
    scope = " of all segments" if run.settings.segment and not node["segment"] else ""
    return (
        f"The pair is not tested, because {node['item']} is in {format_count(node['count'], 'basket')}"
        f"{scope}, fewer than affinity_min_count ({min_count:,})."
    )


def _describe_constraints(run: Run, labels: Sequence[str]) -> str | None:
    if not has_node_constraints(run.settings):
        return None
    all_labels = run.nodes["item"].to_pylist()
    pair = RaggedArray(np.array([0, 2]), np.array([all_labels.index(label) for label in labels]))
    if run.resolve_constraints(run.settings).is_reported(pair)[0]:
        return None
    return "The run's node constraints exclude the pair, so the run does not show whether it is an affinity."


def _build_test_steps(run: Run, nodes: Mapping[str, Record], segment: str) -> list[Step]:
    """Describe the conditions that a pair must meet. The run stores no expected count for one that fails."""
    settings = run.settings
    alpha = compute_alpha(run.record.affinity_nodes[segment])
    causes = ["it does not pass the test of a complement or of a substitute"]
    if any(node["segment"] != segment for node in nodes.values()):
        causes.append(f"a node is in fewer than {settings.affinity_min_count:,} baskets of this segment")
    if has_node_constraints(settings):
        causes.append("it is folded into a stronger pair that the run's node constraints exclude")
    reason = f"The pair has no row, because {', or '.join(causes)}."
    customers = (
        f", from at least {format_count(settings.min_customers, 'customer')}" if settings.customer else ""
    )
    complement = (
        f"A complement needs more than {format_number(1 + float(settings.tolerance))} times the baskets that "
        f"{format_controls(settings)} would predict{customers}, and a p-value below {alpha:.2g}."
    )
    first, second = ({*node["ancestors"]} for node in nodes.values())
    substitute = (
        "A substitute needs one category, fewer than half the predicted baskets, and as low a p-value."
    )
    if (first or second) and first.isdisjoint(second):
        substitute = "The two are in different categories, so they cannot be substitutes."
    return [("", reason), ("", complement), ("", substitute)]
