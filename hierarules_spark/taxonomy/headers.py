"""Detecting an edge file without a header, whose first edge would be lost as its column names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.taxonomy.forms import Taxonomy
from hierarules_spark.taxonomy.graph import Graph
from hierarules_spark.taxonomy.names import normalize_names

_HINT = "Pass `taxonomy_header=False` if it is an edge, or `taxonomy_header=True` if it is a header."


def validate_headers(taxonomy: Taxonomy, headers: Mapping[str, Sequence[str]]) -> Taxonomy:
    """Raise if one of `headers`, by location, has a number, a blank parent or a node of `taxonomy`.

    Return a taxonomy that also raises if a header's name occurs in the transactions. An edge whose child is
    neither a node nor an observed item has no effect.
    """
    node_codes = taxonomy.get_graph(False).code
    invalid_item_codes = {}
    for location, names in headers.items():
        codes = normalize_names(pa.array(names))
        is_node = pc.any(pc.is_in(codes, node_codes)).as_py()
        if is_node or names[-1] == "_c1" or any(name.isdigit() for name in names):
            raise HierarulesError(
                f"The first line of {location}, {list(names)}, appears to be an edge, not a header. {_HINT}"
            )
        invalid_item_codes[f"is in the first line of {location}, which was read as a header. {_HINT}"] = codes

    def build_graph(ignore_case: bool) -> Graph:
        graph = taxonomy.get_graph(ignore_case)
        return replace(graph, invalid_item_codes=graph.invalid_item_codes | invalid_item_codes)

    return Taxonomy(build_graph)
