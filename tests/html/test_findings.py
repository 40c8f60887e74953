"""The list of findings and their cards: costs, filters, legends and layout."""
import pytest

from harness import ROOT, report

AT_BOTH_WIDTHS = True
OLD_PROFILE = ROOT / "tests" / "fixtures" / "0.1.0" / "hardware.data"

# The words that lie on more than one row of the screen.
BROKEN_WORDS = r"""(() => {
    const walker = document.createTreeWalker(e, NodeFilter.SHOW_TEXT), broken = [];
    while (walker.nextNode()) {
        for (const word of walker.currentNode.data.matchAll(/\w+/g)) {
            const range = new Range();
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            if (range.getClientRects().length > 1) broken.push(word[0]);
        }
    }
    return broken;
})()"""


def names(page):
    return page.texts("#cachelines tbody .name a")


def terms(page, selector):
    return dict(page.each(f"{selector} .glossary > div", "[...e.children].map(part => "
                          "part.innerText.replace('\\xa0', ' '))"))


def test_the_page_opens_with_the_cost_and_ranks_lines_and_groups_by_theirs(show, scene):
    result = report("-i", scene("ranked"))
    findings = sorted((each for each in result["cachelines"] + result["sites"]
                       if each["rank"] is not None), key=lambda each: each["rank"])
    estimates = [each["cost"]["estimate"] for each in findings]
    page = show("report", "-i", scene("ranked"))

    assert page.texts(".summary") == [result["summary"].replace("`", "")]
    assert page.in_view(".summary")
    assert len(findings) == 3 and estimates == sorted(estimates, reverse=True)
    assert names(page) == [each.get("name") or each["data"] for each in findings]
    assert page.table("#cachelines")["Estimated cost"] == [each["cost_text"] for each in findings]
    for text, finding in zip(page.texts(".line .cost"), findings, strict=True):
        assert text == f"Estimated cost{finding['cost_text']}. {finding['cost_basis']['summary']}"
    page.click(".summary a")
    assert page.focused() == "line-0"


def test_without_a_cost_the_page_gives_the_reason_and_no_figure(show):
    line = report("-i", OLD_PROFILE)["cachelines"][0]
    page = show("report", "-i", OLD_PROFILE)
    assert line["cost"] is None and line["cost_reason"] in page.texts("#line-0 .cost")[0]
    assert "Estimated cost" not in page.table("#cachelines") and not page.all(".range")


def test_negligible_findings_are_folded_and_still_found(show, scene):
    lines = report("-i", scene("many"))["cachelines"]
    negligible = [line["data"] for line in lines if line["negligible"]]
    assert "table_32" in negligible and "table_0" not in negligible
    page = show("report", "-i", scene("many"), at="#&findings.filter=table_32")
    assert names(page) == ["table_32"] and "negligible" in page.texts(".line .cost")[0]

    page.filter("")
    page.click("#cachelines .tools button", "Show more")
    assert names(page) == [line["data"] for line in lines if not line["negligible"]]
    page.click("#cachelines .tools button", f"Show {len(negligible)} negligible findings")
    assert names(page) == [line["data"] for line in lines]


def test_an_empty_report_says_what_it_could_have_missed(show, scene):
    result = report("-i", scene("empty"))
    page = show("report", "-i", scene("empty"))
    assert result["missed_cost"] and "%" in result["summary"]
    assert page.texts("h1") == ["No contended cachelines found"]
    assert ". ".join(page.texts("h1, .summary")) == result["summary"].replace("`", "")
    assert page.in_view(".summary") and page.fits()


def test_too_few_samples_are_no_clean_bill(show, scene):
    page = show("report", "-i", scene("brief"))
    assert page.texts("h1") == ["Could not tell whether any cacheline is contended"]
    assert "too few samples" in page.texts(".warning")[0] and page.in_view(".warning")


def test_warnings_come_before_the_findings(show, scene):
    page = show("report", "-i", scene("warned"))
    assert page.texts(".warning > span") == ["The target had one CPU.",
                                             "Some of the weaker lines are left out."]
    assert page.in_view(".warning") and names(page)


def test_the_filter_finds_whatever_a_finding_holds(show, scene):
    page = show("report", "-i", scene("many"))
    for text, expected in [("sharing.c:55", [0]),  # not sharing.c:550
                           ("out_25", [25]), ("handle_27", [27]), ("serve.c:14", [4]),
                           ("0x7f000011d03f", [29]), ("0x7f000011d040", []),
                           ("main update_28", [28])]:
        page.filter(text)
        assert names(page) == [f"table_{number}" for number in expected], text
        assert ("Nothing matches." in page.text("#cachelines")) == (not expected)

    page = show("report", "-i", scene("ranked"))
    for text in "lock.c:93", "item_locks[7]", "0x80148":
        page.filter(text)
        assert names(page) == ["item_locks[]"], text


def test_a_group_has_its_callers(show, scene):
    page = show("report", "-i", scene("phases"), "-g")
    page.filter("item_locks")
    page.click(".line summary", "Callers")
    assert "item_get items.c:120" in page.text(".line details")


def test_the_hottest_accesses_are_in_view_and_the_filter_adds_its_own(show, scene):
    accesses = report("-i", scene("crowded"))["cachelines"][0]["accesses"]
    page = show("report", "-i", scene("crowded"))
    shown = page.table("#line-0")["Samples"]
    assert len(shown) == 12 < len(accesses) and "The hottest 12 of 32" in page.text("#line-0")
    for figure in "percent", "samples":
        assert f"{max(accesses, key=lambda each: each[figure])['samples']:,}" in shown

    page = show("report", "-i", scene("crowded"), at="#&findings.filter=snapshot_0")
    assert ["snapshot_0" in text for text in page.texts("#line-0 tr.marked")] == [True]


def test_hardware_figures_and_colours_are_explained_beside_them(show, scene):
    line, = report("-i", scene("crowded"))["cachelines"]
    page = show("report", "-i", scene("crowded"))
    row = page.table("#cachelines")
    assert row["Local HITM"] == [f"{line['hitm_local']:,} at 150 cycles"]
    assert row["Remote HITM"] == [f"{line['hitm_remote']:,} at 400 cycles"]
    assert row["Cycles, all loads"] == [f"{line['latency']['all']:.0f}"]
    for place in "#cachelines", "#line-0":
        meanings = terms(page, place)
        assert "modified in another CPU" in meanings["Local HITM"]
        assert "another socket" in meanings["Remote HITM"]
        assert "weighted" in meanings["Share of HITMs"]
        assert "cache hits included" in meanings["Cycles, all loads"]
    assert page.fits()
    assert "one colour for each thread" in terms(page, "#cachelines")["Bytes"]
    assert "different bytes" in terms(page, "#cachelines")["false sharing"]


def test_threads_beyond_the_colours_share_a_lane_and_no_colour(show, scene):
    page = show("report", "-i", scene("crowded"))
    assert page.texts(".bytes .label")[3:] == [*(f"{tid} demo" for tid in range(109, 117)),
                                               "8 other threads"]
    assert len(set(page.each(".bytes .swatch", "getComputedStyle(e).backgroundColor"))) == 9
    assert page.texts(".bytes .span")[:3] == ["slots[0]", "[1]", "[2]"]
    assert "beyond the eight busiest" in terms(page, "#cachelines")["Bytes"]


def test_an_access_has_its_branch_history_and_long_names_wrap_between_words(show, scene):
    page = show("report", "-i", scene("crowded"), "--branch-history")
    page.click("#line-0 summary", "Branch history")
    assert "dispatch serve.c:31 \u2192 storage::" in page.text("#line-0 details")
    assert sum(page.each("h3, .name, .remark", BROKEN_WORDS), []) == []
    assert page.fits()


@pytest.mark.parametrize("name", ["item_locks[]", "backlog"])
def test_a_jump_shows_name_cost_and_fix_together(show, scene, name):
    page = show("report", "-i", scene("ranked"))
    page.click("#cachelines tbody a", name)
    card = f"#{page.focused()}"
    assert name in page.texts(f"{card} h3")[0]
    assert page.in_view(f"{card} h3, {card} .cost, {card} .fix > strong") and page.fits()
    assert page.each(f"{card} .fix > :last-child", "e.getBoundingClientRect().width")[0] > 300


def test_fixes_come_in_order_with_their_declarations_as_text(show, scene):
    small, large = (line["fixes"] for line in report("-i", scene("declared"))["cachelines"])
    page = show("report", "-i", scene("declared"), at="#line-0")
    assert len(small) > 1 and "<img" in small[0]["declaration"]
    assert page.texts("#line-0 .fix li > span") == [fix["text"].replace("`", "") for fix in small]
    assert page.texts("pre") == [small[0]["declaration"]] and not page.all("main img")
    assert page.in_view("#line-0 h3, #line-0 .cost, #line-0 pre") and page.fits()
    assert page.each("pre", "e.scrollWidth > e.clientWidth") == [False]
    assert page.each("pre", BROKEN_WORDS) == [[]]

    page.click("#line-1 .fix summary", "The declaration")
    assert page.texts("#line-1 pre") == [large[0]["declaration"]]


def test_the_page_speaks_the_readers_words(show, scene):
    text = show("report", "-i", scene("ranked")).text("main")
    assert "read+write" in text
    assert [word for word in ("rmw", "seen into", "probe", "too cool", "Stride", "(unknown)",
                              "null", "undefined", "NaN") if word in text] == []
