"""The generated run and the browser that the report's tests and benchmark use."""

import json
import shutil
from contextlib import contextmanager

import duckdb
from playwright.sync_api import sync_playwright

from hierarules_spark.analysis.run import Run
from hierarules_spark.rules.measures import COUNT_BASED_MEASURES
from hierarules_spark.storage.local_engine import LocalEngine
from hierarules_spark.storage.record import RunRecord

_BASKET_COUNT = 10_000_000
_NODE_COUNT = 20 + 400 + 20_000

# Category n is in department n % 20, and product n is in category n % 400.
_ITEMS_SQL = """
    SELECT '' AS segment, level || ' number ' || number AS item, item AS key, item AS code, item AS name,
        level, item AS path, ancestors[1] AS parent, ancestors, 100000000 // node_count AS count
    FROM (
        SELECT 'Department', range, 20, []::VARCHAR[] FROM range(20)
        UNION ALL SELECT 'Category', range, 400, ['Department number ' || range % 20] FROM range(400)
        UNION ALL SELECT 'Product', range, 20000,
            ['Category number ' || range % 400, 'Department number ' || range % 20] FROM range(20000)
    ) AS nodes(level, number, node_count, ancestors)"""

_MEASURES_SQL = ", ".join(
    f"{measure.sql} AS {name}" for name, measure in COUNT_BASED_MEASURES.items() if measure.sql != name
)
_RULES_SQL = f"""
    SELECT * EXCLUDE (baskets), {_MEASURES_SQL},
        array_to_string(antecedent, ' & ') || ' ==> ' || consequent[1] AS rule,
        count / baskets / (1 + support_lift) AS expected_support
    FROM (
        SELECT '' AS segment, format_id(id) AS rule_id,
            IF(draw(id, 0, 10) = 0, [draw_node(id, 0)], [draw_node(id, 0), draw_node(id, 1)]) AS antecedent,
            [draw_node(id, 2)] AS consequent, {_BASKET_COUNT} AS baskets,
            100 + draw(id, 1, 900) AS count, 1000 + draw(id, 2, 4000) AS antecedent_count,
            5000 AS consequent_count,
            draw(id, 3, 5000) / 1000 AS support_lift, support_lift AS adjusted_support_lift,
            1.3e0 + draw(id, 4, 9000) / 1000 AS adjusted_lift, 1e-20 AS p_value,
            IF(id % 100 = 0, 'interesting', IF(id % 100 <= 20, 'redundant', 'weak')) AS verdict,
            IF(verdict = 'redundant', format_id(id - id % 100), NULL) AS covered_by,
            IF(verdict = 'redundant', antecedent[1] || ' ==> ' || consequent[1], NULL) AS covered_by_rule
        FROM range($row_count) AS ids(id)
    )"""

_AFFINITIES_SQL = f"""
    SELECT '' AS segment, format_id(id) AS affinity_id, IF(id % 20 = 0, 'substitute', 'complement') AS kind,
        draw_node(id, 0) AS item_a, draw_node(id, 1) AS item_b,
        split_part(item_a, ' ', 1) AS level_a, split_part(item_b, ' ', 1) AS level_b,
        100 + draw(id, 1, 900) AS count, 5000 AS count_a, 5000 AS count_b, count // 2 AS customer_count,
        count / 5000 AS confidence, confidence AS reverse_confidence,
        confidence * {_BASKET_COUNT // 5000} AS lift, NULL::DOUBLE AS support_lift,
        IF(kind = 'substitute', 0.2e0, 1.5e0 + draw(id, 2, 9000) / 1000) AS stratified_lift,
        count / stratified_lift AS expected_count, expected_count AS predicted_count, 1e-20 AS p_value,
        2 * (count * ln(stratified_lift) - count + expected_count) AS evidence,
        id % 5 = 0 AS same_category, NULL::VARCHAR AS refines, count * 2e0 AS value_a, count * 3e0 AS value_b,
        IF(kind = 'complement', 5 * (count - expected_count), NULL) AS excess_value
    FROM range($row_count) AS ids(id)"""

# The nodes at different `position`s of a row are in different departments, and so unrelated.
_MACROS_SQL = """
    CREATE MACRO draw(id, salt, bound) AS (hash(id * 64 + salt) % bound)::BIGINT;
    CREATE MACRO format_id(id) AS printf('%016x', hash(id));
    CREATE MACRO draw_node(id, position) AS
        IF(draw(id, 10 + position, 3) = 0, 'Category number ', 'Product number ') || (
            (draw(id, 20, 20) + position) % 20
            + 20 * draw(id, 30 + position, IF(draw(id, 10 + position, 3) = 0, 20, 1000))
        )"""


@contextmanager
def launch_browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])


def generate_run(directory, rule_count, affinity_count):
    """Write a random run over three levels to `directory` as Parquet, and return it on the local engine.

    Of the rules, 1% are interesting, 20% are redundant, and 10% have two items.
    """
    database = duckdb.connect().execute(_MACROS_SQL)
    queries = {
        "items": _ITEMS_SQL,
        "rules": _RULES_SQL.replace("$row_count", str(rule_count)),
        "affinities": _AFFINITIES_SQL.replace("$row_count", str(affinity_count)),
    }
    tables = {"itemsets": None}
    for name, sql in queries.items():
        database.sql(sql).write_parquet(str(directory / name))
        tables[name] = f"FROM read_parquet('{directory / name}')"
    settings = {
        "item": "item",
        "min_count": 100,
        "min_confidence": 0,
        "customer": "customer",
        "value": "sales",
    }
    record_fields = dict.fromkeys(RunRecord.__annotations__) | {
        "settings": json.dumps(settings),
        "baskets": _BASKET_COUNT,
        "segment_baskets": {"": _BASKET_COUNT},
        "frequent_nodes": {"": _NODE_COUNT},
        "affinity_nodes": {"": _NODE_COUNT},
        "items_missing": 0,
        "rule_rows": rule_count,
        "affinity_rows": affinity_count,
        "verdicts": {"interesting": rule_count // 100},
        "verdict_version": 2,
    }
    return Run(LocalEngine(), tables, RunRecord(**record_fields))
