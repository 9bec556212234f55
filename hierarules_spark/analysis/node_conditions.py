"""SQL conditions that select rows by the masks of node constraints, and by segment."""

from collections.abc import Sequence

import numpy as np

from hierarules_spark.analysis.run import Run
from hierarules_spark.common.sql import format_in


def build_membership_conditions(
    run: Run, label_expressions: Sequence[str], mask: np.ndarray, candidate_mask: np.ndarray
) -> list[str]:
    """Return, for each of `label_expressions`, the condition that its node is in `mask`.

    The node must be in `candidate_mask`. The condition is not true for a null label.
    """
    # Both engines turn a long IN list into a hash look-up, except inside a lambda function.
    is_complement = bool((mask & candidate_mask).sum() > (~mask & candidate_mask).sum())
    labels = run.nodes["item"].filter((mask ^ is_complement) & candidate_mask).to_pylist()
    conditions = [format_in(expression, labels) for expression in label_expressions]
    if not is_complement:
        return conditions
    return [
        f"({expression} IS NOT NULL AND NOT ({condition}))"
        for expression, condition in zip(label_expressions, conditions, strict=True)
    ]


def build_segment_conditions(run: Run, segments: Sequence[str]) -> list[str]:
    """Return the condition that a row is in one of `segments`, or no condition if `segments` is empty."""
    return [format_in("segment", map(run.find_segment, segments))] if segments else []
