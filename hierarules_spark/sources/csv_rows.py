"""Dropping the rows at the start of each file. Numbering the rows takes a shuffle."""

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from hierarules_spark.sources.csv_files import CsvFiles

_SPLIT_COLUMNS = ("_file", "_block_start")


def skip_leading_lines(lines: DataFrame, line_count: int) -> DataFrame:
    """Drop the first `line_count` of each file's `lines`."""
    return _add_row_number(lines).where(F.col("_row_number") > line_count) if line_count else lines


def skip_leading_records(csv_files: CsvFiles, records: DataFrame) -> DataFrame:
    """Drop the `records` of the first `skip_rows` lines of each file, some of which are not records."""
    if not csv_files.skip_rows:
        return records
    is_skipped = (F.col("_row_number") <= csv_files.skip_rows) & csv_files.is_record(F.col("value"))
    counts = _add_row_number(csv_files.read_lines()).where(is_skipped).groupBy("_file").count().collect()
    if not counts:
        return records
    count_by_file = F.create_map(*(F.lit(value) for row in counts for value in row))
    skipped_count = F.coalesce(F.try_element_at(count_by_file, F.col("_file")), F.lit(0))
    return _add_row_number(records).where(F.col("_row_number") > skipped_count)


def skip_titles(rows: DataFrame, is_header: Column, skipped_header_count: int) -> DataFrame:
    """Drop each file's `rows` up to its header, which follows `skipped_header_count` copies of itself."""
    rows = rows.withColumn("_row_id", F.monotonically_increasing_id())
    for _ in range(skipped_header_count + 1):
        row_id = F.when((F.col("_block_start") == 0) & is_header, F.col("_row_id"))
        rows = rows.withColumn("_header_id", F.min(row_id).over(Window.partitionBy(*_SPLIT_COLUMNS)))
        rows = rows.where(F.coalesce(F.col("_row_id") > F.col("_header_id"), F.lit(True)))
    return rows


def _add_row_number(rows: DataFrame) -> DataFrame:
    """Add `_row_number`: from 1 in a file's first split, and infinite in its other splits."""
    row_number = F.row_number().over(Window.partitionBy(*_SPLIT_COLUMNS).orderBy("_row_id"))
    rows = rows.withColumn("_row_id", F.monotonically_increasing_id()).withColumn("_row_number", row_number)
    return rows.withColumn(
        "_row_number", F.when(F.col("_block_start") == 0, F.col("_row_number")).otherwise(float("inf"))
    )
