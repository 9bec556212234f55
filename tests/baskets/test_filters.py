"""`where` and the date range."""

import logging
from datetime import datetime

import pytest

from hierarules_spark.baskets.filters import apply_transaction_filter
from hierarules_spark.common.errors import HierarulesError
from hierarules_spark.config.filters import TransactionFilter
from hierarules_spark.spark.codes import DECIMAL_MARK_METADATA
from hierarules_spark.spark.errors import translate_errors


@pytest.fixture
def conf(spark):
    original_values = {
        key: spark.conf.get(key) for key in ("spark.sql.ansi.enabled", "spark.sql.session.timeZone")
    }
    yield spark.conf
    for key, value in original_values.items():
        spark.conf.set(key, value)


@pytest.fixture(params=["true", "false"], ids=["ansi", "legacy"])
def transactions(spark, conf, request):
    conf.set("spark.sql.ansi.enabled", request.param)
    return spark.sql("""
        SELECT * FROM VALUES
            (1, '10', '0.55', '0,55', 'C1', '9007199254740993', '31-01-2024'),
            (2, ' -1', '2.55', '2,55', '007', '9007199254740992', '01-02-2024'),
            (3, '', '0', '0', '7', NULL, NULL)
        AS transactions(id, Quantity, `Unit Price`, Euros, Code, Big, Day)""")


def select_ids(transactions, **filters):
    with translate_errors():
        filtered = apply_transaction_filter(transactions, TransactionFilter(**filters))
        return sorted(row.id for row in filtered.select("id").collect())


def test_numeric_strings_are_converted_exactly(transactions):
    for where, expected in {
        "quantity > 0": [1],
        "`Unit Price` > 0": [1, 2],
        "0 < trim(`Unit Price`) AND Code NOT LIKE 'C%'": [2],
        "`Unit Price` BETWEEN 0.5 AND 1 OR Quantity IN (-1, 5)": [1, 2],
        "`Unit Price` * Quantity = 5.5": [1],
        "abs(Quantity) > `Unit Price`": [1],
        "coalesce(Quantity, 0) >= 0": [1, 3],
        "Quantity > `Unit Price`": [1],
        "Big = 9007199254740993": [1],
        "replace(Euros, ',', '.') > 0": [1, 2],
        "Code = '7'": [3],
        r"Code RLIKE '^\\d+$' AND Code = 7": [2, 3],
        "try_cast(Code AS int) = 7 -- a comment": [2, 3],
        "to_date(Day, 'dd-MM-yyyy') >= '2024-02-01' AND `Unit Price` > 0": [2],
    }.items():
        assert select_ids(transactions, where=where) == expected, where


def test_rewriting_preserves_other_expressions(transactions):
    day = "to_date(Day, 'dd-MM-yyyy')"
    for where in [
        r"regexp_extract(Code, r'(\d+)', 1) = '007'",
        "split(Day, '-')[2] = '2024' AND element_at(split(Day, '-'), 2) = '01'",
        f"dayofweek({day}) = 4 OR datediff({day}, DATE '2024-01-01') > 40",
        f"date_format({day} + INTERVAL 1 DAY, 'yyyy-MM-dd EEE') = '2024-02-01 Thu'",
        "hour(to_timestamp(Day || ' 8:26', 'd-M-yyyy H:mm')) = 8 AND month(to_date(Day, 'd-M-y')) = 2",
        "exists(array(1, 5), n -> n = id)",
        "Code ILIKE 'c_' OR Code LIKE ANY ('x%', \"it's\")",
        "NOT startswith(Code, 'C') AND Big IS NOT NULL",
        "id / 2 = 0.5 OR (Day <=> NULL AND id DIV 2 = 1)",
        "(Code NOT IN ('7', 'C1')) IS TRUE",
        "CASE WHEN length(Code) > 1 THEN substr(Code, -1) ELSE 'z' END = '7'",
        "id IN (SELECT max(id) FROM range(3))",
    ]:
        expected = sorted(row.id for row in transactions.where(where).collect())
        assert select_ids(transactions, where=f"({where}) AND `Unit Price` >= 0") == expected != [], where


def test_conversion_error_quotes_invalid_value(transactions):
    for where, expected_message in {
        "Euros > 0": "'[02],55' in Euros as a number",
        "CAST(Euros AS double) > 0": "'[02],55'",
        "Code = 7": "'C1'",
        "Euros > `Unit Price`": "'[02],55'",
        "Day >= '2024-02-01'": "-2024' in Day as a date",
        "Day > DATE '2024-01-01'": "-2024' in Day as a date",
    }.items():
        with pytest.raises(HierarulesError, match=expected_message):
            select_ids(transactions, where=where)


@pytest.mark.parametrize(
    "where", ["id >", "Price > 0", "id", "id > 0; DROP TABLE x", "sum(id) > 0", "nope(id)"]
)
def test_invalid_sql_is_rejected_before_any_action(spark, where):
    with pytest.raises(HierarulesError, match="not a SQL condition"):
        apply_transaction_filter(spark.range(1), TransactionFilter(where=where))


@pytest.mark.parametrize("time_zone", ["Pacific/Auckland", "America/Los_Angeles"])
@pytest.mark.parametrize("data_type", ["string", "date", "timestamp", "timestamp_ntz"])
def test_date_range_includes_since_and_excludes_until(spark, conf, time_zone, data_type):
    conf.set("spark.sql.session.timeZone", time_zone)
    transactions = spark.sql(f"""
        SELECT id, CAST(at AS {data_type}) AS at FROM VALUES
            (1, '2023-12-31 23:59:59'), (2, '2024-01-01'), (3, '2024-01-31T23:59:59.9'),
            (4, '2024-02-01 00:00'), (5, NULL) AS transactions(id, at)""")
    assert select_ids(
        transactions, date_column="AT", since=datetime(2024, 1, 1), until=datetime(2024, 2, 1)
    ) == [2, 3]


def test_non_iso_dates_require_valid_date_format(transactions):
    date_range = {"date_column": "Day", "since": datetime(2024, 2, 1)}
    assert select_ids(transactions, **date_range, date_format="dd-MM-yyyy") == [2]
    for date_format, expected_message in {
        None: "-2024' in 'Day' is not an ISO date.*`date_format`",
        "MM-dd-yyyy": "'31-01-2024'.*`date_format`",
        "dd-mm-yyyy": "M for the month",
        "%d-%m-%Y": "M for the month",
        "dd-MM-yyyy bb": "not a Spark pattern",
    }.items():
        with pytest.raises(HierarulesError, match=expected_message):
            select_ids(transactions, **date_range, date_format=date_format)


def test_date_accepted_only_by_legacy_parser_is_quoted_in_error(spark):
    transactions = spark.sql("SELECT 1 AS id, '1/12/2010 08:26' AS at")
    date_range = {"date_column": "at", "since": datetime(2010, 12, 1)}
    assert select_ids(transactions, **date_range, date_format="d/M/yyyy H:mm") == [1]
    with pytest.raises(HierarulesError, match="'1/12/2010 08:26'"):
        select_ids(transactions, **date_range, date_format="dd/MM/yyyy HH:mm")


@pytest.fixture
def create_rows(spark):
    """Return a function that creates a frame with `id` from 1 and a text column for each keyword."""

    def create(**columns):
        rows = [(index, *values) for index, values in enumerate(zip(*columns.values(), strict=True), 1)]
        return spark.createDataFrame(rows, ", ".join(["id int", *(f"{name} string" for name in columns)]))

    return create


def test_text_is_trimmed_and_blank_compares_as_empty_string(create_rows):
    rows = create_rows(
        void=[None, " ", "Y\xa0", " N"],
        item=["cafe\u0301", "whole\xa0 milk", "7.0", "\ufeffNONE "],
        day=["2024-01-05", " ", None, "2024-01-06 "],
    )
    for where, expected in {
        "void <> 'Y'": [1, 2, 4],
        "upper(VOID) NOT IN ('Y', 'N') AND void = '' AND void IS NULL AND length(void) = 0": [1, 2],
        "void NOT LIKE 'Y%' AND NOT contains(void, 'N') AND NOT void RLIKE 'x'": [1, 2],
        "coalesce(void, 'N') = 'N' AND void < 'X' AND void <> item": [1, 2, 4],
        "item IN ('caf\xe9', 'whole  milk', '7')": [1, 2, 3],
        "'NONE ' = item OR item LIKE 'whole  m%'": [2, 4],
        "void || '/' || id = '/1'": [1],
        "year(day) = 2024 AND date_format(day, 'E') = 'Sat'": [4],
    }.items():
        assert select_ids(rows, where=where) == expected, where


def test_filter_preserves_values_order_and_metadata_of_columns(spark):
    rows = spark.sql("SELECT ' a ' AS `x.y`, 1 AS id").withMetadata("`x.y`", {"key": "value"})
    filtered = apply_transaction_filter(rows, TransactionFilter(where="`x.y` = 'a'"))
    assert (filtered.schema, filtered.collect()) == (rows.schema, rows.collect())


@pytest.mark.slow
def test_text_condition_applies_to_partitioned_delta_table(spark, create_rows, tmp_path):
    rows = create_rows(store=["north ", "south", None], void=[None, "N", "Y"])
    rows.write.format("delta").partitionBy("store").save(str(tmp_path))
    table = spark.read.format("delta").load(str(tmp_path))
    assert select_ids(table, where="store <> 'south' AND void <> 'Y'") == [1]


def test_text_is_ordered_by_value(create_rows):
    rows = create_rows(
        qty=["10", "9", "2", None],
        cap=["9", "10", "2", "1"],
        month=["2024-10", "2024-02", "2023-12", None],
        day=["2024-1-5", "2024-01-10", "2023-12-31", None],
        name=["7UP", "tea", "Mars", None],
    )
    for where, expected in {
        "qty > '5' AND '5' < qty AND qty > ('5')": [1, 2],
        "qty BETWEEN '2,5' AND '9'": [2],
        "qty > cap": [1],
        "month >= '2024-02'": [1, 2],
        "day < '2024-01-06'": [1, 3],
        "name >= 'Mars'": [2, 3],
        "binary(qty) > binary('5')": [2],
        "CASE qty WHEN 9.0 THEN true END": [2],
    }.items():
        assert select_ids(rows, where=where) == expected, where


@pytest.mark.parametrize(
    "literal",
    ["15/01/2024", "15.01.2024", "15-Jan-24", "05JAN2024", "Jan 5, 2024", "March", "9:05", "$5", "5 kg"],
)
def test_ordering_by_unsortable_literal_is_rejected(create_rows, literal):
    with pytest.raises(HierarulesError, match=r"would order day alphabetically.*to_date"):
        apply_transaction_filter(create_rows(day=[literal]), TransactionFilter(where=f"day >= '{literal}'"))


def test_ordering_of_unsortable_values_is_rejected(create_rows):
    rows = create_rows(day=["20/12/2023"], due=["05/03/2024"], time=["9:05"], qty=["10"])
    for where, value in {
        "day < due": "20/12/2023",
        "time >= '10:00'": "9:05",
        "day >= '2024-01'": "20/12/2023",
        "greatest(qty, qty) > 9": "10",
    }.items():
        with pytest.raises(HierarulesError, match=f"cannot read '{value}'"):
            select_ids(rows, where=where)


def test_ambiguous_point_requires_decimal_or_another_value(create_rows):
    rows = create_rows(price=["1.250", "12", "990"], weight=["1.250", "2.5", "1,250.5"])
    for where in ["price > 100", "try_cast(price AS double) > 100"]:
        with pytest.raises(HierarulesError, match=r"'1\.250' in price.*`decimal=\.`.*`decimal=,`"):
            select_ids(rows, where=where)
    assert select_ids(rows, where="price > 100", decimal=",") == [1, 3]
    assert select_ids(rows, where="price > 100", decimal=".") == [3]
    assert select_ids(rows.withMetadata("price", {DECIMAL_MARK_METADATA: ","}), where="price > 100") == [1, 3]
    assert select_ids(rows, where="weight > 2") == [2, 3]


def test_decimal_comma_applies_to_try_cast_but_not_to_explicit_replacement(create_rows):
    rows = create_rows(price=["0,55", "n/a", "0"], net=["1,250", "2,5", "0"])
    assert select_ids(rows, where="try_cast(price AS double) > 0", decimal=",") == [1]
    assert select_ids(rows, where="replace(net, ',', '.') > 2", decimal=",") == [2]


@pytest.mark.parametrize(
    "where",
    [
        "Code = 'hunter2' AND",
        "Code = 'hunter2",
        "Code = 'x' 'hunter2' x",
        "Missing = 'hunter2'",
        "array(id) = 'hunter2'",
        "id = 'hunter2'",
        '(id > 0) = "hunter2"',
        "current_date() > 'hunter2'",
        "Code > '2hunter2'",
        "DATE 'hunter2' > current_date()",
        "to_date('hunter2') > current_date()",
        "replace(Code, 'hunter2', '') > 0",
    ],
)
def test_errors_and_logs_omit_string_literals(spark, caplog, monkeypatch, where):
    monkeypatch.setattr(logging.Logger, "callHandlers", lambda _, record: caplog.handler.emit(record))
    rows = spark.sql("SELECT int(id) AS id, concat('C', id) AS Code FROM range(1, 2)")
    with pytest.raises(HierarulesError) as raised:
        select_ids(rows, where=where)
    assert "hunter2" not in str(raised.value) + caplog.text


def test_error_during_job_omits_sql_text(spark):
    with pytest.raises(HierarulesError) as raised:
        select_ids(spark.range(1, 2), where="element_at(array('hunter2'), int(id) - 1) = 'x'")
    assert "hunter2" not in str(raised.value)
