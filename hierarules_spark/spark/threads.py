"""Running Spark operations concurrently, so that their fixed latencies overlap."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

T = TypeVar("T")


def map_in_threads(
    names: Collection[str], function: Callable[[str], T], spark: "SparkSession | None" = None
) -> dict[str, T]:
    """Return `{name: function(name)}`, one thread per name. Errors are raised after all threads finish.

    With `spark`, the threads inherit the caller's job group and tags, so cancelling those stops their jobs.
    """
    with ThreadPoolExecutor(len(names)) as pool:
        # Each thread needs its own wrapper, because Spark mutates the properties that a wrapper copies.
        futures = {
            name: pool.submit(_inherit_job_group(function, spark) if spark else function, name)
            for name in names
        }
    return {name: future.result() for name, future in futures.items()}


def _inherit_job_group(function: Callable[[str], T], spark: Any) -> Callable[[str], T]:
    from pyspark import __version__, inheritable_thread_target

    from hierarules_spark.spark.connect import is_connect

    if not __version__.startswith("3."):
        return inheritable_thread_target(spark)(function)
    return function if is_connect(spark) else inheritable_thread_target(function)
