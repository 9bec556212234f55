"""Worker code that labels reviewed rules: it adds the p-value, and the covering rule's id and text."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hierarules_spark.arrays.ragged import RaggedArray
from hierarules_spark.fpgrowth.ranking import Ranking
from hierarules_spark.rules.generalizations import DROP_FLAG, NO_COVERING_RULE, PARENT_RULE, POSITION_MASK
from hierarules_spark.rules.labels import Labeler, get_columns
from hierarules_spark.rules.significance import compute_poisson_tail


@dataclass(frozen=True)
class ReviewLabeler:
    labeler: Labeler
    ranking: Ranking

    def label_rules(self, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """Append `p_value`, `covering_rule_hash` and `covered_by_rule`, then apply `Labeler.label_rules`."""
        return self.labeler.label_rules(map(self._add_review_columns, batches))

    def _add_review_columns(self, rules: pa.RecordBatch) -> pa.RecordBatch:
        from hierarules_spark.itemsets.generalization import ALL_MEMBERS, generalize_itemsets  # imports Numba

        generalizations = rules["generalization"].fill_null(NO_COVERING_RULE).to_numpy()
        is_covered = generalizations != NO_COVERING_RULE
        rows, generalizations = np.flatnonzero(is_covered), generalizations[is_covered]
        is_parent_rule = generalizations == PARENT_RULE
        is_drop = ~is_parent_rule & (generalizations & DROP_FLAG != 0)
        member_masks = np.where(is_parent_rule, ALL_MEMBERS, 1 << (generalizations & POSITION_MASK))
        covering_rules = generalize_itemsets(
            RaggedArray.from_arrow(rules["ranks"]),
            rows,
            self.ranking,
            parent_mask=member_masks * ~is_drop,
            drop_mask=member_masks * is_drop,
            consequent_mask=rules["consequent_mask"].to_numpy()[rows],
        )
        labeled = self.labeler.build_rule_columns(*covering_rules)
        indices = pa.array(np.cumsum(is_covered) - 1, mask=~is_covered)
        added_columns = {
            "p_value": compute_poisson_tail(
                rules["count"].to_numpy(), rules["size_expected_count"].to_numpy()
            ),
            "covering_rule_hash": labeled["rule_hash"].take(indices),
            "covered_by_rule": labeled["rule"].take(indices),
        }
        return pa.RecordBatch.from_pydict(get_columns(rules) | added_columns)
