"""Worker code that turns the pairs that pass the test into rows of the `affinities` table."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.affinities.hierarchy import Hierarchy
from hierarules_spark.affinities.schema import (
    AFFINITY_MEASURES,
    AFFINITY_SCHEMA,
    COMPLEMENT,
    FOLDED_PAIR_TYPE,
    SUBSTITUTE,
)
from hierarules_spark.affinities.significance import compute_evidence, compute_p_values
from hierarules_spark.arrays.hashing import mix_hash
from hierarules_spark.arrays.ragged import RaggedArray, compute_offsets
from hierarules_spark.baskets.key_runs import split_at_key_boundaries
from hierarules_spark.config.settings import Settings
from hierarules_spark.taxonomy.masks import ConstraintMasks

UNIT_COLUMNS = ["segment", "unit"]
_BATCH_PAIR_COUNT = 100_000

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class TableBuilder:
    """A `mapInArrow` function from rows of `PAIR_SCHEMA` sorted by `UNIT_COLUMNS` to the table's rows."""

    hierarchy: Hierarchy
    labels: pa.Array  # this and the next three fields are indexed by rank
    levels: pa.Array
    node_hashes: np.ndarray
    masks: ConstraintMasks
    segments: pa.Array  # this and the next field are indexed by segment
    basket_counts: np.ndarray
    settings: Settings

    def __call__(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for table, unit_offsets in split_at_key_boundaries(batches, UNIT_COLUMNS, _BATCH_PAIR_COUNT):
            pairs = self._select_pairs(
                {name: table[name].to_numpy() for name in table.column_names}, unit_offsets
            )
            yield self._build_rows(pairs)

    def _select_pairs(self, pairs: Columns, unit_offsets: np.ndarray) -> Columns:
        """Return `pairs` in visiting order, with `evidence`, `hash` and the fields of `Selection`."""
        from hierarules_spark.affinities.selection import TestedPairs, select_pairs  # imports Numba

        rank_a, rank_b, depths = pairs["rank_a"], pairs["rank_b"], self.hierarchy.ancestors.get_sizes()
        evidence = compute_evidence(pairs["count"], pairs["expected_count"])
        hashes = mix_hash(
            self.node_hashes[rank_a] + self.node_hashes[rank_b]
        )  # stored, so it must not change
        units = np.repeat(unit_offsets[:-1], np.diff(unit_offsets))
        order = np.lexsort((hashes, depths[rank_a] + depths[rank_b], -evidence, units))
        pairs = _take_rows(pairs | {"evidence": evidence, "hash": hashes}, order)
        tested_pairs = TestedPairs(
            ranks_a=pairs["rank_a"].astype(np.int64),
            ranks_b=pairs["rank_b"].astype(np.int64),
            counts=pairs["count"],
            expected_counts=pairs["expected_count"],
            limits=pairs["limit"],
            directions=np.where(pairs["is_complement"], 1, -1),
        )
        return pairs | select_pairs(tested_pairs, unit_offsets.copy(), self.hierarchy.ancestors)._asdict()

    def _build_rows(self, pairs: Columns) -> pa.RecordBatch:
        is_kept = pairs["covering_pairs"] == np.arange(len(pairs["count"]))
        members = np.column_stack([pairs["rank_a"], pairs["rank_b"]]).ravel()
        is_row = is_kept & self.masks.is_reported(RaggedArray(np.arange(0, len(members) + 1, 2), members))
        rows = _take_rows(pairs, is_row)
        rank_a, rank_b, categories = rows["rank_a"], rows["rank_b"], self.hierarchy.categories
        refined_ids = _format_ids(pairs["hash"][rows["refined_pairs"]])
        columns = {
            "segment": self.segments.take(rows["segment"]),
            "affinity_id": _format_ids(rows["hash"]),
            "kind": pc.if_else(rows["is_complement"], COMPLEMENT, SUBSTITUTE),
            **self._describe_pairs(rows),
            "level_a": self.levels.take(rank_a),
            "level_b": self.levels.take(rank_b),
            **self._compute_measures(rows),
            "same_category": np.diff(categories[rank_a].multiply(categories[rank_b]).indptr) > 0,
            "refines": pc.if_else(rows["refined_pairs"] >= 0, refined_ids, None),
            "folded_pairs": self._list_folded_pairs(pairs, ~is_kept, is_row),
        }
        for name, measure in AFFINITY_MEASURES.items():
            if measure.required_setting and not getattr(self.settings, measure.required_setting):
                columns[name] = pa.nulls(len(rank_a), AFFINITY_SCHEMA.field(name).type)
        return pa.RecordBatch.from_pydict(columns, AFFINITY_SCHEMA)

    def _describe_pairs(self, pairs: Columns) -> dict[str, pa.Array]:
        """Return the fields of `FOLDED_PAIR_TYPE`, which are also columns of the table."""
        return {
            "item_a": self.labels.take(pairs["rank_a"]),
            "item_b": self.labels.take(pairs["rank_b"]),
            "count": pa.array(pairs["count"]),
            "expected_count": pa.array(pairs["expected_count"]),
            "predicted_count": pa.array(pairs["predicted_counts"]),
        }

    def _compute_measures(self, rows: Columns) -> dict[str, np.ndarray | pa.Array]:
        count, expected_count, is_complement = rows["count"], rows["expected_count"], rows["is_complement"]
        count_a, count_b = rows["count_a"].astype(float), rows["count_b"].astype(float)
        excess_value = (count - expected_count) / np.maximum(count, 1) * (rows["value_a"] + rows["value_b"])
        stored_names = ["count_a", "count_b", "customer_count", "evidence", "value_a", "value_b"]
        return {name: rows[name] for name in stored_names} | {
            "confidence": count / count_a,
            "reverse_confidence": count / count_b,
            "lift": count.astype(float) * self.basket_counts[rows["segment"]] / (count_a * count_b),
            "support_lift": pa.array(rows["support_lift"], from_pandas=True),  # NaN represents null
            "stratified_lift": count / expected_count,
            "p_value": compute_p_values(count, expected_count, is_complement),
            "excess_value": pa.array(excess_value, mask=~is_complement),
        }

    def _list_folded_pairs(self, pairs: Columns, is_folded: np.ndarray, is_row: np.ndarray) -> pa.ListArray:
        """Return, for each pair in the mask `is_row`, the pairs that it covers, by descending evidence."""
        covering_pairs = pairs["covering_pairs"]
        indices = np.flatnonzero(is_folded & is_row[covering_pairs])
        indices = indices[np.argsort(covering_pairs[indices], kind="stable")]
        fields = self._describe_pairs(_take_rows(pairs, indices))
        offsets = compute_offsets(np.bincount(covering_pairs[indices], minlength=len(is_row))[is_row])
        structs = pa.StructArray.from_arrays(list(fields.values()), fields=list(FOLDED_PAIR_TYPE))
        return pa.ListArray.from_arrays(offsets.astype(np.int32), structs)


def _take_rows(columns: Columns, indices: np.ndarray) -> Columns:
    return {name: column[indices] for name, column in columns.items()}


def _format_ids(hashes: np.ndarray) -> pa.Array:
    return pa.array([f"{value:016X}" for value in hashes.tolist()], pa.string())
