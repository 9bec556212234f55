"""The number of tasks for a cluster's configuration."""

from types import SimpleNamespace

import pytest
from pyspark.errors import AnalysisException

from hierarules_spark.spark import cluster

DYNAMIC = {"master": "yarn", "dynamicAllocation.enabled": "true"}


def choose_parallelism(monkeypatch, get_conf, row_count):
    monkeypatch.setattr(cluster, "count_task_slots", lambda _: 2)
    return cluster.choose_parallelism(SimpleNamespace(conf=SimpleNamespace(get=get_conf)), row_count)


@pytest.mark.parametrize(
    ("conf", "row_count", "expected"),
    [
        (DYNAMIC | {"master": "local[2]"}, 10**9, 2),
        ({"master": "spark://master:7077"}, 10**9, 2),
        ({"master": "spark://master:7077", "cores.max": "12"}, 10**9, 12),
        ({"master": "yarn", "executor.instances": "3", "executor.cores": "4"}, 10**9, 12),
        (DYNAMIC, 100, 2),
        (DYNAMIC, 10**6, 20),
        (DYNAMIC, 10**9, 200),
        (DYNAMIC | {"dynamicAllocation.maxExecutors": "500"}, 10**9, 500),
        (
            DYNAMIC | {"dynamicAllocation.maxExecutors": "5", "executor.cores": "4", "task.cpus": "2"},
            10**9,
            10,
        ),
        ({"master": "spark://master:7077", "databricks.clusterUsageTags.clusterMaxWorkers": "8"}, 10**6, 20),
    ],
)
def test_parallelism_follows_data_and_cluster_limit(monkeypatch, conf, row_count, expected):
    def get_conf(key, default):
        return conf.get(key.removeprefix("spark."), default)

    assert choose_parallelism(monkeypatch, get_conf, row_count) == expected


def test_parallelism_follows_data_if_configuration_is_hidden(monkeypatch):
    def get_conf(key, _):
        raise AnalysisException(f"[CONFIG_NOT_AVAILABLE] Configuration {key} is not available.")

    assert choose_parallelism(monkeypatch, get_conf, 10**6) == 20
