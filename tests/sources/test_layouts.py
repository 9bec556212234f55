"""The layouts of transactions."""

import random

import pytest

from hierarules_spark.common.errors import HierarulesError
from tests.sources.reading import EXPECTED_BASKETS, read_baskets

KEEP_MARKERS = {"null_value": ""}
LAYOUT_CASES = {
    "ragged": ("thé €\n007,NA,,\n\n", "baskets", KEEP_MARKERS),
    "semicolons": ("\ufeff007;NA\r\nthé €\r\n".encode(), "baskets", KEEP_MARKERS),
    "quoted-items": ('sep=,\n"thé €",nil\n"007","NA"\n', "baskets", {"null_value": ["", "nil"]}),
    "quoted-lists": ('"007,NA"\n"thé €"\n', "baskets", {"item_separator": ",", **KEEP_MARKERS}),
    "code-page": ("007|NA\nthé €\n".encode("cp1252"), "baskets", {"encoding": "cp1252", **KEEP_MARKERS}),
    "skipped-line": ("007,NA\n007,NA\nthé €\n", "baskets", {"skip_rows": 1, **KEEP_MARKERS}),
    "list-lines": ('["007", "NA"]\n"{\'thé €\'}"\n', "baskets", {}),
    "key-and-list": ("1\t007,NA\n2\tthé €\n", "baskets", {"header": False, "basket": "_c0", **KEEP_MARKERS}),
    "list-column": ('id,Items\n1,"007, NA"\n2,thé €\n', "baskets", {"item": "items", **KEEP_MARKERS}),
    "pandas-lists": ("items\n\"['007', 'NA']\"\n['thé €']\n", "baskets", {"item": "items"}),
    "item-columns": ("id,first,second\n1,007,NA\n2,thé €,\n", "baskets", {"basket": "id", **KEEP_MARKERS}),
    "numbered-columns": ("V1,V2\n007,NA\nthé €,\n", "baskets", {"header": True, **KEEP_MARKERS}),
    "quantities": (
        'Pivot\n"id";"007";"NA";"thé €"\n"a";2;0,5;-1\n"b";NaN;0,00;1e3\n"All";2;0,5;999\n',
        "flags",
        {"basket": "id", "quantities": True},
    ),
    "flags": (",007,NA,thé €\n0,TRUE,1,\n1,NA,0.0, yes\nTotal,1,1,1\n", "flags", {}),
    "flags-with-other-columns": (
        "id,store,007,NA,thé €\n8,a,1,1,0\n9,a,0,0,1\n",
        "flags",
        {"basket": "id", "not_items": "store"},
    ),
}


@pytest.mark.parametrize(("content", "layout", "options"), LAYOUT_CASES.values(), ids=LAYOUT_CASES)
def test_layout_has_expected_baskets(spark, write_files, content, layout, options):
    assert read_baskets(spark, write_files(content), layout=layout, **options) == EXPECTED_BASKETS


@pytest.mark.parametrize(
    ("content", "layout", "options", "expected_message"),
    [
        ("1 2 3 \n2 4 \n", "baskets", {}, "`item_separator`"),
        ('"a,b"\n"a,c"\n', "baskets", {}, "`item_separator`"),
        ("milk, whole;tea\n", "baskets", {}, "`item_separator`"),
        ("id,items\n1,a;b\n", "baskets", {"item": "items"}, "'a;b'.*`item_separator`"),
        (b"a,b\na,th\xe9\n", "baskets", {}, "`encoding`"),
        ('id,items\n1,"a,b"\n2,a\n3,b\n', "baskets", {}, "`item`, or"),
        ("id,tea\n7,1\n", "flags", {}, "'id' contains '7'.*`quantities=True`.*`not_items`"),
        ("tea,jam\n0,1\n1,0,0\n", "flags", {}, "more than 2 fields"),
        ("order_id,tea,Total\n7,2,2\n", "flags", {"quantities": True}, "'order_id', 'Total' appear to be"),
        ("n,V1,V2\n2,a,b\n", "baskets", {"header": True}, "'n' are not numbered"),
        ('a,"b\nc,d"\na,e\n', "baskets", {}, "stray quote"),
        ("id,tea\n7,1\n", "flags", {"not_items": "store"}, "`not_items` names the column 'store'"),
        ("id,store,items\n1,a,b\n", "baskets", {"basket": "id"}, "Only one of the columns 'store', 'items'"),
        ("7,['a', 'b']\n", "baskets", {"basket": "_c0", "header": False}, "starts a list"),
        ("a,b\n1,2\n", "lines", {}, "`basket` and `item`"),
    ],
)
def test_ambiguous_or_invalid_layout_raises(spark, write_files, content, layout, options, expected_message):
    with pytest.raises(HierarulesError, match=expected_message):
        read_baskets(spark, write_files(content), layout=layout, **options)


def test_basket_files_with_different_delimiters_raise(spark, write_files):
    with pytest.raises(HierarulesError, match="as the other files do"):
        read_baskets(spark, write_files("a,b\nc\n", "d;e\nf;g\n"), layout="baskets")


@pytest.mark.parametrize(
    ("item_count", "delimiter", "quote"), [(1500, ",", ""), (30, "::", ""), (30, ";", '"')]
)
def test_flags_match_generated_baskets(spark, write_files, item_count, delimiter, quote):
    rng = random.Random(3)
    names = [f"item {index}" for index in range(item_count)]
    baskets = [rng.sample(names, rng.randint(1, 30)) for _ in range(40)]
    true_values, false_values = ["1", "TRUE", " y", "1.00"], ["0", "0", "", "False", "0.0", "no", "NA"]
    rows = [
        [
            f"{quote}{key}{quote}",
            *(rng.choice(true_values if name in basket else false_values) for name in names),
        ]
        for key, basket in enumerate(baskets)
    ]
    path = write_files("".join(delimiter.join(row) + "\n" for row in [["id", *names], *rows]))
    options = {"layout": "flags", "basket": "id", "delimiter": delimiter}
    assert read_baskets(spark, path, **options) == sorted(map(sorted, baskets))
