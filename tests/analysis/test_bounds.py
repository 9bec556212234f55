"""The options that are generated from a registry of measures, and their type stubs."""

import pickle
import runpy
from fractions import Fraction
from types import SimpleNamespace

import pytest

from hierarules_spark import HierarulesError
from hierarules_spark.analysis.bound_options import Bound, create_bounds_class
from hierarules_spark.analysis.bounds import Bounds
from hierarules_spark.analysis.query import Query
from hierarules_spark.config.filters import RuleFilter
from hierarules_spark.rules.measures import RULE_MEASURES
from tests.support.paths import PROJECT_ROOT


@pytest.fixture(scope="module")
def stubs_script():
    return SimpleNamespace(**runpy.run_path(str(PROJECT_ROOT / "scripts" / "stubs")))


def test_stubs_are_up_to_date(stubs_script):
    expected_stubs = stubs_script.render_stubs()
    assert set(expected_stubs) == set((PROJECT_ROOT / "hierarules_spark").rglob("*.pyi"))
    for path, expected in expected_stubs.items():
        assert path.read_text(encoding="utf-8") == expected, f"{path.name} is out of date. Run scripts/stubs."


def test_every_measure_has_both_bounds():
    expected_names = {f"{prefix}_{name}" for name in RULE_MEASURES for prefix in ("min", "max")}
    assert expected_names <= Query.get_options().keys()
    assert set(Bounds.bound_names) == expected_names - RuleFilter.get_options().keys()


def test_bounds_are_parsed_exactly_and_zero_is_a_value():
    query = Query.parse({"max_p_value": "1%", "min_leverage": 0, "max_lift": None, "min_lift": 2})
    assert query.get_bounds() == [Bound("min", "leverage", 0), Bound("max", "p_value", Fraction(1, 100))]
    with pytest.raises(HierarulesError, match="`max_lift` cannot be 'high'"):
        Query.parse({"max_lift": "high"})


def test_generated_class_is_picklable():
    assert pickle.loads(pickle.dumps(Bounds(max_lift=2))) == Bounds(max_lift=2)


def test_another_registry_gets_its_own_options_and_stub(stubs_script):
    bounds_class = create_bounds_class(
        "PairBounds", ["jaccard", "pair_count"], module_name=__name__, skip=["min_pair_count"]
    )
    assert bounds_class.get_names() == ["min_jaccard", "max_jaccard", "max_pair_count"]
    assert bounds_class.parse({"max_pair_count": 3}).get_bounds() == [Bound("max", "pair_count", 3)]
    stub = stubs_script.render_stub(SimpleNamespace(__all__=["PairBounds"], PairBounds=bounds_class))
    assert "class PairBounds(BoundOptions):\n    min_jaccard: ThresholdOption = ...\n" in stub
