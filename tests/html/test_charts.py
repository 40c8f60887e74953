"""The timeline and the flame graph."""
import pytest
from selenium.webdriver.common.keys import Keys

from harness import report

AT_BOTH_WIDTHS = True

# As the Web Content Accessibility Guidelines define it.
CONTRAST = r"""(() => {
    const luminance = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((value) => value / 255)
        .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
        .reduce((sum, value, i) => sum + value * [0.2126, 0.7152, 0.0722][i], 0.05);
    const style = getComputedStyle(e);
    const ratio = luminance(style.color) / luminance(style.backgroundColor);
    return Math.max(ratio, 1 / ratio);
})()"""


def opened(page):
    assert page.in_view(f"#{page.focused()} h3")
    return page.texts(f"#{page.focused()} h3")[0]


def test_the_timeline_shows_all_of_a_group(show, scene):
    group, = (site for site in report("-i", scene("phases"))["sites"] if site["spread"])
    half = f"item_locks[], {group['samples'] // 2:,} samples"
    periods = show("report", "-i", scene("phases")).each(".period", "e.ariaLabel")
    assert [half in each for each in periods] == [False, True, False, True]
    assert ["counters, 2,000 samples" in each for each in periods] == [True, False, False, True]
    assert periods[2].endswith("no samples of any finding")


def test_bars_and_the_legend_open_their_finding(show, scene):
    page = show("report", "-i", scene("phases"))
    for name in "item_locks[]", "counters":
        page.click(".legend a", name)
        assert name in opened(page)
    for part, name in enumerate(page.texts(".legend a"), 1):
        page.click(f".period:last-child i:nth-child({part})")
        assert opened(page).startswith(name)
    page.one(".period").send_keys(Keys.RIGHT)
    page.press(Keys.ENTER)
    assert "item_locks[]" in opened(page)


def test_hundreds_of_periods_make_bars_that_can_be_pointed_at(show, scene):
    page = show("report", "-i", scene("long-run"))
    widths = page.each(".period", "e.getBoundingClientRect().width")
    assert 40 <= len(widths) <= 160 and min(widths[:-1]) >= 4 and page.fits()
    assert "periods in each bar" in page.text("#timeline")
    periods = page.each(".period", "e.ariaLabel")
    middles = [periods[len(periods) * eighth // 8] for eighth in (1, 3, 5, 7)]
    assert [("counters" in each, "item_locks" in each) for each in middles] == [
        (True, False), (False, True), (False, False), (True, True)]


def test_branches_are_counted_as_branches_and_labelled_by_what_differs(show, scene):
    page = show("branches", "-i", scene("branches"))
    assert page.each(".flame button", "e.title")[0] == "all: 1,000 branches, 100.0%"
    assert "sample" not in page.text("#flame")
    cut = "e.scrollWidth > e.clientWidth"
    assert page.each(".flame .common", cut) == [True] * 5
    assert not any(page.each(".flame .common + .own", cut))
    assert {text.lstrip(":") for text in page.texts(".flame .common + .own")} == {
        "add", "get", "put", "clear", "sum"}
    assert page.fits()


def test_a_highlight_says_how_much_it_matches(show, scene):
    page = show("report", "-i", scene("timer"))
    for text, status, count in [("acquire", "Matches 1,200 samples, 37.5%", 2),
                                ("nowhere", "Nothing matches.", 0), ("", "", 0)]:
        page.filter(text, "#flame input")
        assert page.texts("#flame [role=status]") == [status]
        assert len(page.all(".flame .match")) == count


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_every_frame_can_be_read(show, scene, theme):
    page = show("report", "-i", scene("many"), at=f"#&theme={theme}&flame.find=update_1")
    hues = {int(hue) for hue in page.each(".flame button", "e.style.getPropertyValue('--hue')")}
    assert min(hues) < 15 and max(hues) > 40
    assert min(page.each(".flame button", CONTRAST)) >= 4.5
