"""The public functions show their keywords to `help()` and to mypy."""

import inspect
import pydoc

import pytest
from mypy import api as mypy_api

import hierarules_spark as hr
from tests.support.paths import PROJECT_ROOT


@pytest.mark.parametrize(
    ("function", "keyword", "default"),
    [
        (hr.mine, "min_confidence", 0.5),
        (hr.mine, "taxonomy", None),
        (hr.estimate, "max_items", 3),
        (hr.Result.query, "sort", "support_lift"),
        (hr.Result.query, "max_p_value", None),
        (hr.Result.recommend, "top", 5),
    ],
)
def test_help_shows_keywords_and_defaults(function, keyword, default):
    assert inspect.signature(function).parameters[keyword].default == default
    assert f"{keyword}: " in pydoc.render_doc(function, renderer=pydoc.plaintext)


def test_mypy_checks_keywords(monkeypatch, tmp_path):
    monkeypatch.chdir(PROJECT_ROOT)
    (tmp_path / "program.py").write_text("""from pyspark.sql import DataFrame
import hierarules_spark as hr
def run(lines: DataFrame) -> None:
    result = hr.mine(lines, basket=["store", "receipt"], item="i", min_support="1%", max_items=None)
    result.query(consequent="Cake", max_p_value=0.01, limit=3).show()
    result.recommend(lines, top=3, since="2027-01-01").show()
    hr.mine(lines, min_suport=0.1)
    hr.estimate(lines, review="no")
    result.query(max_lfit=2)
    result.recommend(lines, top="many")
""")
    output, _, _ = mypy_api.run([str(tmp_path / "program.py")])
    error_line_numbers = [int(line.split(":")[1]) for line in output.splitlines() if ": error:" in line]
    assert error_line_numbers == [7, 8, 9, 10], output
