"""The output tables `items`, `itemsets` and `rules`."""

from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from hierarules_spark.baskets.reading import Baskets
from hierarules_spark.fpgrowth.ranking import Ranking
from hierarules_spark.rules.labels import Labeler, hash_node_keys
from hierarules_spark.rules.measures import ITEMSET_MEASURES, RULE_MEASURES, Measure
from hierarules_spark.rules.review import build_verdict_column
from hierarules_spark.rules.review_labels import ReviewLabeler
from hierarules_spark.spark.frames import extend_schema

_NODE_COLUMNS = ["item", "key", "code", "name", "level", "path", "parent", "ancestors"]
_ITEMSET_INPUT_COLUMNS = [
    "ranks",
    "count",
    "baskets",
    "expected_count",
    "support_lift",
    "taxonomy_expected_count",
]
RULE_INPUT_COLUMNS = [*_ITEMSET_INPUT_COLUMNS, "consequent_mask", "antecedent_count", "consequent_count"]
_REVIEW_INPUT_TYPES = {"size_expected_count": "double", "generalization": "long"}
_REVIEW_LABEL_TYPES = {"p_value": "double", "covering_rule_hash": "long", "covered_by_rule": "string"}
_RULE_LABEL_TYPES = {
    "segment": "string",
    "rule_hash": "long",
    "antecedent": "array<string>",
    "consequent": "array<string>",
    "rule": "string",
}


def build_labeler(baskets: Baskets, ranking: Ranking) -> Labeler:
    nodes = baskets.nodes
    _, first_ranks, label_indices = np.unique(
        nodes.label_ranks[ranking.node], return_index=True, return_inverse=True
    )
    node_ids = ranking.node[first_ranks]
    return Labeler(
        labels=nodes.label.take(node_ids),
        label_indices=label_indices,
        node_hashes=hash_node_keys(nodes.graph.key.take(node_ids).to_pylist())[label_indices],
        segments=pa.array(baskets.segments, pa.string()),
        segment_indices=ranking.segment,
    )


def build_items_table(baskets: Baskets, ranking: Ranking) -> pa.Table:
    """Return a row for every node with `segment = ''`, followed by the frequent nodes of each segment."""
    nodes, counts = baskets.nodes, baskets.counts

    def build_rows(
        segments: pa.Array,
        node_ids: np.ndarray,
        parent_indices: np.ndarray,
        node_counts: np.ndarray,
        basket_counts: np.ndarray,
    ) -> pa.Table:
        table = nodes.build_item_table(node_ids, parent_indices).select(_NODE_COLUMNS)
        table = table.add_column(0, "segment", segments).append_column("count", pa.array(node_counts))
        return table.append_column("support", pa.array(node_counts / basket_counts))

    all_ids = np.arange(len(nodes))
    parents = nodes.choose_parents(nodes.graph.parents, all_ids, counts.overall)
    overall_rows = build_rows(
        pa.repeat("", len(nodes)), all_ids, parents, counts.overall, counts.basket_counts.sum()
    )
    if baskets.segments == [""] or not len(ranking):
        return overall_rows
    segments = pa.array(baskets.segments).take(ranking.segment)
    segment_rows = build_rows(
        segments, ranking.node, ranking.parent, ranking.count, counts.basket_counts[ranking.segment]
    )
    return pa.concat_tables([overall_rows, segment_rows])


def build_itemsets_table(itemsets: DataFrame, labeler: Labeler) -> DataFrame:
    inputs = itemsets.select(*_ITEMSET_INPUT_COLUMNS, "parents_count")
    schema = extend_schema(inputs.drop("ranks"), "segment string, items array<string>")
    return inputs.mapInArrow(labeler.label_itemsets, schema).select(
        "segment",
        "items",
        F.size("items").alias("size"),
        *_build_named_columns(ITEMSET_MEASURES),
        "parents_count",
    )


def build_rules_table(
    rules: DataFrame, labeler: Labeler, ranking: Ranking, *, is_reviewed: bool
) -> DataFrame:
    """Return the `rules` table. If `is_reviewed` is false, the columns that require review are null."""
    if is_reviewed:
        inputs = rules.select(*RULE_INPUT_COLUMNS, *_REVIEW_INPUT_TYPES)
        label_rules = ReviewLabeler(labeler, ranking).label_rules
        labeled = _label_rules(inputs, label_rules, _REVIEW_LABEL_TYPES | _RULE_LABEL_TYPES)
    else:
        null_types = _REVIEW_INPUT_TYPES | _REVIEW_LABEL_TYPES
        labeled = _label_rules(rules.select(RULE_INPUT_COLUMNS), labeler.label_rules, _RULE_LABEL_TYPES)
        labeled = labeled.withColumns({name: F.lit(None).cast(null_types[name]) for name in null_types})
    return labeled.select(
        "segment",
        _format_rule_id("rule_hash").alias("rule_id"),
        "antecedent",
        "consequent",
        "rule",
        *_build_named_columns(RULE_MEASURES),
        (build_verdict_column() if is_reviewed else F.lit(None).cast("string")).alias("verdict"),
        _format_rule_id("covering_rule_hash").alias("covered_by"),
        "covered_by_rule",
    )


def _label_rules(rules: DataFrame, label_rules: Callable, added_types: Mapping[str, str]) -> DataFrame:
    added_columns = ", ".join(f"{name} {sql_type}" for name, sql_type in added_types.items())
    return rules.mapInArrow(label_rules, extend_schema(rules.drop("ranks", "consequent_mask"), added_columns))


def _format_rule_id(hash_column: str) -> Column:
    return F.lpad(F.hex(hash_column), 16, "0")


def _build_named_columns(measures: Mapping[str, Measure]) -> list[Column]:
    return [F.expr(measure.sql).alias(name) for name, measure in measures.items()]
