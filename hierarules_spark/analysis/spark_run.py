"""A run whose tables are Spark DataFrames."""

from datetime import datetime

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import ArrayType

from hierarules_spark.affinities.schema import AFFINITY_SCHEMA
from hierarules_spark.analysis.run import Run
from hierarules_spark.storage.record import RunRecord
from hierarules_spark.storage.spark_engine import SparkEngine


class SparkRun(Run):
    engine: SparkEngine
    items: DataFrame
    itemsets: DataFrame
    rules: DataFrame
    affinities: DataFrame

    def __init__(
        self,
        items: DataFrame,
        itemsets: DataFrame,
        rules: DataFrame,
        record: RunRecord,
        *,
        affinities: DataFrame | None = None,
        name: str | None = None,
        finished_at: datetime | None = None,
        nodes: pa.Table | None = None,
    ) -> None:
        spark = rules.sparkSession
        if affinities is None:
            no_rows = F.lit(None).cast(ArrayType(from_arrow_schema(AFFINITY_SCHEMA)))
            affinities = spark.range(0).select(F.inline(no_rows)).limit(0)
        tables = {"items": items, "itemsets": itemsets, "rules": rules, "affinities": affinities}
        super().__init__(SparkEngine(spark), tables, record, name=name, finished_at=finished_at, nodes=nodes)

    @property
    def spark(self) -> SparkSession:
        return self.engine.spark

    def to_frame(self, sql: str, **tables: pa.Table | DataFrame) -> DataFrame:
        """Return the result of `sql` as a lazy DataFrame. The arguments are those of `execute`."""
        return self.engine.to_frame(sql, self._get_relations(sql) | tables)
