"""Driver code that reads transactions and a taxonomy into counted baskets of node ids."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from hierarules_spark.baskets.attributes import Attributes
from hierarules_spark.baskets.counts import Counts, count_nodes
from hierarules_spark.baskets.encoding_stage import choose_partition_count, encode_transactions
from hierarules_spark.baskets.transactions import (
    ItemCounts,
    count_items,
    get_blank_segment_name,
    list_segments,
    select_transactions,
)
from hierarules_spark.common.errors import INPUT_CHANGED_MESSAGE, HierarulesError
from hierarules_spark.config.settings import Settings
from hierarules_spark.spark.cluster import choose_parallelism
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.taxonomy import matching
from hierarules_spark.taxonomy.forms import Taxonomy, build_empty_graph, validate_taxonomy
from hierarules_spark.taxonomy.lookup import select_nodes
from hierarules_spark.taxonomy.names import merge_spellings
from hierarules_spark.taxonomy.nodes import Nodes


@dataclass(frozen=True)
class Baskets:
    """The encoded baskets of a job, with the counts of the rows that were excluded."""

    chunks: DataFrame  # materialized rows of CHUNK_SCHEMA
    nodes: Nodes
    item_node_ids: np.ndarray  # the distinct nodes that are the item of some encoded row
    segments: list[str]  # names by segment id; [""] without `segment`
    blank_segment: str | None  # the name of the segment of blank values, if there is one
    counts: Counts
    task_slot_count: int
    skipped_row_count: int  # rows with a blank item or key part
    dropped_row_count: int  # rows removed by `drop`
    missing_codes: pa.Array  # item codes that are not in the taxonomy, by descending row count
    notes: list[str]

    @property
    def row_count(self) -> int:
        """The number of rows that pass `where` and the date range."""
        return self.counts.row_count + self.skipped_row_count + self.dropped_row_count


@dataclass(frozen=True)
class _MatchedItems:
    """The observed items, matched to the taxonomy."""

    nodes: Nodes  # the taxonomy's nodes, and a root for each missing item
    node_ids: np.ndarray  # parallel to `ItemCounts.values`
    missing_codes: pa.Array
    notes: list[str]


def read_baskets(
    source: DataFrame,
    taxonomy: Taxonomy | None,
    settings: Settings,
    materializer: Materializer,
    check_names: Callable[[Nodes], object] = lambda nodes: None,
    *,
    count_nodes_by_segment: bool = True,
) -> Baskets:
    """Read `source` in two passes: one lists the items, and one encodes the baskets.

    `check_names` is called between the passes, so that an invalid node name fails before the shuffle.
    """
    validate_taxonomy(taxonomy)
    attributes = Attributes.resolve(source, settings)
    transactions = select_transactions(source, settings, attributes.columns)
    try_read = partial(
        _try_read_baskets,
        attributes=attributes,
        taxonomy=taxonomy,
        settings=settings,
        materializer=materializer,
        check_names=check_names,
        count_nodes_by_segment=count_nodes_by_segment and bool(settings.segment),
    )
    baskets = try_read(transactions)
    if baskets is None:
        snapshot = materializer.materialize(transactions)
        baskets = try_read(snapshot)
        materializer.release(snapshot)
    if baskets is None:
        raise HierarulesError(INPUT_CHANGED_MESSAGE)
    if not baskets.counts.basket_counts.any():
        raise HierarulesError(
            f"No baskets are left: `drop` removed {baskets.dropped_row_count:,} rows, and `min_basket_size` "
            f"and `max_basket_size` removed {baskets.counts.dropped_basket_count:,} baskets. Relax them."
        )
    return baskets


def _try_read_baskets(
    transactions: DataFrame,
    *,
    attributes: Attributes,
    taxonomy: Taxonomy | None,
    settings: Settings,
    materializer: Materializer,
    check_names: Callable[[Nodes], object],
    count_nodes_by_segment: bool,
) -> Baskets | None:
    """Run both passes. Return None if their row counts differ, which means that the input changed."""
    items = count_items(transactions)
    if not len(items.codes):
        raise HierarulesError(f"The input has no baskets: {_describe_empty_input(items, settings)}.")
    matched = _match_items(items, taxonomy, settings.ignore_case)
    check_names(matched.nodes)
    is_retained = ~_select_dropped_nodes(matched.nodes, settings)[matched.node_ids]
    row_count = int(items.row_counts[is_retained].sum())

    segment_values = list_segments(transactions)
    segments, segment_ids = merge_spellings(segment_values, ignore_case=settings.ignore_case)
    task_slot_count = settings.parallelism or choose_parallelism(transactions.sparkSession, row_count)
    chunks = encode_transactions(
        transactions,
        attributes,
        item_values=items.values.filter(pa.array(is_retained)),
        node_ids=matched.node_ids[is_retained],
        graph=matched.nodes.graph,
        segment_table=pa.table({"segment": segment_values, "segment_id": segment_ids}),
        partition_count=choose_partition_count(row_count, task_slot_count),
        settings=settings,
    )
    chunks = materializer.materialize(chunks)
    counts = count_nodes(
        chunks, len(matched.nodes), len(segments), settings, by_segment=count_nodes_by_segment
    )
    if counts.row_count != row_count:
        materializer.release(chunks)
        return None

    blank_segment_name = get_blank_segment_name(segments) if settings.segment else ""
    return Baskets(
        chunks=chunks,
        nodes=matched.nodes,
        item_node_ids=np.unique(matched.node_ids[is_retained]),
        segments=[segment or blank_segment_name for segment in segments],
        blank_segment=blank_segment_name if settings.segment and "" in segments else None,
        counts=counts,
        task_slot_count=task_slot_count,
        skipped_row_count=items.skipped_row_count,
        dropped_row_count=int(items.row_counts[~is_retained].sum()),
        missing_codes=matched.missing_codes,
        notes=matched.notes + attributes.describe_spanning_keys(counts),
    )


def _describe_empty_input(items: ItemCounts, settings: Settings) -> str:
    if items.skipped_row_count:
        return f"all {items.skipped_row_count:,} rows have a blank or missing `item` or `basket`. Check both"
    if settings.where or settings.since or settings.until:
        return "no row passes `where`, `since` and `until`. Check those settings"
    return "it has no rows. Check the source"


def _match_items(items: ItemCounts, taxonomy: Taxonomy | None, ignore_case: bool) -> _MatchedItems:
    taxonomy_graph = taxonomy.get_graph(ignore_case) if taxonomy else build_empty_graph()
    graph, node_ids = matching.add_observed_items(taxonomy_graph, items.codes, items.names, ignore_case)
    is_missing = node_ids >= len(taxonomy_graph.key) if taxonomy else np.zeros(len(node_ids), bool)
    missing_indices = np.flatnonzero(is_missing)[np.argsort(-items.row_counts[is_missing], kind="stable")]
    _, first_indices = np.unique(node_ids[missing_indices], return_index=True)  # one code per node
    missing_codes = items.codes.take(missing_indices[np.sort(first_indices)])
    if is_missing.all():
        matching.raise_no_match(missing_codes, taxonomy_graph)
    notes = matching.describe_similar_codes(missing_codes, taxonomy_graph)
    notes += matching.describe_case_duplicates(graph) + matching.describe_missing_values(graph, items.codes)
    return _MatchedItems(Nodes(graph), node_ids, missing_codes, notes)


def _select_dropped_nodes(nodes: Nodes, settings: Settings) -> np.ndarray:
    """Return a mask of the nodes that `settings.drop` names, and their descendants."""
    if not settings.drop:
        return np.zeros(len(nodes), bool)
    return select_nodes(nodes.table, settings.drop, setting="drop", ignore_case=settings.ignore_case)
