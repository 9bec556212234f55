"""Worker code that finds the pairs of a shard that pass the test, and measures them."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from scipy import sparse

from hierarules_spark.affinities.candidates import Candidates, CandidateSearch, list_candidates
from hierarules_spark.affinities.counting import sum_expected_counts, sum_pair_totals
from hierarules_spark.affinities.hierarchy import Hierarchy
from hierarules_spark.affinities.index import build_index, split_prefixes
from hierarules_spark.affinities.schema import compute_alpha
from hierarules_spark.affinities.shards import Shard
from hierarules_spark.affinities.significance import compute_complement_limits, compute_substitute_limits
from hierarules_spark.affinities.strata import Strata, build_strata
from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.config.settings import Settings
from hierarules_spark.taxonomy.nodes import choose_parents

BATCH_PAIR_COUNT = 500_000

Pairs = dict[str, np.ndarray]  # columns by name


class PairSearch:
    """The search of one shard. `is_item` has an element for every rank."""

    def __init__(self, shard: Shard, is_item: np.ndarray, hierarchy: Hierarchy, settings: Settings) -> None:
        self._shard, self._hierarchy, self._settings = shard, hierarchy, settings
        strata = build_strata(shard, is_item)
        self._node_counts = strata.node_counts[: len(hierarchy)]
        self._is_eligible = (self._node_counts >= settings.affinity_min_count) & ~hierarchy.is_ignored
        self.node_count = int(self._is_eligible.sum())
        self._alpha = compute_alpha(self.node_count)
        # Only this generator refers to `strata`, whose memory is thus free before the last batch is measured.
        self._tested_batches = self._test_pairs(strata)

    def find_pairs(self) -> Iterator[pa.Table]:
        """Yield the pairs that pass the test, with the columns of `PAIR_SCHEMA`. Call this only once."""
        buffered: list[Pairs] = []
        for pairs in self._tested_batches:
            buffered.append(pairs)
            if sum(len(batch["count"]) for batch in buffered) >= BATCH_PAIR_COUNT:
                yield self._measure_pairs(_concatenate_batches(buffered))
                buffered.clear()
        if buffered:
            yield self._measure_pairs(_concatenate_batches(buffered))

    def _test_pairs(self, strata: Strata) -> Iterator[Pairs]:
        is_in_part = np.arange(len(self._hierarchy)) % self._shard.part_count == self._shard.part
        for is_prefix in split_prefixes(self._node_counts * (self._is_eligible & is_in_part)):
            yield from self._test_prefixes(strata, is_prefix)

    def _test_prefixes(self, strata: Strata, is_prefix: np.ndarray) -> Iterator[Pairs]:
        shard, rank_count = self._shard, len(self._hierarchy)
        prefixes = np.arange(rank_count)[is_prefix]
        groups, members = _build_substitute_groups(self._hierarchy, strata.self_expected_counts[:rank_count])
        search = CandidateSearch(
            baskets=shard.ranks,
            basket_index=build_index(shard.ranks, is_prefix),
            strata=strata,
            stratum_index=build_index(strata.ranks, is_prefix),
            is_eligible=self._is_eligible,
            overlaps=RaggedArray.from_arrays(*self._hierarchy.overlaps),
            substitute_groups=groups,
            group_members=members,
            alpha=self._alpha,
        )
        output = Candidates.allocate(BATCH_PAIR_COUNT + rank_count)
        while len(prefixes):
            processed_count, size = list_candidates(search, prefixes, output)
            prefixes = prefixes[processed_count:]
            yield from self._test_candidates(search, Candidates(*(column[:size] for column in output)))

    def _test_candidates(self, search: CandidateSearch, candidates: Candidates) -> Iterator[Pairs]:
        """Yield the complements among `candidates`, and then the substitutes."""
        prefixes, partners, unsaturated_counts, may_substitute = candidates
        sums = sum_expected_counts(search.strata, search.stratum_index, prefixes, partners)
        counts = unsaturated_counts + sums[:, 2].astype(np.int64)
        for is_complement, expected_counts in ((True, sums[:, 0]), (False, sums[:, 1])):
            if is_complement:
                indices = np.flatnonzero(counts > expected_counts)
                limits = compute_complement_limits(
                    counts[indices], self._alpha, float(self._settings.tolerance)
                )
                is_passing = expected_counts[indices] < limits
            else:
                indices = np.flatnonzero(may_substitute)
                limits = compute_substitute_limits(counts[indices], self._alpha)
                is_passing = expected_counts[indices] > limits
            indices = indices[is_passing]
            yield {
                "is_complement": np.full(len(indices), is_complement),
                "rank_a": prefixes[indices],
                "rank_b": partners[indices],
                "count": counts[indices],
                "expected_count": expected_counts[indices],
                "limit": limits[is_passing],
            }

    def _measure_pairs(self, pairs: Pairs) -> pa.Table:
        """Add the other columns to `pairs`, and remove the complements that have too few customers."""
        hierarchy, node_counts, size = self._hierarchy, self._node_counts, len(pairs["count"])
        ranks = np.stack([pairs["rank_a"], pairs["rank_b"]])
        sort_keys = node_counts[ranks] << 31 | hierarchy.label_ranks[ranks]
        ranks = np.where(sort_keys[0] < sort_keys[1], ranks, ranks[::-1])
        parents = choose_parents(hierarchy.parents, hierarchy.tie_break_ranks, node_counts)[ranks]
        general_ranks = np.where(parents >= 0, parents, ranks)
        totals = sum_pair_totals(self._shard, *np.hstack([ranks, general_ranks]))

        observed = pairs["count"] * node_counts[general_ranks].prod(axis=0, dtype=float)
        expected = totals.counts[size:] * node_counts[ranks].prod(axis=0, dtype=float)
        has_support_lift = (parents >= 0).any(axis=0) & (expected > 0)
        components = np.sort(hierarchy.components[ranks], axis=0).astype(np.int64)
        table = pa.table(
            pairs
            | {
                "segment": np.full(size, self._shard.segment, np.int32),
                "unit": components[0] << 32 | components[1] << 1 | pairs["is_complement"],
                "rank_a": ranks[0],
                "rank_b": ranks[1],
                "count_a": node_counts[ranks[0]],
                "count_b": node_counts[ranks[1]],
                "customer_count": totals.customer_counts[:size],
                "support_lift": pa.array(
                    (observed - expected) / np.maximum(expected, 1), mask=~has_support_lift
                ),
                "value_a": totals.first_values[:size],
                "value_b": totals.second_values[:size],
            }
        )
        min_customers = self._settings.min_customers if self._settings.customer else 0
        return table.filter(~pairs["is_complement"] | (totals.customer_counts[:size] >= min_customers))


def _build_substitute_groups(hierarchy: Hierarchy, weights: np.ndarray) -> tuple[RaggedArray, RaggedArray]:
    """Return the groups of each rank, and the ranks of each group by descending `weights`."""
    parentless = sparse.csr_matrix(hierarchy.is_parentless_item[:, None])
    groups = sparse.hstack([hierarchy.categories, parentless], "csr")
    order = np.argsort(-weights)
    members = groups[order].tocsc().sorted_indices()
    return (
        RaggedArray.from_arrays(groups.indptr, groups.indices),
        RaggedArray.from_arrays(members.indptr, order[members.indices]),
    )


def _concatenate_batches(batches: list[Pairs]) -> Pairs:
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
