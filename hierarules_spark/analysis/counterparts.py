"""Translating the findings of one run to the nodes of another, whose labels, taxonomy and constraints differ.

Workers import this module, so it imports `Run` only for type checking.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from hierarules_spark.analysis.compare_statistics import RULES
from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.taxonomy.constraints import has_node_constraints
from hierarules_spark.taxonomy.lookup import select_nodes
from hierarules_spark.taxonomy.masks import ConstraintMasks
from hierarules_spark.taxonomy.names import ITEM

if TYPE_CHECKING:
    from hierarules_spark.analysis.run import Run

COUNTERPART_COLUMNS = (
    "other_antecedent array<string>, other_consequent array<string>, other_items array<string>, "
    "other_min_node_count long"
)


@dataclass(frozen=True)
class Counterparts:
    """For each node of a run with at least `min_count` baskets, the node with the same key in another run.

    Every field is indexed by node, in the order of `other_labels`.
    """

    labels: pa.Array
    other_labels: pa.Array  # the empty string, which is not a valid label, if the other run lacks the node
    other_counts: np.ndarray
    is_comparable: np.ndarray  # whether `other_counts` is the node's count in the other run's baskets
    other_masks: ConstraintMasks
    other_ancestors: sparse.csr_matrix  # [node, ancestor]

    @classmethod
    def from_runs(cls, run: "Run", other_run: "Run", min_count: int) -> Self:
        nodes = run.nodes.filter(pc.field("count") >= min_count)
        other_indices = pc.index_in(nodes["key"], other_run.nodes["key"])
        order = pc.sort_indices(other_run.nodes["item"].take(other_indices).fill_null(""))
        nodes, other_indices = nodes.take(order), other_indices.take(order)
        other_nodes = other_run.nodes.take(other_indices)
        other_labels = other_nodes["item"].fill_null("").combine_chunks()
        other_rows = other_indices.fill_null(-1).to_numpy()
        is_comparable = _select_comparable_nodes(nodes, other_run, other_rows)
        return cls(
            labels=nodes["item"].combine_chunks(),
            other_labels=other_labels,
            other_counts=other_nodes["count"].fill_null(0).to_numpy(),
            is_comparable=is_comparable,
            other_masks=_build_other_masks(other_run, other_rows),
            other_ancestors=_build_ancestor_matrix(other_nodes["ancestors"], other_labels),
        )

    def translate_batches(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Keep the rows whose nodes the other run counts, and allows if the row is a rule.

        Append `COUNTERPART_COLUMNS`.
        """
        masks = self.other_masks
        for batch in batches:
            antecedent = self._build_membership_matrix(batch["antecedent"])
            consequent = self._build_membership_matrix(batch["consequent"])
            itemset = antecedent + consequent
            is_valid = ~(antecedent @ ~masks.antecedent) & ~(consequent @ ~masks.consequent)
            is_valid &= itemset @ masks.involved
            is_valid |= np.array(pc.not_equal(batch["table"], RULES))
            is_valid &= ~(itemset @ ~self.is_comparable)
            is_valid &= (itemset @ self.other_ancestors).multiply(itemset).getnnz(axis=1) == 0
            min_node_counts = RaggedArray(itemset.indptr, itemset.indices).reduce_rows(
                np.minimum, self.other_counts[itemset.indices]
            )
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            for name, matrix in {
                "antecedent": antecedent,
                "consequent": consequent,
                "items": itemset,
            }.items():
                labels = self.other_labels.take(matrix.sorted_indices().indices)
                columns[f"other_{name}"] = pa.ListArray.from_arrays(matrix.indptr, labels)
            columns["other_min_node_count"] = min_node_counts
            yield pa.RecordBatch.from_pydict(columns).filter(is_valid)

    def _build_membership_matrix(self, label_lists: pa.ListArray) -> sparse.csr_matrix:
        """Return the boolean matrix [rule, node] of the nodes in `label_lists`."""
        node_indices = pc.index_in(label_lists.flatten(), self.labels).to_numpy().copy()
        offsets = compute_offsets(label_lists.value_lengths().to_numpy())
        values = np.ones(len(node_indices), bool)
        return sparse.csr_matrix((values, node_indices, offsets), shape=(len(label_lists), len(self.labels)))


def _select_comparable_nodes(nodes: pa.Table, other_run: "Run", other_rows: np.ndarray) -> np.ndarray:
    """Return whether `other_run` counts each of `nodes`. `other_rows` is -1 for one that it lacks."""
    settings, other_nodes = other_run.settings, other_run.nodes
    # An item that the other run lacks has count 0 there. The count of a category that it lacks is unknown.
    has_zero_count = np.array(pc.starts_with(nodes["key"], f"{ITEM}:"))
    has_zero_count &= ~np.array(pc.is_in(nodes["item"], pc.list_flatten(nodes["ancestors"])))
    has_zero_count &= ~np.array(pc.is_in(nodes["code"], other_nodes["code"]))
    is_dropped = select_nodes(other_nodes, settings.drop, setting="drop", ignore_case=settings.ignore_case)
    return np.where(other_rows < 0, has_zero_count, ~is_dropped[other_rows])


def _build_other_masks(other_run: "Run", other_rows: np.ndarray) -> ConstraintMasks:
    """Return where `other_run` allows each node. Whether one that it lacks meets a constraint is unknown."""
    masks = vars(other_run.resolve_constraints(other_run.settings)).values()
    is_unconstrained = not has_node_constraints(other_run.settings)
    return ConstraintMasks(*(np.where(other_rows < 0, is_unconstrained, mask[other_rows]) for mask in masks))


def _build_ancestor_matrix(ancestor_lists: pa.ChunkedArray, labels: pa.Array) -> sparse.csr_matrix:
    """Return the boolean matrix [node, ancestor], omitting the ancestors that are not in `labels`."""
    ancestor_indices = pc.index_in(pc.list_flatten(ancestor_lists), labels)
    rows = pc.list_parent_indices(ancestor_lists).filter(ancestor_indices.is_valid()).to_numpy()
    columns = ancestor_indices.drop_null().to_numpy()
    return sparse.csr_matrix((np.ones(len(rows), bool), (rows, columns)), shape=(len(labels), len(labels)))
