"""Formats that are read on the driver: workbooks, SAS, zip archives and multibyte encodings."""

import gzip
import io
import zipfile
from datetime import datetime

import pandas as pd
import pytest
import xlsxwriter

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.sources import documents
from hierarules_spark.sources.charsets import get_charset, transcode_to_utf8
from hierarules_spark.sources.documents import Document
from hierarules_spark.sources.workbooks import convert_workbook
from tests.sources.reading import EXPECTED_BASKETS, open_path, read_baskets
from tests.support.paths import PROJECT_ROOT

COLUMNS = {"basket": "basket", "item": "item"}
ROWS = [("basket", "item"), (1, "007"), (1, "NA"), (2, "thé €")]
CSV = "basket,item\n1,007\n1,NA\n2,thé €\n"
FIXTURES = PROJECT_ROOT / "tests" / "fixtures" / "formats"


def build_workbook(**rows_by_sheet):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "d/m/yy"}) as workbook:
        for name, rows in rows_by_sheet.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 1, row)
    return content.getvalue()


def build_archive(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


EQUIVALENT_FILES = {
    "s.xlsx": (build_workbook(Notes=[["item"]], Sales=[["January"], [], *ROWS, ["Total", 3]]), {}),
    "s.xls": ((FIXTURES / "sales.xls").read_bytes(), {}),
    "s.sas7bdat": ((FIXTURES / "sales.sas7bdat").read_bytes(), {}),
    "csv.zip": (
        build_archive(
            {
                "a/s.csv": 'basket,item,note\r\n1,007,"a\r\nb"\r\n1,NA\r\n2,thé €',
                "README": "",
                "__MACOSX/._s": "",
            }
        ),
        {},
    ),
    "parquet.zip": (build_archive({"s.parquet": pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_parquet()}), {}),
    "s.csv.gz": (gzip.compress(CSV.encode("gb18030")), {"encoding": "gb18030"}),
    "utf-32.csv": (CSV.encode("utf-32"), {}),
    "s.jsonl": (
        pd.DataFrame(ROWS[1:], columns=ROWS[0])
        .to_json(orient="records", lines=True, force_ascii=False)
        .encode("cp1252"),
        {"encoding": "cp1252"},
    ),
}


@pytest.mark.parametrize("name", EQUIVALENT_FILES)
def test_format_has_expected_baskets(spark, tmp_path, name):
    content, options = EQUIVALENT_FILES[name]
    (tmp_path / name).write_bytes(content)
    assert read_baskets(spark, tmp_path / name, **COLUMNS, **options) == EXPECTED_BASKETS


def test_workbooks_in_partition_directories_keep_cell_values(spark, tmp_path):
    for store, item in [("007", 4006381333931), ("8", 'a "b",\nc')]:
        (tmp_path / f"store={store}").mkdir()
        rows = [("basket", "item", "day"), (1, item, datetime(2024, 1, 5))]
        (tmp_path / f"store={store}" / "s.xlsx").write_bytes(build_workbook(Sales=rows))
    (tmp_path / "store=8" / "~$s.xlsx").write_text("lock")
    frame = open_path(spark, tmp_path, **COLUMNS).frame
    assert sorted(map(tuple, frame.collect())) == [
        ("1", "4006381333931", "2024-01-05 00:00:00", "007"),
        ("1", 'a "b",\nc', "2024-01-05 00:00:00", "8"),
    ]
    assert frame.schema["store"].metadata == {"hierarules.partition": True}


def test_sheet_is_named_if_several_have_columns():
    document = Document("s.xlsx", build_workbook(Jan=ROWS, Feb=[ROWS[0], (3, "jam")], Empty=[]), ())
    with pytest.raises(HierarulesError, match=r"several sheets.*'Jan', 'Feb'.*`sheet`"):
        convert_workbook(document, None, ["basket", "item"])
    with pytest.raises(HierarulesError, match="no sheet 'Mar'"):
        convert_workbook(document, "Mar", [])
    assert convert_workbook(document, "feb", []).content == b'"basket"\t"item"\n"3"\t"jam"\n'


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "content", "expected_message"),
    [
        ("s.zip", build_archive({"a.csv": CSV, "b.csv": CSV}), "one data file; it has 'a.csv', 'b.csv'"),
        ("s.zip", build_archive({"a.csv": CSV * 1000}), "limit for input that is read on the driver"),
        ("s.zip", build_archive({"a.csv": CSV})[:-30], "Could not decompress"),
        ("s.xls", CSV.encode(), "`input_format=csv`"),
        ("s.sas7bdat", CSV.encode(), "as sas"),
    ],
    ids=["two-members", "too-large", "truncated", "text-as-xls", "text-as-sas"],
)
def test_unreadable_document_raises_with_cause(spark, tmp_path, monkeypatch, name, content, expected_message):
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 10_000)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(HierarulesError, match=expected_message):
        open_path(spark, tmp_path / name, **COLUMNS)


@pytest.mark.parametrize("encoding", ["gbk", "shift_jis", "euc-kr", "big5", "iso2022_jp", "cp037", "utf-7"])
def test_encoding_that_spark_lacks_is_transcoded(encoding):
    text = "a,b\n" if encoding == "cp037" else "表,茶\n"
    assert get_charset(encoding) is None
    assert transcode_to_utf8(text.encode(encoding), encoding, "s.csv") == text.encode()


@pytest.mark.parametrize(
    ("content", "encoding", "expected_message"),
    [
        ("绿茶".encode(), "gbk", "is UTF-8 text"),
        (b"\x81", "gbk", "not gbk text"),
        (b"a", "base64", "unknown"),
    ],
)
def test_wrong_encoding_raises(content, encoding, expected_message):
    with pytest.raises(HierarulesError, match=expected_message):
        transcode_to_utf8(content, encoding, "s.csv")
