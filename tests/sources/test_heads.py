"""What the driver concludes from the first lines of a file. These tests need no Spark session."""

import pytest

from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.sources import basket_lines
from hierarules_spark.sources.charsets import get_charset
from hierarules_spark.sources.csv_files import CsvFiles
from hierarules_spark.sources.csv_head import Head
from hierarules_spark.sources.csv_header import find_header
from hierarules_spark.sources.files import Files

BASKETS = "milk,bread\nmilk,tea\ntea,bread,jam\njam\nmilk,jam\n"


def build_head(text):
    files = Files(None, "sales.csv", "sales.csv", {}, [], [])
    return Head(CsvFiles(files, get_charset("utf-8"), 0), "sales.csv", b"", text.splitlines())


def validate_baskets(text, delimiter=","):
    head = build_head(text)
    head.validate()
    basket_lines.validate_not_spmf(head, ())
    if not basket_lines.has_list_lines(head):
        basket_lines.validate_only_baskets(head, head.parse_rows(delimiter))


@pytest.mark.parametrize(
    ("text", "expected_delimiter", "expected_line_index"),
    [
        ("receipt,item\n1,tea\n", ",", 0),
        ("Sales\nreceipt,item\n1,tea\n", ",", 1),
        ("Sales, January\n\nReceipt;ITEM\n1;tea\n", ";", 2),
        ("Item,,\nStore:,12,\n,,\nqty,receipt,item\n2,1,tea\n", ",", 3),
        ('"Sales\nby receipt"\nreceipt\titem\n1\ttea\n', "\t", 2),
        ("price, net|receipt|item\n1,5|1|tea\n", "|", 0),
        (f"receipt,item,note\n1,tea,{'x' * 140_000}\n", ",", 0),
    ],
    ids=range(7),
)
def test_named_columns_identify_header(text, expected_delimiter, expected_line_index):
    header = find_header(build_head(text), None, ["receipt", "item"])
    assert (header.delimiter, header.row.line_index) == (expected_delimiter, expected_line_index)


@pytest.mark.parametrize(
    "text", ["1,tea\n2,jam\nreceipt,item\n", "1,tea,\nreceipt,item,note\n2,jam,\n", "Sales\nid,name\n1,tea\n"]
)
def test_data_above_header_or_unidentified_title_raises(text):
    with pytest.raises(HierarulesError, match="`skip_rows`"):
        find_header(build_head(text), None, ["receipt", "item"])


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"{heading}\nmilk,bread\nmilk,tea\n"
            for heading in [
                "Item1,Item2",
                "V1,V2",
                "0,1",
                "Count,Artikel 1,Artikel 2",
                "Item(s),Item 1",
                "items",
                "first_product,second_product",
                "Sales January",
                "# shop 4",
                "```csv",
                "Kasse 31.01.2024",
                "Winkelmandjes\n",
            ]
        ),
        "Einkäufe\n" + BASKETS,
        "Einkäufe\n11,12\n13\n",
        "nr,waren\n1,a\n2,b\n3,c\n",
        "lists\n['a', 'b']\n['c']\n",
    ],
)
def test_heading_above_baskets_raises(text):
    with pytest.raises(HierarulesError, match="appears to be a header or a title"):
        validate_baskets(text)


@pytest.mark.parametrize(
    "text",
    [
        "1,a,b\n2,a\n3,b\n4,a\n",
        "T1,a,b\nT2,a\nT5,b\nT9,a\n",
        "2,7,8\n1,7\n2,8,9\n1,9\n",
        "1,a\n1,b\n2,a\n2,c\n",
    ],
)
def test_id_or_count_before_items_raises(text):
    with pytest.raises(HierarulesError, match="`basket=_c0`"):
        validate_baskets(text)


@pytest.mark.parametrize(
    "text",
    [
        BASKETS,
        BASKETS.replace("\n", "\n\n"),
        "I1,I2,I3\nI2,I4\nI2,I3\nI1,I2\n",
        "1,2,3\n1,2\n5\n2,3,4\n",
        "0,1,2,3\n4,5\n4,6\n7\n8\n",
        "cocoa\nmilk,tea\n",
        "baby products,milk\nmilk,tea\n",
    ],
)
def test_plain_baskets_are_accepted(text):
    validate_baskets(text)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("@CONVERTED_FROM_TEXT\n@ITEM=1=tea\n1 2\n", "SPMF file.*comment=@"),
        ("1 -1 2 -1 -2\n3 -1 -2\n", "SPMF sequence.*`null_value=-1`"),
        ("1 2:30:10 20\n3:5:5\n", "SPMF utility"),
        ("% Weka\n@RELATION shop\n@attribute tea {t}\n@data\nt\n", "ARFF"),
    ],
)
def test_spmf_and_arff_are_rejected_by_name(text, expected_message):
    with pytest.raises(HierarulesError, match=expected_message):
        validate_baskets(text, " ")
