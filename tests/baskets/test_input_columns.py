"""When two values are one item, key or segment, and which values are rejected."""

import pytest

import hierarules_spark as hr
from hierarules_spark.baskets.input_columns import InputColumns, normalize_code, normalize_key
from hierarules_spark.common.names import NULL_MARKERS
from hierarules_spark.spark.codes import DELIMITER_METADATA, KEEP_MARKERS_METADATA
from hierarules_spark.spark.errors import translate_errors
from tests.common.test_names import CANONICAL_NAMES


def evaluate(spark, values, normalize, data_type="string", **metadata):
    frame = spark.createDataFrame([(value,) for value in values], f"code {data_type}")
    frame = frame.withMetadata("code", metadata)
    with translate_errors():
        return [row[0] for row in frame.select(normalize(frame.schema["code"])).collect()]


def normalize_single_key(field):
    return normalize_key(field, ignore_case=False)


NORMALIZERS = pytest.mark.parametrize("normalize", [normalize_code, normalize_single_key])


@NORMALIZERS
def test_spark_normalizes_spaces_and_integral_floats(spark, normalize):
    assert evaluate(spark, CANONICAL_NAMES, normalize) == [name or None for name in CANONICAL_NAMES.values()]


def test_null_markers_are_missing_keys_but_valid_items(spark):
    markers = [*NULL_MARKERS, " NULL\xa0"]
    assert set(evaluate(spark, markers, normalize_single_key)) == {None}
    assert evaluate(spark, NULL_MARKERS, normalize_code) == list(NULL_MARKERS)
    assert evaluate(spark, ["NA"], normalize_single_key, **{KEEP_MARKERS_METADATA: True}) == ["NA"]


def test_na_in_composite_key_is_ambiguous(spark):
    frame = spark.createDataFrame([("NA", 1, "tea")], "region string, receipt int, item string")
    inputs = InputColumns.resolve(frame, basket=["region", "receipt"], item="item", segment=None)
    with (
        pytest.raises(hr.HierarulesError, match=r"'region' contains 'NA'.*`null_value=NA`"),
        translate_errors(),
    ):
        frame.select(*inputs.normalize_keys(ignore_case=False).values()).collect()


@NORMALIZERS
@pytest.mark.parametrize(
    ("value", "data_type"),
    [
        *(
            (text, "string")
            for text in ["4.00638E+12", " 4,00638E+12", "4E+12", "1.23457e+06", "4.0063813E12"]
        ),
        (4006381333931.0, "float"),
        (1e17, "double"),
    ],
)
def test_rounded_number_is_rejected(spark, normalize, value, data_type):
    with pytest.raises(hr.HierarulesError, match="in 'code' is a rounded number"):
        evaluate(spark, [value], normalize, data_type)


@NORMALIZERS
def test_line_break_with_delimiter_is_a_stray_quote(spark, normalize):
    metadata, values = {DELIMITER_METADATA: ";"}, ["a;b", "a\nb,c"]
    assert evaluate(spark, values, normalize, **metadata) == values
    with pytest.raises(hr.HierarulesError, match=r"stray quote.*`read_option=quote=`"):
        evaluate(spark, ["pizza\n1;cola"], normalize, **metadata)
