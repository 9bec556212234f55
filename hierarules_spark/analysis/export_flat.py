"""Affinities and rules as flat tables for spreadsheets: scalar cells only, and columns for each item."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.affinities.schema import AFFINITY_MEASURES
from hierarules_spark.analysis.affinity_query import (
    AffinityQuery,
    build_affinity_filter_sql,
    format_affinity_order,
)
from hierarules_spark.analysis.query import INTEREST, Query, build_rule_sql, format_rule_order
from hierarules_spark.analysis.run import Run
from hierarules_spark.config.filters import NodeConstraints
from hierarules_spark.rules.measures import RULE_MEASURES

_NODE_COLUMNS = ("name", "code", "level", "top_category")
_SIDES = ("antecedent", "consequent")


def build_flat_queries(run: Run, query: Query) -> dict[str, str]:
    """Return the SQL of both tables, which reads `build_node_table(run)` as `nodes`.

    `query` selects the rules. Its node constraints and segments also select the affinities.
    """
    return {"affinities": _build_affinity_sql(run, query), "rules": _build_rule_sql(run, query)}


def build_node_table(run: Run) -> pa.Table:
    """Return the label and `_NODE_COLUMNS` of every node that can be in an affinity or a rule."""
    nodes = run.nodes
    parents = np.asarray(pc.index_in(nodes["parent"], nodes["item"]).fill_null(-1))
    roots = np.arange(len(nodes))
    while (has_parent := parents[roots] >= 0).any():
        roots = np.where(has_parent, parents[roots], roots)
    is_uncategorized = ~np.isin(roots, parents)
    nodes = nodes.append_column("top_category", nodes["item"].take(pa.array(roots, mask=is_uncategorized)))
    is_candidate = run.frequent_mask | (np.asarray(nodes["count"]) >= run.settings.affinity_min_count)
    return nodes.select(["item", *_NODE_COLUMNS]).filter(is_candidate)


def _build_affinity_sql(run: Run, query: Query) -> str:
    affinity_query = AffinityQuery(
        **{name: getattr(query, name) for name in ["segment", *NodeConstraints.get_names()]}
    )
    measures = [
        name
        for name, measure in AFFINITY_MEASURES.items()
        if measure.required_setting is None or getattr(run.settings, measure.required_setting)
    ]
    return _join_nodes(
        run,
        build_affinity_filter_sql(run, affinity_query),
        labels={"item_a": "item_a", "item_b": "item_b"},
        leading_columns=["kind", "concat(item_a, ' + ', item_b) AS pair"],
        trailing_columns=[*measures, "same_category", "affinity_id", "refines"],
        order=format_affinity_order(affinity_query),
    )


def _build_rule_sql(run: Run, query: Query) -> str:
    if run.settings.review and "sort" not in query.explicit_names:
        query = query.with_values(sort=INTEREST)
    rule_sql = build_rule_sql(run, query)
    sizes_sql = ", ".join(f"max(size({side})) AS {side}_size" for side in _SIDES)
    (max_sizes,) = run.fetch_records(f"SELECT {sizes_sql} FROM ({rule_sql}) AS selected")
    # A spreadsheet has no infinity.
    measures = {name: name for name in RULE_MEASURES} | {
        "conviction": "IF(count < antecedent_count, conviction, NULL) AS conviction"
    }
    return _join_nodes(
        run,
        rule_sql,
        labels={
            f"{side}_{position}": f"try_element_at({side}, {position})"
            for side in _SIDES
            for position in range(1, (max_sizes[f"{side}_size"] or 1) + 1)
        },
        leading_columns=["verdict", "rule"],
        trailing_columns=[*measures.values(), "rule_id", "covered_by", "covered_by_rule"],
        order=format_rule_order(query),
    )


def _join_nodes(
    run: Run,
    source_sql: str,
    *,
    labels: dict[str, str],
    leading_columns: list[str],
    trailing_columns: list[str],
    order: str,
) -> str:
    """Return a query over `source_sql` with `_NODE_COLUMNS` for each of `labels`: column prefix -> SQL."""
    columns = [
        *["segment"] * bool(run.settings.segment),
        *leading_columns,
        *(f"{prefix}_node.{name} AS {prefix}_{name}" for prefix in labels for name in _NODE_COLUMNS),
        *trailing_columns,
    ]
    joins = " ".join(
        f"LEFT JOIN nodes AS {prefix}_node ON {prefix}_node.item = {label}"
        for prefix, label in labels.items()
    )
    return f"SELECT {', '.join(columns)} FROM ({source_sql}) AS selected {joins} ORDER BY {order}"
