"""The inputs in tests/cases/inputs, from the command's flags to the encoded baskets."""

import argparse
import json
from contextlib import chdir, closing
from itertools import pairwise

import pytest

from hierarules_spark.baskets.chunks import read_chunks
from hierarules_spark.baskets.reading import read_baskets
from hierarules_spark.cli.job import add_job_flags, open_job, parse_job
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.settings import Settings
from hierarules_spark.spark.errors import translate_errors
from hierarules_spark.spark.frames import to_arrow
from hierarules_spark.spark.materializer import Materializer
from tests.support.paths import CASES_DIRECTORY

INPUTS_DIRECTORY = CASES_DIRECTORY / "inputs"
CASES = json.loads((INPUTS_DIRECTORY / "cases.json").read_text(encoding="utf-8"))
# The cases that are rejected, and the remedy or the cause that each message must name.
EXPECTED_MESSAGES = {
    "file-beside-partition": "2023.csv",
    "underscore-file": "_feb.csv",
    "parquet-missing-column": "b.parquet' lacks the column 'qty'",
    "where-date-text": "`",
    "where-quoted-number": "`",
    "where-thousands": "`decimal",
    "rounded-barcodes": "rounded",
    "stray-quote": "`read_option=quote=`",
    "numbered-header": "`header=True`",
    "levels-flag-omitted": "`levels`",
    "levels-reversed": "`levels",
    "headerless-edges": "`taxonomy_header=False`",
    "na-padding": "`null_value`",
    "size-column": "`header=True`",
    "spmf-item-headers": "`read_option=comment=@`",
    "spmf-minus-one": "`null_value=-1`",
    "star-schema-no-levels": "`levels`",
}


def encode_input(spark, arguments):
    """Return the sorted baskets of item codes, and the path to the root of each item that has a parent."""
    parser = argparse.ArgumentParser()
    add_job_flags(parser)
    with translate_errors(), closing(Materializer(spark, None)) as materializer:
        transactions, keywords = open_job(spark, *parse_job(parser.parse_args(arguments)))
        taxonomy = keywords.pop("taxonomy")
        encoded = read_baskets(transactions, taxonomy, Settings.parse(keywords), materializer)
        chunks = list(read_chunks(to_arrow(encoded.chunks).to_batches()))
    graph = encoded.nodes.graph
    codes, parent_ids = graph.code.to_pylist(), dict(zip(*graph.parents.nonzero(), strict=True))
    category_ids = set(parent_ids.values())
    baskets = [
        set(chunk.nodes.values[start:end]) - category_ids
        for chunk in chunks
        for start, end in pairwise(chunk.nodes.offsets)
    ]

    def get_path(node_id):
        return [codes[node_id], *(get_path(parent_ids[node_id]) if node_id in parent_ids else [])]

    return (
        sorted(sorted(codes[node_id] for node_id in basket) for basket in baskets),
        sorted(get_path(node_id) for node_id in set().union(*baskets) if node_id in parent_ids),
    )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_input_has_expected_outcome(spark, case):
    try:
        with chdir(INPUTS_DIRECTORY / case["id"]):
            baskets, levels = encode_input(spark, case["arguments"])
    except HierarulesError as error:
        assert case["outcome"] != "read", error
        assert EXPECTED_MESSAGES[case["id"]] in str(error)
    else:
        assert case["outcome"] != "reject"
        assert baskets == sorted(map(sorted, case["baskets"]))
        assert levels == sorted(case.get("levels", []))
