"""Assembling a report's template, styles, script and data into one HTML document."""

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from hierarules_spark.analysis.query import Query
from hierarules_spark.analysis.run import Run
from hierarules_spark.common.formatting import format_count
from hierarules_spark.report import captions
from hierarules_spark.report.contents import Contents, collect_contents
from hierarules_spark.report.files import SIGNATURE
from hierarules_spark.report.payload import build_payload
from hierarules_spark.rules.verdicts import VERDICTS

MAX_BYTES = 10_000_000

_STYLES = ("base", "lists", "charts", "media")
# These share one scope. A script's top level may use only the scripts before it.
_SCRIPTS = (
    *("dom", "model", "router", "search", "names", "csv", "list", "findings", "groups", "picker"),
    *("overview", "node_view", "map_view", "heat_map", "scatter", "list_views", "dialog", "main"),
)

_templates = Environment(
    loader=PackageLoader(__package__, "assets"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"count": format_count, "integer": "{:,}".format}
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


def render_report(run: Run, filters: Mapping[str, Any]) -> str:
    """Return the report on the rules and affinities of `run` that satisfy `filters`, those of `query`."""
    query = Query.parse(filters)
    contents = collect_contents(run, query)
    while len((html := _render_page(run, query, contents)).encode()) >= MAX_BYTES:  # very long names
        if not contents.max_searchable_nodes:
            break
        contents = contents.halve_rows()
    return html


def _render_page(run: Run, query: Query, contents: Contents) -> str:
    style = _concatenate_assets("styles/{}.css", _STYLES)
    script = '"use strict";\n' + _concatenate_assets("scripts/{}.js", _SCRIPTS)
    return _templates.get_template("report.html").render(
        signature=SIGNATURE,
        style=style,
        style_hash=_hash_source(style),
        script=script,
        script_hash=_hash_source(script),
        payload=build_payload(run, query, contents),
        run=run,
        facts=captions.describe_run(run, query.segment),
        settings=captions.describe_settings(run),
        filters=captions.describe_filters(run, query),
        baseline=captions.describe_baseline(run, contents),
        notices=list(captions.build_notices(run, contents)),
        affinity_count=contents.affinity_count,
        verdicts=VERDICTS,
        verdict_counts=contents.distribution.verdict_counts,
        embedded_verdict_counts=Counter(rule["verdict"] for rule in contents.get_distinct_rules()),
    )


def _concatenate_assets(path_pattern: str, names: tuple[str, ...]) -> str:
    directory = files(__package__) / "assets"
    return "\n".join((directory / path_pattern.format(name)).read_text(encoding="utf-8") for name in names)


def _hash_source(source: str) -> str:
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
