"""The content and order of the summary, as text and as HTML."""

from hierarules_spark.analysis.summary import summarize
from hierarules_spark.api.notebook import render_summary
from tests.support.small_run import create_affinity, create_run

AFFINITIES = [
    create_affinity("Pasta", "Sauce", evidence=90.0, excess_value=100.0),
    create_affinity("Chips", "Dips", evidence=80.0, excess_value=300.0),
    create_affinity("Penne", "Pesto", evidence=70.0, excess_value=50.0, refines="Pasta|Sauce"),
    create_affinity("Cheddar", "Whole milk", evidence=99.0, excess_value=900.0, same_category=True),
    create_affinity("Skim milk", "Whole milk", kind="substitute", same_category=True, count=1),
]


def list_pairs(summary):
    return [line.split("  ")[-1] for line in summary.splitlines() if " + " in line or "milk or " in line]


def test_complements_across_categories_precede_substitutes():
    summary = summarize(create_run(AFFINITIES))
    assert list_pairs(summary) == [
        "[north] Pasta + Sauce",
        "[north] Chips + Dips",
        "[north] Skim milk or Whole milk",
    ]
    assert "4 complements, 1 substitute" in summary
    assert "repeat buyers can inflate a pair" in summary
    assert "Cheese ==> Biscuits" not in summary  # an interesting rule, but of two items


def test_value_orders_complements_and_customer_reports_pooling():
    settings = {"value": "sales", "customer": "household"}
    summary = summarize(create_run(AFFINITIES, settings, customers=1200, pooled_baskets=225))
    assert list_pairs(summary)[:2] == ["[north] Chips + Dips", "[north] Pasta + Sauce"]
    assert "1,200; anonymous or occasional ones are pooled (25% of baskets)" in summary
    assert "repeat buyers" not in summary


def test_complements_within_categories_appear_if_there_are_no_others():
    summary = summarize(create_run(AFFINITIES[3:4]))
    assert "Top complements within categories" in summary
    assert list_pairs(summary) == ["[north] Cheddar + Whole milk"]


def test_one_pair_represents_the_children_of_a_category():
    values = {"kind": "substitute", "same_category": True}
    pairs = [("Skim milk", "Whole milk"), ("Cheddar", "Whole milk"), ("Penne", "Skim milk")]
    affinities = [create_affinity(*pair, evidence=9.0 - index, **values) for index, pair in enumerate(pairs)]
    summary = summarize(create_run(affinities, node_values={"Cheddar": {"parent": "Milk"}}))
    assert ("Skim milk or Whole" in summary, "Cheddar or" in summary, "Penne or" in summary) == (
        True,
        False,
        True,
    )


def test_run_without_affinities_lists_interesting_rules():
    assert "[south] Cheese ==> Biscuits" in summarize(create_run())


def test_filtered_rows_and_last_failing_threshold_are_reported():
    run = create_run(
        rule_rows=0,
        removed={"min_lift": 4, "min_confidence": 3},
        best_reached={"min_confidence": 0.75, "min_lift": 0.5},
        lines_filtered={"date_range": 1, "where": 1200},
    )
    summary = summarize(run)
    assert "1,200 lines by where, 1 line by the date range" in summary
    assert "3 by min_confidence, 4 by min_lift" in summary
    assert "min_lift 1 removed the last 4" in summary


def test_names_and_notes_are_escaped():
    markup = "<img src=x>\x1b[2J"
    run = create_run(
        [create_affinity(markup, "Dips")], node_values={"Chips": {"item": markup}}, notes=[markup]
    )
    assert summarize(run).count("<img src=x>\\x1b[2J") == 2
    html = render_summary(run)
    assert (html.count("&lt;img src=x&gt;"), html.count("<img"), html.count("<table>")) == (2, 0, 2)
