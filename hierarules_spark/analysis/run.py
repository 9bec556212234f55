"""The tables, record and settings of a run, which every analysis reads through SQL."""

import os
import re
from collections.abc import Mapping
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from hierarules_spark.affinities.schema import AFFINITY_SCHEMA
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.common.formatting import format_suggestion, format_truncated_list
from hierarules_spark.config.filters import RuleFilter
from hierarules_spark.config.settings import Settings
from hierarules_spark.storage.engine import Engine, Relation, to_records
from hierarules_spark.storage.loading import load_run
from hierarules_spark.storage.location import Location
from hierarules_spark.storage.record import RunRecord
from hierarules_spark.storage.runs_table import DATA_TABLES
from hierarules_spark.taxonomy.constraints import build_constraint_masks
from hierarules_spark.taxonomy.lookup import find_node
from hierarules_spark.taxonomy.masks import ConstraintMasks
from hierarules_spark.taxonomy.names import match_names


class Run:
    """A run's tables on either engine, its record and its settings."""

    def __init__(
        self,
        engine: Engine,
        tables: Mapping[str, Relation],
        record: RunRecord,
        *,
        name: str | None = None,
        finished_at: datetime | None = None,
        nodes: pa.Table | None = None,
    ) -> None:
        self.engine, self.record = engine, record
        self.items, self.itemsets, self.rules = tables["items"], tables["itemsets"], tables["rules"]
        self.affinities = tables.get("affinities", pa.Table.from_batches([], AFFINITY_SCHEMA))
        self.name, self.finished_at = name, finished_at  # None unless the run was loaded
        self.settings = Settings.from_json(record.settings)
        if nodes is not None:
            self.nodes = nodes

    def execute(self, sql: str, **tables: pa.Table) -> pa.Table:
        """Return the result of `sql`: one query in Spark's dialect, over `DATA_TABLES` and `tables`."""
        return self.engine.execute(sql, self._get_relations(sql) | tables)

    def stream(self, sql: str, **tables: pa.Table) -> pa.RecordBatchReader:
        """As `execute`, for a result that need not fit in memory."""
        return self.engine.stream(sql, self._get_relations(sql) | tables)

    def fetch_records(self, sql: str, **tables: pa.Table) -> list[dict[str, Any]]:
        """As `execute`, with a dictionary per row."""
        return to_records(self.execute(sql, **tables))

    def _get_relations(self, sql: str) -> dict[str, Relation]:
        """Return the tables that `sql` may refer to. An engine spends time on each one that it receives."""
        return {name: getattr(self, name) for name in DATA_TABLES if re.search(rf"\b{name}\b", sql)}

    @cached_property
    def nodes(self) -> pa.Table:
        """The rows of `items` whose `segment` is empty, one per node, in memory."""
        return self.execute("SELECT * FROM items WHERE segment = ''")

    @cached_property
    def frequent_mask(self) -> np.ndarray:
        """Whether each of `nodes` reaches the lowest threshold of any segment, as all in a rule do."""
        min_count = self.settings.get_min_count(min(self.record.segment_baskets.values()))
        return self.nodes["count"].to_numpy() >= min_count

    def find_node(self, name: str, *, setting: str) -> str:
        """Return the label of the node whose label, key, item code or unqualified name is `name`."""
        return find_node(self.nodes, name, setting=setting, ignore_case=self.settings.ignore_case)

    def find_segment(self, name: str | None) -> str:
        """Return the segment `name`, or for None the run's only segment. Otherwise raise HierarulesError."""
        segments = sorted(self.record.segment_baskets)
        if name is None:
            if len(segments) > 1:
                raise HierarulesError(
                    f"This run has the segments {format_truncated_list(segments)}. Choose one with `segment`."
                )
            return segments[0]
        if not self.settings.segment and name:
            raise HierarulesError(f"There is no segment {name!r}: this run was mined without segments.")
        if name in segments:
            return name
        (index,) = match_names(pa.array([name]), pa.array(segments), ignore_case=self.settings.ignore_case)
        if index < 0:
            raise HierarulesError(
                f"There is no segment {name!r}. This run has {format_truncated_list(segments)}."
                + format_suggestion(name, segments)
            )
        return segments[index]

    def resolve_constraints(self, rule_filter: RuleFilter) -> ConstraintMasks:
        """Return the node constraints of `rule_filter` as masks over `nodes`."""
        return build_constraint_masks(self.nodes, rule_filter, ignore_case=self.settings.ignore_case)


def open_run(engine: Engine, location: str | os.PathLike[str], run: str | None = None) -> Run:
    """Open a run that was written to `location`. `run` may be omitted if there is only one."""
    stored = load_run(engine, Location.parse(location), run)
    return Run(engine, stored.tables, stored.record, name=stored.run, finished_at=stored.finished_at)
