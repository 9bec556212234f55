"""The JSON that the page's script reads. `assets/scripts/model.js` decodes it."""

import base64
import gzip
import json
from collections.abc import Mapping, Sequence
from typing import Any

from hierarules_spark.analysis.explain import build_explanations
from hierarules_spark.analysis.explain_pair import build_pair_sections
from hierarules_spark.analysis.explain_steps import Record, Section, get_members
from hierarules_spark.analysis.query import Query
from hierarules_spark.analysis.run import Run
from hierarules_spark.report.contents import Contents, get_rule_key
from hierarules_spark.report.nodes import EmbeddedNodes
from hierarules_spark.report.selection import BIN_SIZES

_EXPLANATION_CHUNK_SIZE = 200  # opening one explanation decompresses only its chunk
_SIGNIFICANT_DIGITS = 10

# The script's property name -> the table's column name
_AFFINITY_FIELDS = {
    "id": "affinity_id",
    "segment": "segment",
    "kind": "kind",
    "count": "count",
    "countA": "count_a",
    "countB": "count_b",
    "customerCount": "customer_count",
    "expectedCount": "expected_count",
    "strength": "stratified_lift",
    "evidence": "evidence",
    "sameCategory": "same_category",
    "refines": "refines",
    "excessValue": "excess_value",
}
_RULE_FIELDS = {
    "id": "rule_id",
    "segment": "segment",
    "count": "count",
    "antecedentCount": "antecedent_count",
    "consequentCount": "consequent_count",
    "support": "support",
    "confidence": "confidence",
    "lift": "lift",
    "adjustedLift": "adjusted_lift",
    "supportLift": "support_lift",
    "verdict": "verdict",
    "coveredBy": "covered_by",
}


def build_payload(run: Run, query: Query, contents: Contents) -> dict[str, Any]:
    rules = contents.get_distinct_rules()
    affinities = sorted(contents.affinities, key=lambda row: -row["evidence"])
    labels = {label for rule in rules for label in get_members(rule)}
    labels |= {row[column] for row in affinities for column in ("item_a", "item_b")}
    nodes = EmbeddedNodes(run, query, labels, contents.max_searchable_nodes)
    rule_indices = {get_rule_key(rule): index for index, rule in enumerate(rules)}
    return {
        "basketCount": run.record.baskets,
        "hasAffinities": bool(run.record.affinity_rows),
        "isReviewed": run.settings.review,
        "minConfidence": float(max(run.settings.min_confidence, query.min_confidence)),
        "valueColumn": run.settings.value,
        "segmentColumn": run.settings.segment,
        "segments": sorted({row["segment"] for row in rules + affinities} - {""}),
        "levels": nodes.get_levels(),
        "parentlessNote": nodes.describe_parentless_items(),
        "nodes": _encode_table(nodes.encode_nodes()),
        "affinities": _encode_table([_encode_affinity(row, nodes.indices) for row in affinities]),
        "rules": _encode_table([_encode_rule(rule, nodes.indices) for rule in rules]),
        "sortedRuleIndices": [rule_indices[get_rule_key(rule)] for rule in contents.sorted_rules],
        "binSizes": BIN_SIZES,
        "density": contents.distribution.bins,
        "explanationChunkSize": _EXPLANATION_CHUNK_SIZE,
        "explanations": {
            "pair": _compress_explanations(_explain_affinities(run, affinities)),
            "rule": _compress_explanations(
                [item.build_sections() for item in build_explanations(run, rules)]
            ),
        },
    }


def _encode_affinity(row: Record, indices: Mapping[str, int]) -> dict[str, Any]:
    return _select_fields(row, _AFFINITY_FIELDS) | {
        "members": [indices[row["item_a"]], indices[row["item_b"]]]
    }


def _encode_rule(rule: Record, indices: Mapping[str, int]) -> dict[str, Any]:
    sides = {side: [indices[label] for label in rule[side]] for side in ("antecedent", "consequent")}
    return _select_fields(rule, _RULE_FIELDS) | sides


def _select_fields(row: Record, fields: Mapping[str, str]) -> dict[str, Any]:
    return {
        name: float(f"{value:.{_SIGNIFICANT_DIGITS}g}") if isinstance(value := row[column], float) else value
        for name, column in fields.items()
    }


def _encode_table(rows: Sequence[Record]) -> dict[str, Any]:
    return {"columns": list(rows[0]) if rows else [], "rows": [list(row.values()) for row in rows]}


def _explain_affinities(run: Run, affinities: Sequence[Record]) -> list[list[Section]]:
    by_key = {(row["segment"], row["affinity_id"]): row for row in affinities}
    return [build_pair_sections(run, row, by_key.get((row["segment"], row["refines"]))) for row in affinities]


def _compress_explanations(explanations: Sequence[list[Section]]) -> list[str]:
    starts = range(0, len(explanations), _EXPLANATION_CHUNK_SIZE)
    chunks = (json.dumps(explanations[start : start + _EXPLANATION_CHUNK_SIZE]).encode() for start in starts)
    return [base64.b64encode(gzip.compress(chunk, 6, mtime=0)).decode() for chunk in chunks]
