"""The HTML report, as a user meets it in a browser."""
import json

import pytest
from selenium.webdriver.common.keys import Keys

from harness import report

MARKUP = "</script><script>document.title='owned'</script><img src=x onerror=alert(1)>\"'&amp;"
BACKGROUND = "getComputedStyle(e).backgroundImage"


def test_a_line_is_drawn_byte_by_byte_with_its_fields_verdict_and_fix(show, scene):
    page = show("report", "-i", scene("timer"))
    assert page.text("h1") == "2 contended cachelines"
    assert page.texts(".line .verdict") == ["false sharing", "true sharing"]
    assert {"first", "second"} <= set(page.texts("#line-0 .span"))
    for rank, line in enumerate(report("-i", scene("timer"))["cachelines"]):
        fix, = page.texts(f"#line-{rank} .fix")
        assert line["fixes"][0]["text"].replace("`", "") in fix

    colours = page.each("#line-0 .byte", BACKGROUND)
    assert len(colours) == 64
    assert [len(set(colours[a:b])) for a, b in ((0, 8), (8, 16), (16, 64), (0, 64))] == [1, 1, 1, 3]
    shared = page.each("#line-1 .byte", "e.title")[16]
    assert "101 demo reads and writes" in shared and "102 demo reads and writes" in shared


def test_only_hardware_shows_hitms_and_latency(show, scene):
    assert "HITM" not in show("report", "-i", scene("timer")).text("main")
    lines = show("report", "-i", scene("hardware")).table("#cachelines")
    assert lines["Local HITM"] + lines["Remote HITM"] + lines["Cycles, all loads"] == [
        "300 at 200 cycles", "300 at 200 cycles", "200"]


def test_a_blind_report_says_why_it_could_not_tell(show, scene):
    text = show("report", "-i", scene("blind")).text("main")
    assert text.startswith("Could not tell") and "The target had one CPU." in text


def test_a_group_is_ranked_with_the_lines_and_has_a_card(show, scene):
    page = show("report", "-i", scene("ranked"))
    assert page.text("h1") == "2 contended cachelines and 1 group of contended lines"
    assert page.table("#cachelines")["Data"] == [
        "counters", "item_locks[], about 40 lines", "backlog"]
    assert page.table("#line-1")["Data"] == ["item_locks[]"] * 2
    assert "pthread_mutex_lock, called from item_get items.c:120" in page.text("#line-1")
    assert page.all("#line-1 .byte") == []


def test_a_group_alone_is_a_finding(show, scene):
    page = show("report", "-i", scene("spread"))
    assert page.text("h1") == "1 group of contended lines"
    assert page.texts(".line h3") == ["#0 data used by scatter, about 64 lines"]
    assert page.texts(".line .verdict") == ["false sharing"]


def test_a_group_says_why_its_rows_do_not_add_up(show, scene):
    page = show("report", "-i", scene("spread-wider"))
    assert page.table("#cachelines")["Samples"] == ["328"]
    assert page.table("#line-0")["Samples"] == ["64", "64"]
    assert "200 more samples of this code" in page.text("#line-0")


def test_a_line_without_a_name_is_called_as_in_the_opening_sentence(show, scene):
    page = show("report", "-i", scene("nameless"))
    name, = page.texts("#cachelines tbody a")
    assert name.startswith("data used by ") and f" on {name} (#0)." in page.text(".summary")
    assert "0x5000" in page.text("#line-0 .title")


def test_an_object_that_moved_is_shown_once_with_its_whole_timeline(show, scene):
    page = show("report", "-i", scene("moved"))
    assert page.texts(".line h3") == ["#0 (struct session), and 2 more lines like it"]
    assert ["#0 (struct session)" in each for each in page.each(".period", "e.ariaLabel")] == [
        True] * 3


def test_stores_without_samples_do_not_look_harmless(show, scene):
    page = show("report", "-i", scene("stores"), at="#line-0")
    assert page.table("#line-0")["Share of samples"] == ["unsampled"] * 2
    assert page.texts("#line-0 .use") == ["writes"] * 2
    text = page.text("main")
    assert "though no sample fell on it" in text and "NaN" not in text
    assert page.table("#cachelines")["Estimated cost"][0].startswith("about ")


def test_the_page_makes_no_request(show, scene, driver):
    driver.get_log("performance")
    show("report", "-i", scene("hostile"))
    events = [json.loads(entry["message"])["message"] for entry in driver.get_log("performance")]
    requested = {event["params"]["request"]["url"] for event in events
                 if event["method"] == "Network.requestWillBeSent"}
    assert requested - {"data:,"} == {driver.current_url}


def test_the_policy_stops_a_script_that_got_in(show, scene, driver):
    show("report", "-i", scene("empty"))
    driver.execute_script("const script = document.createElement('script');"
                          "script.textContent = 'document.title = 1'; document.body.append(script)")
    assert driver.title.startswith("bpfc2c")
    assert "Content Security Policy" in driver.get_log("browser")[0]["message"]


@pytest.mark.parametrize("command, names", [
    (["report"], ["host", "data", "field", "function", "caller", "comm", "cgroup", "container",
                  "pod"]),
    (["profile", "-s", "comm,container,pod,sym"],
     ["function", "caller", "comm", "container", "pod"]),
    (["branches", "--branch-history"], ["function", "caller"]),
])
def test_hostile_names_stay_text(show, scene, command, names):
    page = show(*command, "-i", scene("hostile"))
    for summary in page.all("summary"):
        summary.click()
    text = page.texts("main")[0]
    for name in names:
        assert f"{name}{MARKUP}\\x1b[2J" in text
    assert page.all("main script, main img, main b") == []
    assert page.driver.title.startswith("bpfc2c")


def test_tables_sort_and_filter_by_keyboard(show, scene):
    page = show("report", "-i", scene("timer"))
    assert page.press("/").get_attribute("type") == "search"
    page.press("acquire")
    assert page.texts(".line h3") == ["#1 a_lock"]
    page.press(Keys.BACKSPACE * 7)

    assert page.press(Keys.TAB, Keys.TAB).text == "Data"
    page.press(Keys.ENTER)
    assert page.table("#cachelines")["Data"] == ["a_lock", "counters"]
    assert page.texts(".line h3") == ["#1 a_lock", "#0 counters"]
    page.press(Keys.ENTER)
    assert page.table("#cachelines")["Data"] == ["counters", "a_lock"]
    page.all("#cachelines tbody a")[1].send_keys(Keys.ENTER)
    assert page.driver.switch_to.active_element.get_attribute("id") == "line-1"


def test_the_timeline_shows_the_hot_line_change(show, scene):
    page = show("report", "-i", scene("timer"))
    periods = page.each(".period", "e.ariaLabel")
    assert ["counters" in period for period in periods] == [True, True, False, False]
    assert page.each(".period i", "e.style.height") == ["100%", "100%", "60%", "60%"]
    page.all(".period")[0].send_keys(Keys.END)
    assert page.text("#timeline .readout").endswith("09:30:01.5 UTC: #1 a_lock, 600 samples")
    assert show("report", "-i", scene("hardware")).all("#timeline") == []


def test_the_flame_graph_zooms_by_keyboard(show, scene):
    page = show("report", "-i", scene("timer"))
    widths = dict(page.each(".flame button", "[e.textContent, e.style.width]"))
    assert (widths["step"], widths["bump"], widths["main"]) == ("62.5%", "62.5%", "37.5%")
    page.one(".flame button").send_keys(Keys.DOWN)
    assert page.press(Keys.RIGHT).text == "main"
    page.press(Keys.ENTER)
    widths = dict(page.each(".flame button", "[e.textContent, e.style.width]"))
    assert "step" not in widths and widths["serve"] == "50%"
    page.press(Keys.ESCAPE)
    assert "step" in page.texts(".flame button")


def test_profile_and_branch_tables_hold_the_figures(show, scene):
    rows = show("profile", "-i", scene("hostile")).table("#functions")
    assert sorted(zip(rows["Children"], rows["Self"])) == [("100.0%", "0.0%"), ("100.0%", "100.0%")]
    rows = show("branches", "-i", scene("hostile")).table("#branches")
    assert (rows["Count"], rows["Mispredicted"], rows["Mean cycles"]) == (["30"], ["3"], ["3.0"])


def test_the_theme_follows_the_system_until_it_is_chosen(show, scene, driver):
    def is_dark():
        return page.each("body", r"getComputedStyle(e).backgroundColor.match(/\d+/)[0] < 128")[0]

    for scheme in ("dark", "light"):
        driver.execute_cdp_cmd("Emulation.setEmulatedMedia",
                               {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        page = show("report", "-i", scene("empty"))
        assert is_dark() == (scheme == "dark")
        page.one("#theme").send_keys(Keys.ENTER)
        assert is_dark() != (scheme == "dark")


def test_ten_thousand_lines_are_paged_and_all_can_be_found(show, scene):
    page = show("report", "-i", scene("large"), "--show-all")
    assert page.text("h1") == "10,000 contended cachelines"
    assert len(page.all(".line")) == 20
    page.click("#cachelines .tools button", "Show more")
    assert len(page.all(".line")) == 40
    page.filter("_9999")
    assert page.table("#cachelines")["Data"] == ["shard_9999"]
