"""What the views show, against the associations that `supermarket.py` plants and the run's tables."""

import re
from datetime import date

import pytest
from playwright.sync_api import expect

from hierarules_spark.analysis.explain import explain
from tests.report.browser import (
    choose_node,
    download_rows,
    find_finding,
    get_column,
    get_name_sets,
    get_names,
    open_dialog,
    select_affinities,
)
from tests.report.supermarket import FORMULA, MARKUP, MISSING_CODE

TACO_CATEGORIES = {"WRAPS", "DIPS", "BEEF"}


def test_overview_states_what_was_analysed(open_report):
    page = open_report()
    facts = dict(text.split("\n") for text in page.locator("#facts div").all_inner_texts())
    assert facts == {
        "Period": "1 Mar 2026 to 31 Mar 2026",
        "Baskets": "6,000",
        "Customers": "30",
        "Run": "march",
        "Report made": f"{date.today().day} {date.today():%b %Y}",
    }
    page.get_by_text("Settings of this run").click()
    assert "min confidence\n40%" in page.inner_text("#settings")
    assert "not a forecast" in page.inner_text("#terms")


def test_overview_shows_each_association_once_in_its_section(open_report):
    page = open_report("across.rows=50")
    across = get_name_sets(page, "#across .finding")
    assert {"DETERGENT", "SOFTENER"} in across and {MARKUP, FORMULA} in across
    assert sum(any(re.search("PASTA|LASAGNE", name) for name in names) for names in across) == 1
    assert get_name_sets(page, "#within .finding") == [{"SHAMPOO", "CONDITIONER"}]
    assert {"WHOLE MILK", "SKIMMED MILK"} in get_name_sets(page, "#substitutes .finding")
    combinations = get_name_sets(page, "#combinations .finding")
    assert sum(bool(names & {"MUSTARD", "CONDIMENTS"}) for names in combinations) == 1
    assert len(combinations) == 2  # and taco night
    assert page.locator("img").count() == 0


def test_narrower_pair_folds_under_the_pair_that_it_refines(open_report):
    finding = find_finding(open_report("across.rows=50"), "across", "PASTA")
    finding.locator("summary").click()
    expect(finding.locator(".related a", has_text="LASAGNE")).to_contain_text("BÉCHAMEL")


def test_finding_shows_row_measures(open_report, get_run):
    page = open_report()
    (row,) = select_affinities(get_run("customers"), "DETERGENT", "SOFTENER")
    finding = page.locator("#across .finding").first  # the detergent has the highest price
    assert f"{row['confidence']:.0%} of baskets with {row['item_a']} also contain" in finding.inner_text()
    assert finding.locator(".together").inner_text() == str(row["count"])
    assert finding.locator(".money").inner_text().split() == [
        f"{row['excess_value']:,.0f}",
        "excess",
        "revenue",
    ]
    page.get_by_label("Rank by").select_option("strength")
    strengths = [
        float(text[:-1]) for text in page.locator("#across .finding > .strength b").all_inner_texts()
    ]
    assert strengths == sorted(strengths, reverse=True)


def test_ambiguous_names_show_their_parent_or_its_absence(open_report):
    page = open_report("across.rows=50")
    assert f"{MISSING_CODE}\nnot in the taxonomy" in find_finding(page, "across", MISSING_CODE).inner_text()
    page.fill("#picker", "mainstream")
    expect(page.get_by_role("listbox")).to_contain_text("MAINSTREAM in PASTA SAUCE")


def test_node_view_separates_directions_and_sorts_each_list(open_report, get_run):
    page, rules = open_report(), get_run("customers").rules.to_pylist()
    choose_node(page, "mustard")
    assert page.inner_text("#node-title") == "MUSTARD"
    partners = {
        row["item_a"] if row["item_b"] == "MUSTARD" else row["item_b"]
        for row in select_affinities(get_run("customers"), "MUSTARD")
        if row["kind"] == "complement"
    }
    assert {names[0] for names in get_names(page, "#goes-with tbody tr")} == partners != set()
    for list_id, side in [("leads-to-it", "consequent"), ("it-leads-to", "antecedent")]:
        expected = {
            rule["rule"] for rule in rules if rule["verdict"] == "interesting" and "MUSTARD" in rule[side]
        }
        assert {
            f"{row['antecedent']} ==> {row['consequent']}" for row in download_rows(page, list_id)
        } == expected
    for is_descending in (True, False):
        page.locator("#it-leads-to").get_by_role("button", name="Baskets").click()
        counts = list(map(int, get_column(page, "it-leads-to", "Baskets")))
        assert counts == sorted(counts, reverse=is_descending) and len(counts) > 1


def test_product_shows_its_substitutes_and_the_complements_of_its_category(open_report):
    page = open_report()
    choose_node(page, "whole milk")
    assert get_name_sets(page, "#replaces tbody tr") == [{"WHOLE MILK", "SKIMMED MILK"}]
    choose_node(page, "penne")
    assert get_names(page, "#inherited tbody tr") == [["PASTA SAUCE"]]
    assert "Try a broader category" in page.inner_text("#goes-with")


def test_search_matches_words_and_shows_hint(open_report):
    page = open_report("view=pairs")
    search_box = page.get_by_role("searchbox")
    for query, expected in [
        ("ham", "HAM"),
        ("hamb", "HAMBURGER MINCE"),
        ("Bechamel", "BÉCHAMEL"),
        ("hams", "HAM"),
    ]:
        search_box.fill(query)
        matches = get_name_sets(page, "#pairs tbody tr")
        assert matches and all(expected in names for names in matches)
    search_box.fill("ampoo")
    assert "Try fewer words" in page.inner_text("#pairs .empty")
    page.fill("#picker", "ham")
    assert page.locator("#suggestions bdi").all_inner_texts() == ["HAM", "HAMBURGER MINCE"]
    page.fill("#picker", "ampoo")
    assert "Try fewer words" in page.inner_text("#suggestions")


def test_map_groups_the_bundles_at_the_chosen_level(open_report):
    page = open_report("view=map")

    def get_groups():
        return [set(group.locator("bdi").all_inner_texts()) for group in page.locator(".group").all()]

    assert {"WASHING", "ADDITIVES"} in get_groups() and TACO_CATEGORIES in get_groups()
    page.get_by_label("Level").select_option("product")
    assert {"TORTILLAS", "SALSA", "HAMBURGER MINCE"} in get_groups()
    map_box, heat_map_box = (page.locator(selector).bounding_box() for selector in ("#groups", "#heat-map"))
    assert map_box["x"] + map_box["width"] <= heat_map_box["x"]


def test_heat_map_cell_lists_its_pairs_or_rules(open_report, get_run):
    page = open_report("view=map")
    (row,) = select_affinities(get_run("customers"), "DETERGENT", "SOFTENER")
    page.get_by_title(f"WASHING, ADDITIVES: {row['count'] - row['expected_count']:.0f}").click()
    assert get_name_sets(page, "#pairs tbody tr") == [{"DETERGENT", "SOFTENER"}]
    page.go_back()
    page.get_by_label("What the heat map shows").select_option("rules")
    cell = page.get_by_title(re.compile("^DELI, CONDIMENTS"))
    rule_count = cell.inner_text()
    cell.click()
    assert page.inner_text("#rules .count") == rule_count


def test_explanations_begin_with_the_reason_and_match_explain(open_report, get_run):
    page = open_report("view=rules&search=shampoo&verdict=interesting")
    antecedent, consequent = get_names(page, "#rules tbody tr")[0]
    open_dialog(page, page.locator("#rules"))
    _, _, expected = explain(get_run("customers"), antecedent, consequent).partition("\n")
    # For two nodes, `explain` goes on to their affinity, which has its own dialog.
    words = f"{page.inner_text('#reason')} {page.inner_text('#explanation')}".split()
    assert words == expected.split()[: len(words)] and "Terms" in words
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Overview").click()
    open_dialog(page, find_finding(page, "across", "DETERGENT"))
    (row,) = select_affinities(get_run("customers"), "DETERGENT", "SOFTENER")
    assert f"in {row['count']} baskets" in page.inner_text("#reason")
    count, expected_count, strength = re.search(
        r"(\d+) / ([\d.]+) = ([\d.]+)", page.inner_text("#explanation")
    ).groups()
    assert float(count) / float(expected_count) == pytest.approx(float(strength), abs=0.006)
    assert "Terms" in page.locator("#explanation h3").all_inner_texts()
