"""Delimited text with a header: encodings, delimiters, quoting and malformed files."""

import csv
import io
import random
from contextlib import redirect_stdout

import pytest
from pyspark.sql import functions as F

from hierarules_spark.common.errors import HierarulesError
from tests.sources.reading import EXPECTED_BASKETS, open_path, read_baskets

BASE_CSV = "basket,item\n1,007\n1,NA\n2,thé €\n"
COLUMNS = {"basket": "basket", "item": "item"}

EQUIVALENT_FILES = {
    "base": (BASE_CSV, {}),
    "bom-crlf-semicolons": ("\ufeff" + BASE_CSV.replace(",", ";").replace("\n", "\r\n"), {}),
    "tabs-and-cr": (BASE_CSV.replace(",", "\t").replace("\n", "\r"), {}),
    "header-case": (BASE_CSV.replace("basket,item", " Basket , ITEM "), {}),
    "empty-rows": ("\n,\n" + BASE_CSV.replace("\n", "\n\n,\n  \n"), {}),
    "repeated-header": (BASE_CSV + "\ufeff" + BASE_CSV, {}),
    "trailing-delimiter": ("basket,item\n1,007,\n1,NA,\n2,thé €,\n", {}),
    "padded-quotes": ('"basket", "item"\n"1", "007"\n"1" , "NA" \n2,"thé €"', {}),
    "line-break": ('\ufeff"basket",item,note\r\n1,007,"a\r\n""b"",c"\r\n1,NA,\r\n\r\n2,thé €,"\r\n"\r\n', {}),
    "nul": (BASE_CSV.replace("\n1,NA", "\n\x001,NA"), {}),
    "windows-1252": (BASE_CSV.encode("cp1252"), {"encoding": "windows-1252"}),
    "utf-16": (BASE_CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"), {"encoding": "utf-16"}),
    "invalid-bytes-unused": (b"basket,item,note\n1,007,\xe9\n1,NA,\n" + "2,thé €,\n".encode(), {}),
    "title": ("Sales, by basket, 2024\n\n" + BASE_CSV, {"skip_rows": 2}),
    "detected-title": ("sep=;\nSales, January;\n\n" + BASE_CSV.replace(",", ";") + "Total;3\n", {}),
    "skipped-table": ("basket,item\n9,jam\n" + BASE_CSV, {"skip_rows": 2}),
    "long-field": (f'basket,item,note\n1,007,"{"a, " * 50_000}"\n1,NA,\n2,thé €,\n', {}),
    "comments": ("# a, b, c\n" + BASE_CSV + '#3,"tea\n', {"read_option": "comment=#"}),
    "long-delimiter": (BASE_CSV.replace(",", "::"), {"delimiter": "::"}),
}


@pytest.mark.parametrize(("content", "options"), EQUIVALENT_FILES.values(), ids=EQUIVALENT_FILES)
def test_equivalent_file_has_same_baskets(spark, write_files, content, options):
    assert read_baskets(spark, write_files(content), **COLUMNS, **options) == EXPECTED_BASKETS


MALFORMED_FILES = {
    "padded-title": (["Sales,2024\n" + BASE_CSV], "`skip_rows`"),
    "windows-1252": ([BASE_CSV.encode("cp1252")], "'th.*`encoding`"),
    "utf-16": ([BASE_CSV.encode("utf-16-le")], "`encoding`"),
    "stray-quotes-unused": (['basket,item,note\n1,tea,"best\n2,jam,\n3,pizza,12"\n'], "stray quote"),
    "data-above-header": ([BASE_CSV, "3,tea\nbasket,item\n"], "above its header"),
    "unclosed-quote": ([BASE_CSV.replace("NA", '"NA')], "broken quote in '1,\"NA'.*quote="),
    "two-unclosed-quotes": ([BASE_CSV.replace("NA", '"NA') + '3,"tea"\n'], "broken quote"),
    "single-quote-character": ([BASE_CSV.replace("NA", '"')], "broken quote"),
    "text-after-quote": ([BASE_CSV.replace("NA", '"N"A')], "broken quote"),
    "unquoted-comma": ([BASE_CSV + "3,milk, whole\n"], "'3,milk, whole' has more than 2 fields"),
    "swapped-columns": ([BASE_CSV, "item,basket\ntea,3\n"], "different headers"),
    "headerless-file": ([BASE_CSV, "3,tea\n"], "different headers"),
}


@pytest.mark.parametrize(("contents", "expected_message"), MALFORMED_FILES.values(), ids=MALFORMED_FILES)
def test_malformed_file_raises_with_cause(spark, write_files, contents, expected_message):
    with pytest.raises(HierarulesError, match=expected_message) as error_info:
        read_baskets(spark, write_files(*contents), **COLUMNS)
    assert "\ufffd" not in str(error_info.value)


def test_code_page_is_rejected_for_utf8_file_only(spark, write_files):
    with pytest.raises(HierarulesError, match="is UTF-8 text"):
        read_baskets(spark, write_files(BASE_CSV), **COLUMNS, encoding="windows-1252")
    path = write_files("basket,item\n1,NESCAFÉ®\n".encode("cp1252"))
    assert read_baskets(spark, path, **COLUMNS, encoding="windows-1252") == [["NESCAFÉ®"]]


def test_regular_file_is_parsed_only_in_used_columns(spark, write_files):
    frame = open_path(
        spark, write_files(',basket,item,note\n0,1,tea\n"",basket,item,note\n'), **COLUMNS
    ).frame
    assert list(map(tuple, frame.select("basket", "item").collect())) == [("1", "tea")]
    with redirect_stdout(io.StringIO()) as plan:
        frame.select("basket").explain("formatted")
    assert "struct<_c0:string,_c1:string>" in plan.getvalue()


def test_row_that_starts_like_header_is_data(spark, write_files):
    path = write_files("item,basket\nitem,1\ntea,1\n")
    assert read_baskets(spark, path, **COLUMNS) == [["item", "tea"]]


def test_part_of_composite_key_is_not_total(spark, write_files):
    path = write_files("store,basket,item\nTotal,A,tea\nTotal,,1\n")
    assert read_baskets(spark, path, basket="store,basket", item="item") == [["tea"]]


def test_files_can_have_different_titles(spark, write_files):
    path = write_files("basket,item\n1,007\n1,NA\n", "February\n\n,by item\nbasket,item\n2,thé €\n")
    assert read_baskets(spark, path, **COLUMNS) == EXPECTED_BASKETS


@pytest.mark.slow
def test_skip_rows_counts_blank_lines_of_each_headerless_file(spark, write_files):
    path = write_files('January\n9,x\n1,"007"\n1,NA\n', "February\n\n2,thé €\n")
    assert read_baskets(spark, path, basket="_c0", item="_c1", header=False, skip_rows=2) == EXPECTED_BASKETS


def test_values_can_contain_quotes(spark, write_files):
    path = write_files('basket,item\n1,12" pizza\n1,"7"" cake, iced"\n1,"C:\\"\n')
    assert read_baskets(spark, path, **COLUMNS) == [['12" pizza', '7" cake, iced', "C:\\"]]
    path = write_files('basket,item\n1,"a\n')
    assert read_baskets(spark, path, **COLUMNS, read_option="quote=") == [['"a']]


@pytest.mark.parametrize(
    ("delimiter", "line_break", "line_terminator"),
    [(",", "", "\n"), ("\t", "", "\r\n"), (";", "\n", "\r\n"), ("\t", "\n", "\n")],
)
def test_csv_writer_output_round_trips(spark, write_files, delimiter, line_break, line_terminator):
    rng = random.Random(8)
    alphabet = 'ab""\\,;\t #é\'' + line_break
    rows = [
        [str(index), *("".join(rng.choices(alphabet, k=rng.randrange(6))) for _ in range(3))]
        for index in range(3000)
    ]
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=delimiter, lineterminator=line_terminator)
    writer.writerows([["basket", "item", "x", "y"], *rows])
    frame = open_path(spark, write_files(buffer.getvalue()), **COLUMNS).frame
    actual_rows = sorted(frame.collect(), key=lambda row: int(row.basket))
    assert [[(value or "").strip() for value in row] for row in actual_rows] == [
        [value.strip() for value in row] for row in rows
    ]


def test_skip_rows_and_header_apply_to_each_file(spark, write_files):
    path = write_files("January,1\nbasket,item\n1,007\n1,NA\n", 'February,2\n"Basket", Item\n2,thé €\n')
    assert read_baskets(spark, path, **COLUMNS, skip_rows=1) == EXPECTED_BASKETS


@pytest.mark.parametrize(("note", "is_split"), [('"a, b"', True), ('"a\nb"', False)])
def test_file_is_split_across_tasks_unless_field_is_multiline(spark, write_files, note, is_split):
    path = write_files("title\nbasket,item,note\n" + "".join(f"{key},tea,{note}\n" for key in range(3000)))
    spark.conf.set("spark.sql.files.maxPartitionBytes", "16k")
    try:
        frame = open_path(spark, path, **COLUMNS, skip_rows=1).frame
        assert sorted(int(row.basket) for row in frame.collect()) == list(range(3000))
        path = write_files("basket,item,note\n" + f"1,tea,{note}\n" * 3000)
        frame = open_path(spark, path, **COLUMNS).frame
        assert (frame.select(F.spark_partition_id()).distinct().count() > 1) == is_split
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")
