"""The annotation on the page, from live samples of a real program."""
import functools

import pytest
from selenium.webdriver.common.keys import Keys

from harness import compile_program, needs_root, report, run

pytestmark = needs_root

EVENTS = ["cpu-clock", "page-faults", "task-clock", "minor-faults", "major-faults",
          "context-switches", "cpu-migrations", "alignment-faults"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program("annotated.c", tmp_path_factory.mktemp("annotated") / "annotated")


@pytest.fixture(scope="module")
def record(program):
    @functools.cache
    def save(count):
        path, events = program.with_name(f"saved-{count}"), ",".join(EVENTS[:count])
        run("record", "--profile", "-e", events, "-o", path, "--", program, "work", 0.4)
        return path
    return save


@pytest.mark.parametrize("count", [1, 2, 8])
def test_each_event_has_an_aligned_column_with_the_figures_of_json(show, record, count):
    arguments = ("churn", "-i", record(count))
    annotation, = report(*arguments, view="annotate")["annotations"]
    page = show("annotate", *arguments)

    assert page.texts(".annotation th") == [*EVENTS[:count], "Address", "Code"]
    rows = page.each(".instruction", "[...e.cells].map(cell => cell.textContent)")
    assert len(rows) == len(annotation["instructions"])
    for row, instruction in zip(rows, annotation["instructions"]):
        assert [float(cell or 0) for cell in row[:count]] == pytest.approx(instruction["percent"],
                                                                           abs=0.006)
        assert row[count + 1].startswith(instruction["text"])
    assert any(row[min(count, 2) - 1] for row in rows)
    edges = page.each(".annotation .last-event", "Math.round(e.getBoundingClientRect().right)")
    assert len(set(edges)) == 1
    assert "/* the slow line */" in page.text(".annotation")


def test_the_profile_page_leads_to_hot_lines_and_jump_targets_by_keyboard(show, record):
    saved = record(1)
    annotation, = report("churn", "-i", saved, view="annotate")["annotations"]
    addresses = [instruction["address"] for instruction in annotation["instructions"]]
    page = show("profile", "-i", saved)

    card = page.texts("#annotation h3").index("churn")
    page.all("#annotation summary")[card].send_keys(Keys.ENTER)
    assert addresses[annotation["hot"][0]] in page.press(Keys.TAB, "n").text.split()
    jump = next(row for row in annotation["instructions"] if row["target"] is not None)
    page.one(".jump").send_keys(Keys.ENTER)
    assert addresses[jump["target"]] in page.driver.switch_to.active_element.text.split()
