"""The index that is sent to every Spark task, and that turns batches of baskets into recommendations."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.scoring.lists import (
    build_membership_matrix,
    combine_strings,
    encode_lists,
    find_indices,
)
from hierarules_spark.scoring.trie import build_trie, group_by_state
from hierarules_spark.taxonomy.graph import Graph
from hierarules_spark.taxonomy.names import match_names

RULE_COLUMNS = ("segment", "rule_id", "antecedent", "consequent", "count", "score")
RECOMMENDATION_SCHEMA = pa.schema(
    {
        "rank": pa.int32(),
        "item": pa.string(),
        "score": pa.float64(),
        "rule": pa.string(),
        "item_code": pa.string(),
        "rule_id": pa.string(),
    }
)
_RULE_ORDER = [
    ("score", "descending"),
    ("count", "descending"),
    ("antecedent_size", "ascending"),
    ("consequent_label", "ascending"),
    ("rule_id", "ascending"),
]
_MAX_OUTPUT_BATCH_ROWS = 100_000


class RuleIndex:
    """An index of `rules`, which have `RULE_COLUMNS` and one consequent each.

    Of the run's `nodes`, it stores only those that occur in a rule. `graph` is that of `build_run_graph`.
    """

    def __init__(
        self,
        rules: pa.Table,
        nodes: pa.Table,
        graph: Graph,
        *,
        segments: Sequence[str],
        top: int,
        ignore_case: bool,
    ) -> None:
        rules = rules.append_column("antecedent_size", pc.list_value_length(rules["antecedent"]))
        rules = rules.append_column("consequent_label", pc.list_flatten(rules["consequent"]))
        rules = rules.sort_by(_RULE_ORDER)
        in_antecedent = pc.is_in(nodes["item"], pc.list_flatten(rules["antecedent"]).unique())
        in_consequent = pc.is_in(nodes["item"], rules["consequent_label"].unique())
        node_ids = np.flatnonzero(pc.or_(in_antecedent, in_consequent))

        closure = graph.ancestors + sparse.identity(len(graph.key), bool, "csr")
        self._item_codes = graph.code.take(graph.item_node_ids)
        self._item_nodes = closure[graph.item_node_ids][:, node_ids]  # [item, node of a rule]
        self._ignore_case = ignore_case
        self._node_labels = combine_strings(nodes["item"].take(node_ids))
        self._node_codes = combine_strings(nodes["code"].take(node_ids))
        self._segments = pa.array(segments, pa.string())
        self._scores = rules["score"].to_numpy()
        self._rule_ids = combine_strings(rules["rule_id"])
        self._antecedents = encode_lists(rules["antecedent"], self._node_labels)
        self._consequents = find_indices(rules["consequent_label"], self._node_labels)
        segment_ids = find_indices(rules["segment"], self._segments)
        self._trie, states = build_trie(self._antecedents, segment_ids, len(segments))
        self._rules_by_state = group_by_state(self._trie, states)
        self._top = max(min(top, len(np.unique(self._consequents))), 1)

    def score_batches(
        self, batches: Iterable[pa.RecordBatch], *, id_columns: Sequence[str]
    ) -> Iterator[pa.RecordBatch]:
        """Yield `id_columns` and the columns of `RECOMMENDATION_SCHEMA` for batches of baskets.

        The batches have a row per basket, with the columns `segment`, `codes` and `id_columns`.
        """
        slice_size = max(_MAX_OUTPUT_BATCH_ROWS // self._top, 1)
        for batch in batches:
            for offset in range(0, batch.num_rows, slice_size):
                yield self._score_batch(batch.slice(offset, slice_size), id_columns)

    def _score_batch(self, baskets: pa.RecordBatch, id_columns: Sequence[str]) -> pa.RecordBatch:
        from hierarules_spark.scoring.kernel import find_best_rules  # only workers import Numba

        best_rules = find_best_rules(
            self._trie,
            self._rules_by_state,
            self._consequents,
            self._encode_baskets(baskets["codes"]),
            match_names(baskets["segment"], self._segments, ignore_case=self._ignore_case),
            len(self._node_labels),
            self._top,
        )
        is_output_row = best_rules >= 0
        is_output_row[:, 0] = True  # a basket without recommendations keeps one row, of nulls
        basket_indices, rank_indices = np.nonzero(is_output_row)
        rule_indices = best_rules[basket_indices, rank_indices]
        is_null = rule_indices < 0
        # Each distinct rule is formatted once, however many baskets it matches.
        distinct_rules, inverse_indices = np.unique(rule_indices[~is_null], return_inverse=True)
        rule_indices[~is_null] = inverse_indices
        take_indices = pa.array(rule_indices, mask=is_null)
        columns = [
            *(baskets[name].take(basket_indices) for name in id_columns),
            pa.array(rank_indices + 1, pa.int32(), mask=is_null),
            *(column.take(take_indices) for column in self._build_rule_columns(distinct_rules)),
        ]
        return pa.RecordBatch.from_arrays(columns, [*id_columns, *RECOMMENDATION_SCHEMA.names])

    def _encode_baskets(self, code_lists: pa.ListArray) -> RaggedArray:
        """Return each basket's distinct indices into `_node_labels`. Unknown codes are ignored."""
        item_indices = match_names(code_lists.flatten(), self._item_codes, ignore_case=self._ignore_case)
        items = RaggedArray(compute_offsets(code_lists.value_lengths().to_numpy()), item_indices)
        nodes = build_membership_matrix(items, len(self._item_codes)) @ self._item_nodes
        return RaggedArray.from_arrays(nodes.indptr, nodes.indices)

    def _build_rule_columns(self, rule_indices: np.ndarray) -> list[pa.Array]:
        """Return the columns of `RECOMMENDATION_SCHEMA` after `rank`, with a row per rule."""
        antecedents = self._antecedents.to_arrow().take(rule_indices)
        antecedent_labels = pa.ListArray.from_arrays(
            antecedents.offsets, self._node_labels.take(antecedents.flatten())
        )
        consequents = self._consequents[rule_indices]
        consequent_labels = self._node_labels.take(consequents)
        return [
            consequent_labels,
            pa.array(self._scores[rule_indices]),
            pc.binary_join_element_wise(pc.binary_join(antecedent_labels, " & "), consequent_labels, " ==> "),
            self._node_codes.take(consequents),
            self._rule_ids.take(rule_indices),
        ]
