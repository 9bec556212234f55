"""Worker code that converts ranks to labels and rule ids."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.arrays.hashing import mix_hash
from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets


@dataclass(frozen=True)
class Labeler:
    """Functions for `mapInArrow` that replace ranks by labels and pass the other columns through."""

    labels: pa.Array  # of the frequent nodes, sorted
    label_indices: np.ndarray  # per rank: an index into `labels`
    node_hashes: np.ndarray  # per rank: the hash of the node's key
    segments: pa.Array
    segment_indices: np.ndarray  # per rank: an index into `segments`

    def label_itemsets(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Remove `ranks`, and append `segment` and `items`."""
        for batch in batches:
            columns = get_columns(batch)
            ranks = RaggedArray.from_arrow(columns.pop("ranks"))
            columns["segment"] = self._get_segments(ranks)
            columns["items"] = self._get_labels(ranks, np.ones(len(ranks.values), bool))
            yield pa.RecordBatch.from_pydict(columns)

    def label_rules(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Remove `ranks` and `consequent_mask`, and append `segment` and `build_rule_columns`."""
        for batch in batches:
            columns = get_columns(batch)
            ranks = RaggedArray.from_arrow(columns.pop("ranks"))
            columns["segment"] = self._get_segments(ranks)
            columns |= self.build_rule_columns(ranks, columns.pop("consequent_mask").to_numpy())
            yield pa.RecordBatch.from_pydict(columns)

    def build_rule_columns(self, ranks: RaggedArray, consequent_masks: np.ndarray) -> dict[str, pa.Array]:
        """Return `rule_hash`, `antecedent`, `consequent` and `rule`."""
        is_consequent = expand_mask(ranks, consequent_masks)
        sides = {
            "antecedent": self._get_labels(ranks, ~is_consequent),
            "consequent": self._get_labels(ranks, is_consequent),
        }
        side_strings = (pc.binary_join(labels, " & ") for labels in sides.values())
        return {
            "rule_hash": pa.array(compute_rule_hashes(ranks, is_consequent, self.node_hashes)),
            **sides,
            "rule": pc.binary_join_element_wise(*side_strings, " ==> "),
        }

    def _get_segments(self, ranks: RaggedArray) -> pa.Array:
        return self.segments.take(self.segment_indices[ranks.values[ranks.offsets[:-1]]])

    def _get_labels(self, ranks: RaggedArray, is_selected: np.ndarray) -> pa.ListArray:
        """Return, for each row of `ranks`, the sorted labels of the members for which `is_selected`."""
        row_indices = ranks.get_row_indices()[is_selected]
        sort_keys = row_indices << 32 | self.label_indices[ranks.values[is_selected]]
        label_indices = np.sort(sort_keys) & 0xFFFFFFFF
        offsets = compute_offsets(np.bincount(row_indices, minlength=len(ranks.offsets) - 1))
        return pa.ListArray.from_arrays(offsets.astype(np.int32), self.labels.take(label_indices))


def get_columns(batch: pa.RecordBatch) -> dict[str, pa.Array]:
    return dict(zip(batch.schema.names, batch.columns, strict=True))


def expand_mask(ranks: RaggedArray, mask: np.ndarray) -> np.ndarray:
    """Return, for each element of `ranks.values`, whether its bit is set in its row's `mask`."""
    return np.repeat(mask, ranks.get_sizes()) >> ranks.get_positions() & 1 == 1


def hash_node_keys(keys: list[str]) -> np.ndarray:
    digests = (hashlib.blake2b(key.encode(), digest_size=8).digest() for key in keys)
    return np.frombuffer(b"".join(digests), "<u8")


def compute_rule_hashes(ranks: RaggedArray, is_consequent: np.ndarray, node_hashes: np.ndarray) -> np.ndarray:
    """Return `rule_id` as an integer. It depends only on each side's node keys, and must never change."""
    member_hashes = np.where(is_consequent, mix_hash(node_hashes)[ranks.values], node_hashes[ranks.values])
    return mix_hash(ranks.reduce_rows(np.add, member_hashes)).view(np.int64)
