"""The worker task of the review: it tests each rule, and lists the more general rules that may cover it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.fpgrowth.ranking import Ranking
from hierarules_spark.itemsets.keys import hash_ranks
from hierarules_spark.rules.generalizations import DROP_FLAG, NO_COVERING_RULE, PARENT_RULE, TIE_BREAKER_MASK
from hierarules_spark.rules.labels import expand_mask
from hierarules_spark.rules.significance import compute_max_p_value, compute_poisson_tail
from hierarules_spark.rules.verdicts import compute_excess_bound, is_weak

_SIDES = ("antecedent", "consequent")
_RULE_COLUMNS = ["key", "consequent_mask", "count"]


def list_side_count_columns(bands: range) -> list[str]:
    return [f"{side}_count_{band}" for side in _SIDES for band in bands]


@dataclass(frozen=True)
class ReviewTask:
    """The `mapInArrow` function from rules to general rules.

    A weak rule gives no row. An explained rule, or one with no member to change, gives one row with its
    final, negative `generalization`. Any other rule gives a row per member that it can drop or replace:
    `side_count_<band>` counts that member's side, and the two keys identify the changed itemset and side.
    """

    ranking: Ranking
    node_hashes: np.ndarray  # per rank
    salt: int
    tolerance: float

    @property
    def input_columns(self) -> list[str]:
        side_counts = list_side_count_columns(range(self.ranking.band_count))
        expected_counts = ["size_expected_count", "taxonomy_expected_count"]
        return [*_RULE_COLUMNS, "ranks", "antecedent_key", *expected_counts, *side_counts]

    @property
    def output_columns(self) -> list[str]:
        side_counts = [f"side_count_{band}" for band in range(self.ranking.band_count)]
        return [*_RULE_COLUMNS, "generalization", "general_key", "general_side_key", *side_counts]

    @property
    def schema(self) -> str:
        return ", ".join(f"{name} long" for name in self.output_columns)

    def __call__(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            if len(rules := batch.filter(~self._find_weak_rules(batch))):
                yield self._list_general_rules(rules)

    def _find_weak_rules(self, rules: pa.RecordBatch) -> np.ndarray:
        ranks = RaggedArray.from_arrow(rules["ranks"])
        segments = self.ranking.segment[ranks.values[ranks.offsets[:-1]]]
        node_counts = np.diff(self.ranking.segment_offsets)[segments]
        test_keys, indices = np.unique(node_counts << 8 | ranks.get_sizes(), return_inverse=True)
        max_p_values = np.array(
            [compute_max_p_value(*divmod(test_key, 256)) for test_key in test_keys.tolist()]
        )
        count, expected_count = rules["count"].to_numpy(), rules["size_expected_count"].to_numpy()
        p_value = compute_poisson_tail(count, expected_count)
        return is_weak(count, expected_count, p_value, max_p_values[indices], self.tolerance)

    def _list_general_rules(self, rules: pa.RecordBatch) -> pa.RecordBatch:
        ranks = RaggedArray.from_arrow(rules["ranks"])
        is_explained = self._find_explained_rules(rules, ranks)
        # These arrays have an element per member.
        rows = ranks.get_row_indices()
        is_consequent = expand_mask(ranks, rules["consequent_mask"].to_numpy())
        side_indices = 2 * rows + is_consequent
        is_droppable = ~is_explained[rows] & (np.bincount(side_indices)[side_indices] > 1)
        is_replaceable = self._find_replaceable_members(ranks, ~is_explained[rows])
        member_hashes = hash_ranks(ranks.values, self.salt)
        parent_hashes = hash_ranks(self.ranking.parent[ranks.values], self.salt)
        tie_breakers = self.node_hashes[ranks.values].view(np.int64) & TIE_BREAKER_MASK
        replacements = tie_breakers | ranks.get_positions()

        is_final = ~ranks.reduce_rows(np.logical_or, is_droppable | is_replaceable)
        blocks = [  # (member indices, generalizations, the differences that they make to a key)
            (
                np.flatnonzero(is_droppable),
                replacements[is_droppable] | DROP_FLAG,
                member_hashes[is_droppable],
            ),
            (
                np.flatnonzero(is_replaceable),
                replacements[is_replaceable],
                (member_hashes ^ parent_hashes)[is_replaceable],
            ),
            (
                ranks.offsets[:-1][is_final],
                np.where(is_explained[is_final], PARENT_RULE, NO_COVERING_RULE),
                np.zeros(is_final.sum(), np.int64),
            ),
        ]
        members, generalizations, key_differences = map(np.concatenate, zip(*blocks, strict=True))
        return self._build_batch(rules, side_indices[members], generalizations, key_differences)

    def _find_explained_rules(self, rules: pa.RecordBatch, ranks: RaggedArray) -> np.ndarray:
        from hierarules_spark.itemsets.generalization import ALL_MEMBERS, generalize_itemsets  # imports Numba

        expected_count = rules["taxonomy_expected_count"].to_numpy(zero_copy_only=False)  # NaN if no parent
        bound = compute_excess_bound(expected_count, self.tolerance, sqrt=np.sqrt, maximum=np.maximum)
        is_explained = rules["count"].to_numpy() <= bound
        rows = np.flatnonzero(is_explained)
        consequent_masks = rules["consequent_mask"].to_numpy()[rows]
        parents = generalize_itemsets(
            ranks, rows, self.ranking, parent_mask=ALL_MEMBERS, consequent_mask=consequent_masks
        )
        is_explained[rows] = parents.consequent_mask != 0
        return is_explained

    def _find_replaceable_members(self, ranks: RaggedArray, is_tested: np.ndarray) -> np.ndarray:
        """Return whether each member `is_tested` and has a parent that is not an ancestor of another member.

        Such an ancestor would make the sides overlap or, on the member's own side, amount to dropping it.
        """
        from hierarules_spark.itemsets.generalization import generalize_itemsets

        is_replaceable = is_tested & (self.ranking.parent[ranks.values] >= 0)
        rows, positions = ranks.get_row_indices()[is_replaceable], ranks.get_positions()[is_replaceable]
        replaced = generalize_itemsets(ranks, rows, self.ranking, parent_mask=1 << positions).ranks
        is_replaceable[is_replaceable.copy()] = replaced.get_sizes() == ranks.get_sizes()[rows]
        return is_replaceable

    def _build_batch(
        self,
        rules: pa.RecordBatch,
        side_indices: np.ndarray,
        generalizations: np.ndarray,
        key_differences: np.ndarray,
    ) -> pa.RecordBatch:
        """Return the output rows. A side index is 2 * the index in `rules`, plus 1 for the consequent."""

        def take_sides(*side_columns: np.ndarray) -> np.ndarray:
            return np.column_stack(side_columns).ravel()[side_indices]

        rows = side_indices // 2
        keys, antecedent_keys = rules["key"].to_numpy(), rules["antecedent_key"].to_numpy()
        arrays = [
            *(rules[name].take(rows) for name in _RULE_COLUMNS),
            generalizations,
            keys[rows] ^ key_differences,
            take_sides(antecedent_keys, keys ^ antecedent_keys) ^ key_differences,
            *(
                take_sides(*(rules[f"{side}_count_{band}"].to_numpy() for side in _SIDES))
                for band in range(self.ranking.band_count)
            ),
        ]
        return pa.record_batch(arrays, self.output_columns)
