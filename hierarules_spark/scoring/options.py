"""The options of `recommend`, `coverage`, `evaluate` and `find_related_items`."""

from collections.abc import Mapping
from typing import Any

from hierarules_spark.analysis.affinity_query import AffinityQuery
from hierarules_spark.analysis.query import Query
from hierarules_spark.analysis.run import Run
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.filters import (
    CountOption,
    LimitOption,
    NamesOption,
    StringOption,
    TransactionFilter,
)
from hierarules_spark.config.options import Option, Options, parse_option
from hierarules_spark.config.parsers import (
    Names,
    allow_none,
    build_choice_parser,
    parse_comma_separated,
    parse_count,
    parse_limit,
    parse_names,
    parse_string,
)
from hierarules_spark.taxonomy.forms import Taxonomy, validate_taxonomy

SCORE_SQL = {"confidence": "confidence", "weighted_lift": "confidence * ln(lift)"}


class InputOptions(TransactionFilter):
    """The columns and row filters of new transactions. Unset columns default to the run's."""

    basket: Option[Names, tuple[str, ...] | None] = Option(
        None, parse_comma_separated, "the column or columns that identify a basket (default: the run's)"
    )
    item: StringOption = Option(None, parse_string, "the item column (default: the run's)")
    max_rules: CountOption = Option(2_000_000, parse_count, "maximum number of rules to index")
    taxonomy: Taxonomy | None = None  # takes precedence over the run's, for the nodes that it lists

    def __post_init__(self) -> None:
        super().__post_init__()
        validate_taxonomy(self.taxonomy)


class RecommendOptions(Query, InputOptions):
    """The input options and rule filters of `recommend`."""

    # `level`, `score` and `top` determine these.
    excluded_names = frozenset(
        {"sort", "ascending", "limit", "consequent_levels", "min_consequent", "max_consequent"}
    )

    # A column here, whereas `Query.segment` lists segment values.
    segment: StringOption = Option(None, parse_string, "the segment column (default: the run's)")  # type: ignore[assignment]
    top: CountOption = Option(5, parse_count, "maximum number of recommendations per basket")
    level: StringOption = Option(None, parse_string, "the level to recommend (default: the item level)")
    score: Option[str, str] = Option(
        "confidence",
        build_choice_parser(SCORE_SQL),
        "confidence (the default), or weighted_lift, which favours best-sellers less",
    )

    def to_query(self, level: str) -> Query:
        """Return the query for the rules, in every segment, whose consequent is one node of `level`."""
        return self.with_values(segment=(), consequent_levels=(level,), max_consequent=1)


class BasketSettings(Options):
    """The settings of a run that `evaluate` can override. Those that are not given are the run's."""

    customer: StringOption = Option(None, allow_none(parse_string), "the buyer column, or 'none'")
    adjust_for: Option[Names, tuple[str, ...] | None] = Option(
        None, allow_none(parse_comma_separated), "further columns that affinities control for, or 'none'"
    )
    value: StringOption = Option(None, allow_none(parse_string), "the revenue or margin column, or 'none'")
    drop: NamesOption = Option((), parse_names, "remove the rows of this node and its descendants")
    min_basket_size: LimitOption = Option(None, parse_count, "exclude baskets with fewer distinct items")
    max_basket_size: LimitOption = Option(None, parse_limit, "exclude baskets with more distinct items")


class EvaluateOptions(BasketSettings, InputOptions):
    """The options of `evaluate` that apply to either table."""

    by: StringOption = Option(None, parse_string, "a column whose values are measured separately")
    segment: NamesOption = Option(
        (), parse_names, "segments of the run, or else the column that contains them"
    )
    max_results: CountOption = Option(100_000_000, parse_count, "maximum number of rows in the result")


class RuleEvaluateOptions(EvaluateOptions, Query):
    """The options of `evaluate` for rules."""


class AffinityEvaluateOptions(EvaluateOptions, AffinityQuery):
    """The options of `evaluate` for affinities."""


EVALUATE_OPTIONS: dict[str, type[EvaluateOptions]] = {
    "rules": RuleEvaluateOptions,
    "affinities": AffinityEvaluateOptions,
}


def parse_evaluate_options(table: str, raw_values: Mapping[str, Any]) -> EvaluateOptions:
    """Parse `raw_values` with the filters of `table`."""
    return EVALUATE_OPTIONS[parse_option("table", table, build_choice_parser(EVALUATE_OPTIONS))].parse(
        raw_values
    )


class RelatedOptions(Options):
    """The options of `find_related_items`."""

    top: CountOption = Option(10, parse_count, "maximum number of related items per item")
    exclude: NamesOption = Option((), parse_names, "never recommend this node or its descendants")
    cross_category: Option[bool, bool | None] = AffinityQuery.get_options()["cross_category"].with_default(
        None
    )
    segment: NamesOption = Option((), parse_names, "only the items of this segment")


def validate_has_affinities(run: Run) -> None:
    if not run.settings.review:
        raise HierarulesError(
            "This run was mined without review, so it has no affinities. Mine again with `review=True`."
        )
    if run.record.affinity_rows is None:
        raise HierarulesError("This run was stored without affinities. Mine it again to find them.")
