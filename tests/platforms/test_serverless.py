"""The notebook and the bundle's tasks, on Spark Connect with the restrictions of serverless compute."""

import re
import runpy
from importlib.metadata import distribution
from types import SimpleNamespace

import pytest
import yaml
from pyspark.sql.utils import is_remote

import hierarules_spark as hr
from tests.support import grocery
from tests.support.paths import PROJECT_ROOT

pytestmark = pytest.mark.slow

TABLES = {"items", "itemsets", "rules", "affinities", "runs"}


@pytest.fixture
def serverless_spark(spark, monkeypatch):
    if not is_remote():
        pytest.skip("needs HIERARULES_TEST_MODE=connect")
    spark.sql("CREATE SCHEMA IF NOT EXISTS shop")
    for name, rows, columns in [
        ("sales", grocery.TRANSACTIONS, grocery.TRANSACTION_COLUMNS),
        ("products", grocery.PRODUCTS, grocery.PRODUCT_COLUMNS),
    ]:
        spark.createDataFrame(rows, columns).write.mode("ignore").saveAsTable(f"shop.{name}")

    def fail_unsupported_call(*_, **__):
        pytest.fail("serverless compute does not support this call")  # `except Exception` cannot catch it

    for method in ("cache", "persist", "unpersist", "checkpoint", "localCheckpoint"):
        monkeypatch.setattr(type(spark.range(1)), method, fail_unsupported_call)
    monkeypatch.setattr(type(spark.catalog), "cacheTable", fail_unsupported_call)
    monkeypatch.setattr(type(spark.conf), "set", fail_unsupported_call)
    return spark


def create_schema(spark, name):
    spark.sql(f"CREATE SCHEMA {name}")
    return f"spark_catalog.{name}"


def list_tables(spark, schema):
    return {row.tableName for row in spark.sql(f"SHOW TABLES IN {schema}").collect() if not row.isTemporary}


def resolve_references(parameter, values):
    """Substitute `values` for the bundle variables and job parameters in a task's `parameter`."""
    pattern = r"\$\{var\.(\w+)}|\{\{job\.parameters\.(\w+)}}"
    return re.sub(pattern, lambda match: values[match[match.lastindex]], parameter)


def test_notebook_mines_catalog_tables_and_displays_report(serverless_spark):
    schema = create_schema(serverless_spark, "from_notebook")
    widget_values = {"transactions": "shop.sales", "products": "shop.products", "output": schema}
    widgets = SimpleNamespace(
        text=lambda name, value, _: widget_values.setdefault(name, value), get=widget_values.__getitem__
    )
    frames, pages = [], []
    notebook_globals = {"spark": serverless_spark, "dbutils": SimpleNamespace(widgets=widgets)}
    runpy.run_path(
        str(PROJECT_ROOT / "jobs/databricks_notebook.py"),
        notebook_globals | {"display": frames.append, "displayHTML": pages.append},
    )
    (affinities, rules), (page,) = frames, pages
    assert affinities.count() == hr.load(serverless_spark, f"table:{schema}").record.affinity_rows
    assert {rule["count"] for rule in rules.collect() if rule.rule == grocery.RULE} == {11}
    assert "<html" in page and "Cheddar Cheese" in page
    assert list_tables(serverless_spark, schema) == TABLES


def test_bundle_tasks_mine_week_and_write_report(serverless_spark, tmp_path):
    schema = create_schema(serverless_spark, "from_bundle")
    jobs = yaml.safe_load((PROJECT_ROOT / "conf/databricks.yml").read_text())["resources"]["jobs"]
    values = {"transactions": "shop.sales", "products": "shop.products", "output": schema}
    values |= {"reports": str(tmp_path), "since": "2026-12-07", "until": "2026-12-14", "run": "week"}
    for task in jobs["hierarules"]["tasks"]:
        wheel = task["python_wheel_task"]
        main = distribution(wheel["package_name"]).entry_points[wheel["entry_point"]].load()
        main([resolve_references(parameter, values) for parameter in wheel["parameters"]])
    grocery.assert_rules(hr.load(serverless_spark, f"table:{schema}", "week").rules.collect(), copy_count=5)
    assert "Cheddar Cheese" in (tmp_path / "week.html").read_text()
    assert list_tables(serverless_spark, schema) == TABLES
