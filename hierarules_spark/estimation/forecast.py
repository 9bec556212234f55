"""The return value of `estimate`, and its printed form."""

from dataclasses import dataclass

from hierarules_spark.common.formatting import format_count, format_percent, format_table


@dataclass(frozen=True)
class Forecast:
    """The estimated result size at one support threshold."""

    min_support: float | None
    min_count: int | None
    itemsets: int  # rows of the `itemsets` table
    searched_itemsets: int  # including unreported itemsets whose counts the measures need
    candidate_rules: int
    rules: int
    fits: bool  # none of `searched_itemsets`, `candidate_rules` and `affinity_pairs` exceeds `max_results`
    is_lower_bound: bool  # the traversal stopped at `MAX_ESTIMATED_ITEMSETS`
    is_undersampled: bool  # the sample has too few baskets for this threshold


@dataclass(frozen=True, repr=False)
class Estimate:
    """`forecasts` is in ascending order of support. `chosen` is its element for the requested settings."""

    chosen: Forecast
    forecasts: tuple[Forecast, ...]
    baskets: int
    sampled_baskets: int
    max_results: int
    affinity_pairs: int | None = None  # that pass the test, at any support; None without `review`

    def __repr__(self) -> str:
        header = ["support", "itemsets", "candidate rules", "rules", ""]
        table = format_table(header, [self._format_row(forecast) for forecast in self.forecasts])
        sample_size = format_count(self.baskets, "basket")
        if self.sampled_baskets < self.baskets:
            sample_size = f"{self.sampled_baskets:,} of {sample_size}"
        lines = [f"Estimated from {sample_size}.", "", *table, ""]
        if self.affinity_pairs is not None and self.affinity_pairs <= self.max_results:
            lines.append(f"Pairs that pass the test of affinities, at any support: {self.affinity_pairs:,}.")
        lines.append(self._format_limit_message())
        if any(forecast.is_undersampled for forecast in self.forecasts):
            lines.append(
                "Rough: the sample is too small for that support, so the counts tend to be too high."
            )
        return "\n".join(lines)

    def _format_row(self, forecast: Forecast) -> list[str]:
        counts = (forecast.itemsets, forecast.candidate_rules, forecast.rules)
        prefix = "over " if forecast.is_lower_bound else ""
        flags = {
            "chosen": forecast is self.chosen,
            "too large": not forecast.fits,
            "rough": forecast.is_undersampled,
        }
        return [
            _format_support(forecast),
            *(prefix + _format_approximate_count(count) for count in counts),
            ", ".join(label for label, is_set in flags.items() if is_set),
        ]

    def _format_limit_message(self) -> str:
        limit = f"max_results ({self.max_results:,})"
        if self.chosen.fits:
            return f"The job should stay within {limit}."
        if (self.affinity_pairs or 0) > self.max_results:
            return (
                f"The job would fail: more pairs than {limit} pass the test of affinities. "
                "Raise --affinity-min-count or --tolerance."
            )
        higher_supports = self.forecasts[self.forecasts.index(self.chosen) :]
        support_hint = next(
            (f" to {_format_support(forecast)}" for forecast in higher_supports if forecast.fits), ""
        )
        if self.chosen.searched_itemsets > self.max_results:
            result_type, size_flags = "itemsets", "--max-items"
        else:
            result_type, size_flags = "candidate rules", "--max-items or --max-consequent"
        return (
            f"The job would fail: it has more {result_type} than {limit}. Raise the support{support_hint}, "
            f"lower {size_flags}, or exclude oversized baskets with --max-basket-size."
        )


def _format_support(forecast: Forecast) -> str:
    thresholds = [format_percent(forecast.min_support)] if forecast.min_support else []
    if forecast.min_count:
        thresholds.append(format_count(forecast.min_count, "basket"))
    return " and ".join(thresholds)


def _format_approximate_count(count: int) -> str:
    """Format `count` with two significant digits, the precision of an estimate."""
    return f"{float(f'{count:.2g}'):,.0f}" if count < 1e12 else f"{count:.1e}"
