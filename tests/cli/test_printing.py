"""Users' text stays text in a terminal and in a spreadsheet."""

import csv
import io
import json
import math
from contextlib import redirect_stdout

import pyarrow as pa
import pytest

from hierarules_spark.cli.printing import print_batches, print_line, print_note
from tests.support.cli import run_failing_command

CONTROL_TEXT = "a\x1b]0;title\x07\x7f\x9b\u202e\r\x08b"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def print_rows(rows, format, output_class=io.StringIO):
    table = pa.Table.from_pylist(rows)
    with redirect_stdout(output_class()) as output:
        assert print_batches(table.to_reader(), format, table.column_names) == len(rows)
    return output.getvalue()


def assert_printable(text):
    assert "title" in text
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_terminal_gets_no_control_characters(format):
    assert_printable(print_rows([{CONTROL_TEXT: CONTROL_TEXT, "items": [CONTROL_TEXT]}], format, Terminal))


def test_lines_notes_and_errors_have_no_control_characters(capsys):
    print_line(CONTROL_TEXT)
    print_note(CONTROL_TEXT)
    for text in (*capsys.readouterr(), run_failing_command("runs", CONTROL_TEXT, "--engine", "duckdb")):
        assert_printable(text)


def test_redirected_output_keeps_the_text():
    rows = [{"text": text} for text in (CONTROL_TEXT, 'a,"b"\nc', "é🧀\U000e0001")]
    assert json.loads(print_rows(rows, "json")) == rows
    assert list(csv.DictReader(io.StringIO(print_rows(rows, "csv"), newline=""))) == rows


def test_csv_quotes_separators_and_escapes_formulas():
    row = {"a": "x;=1+1", "b": "x\t=1", "c": "=1+1", "d": -1.5, "e": None, "f": ["x;y"]}
    assert print_rows([row], "csv").splitlines()[1] == '"x;=1+1","x\t=1",\'=1+1,-1.5,,"[""x;y""]"'


def test_json_has_no_bare_non_finite_numbers():
    rows = [{"value": value} for value in (math.inf, -math.inf, math.nan)]
    assert [row["value"] for row in json.loads(print_rows(rows, "json"))] == ["Infinity", "-Infinity", "NaN"]
