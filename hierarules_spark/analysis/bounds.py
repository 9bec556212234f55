"""The bounds on measures. `scripts/stubs` generates `bounds.pyi` from the names in `__all__`."""

from hierarules_spark.affinities.schema import AFFINITY_MEASURES
from hierarules_spark.analysis.bound_options import create_bounds_class
from hierarules_spark.config.filters import RuleFilter
from hierarules_spark.rules.measures import RULE_MEASURES

__all__ = ["AffinityBounds", "Bounds"]

# `RuleFilter` declares the thresholds that mining also accepts, such as `min_lift`.
Bounds = create_bounds_class("Bounds", RULE_MEASURES, module_name=__name__, skip=RuleFilter.get_options())
AffinityBounds = create_bounds_class("AffinityBounds", AFFINITY_MEASURES, module_name=__name__)
