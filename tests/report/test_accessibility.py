"""The page at a phone's width, and without a mouse."""

import pytest
from playwright.sync_api import expect

VIEW_FRAGMENTS = ["", "view=node&node=MUSTARD", "view=map", "view=pairs", "view=rules"]
_COUNT_LINES_SCRIPT = """(elements) => elements.map((element) => {
    const range = document.createRange();
    range.selectNodeContents(element);
    return new Set([...range.getClientRects()].map((rectangle) => rectangle.top)).size;
})"""


def tab_to(page, locator):
    for _ in range(200):
        page.keyboard.press("Tab")
        if locator.evaluate("(element) => element === document.activeElement"):
            return
    pytest.fail(f"Tab does not reach {locator}")


def test_phone_shows_name_beside_strength_without_overflow(open_report):
    page = open_report(width=360)
    for fragment in VIEW_FRAGMENTS:
        page.goto(f"{page.url.partition('#')[0]}#{fragment}")
        assert page.evaluate("document.documentElement.scrollWidth") == 360, fragment
        numbers = page.locator(":is(td.number, .statistic b, .comparison dd, #heat-map td a):visible")
        assert set(numbers.evaluate_all(_COUNT_LINES_SCRIPT)) == {1}, fragment
        for row in page.locator(":is(.finding, .list tbody tr):visible").all()[:3]:
            name, strength = (row.locator(selector).first.bounding_box() for selector in ("a", ".strength"))
            assert name["x"] + name["width"] <= strength["x"] and strength["x"] + strength["width"] <= 360
            assert abs(name["y"] - strength["y"]) < 20


def test_swiping_over_a_chart_scrolls_the_page(open_report):
    page = open_report(width=360, has_touch=True)
    session = page.context.new_cdp_session(page)
    for view, selector in [("rules", "#scatter"), ("map", "#heat-map table"), ("map", ".group")]:
        page.goto(f"{page.url.partition('#')[0]}#view={view}")
        page.locator(selector).last.evaluate("(element) => element.scrollIntoView({ block: 'center' })")
        start, y = page.evaluate("scrollY"), page.locator(selector).last.bounding_box()["y"] + 40
        for step, event_type in enumerate(["touchStart", "touchMove", "touchMove", "touchEnd"]):
            points = [] if event_type == "touchEnd" else [{"x": 180, "y": y + 40 * step}]
            session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
        page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")
        assert page.evaluate("scrollY") < start, selector


def test_keyboard_reaches_a_node_and_keeps_the_focus(open_report):
    page = open_report()
    tab_to(page, page.locator("#picker"))
    page.keyboard.type("past")
    page.keyboard.press("ArrowDown")
    name = page.locator("#suggestions [aria-selected=true] bdi").inner_text()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_focused()

    sort_button = page.locator("#goes-with").get_by_role("button", name="Strength")
    tab_to(page, sort_button)
    page.keyboard.press("Enter")
    expect(sort_button).to_be_focused()
    link = page.locator("#goes-with a.record").first
    tab_to(page, link)
    page.keyboard.press("Enter")
    expect(page.locator("#dialog-title")).to_be_focused()
    page.keyboard.press("Escape")
    expect(link).to_be_focused()


def test_keyboard_reaches_the_map_and_further_rows(open_report):
    page = open_report("view=map")
    tab_to(page, page.locator(".group svg a").first)
    page.keyboard.press("Enter")
    expect(page.locator("dialog")).to_be_visible()
    page.goto(f"{page.url.partition('#')[0]}#view=rules")
    expect(page.locator("dialog")).to_be_hidden()
    page.get_by_role("button", name="Show more").press("Enter")
    expect(page.locator("#rules tbody a").nth(25)).to_be_focused()


def test_scatter_keeps_its_height_when_the_phone_is_rotated(open_report):
    page = open_report("view=rules", width=360)
    height = page.locator("#scatter svg").evaluate("(svg) => svg.clientHeight")
    page.set_viewport_size({"width": 780, "height": 360})
    expect(page.locator("#scatter svg")).to_have_js_property("clientHeight", height)


def test_scatter_zooms_resets_and_opens_a_rule(open_report):
    page = open_report("view=rules")
    count, reset_button = page.locator("#rules .count"), page.get_by_role("button", name="Reset zoom")
    full_count = count.inner_text()
    box = page.locator("#scatter svg").bounding_box()
    page.mouse.move(box["x"] + 50, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + 500, box["y"] + 120)
    page.mouse.up()
    expect(count).not_to_have_text(full_count)
    assert page.locator("#scatter .dot").count() == int(count.inner_text()) > 0
    reset_button.press("Enter")
    expect(count).to_have_text(full_count)
    expect(reset_button).to_be_focused()
    page.get_by_role("button", name="Zoom in").press("Enter")
    expect(count).not_to_have_text(full_count)
    page.locator("#scatter .dot").last.dblclick(delay=200)
    expect(page.locator("dialog")).to_be_visible()
    page.mouse.click(5, 400)
    expect(page.locator("dialog")).to_be_hidden()
