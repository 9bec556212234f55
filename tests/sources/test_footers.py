"""The last line of a file with a basket per line."""

import pytest

from hierarules_spark import HierarulesError
from hierarules_spark.sources.basket_lines import validate_no_footer
from hierarules_spark.sources.csv_scan import FileStatistics
from tests.sources.reading import read_baskets


def validate_last_line(line):
    validate_no_footer([FileStatistics("file:/a.csv", 0, 0, 0, None, None, 0, last_line=line)])


@pytest.mark.parametrize(
    "line",
    [
        "(120 rows affected)",
        "1,200 baskets",
        "Total: 120",
        "Total baskets: 9",
        "TOTAL,120,,",
        "End of report",
        "Generated on 2027-01-04",
        "Page 1 of 1",
        "Source: till",
        "```",
    ],
)
def test_footer_is_rejected(line):
    with pytest.raises(HierarulesError, match="appears to be a footer"):
        validate_last_line(line)


@pytest.mark.parametrize("line", ["Total 0% yogurt,tea", "12 eggs,milk", "7 8 9", "pages,glue", "endive"])
def test_basket_is_not_a_footer(line):
    assert validate_last_line(line) is None


def test_footer_after_many_baskets_is_rejected_unless_header_is_false(spark, tmp_path):
    path = tmp_path / "baskets.csv"
    path.write_text("milk,tea\n" * 300 + "(300 rows)\n\n")
    with pytest.raises(HierarulesError, match=r"'\(300 rows\)', appears to be a footer"):
        read_baskets(spark, path, layout="baskets")
    assert len(read_baskets(spark, path, layout="baskets", header=False)) == 301
