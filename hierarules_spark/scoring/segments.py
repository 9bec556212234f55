"""Matching the segment values of new transactions to the segments of a run."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from hierarules_spark.analysis.run import Run
from hierarules_spark.baskets.transactions import get_blank_segment_name, infer_blank_segment_name
from hierarules_spark.common.names import list_spellings
from hierarules_spark.spark.frames import from_arrow
from hierarules_spark.storage.record import RunRecord


def get_run_blank_segment(record: RunRecord) -> str:
    """Return the name of the run's segment of blank values or, if it has none, an unused name."""
    if record.verdict_version == 1:  # stored without `blank_segment`
        return infer_blank_segment_name(record.segment_baskets)
    return record.blank_segment or get_blank_segment_name(record.segment_baskets)


def normalize_segments(run: Run, rows: DataFrame) -> DataFrame:
    """Replace each value of `segment` that is a spelling of a segment of `run` by that segment's name."""
    run_segments = list(run.record.segment_baskets)
    pairs = [(spelling, name) for name in run_segments for spelling in list_spellings(name)]
    # An earlier release may have stored several spellings of one name.
    identical_name = F.when(F.col("segment").isin(run_segments), F.col("segment"))
    table = pa.table(list(zip(*pairs, strict=True)), names=["segment", "run_segment"])
    spelling = (F.lower if run.settings.ignore_case else F.col)("segment").alias("spelling")
    names = (
        from_arrow(rows.sparkSession, table).groupBy(spelling).agg(F.min("run_segment").alias("run_segment"))
    )
    return (
        rows.select("*", spelling)
        .join(F.broadcast(names), "spelling", "left")
        .withColumn("segment", F.coalesce(identical_name, "run_segment", "spelling"))
        .drop("spelling", "run_segment")
    )
