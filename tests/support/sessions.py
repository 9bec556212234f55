"""The configuration that the classic session and the Spark Connect server of the tests share."""

from hierarules_spark.api.session import create_local_builder

# On inputs this small, the JVM's optimizing compiler costs more time than it saves.
_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=512m"


def create_test_builder(warehouse_directory):
    return create_local_builder(core_count=2, heap_mb=3072).config(
        map={
            "spark.driver.defaultJavaOptions": _JAVA_OPTIONS,
            "spark.sql.warehouse.dir": str(warehouse_directory),
        }
    )
