"""Resolving node constraints to masks, for both mining and `query`."""

import numpy as np
import pyarrow as pa

from hierarules_spark.config.filters import RuleFilter
from hierarules_spark.taxonomy.lookup import select_levels, select_nodes
from hierarules_spark.taxonomy.masks import ConstraintMasks

NODE_CONSTRAINTS = (
    "antecedent",
    "consequent",
    "involving",
    "exclude",
    "only_levels",
    "antecedent_levels",
    "consequent_levels",
)


def has_node_constraints(rule_filter: RuleFilter) -> bool:
    return any(getattr(rule_filter, name) for name in NODE_CONSTRAINTS)


def build_constraint_masks(items: pa.Table, rule_filter: RuleFilter, *, ignore_case: bool) -> ConstraintMasks:
    """Resolve the constraints of `rule_filter` against `items`, which has the columns of `Nodes.table`."""

    def build_mask(setting: str, default: bool = True) -> np.ndarray:
        if not (names := getattr(rule_filter, setting)):
            return np.full(len(items), default)
        if setting.endswith("_levels"):
            return select_levels(items, names, setting=setting)
        return select_nodes(items, names, setting=setting, ignore_case=ignore_case, exact=rule_filter.exact)

    either_side = build_mask("only_levels") & ~build_mask("exclude", default=False)
    return ConstraintMasks(
        antecedent=either_side & build_mask("antecedent") & build_mask("antecedent_levels"),
        consequent=either_side & build_mask("consequent") & build_mask("consequent_levels"),
        involved=build_mask("involving"),
    )
