"""Worker code that maps the measured pairs of each group of baskets to the selected affinities."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.scoring.evaluate_statistics import GroupCounts

# A column of `measure_pairs` -> its name for the rule `item_a ==> item_b`.
_RENAMED_COLUMNS = {
    "count_a": "antecedent_count",
    "count_b": "consequent_count",
    "value_a": "antecedent_value",
    "value_b": "consequent_value",
}


@dataclass(frozen=True)
class PairDecoder:
    """`pairs`, `segment_ids` and `is_complement` have an element per affinity."""

    pairs: np.ndarray  # its value of `pair` in the rows of `measure_pairs`
    segment_ids: np.ndarray
    is_complement: np.ndarray

    def decode_counts(self, rows: pa.Table) -> GroupCounts:
        """Look up each affinity in the `rows` of one group. A segment without rows has counts of 0."""
        row_keys = rows["segment"].to_numpy().astype(np.int64) << 32 | rows["pair"].to_numpy()
        rows = rows.take(
            pc.index_in(self.segment_ids.astype(np.int64) << 32 | self.pairs, pa.array(row_keys))
        )
        counts = {
            _RENAMED_COLUMNS.get(name, name): rows[name].fill_null(0).to_numpy() for name in rows.column_names
        }
        counts["expected_count"] = np.where(
            self.is_complement, counts["expected_count"], counts["substitute_expected_count"]
        )
        return counts
