"""A finished run, returned by `mine` or loaded from its tables."""

import os
from typing import Any, Self

from pyspark.sql import DataFrame, SparkSession

from hierarules_spark.analysis.affinity_query import AffinityQuery, build_affinity_sql
from hierarules_spark.analysis.compare import compare
from hierarules_spark.analysis.explain import explain
from hierarules_spark.analysis.itemset_query import ItemsetQuery, build_itemset_sql
from hierarules_spark.analysis.query import Query, build_rule_sql
from hierarules_spark.analysis.sas import SasTables, to_sas
from hierarules_spark.analysis.spark_run import SparkRun
from hierarules_spark.analysis.summary import summarize
from hierarules_spark.api.notebook import render_summary, show_notebook_progress
from hierarules_spark.common.progress import logger
from hierarules_spark.config.options import accept_options
from hierarules_spark.config.parsers import Names
from hierarules_spark.scoring.coverage import Coverage
from hierarules_spark.scoring.options import RecommendOptions, RelatedOptions, parse_evaluate_options
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.spark.frames import Table, to_spark_frame
from hierarules_spark.spark.materializer import Materializer
from hierarules_spark.storage.loading import load_run
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.publishing import publish_run
from hierarules_spark.storage.runs_table import DATA_TABLES
from hierarules_spark.storage.spark_engine import SparkEngine


class Result(SparkRun):
    """The `items`, `itemsets`, `rules` and `affinities` of a run as Spark DataFrames, and their operations.

    Methods that need Numba or Jinja import them when called, as both are slow to import.
    """

    materializer: Materializer | None = None
    _has_materialized_tables = False

    def write(self, location: str | os.PathLike[str], run: str = "default") -> None:
        """Write the Delta tables to a directory, a URI or `table:catalog.schema`, replacing the named run."""
        frames = {name: getattr(self, name) for name in DATA_TABLES}
        with show_notebook_progress(), translate_errors():
            logger.info("Writing tables")
            publish_run(self.spark, Location.parse(location), run, frames, self.record)

    @accept_options(Query)
    def query(self, query: Query) -> DataFrame:
        """Return the rules that satisfy constraints and thresholds, sorted.

        For example, `query(consequent="Cake", min_confidence=0.7, min_support=0.01, limit=10)`.
        """
        return self._bind_lifetime(self.to_frame(build_rule_sql(self, query)))

    @accept_options(AffinityQuery)
    def query_affinities(self, query: AffinityQuery) -> DataFrame:
        """Return the complements and substitutes that satisfy constraints and bounds, sorted.

        For example, `query_affinities(involving="Cheese", kind="complement", cross_category=True, limit=10)`.
        """
        return self._bind_lifetime(self.to_frame(build_affinity_sql(self, query)))

    @accept_options(ItemsetQuery)
    def query_itemsets(self, query: ItemsetQuery) -> DataFrame:
        """Return the itemsets, or only the closed or maximal ones, the most frequent first."""
        return self._bind_lifetime(self.to_frame(build_itemset_sql(self, query)))

    def explain(self, antecedent: Names, consequent: Names, segment: str | int | None = None) -> str:
        """Return a rule's calculation and the reason for its verdict, or why the run lacks the rule.

        With one node on each side, it also explains the pair as an affinity.
        """
        return explain(self, antecedent, consequent, segment)

    def compare(
        self,
        other: SparkRun | None = None,
        *,
        segment: str | None = None,
        other_segment: str | None = None,
        table: Names = (),
        detailed: bool = False,
    ) -> DataFrame:
        """Return the changes from `other` or `other_segment`: those in association, and then those in sales.

        `table` limits them to "affinities", "rules" or "items". `detailed` lists every significant row.
        """
        for run in (self, other):
            if isinstance(run, Result):
                run._materialize_tables()
        return compare(self, other, segment, other_segment, table, detailed)

    def evaluate(
        self, lines: Table, table: str = "rules", by: str | None = None, **filters: Any
    ) -> DataFrame:
        """Measure the "rules" or "affinities" of this run on the transactions `lines`, per value of `by`.

        `filters` are those of `query` or `query_affinities`, the columns and row filters of `recommend`, and
        `customer`, `adjust_for`, `value`, `drop` and the basket sizes, which default to the run's.
        """
        from hierarules_spark.scoring.evaluate import evaluate

        options = parse_evaluate_options(table, {"by": by, **filters})
        self.materializer = self.materializer or Materializer(self.spark, self.settings.scratch_schema)
        return self._bind_lifetime(
            evaluate(self, to_spark_frame(lines, self.spark), options, self.materializer)
        )

    @accept_options(RelatedOptions)
    def find_related_items(self, options: RelatedOptions) -> DataFrame:
        """Return up to `top` items that are frequently bought together with each sold item."""
        from hierarules_spark.scoring.related import find_related_items

        return self._bind_lifetime(find_related_items(self, options))

    @accept_options(RecommendOptions)
    def recommend(self, lines: Table, options: RecommendOptions) -> DataFrame:
        """Return up to `top` recommendations for each basket of the transactions `lines`.

        For example, `recommend(lines, basket="basket_id", item="product_id", top=5, level="category")`.
        """
        from hierarules_spark.scoring.recommend import score_baskets, select_recommendations

        return select_recommendations(score_baskets(self, to_spark_frame(lines, self.spark), options))

    @accept_options(RecommendOptions)
    def coverage(self, lines: Table, options: RecommendOptions) -> Coverage:
        """Count the baskets that get a recommendation from `recommend` with the same arguments."""
        from hierarules_spark.scoring.recommend import score_baskets

        return Coverage.from_scores(score_baskets(self, to_spark_frame(lines, self.spark), options))

    def to_sas(self) -> SasTables:
        """Return DataFrames shaped like the OUTFREQ, OUT and OUTRULE tables of SAS's PROC MBANALYSIS."""
        return to_sas(self)

    def report(self, path: str | os.PathLike[str] | None = None, **filters: Any) -> str | None:
        """Write an HTML report to the local file `path`, or else return it. `filters` are as in `query`."""
        from hierarules_spark.report.files import save_report, validate_report_path
        from hierarules_spark.report.page import render_report

        if path is None:
            return render_report(self, filters)
        report_path = validate_report_path(path)
        save_report(render_report(self, filters), report_path)
        return None

    def summary(self) -> str:
        """Return what the run read and found, with its top affinities and rules."""
        return summarize(self)

    def close(self) -> None:
        """Release the intermediate data now, rather than at garbage collection."""
        if self.materializer is not None:
            self.materializer.close()

    def _materialize_tables(self) -> None:
        """Compute a mined run's `rules` and `itemsets` once. Otherwise each use repeats their joins."""
        if self.materializer and self.name is None and not self._has_materialized_tables:
            self.rules = self._bind_lifetime(self.materializer.materialize(self.rules))
            self.itemsets = self._bind_lifetime(self.materializer.materialize(self.itemsets))
            self._has_materialized_tables = True

    def _bind_lifetime(self, frame: DataFrame) -> DataFrame:
        return self.materializer.bind_lifetime(frame) if self.materializer else frame

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Result: {self.record.rule_rows:,} rules from {self.record.baskets:,} baskets>"

    def _repr_html_(self) -> str:
        return render_summary(self)


def load(spark: SparkSession, location: str | os.PathLike[str], run: str | None = None) -> Result:
    """Open a run that was written to `location`. `run` may be omitted if there is only one."""
    stored = load_run(SparkEngine(spark), Location.parse(location), run)
    return Result(**stored.tables, record=stored.record, name=stored.run, finished_at=stored.finished_at)
