"""Schema names, as a location and as `scratch_schema`."""

import pytest

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.spark.identifiers import parse_schema_name
from hierarules_spark.spark.materializer import Materializer


@pytest.mark.parametrize(
    ("raw_value", "expected"),
    [("shop", "`shop`"), ("table: my-main.shop ", "`my-main`.`shop`"), ("main.`a.``b`", "`main`.`a.``b`")],
)
def test_parse_schema_name_quotes_each_part(raw_value, expected):
    assert parse_schema_name(raw_value, subject="location") == expected


@pytest.mark.parametrize("schema", ["table:", "a.b.c", "a; DROP x", "`${env:HOME}`"])
def test_materializer_rejects_invalid_schema(schema):
    with pytest.raises(HierarulesError, match="`scratch_schema` must"):
        Materializer(None, schema)
