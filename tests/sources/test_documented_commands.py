"""The commands in docs/examples.md, run on the public data sets."""

import csv
import gzip
import re
import shlex
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from tests.support.cli import run_command
from tests.support.paths import PROJECT_ROOT

PAGE = (PROJECT_ROOT / "docs" / "examples.md").read_text().replace("\\\n", " ")
COMMANDS = [shlex.split(line)[1:] for line in re.findall(r"^hierarules mine .*", PAGE, re.MULTILINE)]
COMMANDS_BY_FILE = {Path(command[command.index("--transactions") + 1]).name: command for command in COMMANDS}


def list_public_files(shared_data):
    directories = (shared_data / "analyst", shared_data / "fimi")
    return {path.name: path for directory in directories for path in directory.iterdir()}


def group_items(file, key_columns, item_column, predicate=lambda row: True, delimiter=","):
    items_by_key = defaultdict(list)
    for row in filter(predicate, csv.DictReader(file, delimiter=delimiter)):
        items_by_key[tuple(row[name] for name in key_columns.split())].append(row[item_column])
    return items_by_key.values()


def is_sale(row):
    return int(row["Quantity"]) > 0 and float(row["UnitPrice"].replace(",", ".")) > 0


REFERENCE_READERS = {
    "OnlineRetail.csv": lambda file: group_items(file, "InvoiceNo", "StockCode", is_sale),
    "OnlineRetail_semicolon.csv": lambda file: group_items(file, "InvoiceNo", "StockCode", is_sale, ";"),
    "OnlineRetail_cp1252_window.csv": lambda file: group_items(
        file, "InvoiceNo", "Description", lambda row: int(row["Quantity"]) > 0
    ),
    "BreadBasket_DMS.csv": lambda file: group_items(
        file, "Transaction", "Item", lambda row: row["Item"] != "NONE"
    ),
    "Groceries_dataset_whole_baskets.csv": lambda file: group_items(
        file, "Member_number Date", "itemDescription"
    ),
    "chipotle.tsv": lambda file: group_items(file, "order_id", "item_name", delimiter="\t"),
    "Market_Basket_Optimisation.csv": csv.reader,
    "GroceryStoreDataSet.csv": lambda file: (row[0].split(",") for row in csv.reader(file)),
    "basket_analysis.csv": lambda file: (
        [name for name, value in row.items() if value == "TRUE"] for row in csv.DictReader(file)
    ),
}


def read_reference_baskets(path):
    """Return the non-empty baskets at `path` as sets, read with the standard library only."""
    open_file = gzip.open if path.suffix == ".gz" else open
    encoding = "cp1252" if "1252" in path.name else "utf-8-sig"
    with open_file(path, "rt", encoding=encoding, newline="") as file:
        rows = REFERENCE_READERS.get(path.name, lambda file: map(str.split, file))(file)
        return list(filter(None, ({item.strip() for item in row} - {""} for row in rows)))


def test_every_public_file_has_documented_command(shared_data):
    assert set(COMMANDS_BY_FILE) == set(list_public_files(shared_data))


@pytest.mark.slow
@pytest.mark.parametrize("file_name", COMMANDS_BY_FILE)
def test_documented_command_matches_reference_counts(spark, shared_data, tmp_path, file_name):
    path, arguments = list_public_files(shared_data)[file_name], list(COMMANDS_BY_FILE[file_name])
    arguments[arguments.index("--transactions") + 1] = path
    arguments[arguments.index("--output") + 1] = tmp_path / "out"
    run_command(*arguments)

    baskets = read_reference_baskets(path)
    item_counts = Counter(item for basket in baskets for item in basket)
    itemsets = spark.read.format("delta").load(str(tmp_path / "out" / "itemsets"))
    rows = itemsets.where("size = 1").orderBy("count").collect()
    min_count = rows[0]["count"]
    expected_counts = sorted(count for count in item_counts.values() if count >= min_count)
    assert [row["count"] for row in rows] == expected_counts
    assert rows[0].support == pytest.approx(min_count / len(baskets))
