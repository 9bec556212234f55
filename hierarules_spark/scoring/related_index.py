"""Worker code that ranks each item's related items from the affinities of one segment."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.scoring.lists import combine_strings, deduplicate_rows, find_indices
from hierarules_spark.taxonomy.graph import Graph

RELATED_SCHEMA = pa.schema(
    {
        **dict.fromkeys(["segment", "item", "item_code"], pa.string()),
        "rank": pa.int32(),
        **dict.fromkeys(["related_item", "related_item_code"], pa.string()),
        "score": pa.float64(),
        "affinity_id": pa.string(),
    }
)
# The input has a row per segment, with a list of these structs in each of these columns.
INPUT_FIELDS = {
    "complements": ("item_a", "item_b", "count_a", "count_b", "evidence", "affinity_id"),
    "substitutes": ("item_a", "item_b"),
    "node_counts": ("item", "count"),
}
_MAX_OUTPUT_BATCH_ROWS = 100_000


class _Candidate(NamedTuple):
    """Ascending order puts the best first, and breaks ties by label."""

    negative_score: float
    item_id: int
    affinity_id: str


class RelatedIndex:
    """The sold nodes of a run, numbered in label order. `graph` is that of `build_run_graph` for `nodes`."""

    def __init__(self, nodes: pa.Table, graph: Graph, excluded_mask: np.ndarray, top: int) -> None:
        counts = nodes["count"].to_numpy()
        # In an edge table, every node is an item. One with children was sold if they do not add up to it.
        is_item = np.isin(np.arange(len(nodes)), graph.item_node_ids) & (counts > graph.parents.T @ counts)
        rows = np.flatnonzero(counts)
        rows = rows[pc.sort_indices(nodes["item"].take(rows))]
        self._labels, self._codes = (combine_strings(nodes[name].take(rows)) for name in ("item", "code"))
        self._counts, self._top = counts[rows], top
        self._item_ids, self._is_eligible = np.flatnonzero(is_item[rows]), (is_item & ~excluded_mask)[rows]
        self._closure = graph.ancestors[rows][:, rows] + sparse.identity(len(rows), bool, "csr")

    def rank_segments(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Yield rows of `RELATED_SCHEMA` for `batches`, which have `segment` and `INPUT_FIELDS`."""
        descendants = self._closure.T.tocsr()
        for batch in batches:
            for row in range(batch.num_rows):
                complements, substitutes, node_counts = (
                    self._encode_structs(batch[name].slice(row, 1).flatten()) for name in INPUT_FIELDS
                )
                segment_counts = np.zeros(len(self._counts), np.int64)
                for node, count in node_counts:
                    segment_counts[node] = count
                list_items = cache(partial(self._list_best_sellers, descendants, segment_counts))
                item_rankings, rankings = self._build_rankings(complements, substitutes, list_items)
                yield from self._build_batches(batch["segment"][row], item_rankings, rankings)

    def _encode_structs(self, structs: pa.StructArray) -> list[tuple]:
        """Return `structs` as tuples, with node ids in place of labels."""
        columns = [
            (find_indices(column, self._labels) if field.name.startswith("item") else column).tolist()
            for field, column in zip(structs.type, structs.flatten(), strict=True)
        ]
        return list(zip(*columns, strict=True))

    def _list_best_sellers(
        self, descendants: sparse.csr_matrix, segment_counts: np.ndarray, node: int
    ) -> list[int]:
        """Return the eligible items under `node`, by their count in the segment and then in the run."""
        ids = descendants[node].indices
        ids = ids[self._is_eligible[ids]]
        return ids[np.lexsort((ids, -self._counts[ids], -segment_counts[ids]))].tolist()

    def _build_rankings(
        self, complements: list[tuple], substitutes: list[tuple], list_items: Callable[[int], list[int]]
    ) -> tuple[np.ndarray, list[list[_Candidate]]]:
        """Return each item's index into the distinct rankings, and those. Siblings usually share one."""
        complements_by_node, substitutes_by_node = defaultdict(list), defaultdict(set)
        for first, second, first_count, second_count, evidence, affinity_id in complements:
            complements_by_node[first].append((second, evidence / (2 * first_count), affinity_id))
            complements_by_node[second].append((first, evidence / (2 * second_count), affinity_id))
        for first, second in substitutes:
            substitutes_by_node[first].add(second)
            substitutes_by_node[second].add(first)
        paired_nodes = np.array(list(complements_by_node.keys() | substitutes_by_node.keys()))
        memberships, item_rankings = deduplicate_rows(self._closure[self._item_ids][:, paired_nodes])

        rankings = []
        for indices in memberships:
            own_nodes = paired_nodes[list(indices)].tolist()
            substitute_nodes = set().union(*(substitutes_by_node[node] for node in own_nodes))
            candidates = [
                _Candidate(-weight * (self._counts[item] / self._counts[other]), item, affinity_id)
                for node in own_nodes
                for other, weight, affinity_id in complements_by_node[node]
                if (item := self._find_first_outside(list_items(other), substitute_nodes)) is not None
            ]
            best_candidates: dict[int, _Candidate] = {}
            for candidate in sorted(candidates):
                best_candidates.setdefault(candidate.item_id, candidate)
            rankings.append(list(best_candidates.values())[: self._top])
        return item_rankings, rankings

    def _find_first_outside(self, item_ids: list[int], nodes: set[int]) -> int | None:
        """Return the first of `item_ids` that is none of `nodes` and under none of them."""
        offsets, ancestors = self._closure.indptr, self._closure.indices
        for item in item_ids:
            if not nodes or nodes.isdisjoint(ancestors[offsets[item] : offsets[item + 1]].tolist()):
                return item
        return None

    def _build_batches(
        self, segment: pa.Scalar, item_rankings: np.ndarray, rankings: list[list[_Candidate]]
    ) -> Iterator[pa.RecordBatch]:
        if not (candidates := [candidate for ranking in rankings for candidate in ranking]):
            return
        negative_scores, candidate_ids, affinity_ids = map(pa.array, zip(*candidates, strict=True))
        sizes = np.array([len(ranking) for ranking in rankings])
        candidate_lists = RaggedArray(compute_offsets(sizes), np.arange(len(candidates))).to_arrow()
        slice_size = max(_MAX_OUTPUT_BATCH_ROWS // sizes.max(), 1)
        for offset in range(0, len(item_rankings), slice_size):
            rows = RaggedArray.from_arrow(candidate_lists.take(item_rankings[offset : offset + slice_size]))
            item_ids, related_ids = (
                self._item_ids[offset + rows.get_row_indices()],
                candidate_ids.take(rows.values),
            )
            columns = [
                pa.repeat(segment, len(item_ids)),
                *(names.take(item_ids) for names in (self._labels, self._codes)),
                pa.array(rows.get_positions() + 1, pa.int32()),
                *(names.take(related_ids) for names in (self._labels, self._codes)),
                pc.negate(negative_scores.take(rows.values)),
                affinity_ids.take(rows.values),
            ]
            yield pa.record_batch(columns, names=RELATED_SCHEMA.names)
