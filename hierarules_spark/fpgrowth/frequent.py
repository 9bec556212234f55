"""Driver code that selects and ranks the frequent nodes."""

import numpy as np
from scipy import sparse

from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.baskets.counts import Counts
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.settings import Settings
from hierarules_spark.fpgrowth.ranking import MAX_RANKS, Ranking
from hierarules_spark.taxonomy.masks import ConstraintMasks
from hierarules_spark.taxonomy.nodes import Nodes


def rank_nodes(nodes: Nodes, counts: Counts, masks: ConstraintMasks, settings: Settings) -> Ranking:
    """Assign a rank to each frequent (segment, node) pair of `counts`. `masks` is indexed by node."""
    min_counts = np.array([settings.get_min_count(int(count)) for count in counts.basket_counts], np.int64)
    pairs = _sort_frequent_pairs(counts, min_counts, nodes.ancestor_counts)
    segment, node, by_band = counts.segment[pairs], counts.node[pairs], counts.by_band[pairs]
    parents = _map_edges_to_ranks(nodes.graph.parents, segment, node)
    ancestors = _map_edges_to_ranks(nodes.graph.ancestors, segment, node)
    # Empty bands are omitted. Without review, all bands are merged into one.
    band_numbers = np.flatnonzero(counts.baskets_by_band.any(axis=0)) if settings.review else np.array([0])
    rank_masks = masks.take(node)
    required_masks = rank_masks.get_required_masks()
    return Ranking(
        segment=segment,
        node=node,
        by_band=np.add.reduceat(by_band, band_numbers, axis=1),
        min_count=min_counts[segment],
        parent=nodes.choose_parents(parents, node, by_band.sum(axis=1)),
        ancestors=RaggedArray.from_arrays(ancestors.indptr, ancestors.indices),
        is_searched=_include_ancestors(rank_masks.either_side, ancestors),
        constraint_bits=_pack_masks(
            [_include_ancestors(mask, ancestors) for mask in required_masks], len(node)
        ),
        direct_constraint_bits=_pack_masks(required_masks, len(node)),
        all_constraint_bits=2 ** len(required_masks) - 1,
        baskets_by_band=np.add.reduceat(counts.baskets_by_band, band_numbers, axis=1),
        band_numbers=band_numbers,
    )


def _sort_frequent_pairs(counts: Counts, min_counts: np.ndarray, node_depths: np.ndarray) -> np.ndarray:
    """Return the indices of the pairs that reach their segment's element of `min_counts`, in rank order."""
    totals = counts.by_band.sum(axis=1)
    pairs = np.flatnonzero(totals >= min_counts[counts.segment])
    if len(pairs) > MAX_RANKS:
        raise HierarulesError(
            f"{len(pairs):,} nodes are frequent, summed over all segments; the limit is {MAX_RANKS:,}. "
            "Raise `min_support` or `min_count`, or mine fewer segments."
        )
    return pairs[np.lexsort((node_depths[counts.node[pairs]], -totals[pairs], counts.segment[pairs]))]


def _map_edges_to_ranks(edges: sparse.csr_matrix, segment: np.ndarray, node: np.ndarray) -> sparse.csr_matrix:
    """Convert the [node, ancestor] matrix `edges` to [rank, rank], given each rank's `segment` and `node`.

    Every lookup succeeds, because the ancestors of a frequent node are frequent in the same segment.
    """
    edges = edges[node]
    rank_keys = segment << 32 | node
    order = np.argsort(rank_keys)
    target_keys = np.repeat(segment, np.diff(edges.indptr)) << 32 | edges.indices
    target_ranks = order[np.searchsorted(rank_keys, target_keys, sorter=order)]
    return sparse.csr_matrix((edges.data, target_ranks, edges.indptr), shape=(len(node), len(node)))


def _include_ancestors(mask: np.ndarray, ancestors: sparse.csr_matrix) -> np.ndarray:
    return mask | (ancestors.T @ mask)


def _pack_masks(masks: list[np.ndarray], rank_count: int) -> np.ndarray:
    """Return an int64 per rank, whose bit `i` is that rank's element of `masks[i]`."""
    bits = np.zeros(rank_count, np.int64)
    for index, mask in enumerate(masks):
        bits |= mask.astype(np.int64) << index
    return bits
