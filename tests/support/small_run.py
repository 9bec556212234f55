"""The released run, held in memory and given affinities, for tests that need no mining."""

from dataclasses import replace

import pyarrow as pa

from hierarules_spark.affinities.schema import AFFINITY_SCHEMA
from hierarules_spark.analysis.run import Run, open_run
from hierarules_spark.storage.local_engine import LocalEngine
from tests.support.paths import PROJECT_ROOT

RELEASED_LOCATION = PROJECT_ROOT / "tests" / "fixtures" / "format_1" / "tables"


def create_affinity(item_a, item_b, **values):
    """Return a row of `affinities`: a complement across categories, unless `values` differ."""
    row = {"segment": "north", "affinity_id": f"{item_a}|{item_b}", "item_a": item_a, "item_b": item_b}
    row |= {"kind": "complement", "same_category": False, "evidence": 50.0}
    return row | {"count": 40, "expected_count": 10.0, "stratified_lift": 4.0} | values


def create_run(affinities=(), settings=None, node_values=None, **record_fields):
    """Return the released run with `affinities`. `node_values` maps a label to changed columns of `items`."""
    released = open_run(LocalEngine(), RELEASED_LOCATION)
    tables = {name: released.execute(f"SELECT * FROM {name}") for name in ("items", "itemsets", "rules")}
    nodes = [node | (node_values or {}).get(node["item"], {}) for node in tables["items"].to_pylist()]
    tables["items"] = pa.Table.from_pylist(nodes, tables["items"].schema)
    tables["affinities"] = pa.Table.from_pylist(list(affinities), AFFINITY_SCHEMA)
    kinds = [row["kind"] for row in affinities]
    record = replace(
        released.record,
        settings=released.settings.with_values(**settings or {}).to_json(),
        affinity_rows=len(kinds),
        affinity_kinds={kind: kinds.count(kind) for kind in kinds},
    )
    return Run(released.engine, tables, replace(record, **record_fields))
