"""The registry of measures determines the columns of the output tables."""

from hierarules_spark.rules.measures import COUNT_BASED_MEASURES, RULE_MEASURES, Measure
from tests.support.examples import mine_sas_example, normalize_whitespace


def test_registered_measure_is_stored_and_explained(spark, monkeypatch):
    coverage = Measure("antecedent_count / baskets")
    for measures in (RULE_MEASURES, COUNT_BASED_MEASURES):  # the subset is derived at import
        monkeypatch.setitem(measures, "coverage", coverage)
    with mine_sas_example(spark, review=False) as result:
        assert result.rules.columns[-4:] == ["coverage", "verdict", "covered_by", "covered_by_rule"]
        assert "coverage 0.33" in normalize_whitespace(result.explain("Breakfast", "Cheddar Cheese"))
