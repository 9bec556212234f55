"""The two sides of a comparison: runs, their paired segments, and their tables in a common layout."""

from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from hierarules_spark.affinities.schema import compute_alpha
from hierarules_spark.analysis.affinity_query import PAIR_LABEL_SQL
from hierarules_spark.analysis.compare_statistics import AFFINITIES, ITEMS, RULES
from hierarules_spark.analysis.spark_run import SparkRun
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_truncated_list
from hierarules_spark.common.progress import logger
from hierarules_spark.spark.frames import from_arrow


@dataclass(frozen=True)
class Operand:
    """A run and its compared segments. The two operands' segments with equal `pair_index` are compared."""

    run: SparkRun
    segments: list[str]

    @property
    def min_node_count(self) -> int:
        """The count below which a node is in no rule or affinity."""
        settings = self.run.settings
        min_count = settings.get_min_count(min(self.run.record.segment_baskets.values()))
        return min(min_count, settings.affinity_min_count)

    def count_tests(self, table: str) -> int:
        """Return the number of rows that `table` could have had: thresholds select on sampling noise."""
        record = self.run.record
        node_counts = [record.affinity_nodes.get(segment, 0) for segment in self.segments]
        return {
            AFFINITIES: sum(count * (count - 1) // 2 for count in node_counts),
            RULES: record.candidate_rules,
            ITEMS: record.item_rows,
        }[table]

    def build_segment_table(self, prefix: str = "") -> DataFrame:
        """Return `pair_index`, and `segment`, `baskets`, `min_count` and `alpha` with `prefix`."""
        record = self.run.record
        basket_counts = [record.segment_baskets[segment] for segment in self.segments]
        columns = {
            "segment": self.segments,
            "baskets": basket_counts,
            "min_count": [self.run.settings.get_min_count(basket_count) for basket_count in basket_counts],
            "alpha": [compute_alpha(record.affinity_nodes.get(segment, 0)) for segment in self.segments],
        }
        table = {"pair_index": range(len(self.segments))} | {prefix + name: columns[name] for name in columns}
        return F.broadcast(from_arrow(self.run.spark, pa.table(table)))

    def select_findings(self, table: str) -> DataFrame:
        """Return `table` as rules: an affinity is `item_a ==> item_b`, and an item has no consequent."""
        if table == RULES:
            rows = self.run.rules.selectExpr(
                *("segment", "rule_id", "rule", "antecedent", "consequent", "verdict", "support_lift"),
                *("count", "antecedent_count", "consequent_count", "count / adjusted_lift AS expected_count"),
            )
        elif table == AFFINITIES:
            rows = self.run.affinities.selectExpr(
                *("segment", "affinity_id", "kind", "count", "expected_count", "customer_count"),
                f"{PAIR_LABEL_SQL} AS rule",
                *("array(item_a) AS antecedent", "array(item_b) AS consequent"),
                *("count_a AS antecedent_count", "count_b AS consequent_count"),
            )
        else:
            rows = self.run.items.where(F.col("count") >= self.min_node_count).selectExpr(
                *(
                    "segment",
                    "item AS rule",
                    "array(item) AS antecedent",
                    "count",
                    "size(ancestors) AS depth",
                ),
                "CAST(array() AS ARRAY<STRING>) AS consequent",
            )
        return rows.withColumn("table", F.lit(table)).join(self.build_segment_table(), "segment")

    def select_itemset_counts(self) -> DataFrame:
        """Return `pair_index`, `items` and `count`."""
        # Constraints can remove single nodes from `itemsets`, but not from `items`.
        nodes = self.run.items.select("segment", F.array("item").alias("items"), "count")
        if self.run.settings.segment:  # `items` then has only the frequent nodes
            sides = "stack(2, array(item_a), count_a, array(item_b), count_b)"
            nodes = nodes.union(self.run.affinities.selectExpr("segment", sides)).distinct()
        itemsets = nodes.union(self.run.itemsets.where("size > 1").select(*nodes.columns))
        return itemsets.join(self.build_segment_table(), "segment").select("pair_index", "items", "count")

    def select_passing_pairs(self) -> DataFrame:
        """Return every pair that passes the test of affinities. One that `is_kept` has its own row."""
        columns = ["item_a", "item_b", "count", "expected_count"]
        kept = self.run.affinities.select("segment", "kind", *columns, F.lit(True).alias("is_kept"))
        folded = self.run.affinities.select("segment", "kind", F.inline("folded_pairs"))
        pairs = kept.union(folded.select("segment", "kind", *columns, F.lit(False)))
        items = F.array_sort(F.array("item_a", "item_b")).alias("items")
        return pairs.join(self.build_segment_table(), "segment").select(
            "pair_index", items, "kind", "count", "expected_count", "is_kept"
        )


def resolve_operands(
    run: SparkRun, other_run: SparkRun | None, segment: str | None, other_segment: str | None
) -> tuple[Operand, Operand]:
    if not isinstance(other_run, SparkRun | None):
        raise HierarulesError(
            f"`other` must be a result of `mine` or `load`; got {type(other_run).__name__}."
        )
    if other_run is None and None in (segment, other_segment):
        raise HierarulesError("Nothing to compare with. Pass `other`, or both `segment` and `other_segment`.")
    other_run = other_run or run
    if run.settings.ignore_case != other_run.settings.ignore_case:
        raise HierarulesError(
            "The runs differ in `ignore_case`, so their node keys do not match. Mine both with one value."
        )
    if run.settings.segment and other_run.settings.segment:
        if segment is None and other_segment is None:
            shared_segments = _find_shared_segments(run, other_run)
            return Operand(run, shared_segments), Operand(other_run, shared_segments)
        segment, other_segment = segment or other_segment, other_segment or segment
    elif other_run.settings.segment and other_segment is None and len(other_run.record.segment_baskets) > 1:
        raise HierarulesError("Only the other run has segments. Choose one with `other_segment`.")
    own = Operand(run, [run.find_segment(segment)])
    return own, Operand(other_run, [other_run.find_segment(other_segment)])


def _find_shared_segments(run: SparkRun, other_run: SparkRun) -> list[str]:
    segments, other_segments = run.record.segment_baskets.keys(), other_run.record.segment_baskets.keys()
    if not (shared_segments := sorted(segments & other_segments)):
        raise HierarulesError("The runs share no segment. Choose two with `segment` and `other_segment`.")
    if unpaired := sorted(segments ^ other_segments):
        logger.warning("Skipping the segments that only one run has: %s.", format_truncated_list(unpaired))
    return shared_segments
