"""The URL holds the reader's place and choices."""
from selenium.webdriver.common.keys import Keys

AT_BOTH_WIDTHS = True


def view_of(page):
    return {"rows": page.texts("#cachelines tbody .name"),
            "order": page.each("th[aria-sort]", "[e.textContent, e.ariaSort]"),
            "typed": page.each("input", "e.value"),
            "open": page.texts("details[open]"),
            "frames": page.texts(".flame button"),
            "theme": page.each("html", "e.dataset.theme")}


def top_of(page, selector):
    return round(page.each(selector, "e.getBoundingClientRect().top")[0])


def test_a_view_survives_a_reload_the_back_button_and_a_new_tab(show, scene, driver):
    page = show("report", "-i", scene("many"))
    first = view_of(page)
    page.click("#theme")
    page.filter("table_1")
    page.click("#cachelines th button", "Data")
    page.click("#line-12 summary")
    page.filter("update_13", "#flame input")
    page.one(".flame button").send_keys(Keys.DOWN, Keys.DOWN, Keys.ENTER)
    page.click("#line-11 th button", "Samples")
    view, top, url = view_of(page), top_of(page, "#line-11"), driver.current_url
    assert all(view[key] != first[key] for key in view)

    driver.refresh()
    assert view_of(page) == view
    page.wait_until(lambda: top_of(page, "#line-11") == top)

    page.click("nav a", "Findings")
    page.filter("table_2")
    driver.back()
    page.wait_until(lambda: view_of(page) == view)

    driver.get("about:blank")  # leaves the page nothing but its URL, as in a new tab
    driver.get(url)
    assert view_of(page) == view and page.in_view("#line-11 h3")


def test_a_link_opens_a_finding_that_the_list_does_not_show(show, scene, driver):
    page = show("report", "-i", scene("many"), at="#line-21")
    assert page.texts("#line-21 h3") == ["#21 table_21"] and page.in_view("#line-21 h3")

    driver.execute_script("location.hash = 'line-32'")
    page.wait_until(lambda: page.in_view("#line-32 h3"))
    driver.back()
    page.wait_until(lambda: page.in_view("#line-21 h3"))


def test_a_url_that_makes_no_sense_shows_the_report(show, scene):
    page = show("report", "-i", scene("timer"), at="#line-99&findings.sort=%ff&findings.rows=x"
                "&flame.zoom=length&linked=length&open=f7&theme=%3Cb%3E")
    assert page.texts(".line h3") == ["#0 counters", "#1 a_lock"] and page.all(".flame button")


def test_sorting_leaves_call_trees_open(show, scene):
    page = show("report", "-i", scene("timer"))
    page.click("#line-1 summary", "Callers")
    tree = page.texts("details[open]")
    for table in "#line-1", "#cachelines":
        page.click(f"{table} th button", "Samples")
        assert page.texts("details[open]") == tree and "serve" in tree[0]
