"""The fraction of baskets that get a recommendation."""

from dataclasses import dataclass
from typing import Self

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from hierarules_spark.common.formatting import format_count, format_percent
from hierarules_spark.spark.errors import translate_errors


@dataclass(frozen=True)
class Coverage:
    """The number of baskets, and the number of those with at least one recommendation."""

    basket_count: int
    covered_basket_count: int

    @classmethod
    def from_scores(cls, scores: DataFrame) -> Self:
        """Count the baskets in the output of `score_baskets`."""
        rank = F.col("rank")
        with translate_errors():
            counts = scores.select(F.count_if(rank.isNull() | (rank == 1)), F.count_if(rank == 1))
            return cls(*counts.collect()[0])

    @property
    def share(self) -> float:
        """`covered_basket_count` / `basket_count`, or 0 if there are no baskets."""
        return self.covered_basket_count / max(self.basket_count, 1)

    def __str__(self) -> str:
        return (
            f"{self.covered_basket_count:,} of {format_count(self.basket_count, 'basket')} "
            f"({format_percent(self.share)}) got a recommendation."
        )
