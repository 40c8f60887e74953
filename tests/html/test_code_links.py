"""From a finding to its instruction. The samples are written by the test, for a real program."""
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest

from harness import ROOT, compile_program

sys.path.append(str(ROOT / "tools" / "bench"))
import perfwriter as perf  # noqa: E402

AT_BOTH_WIDTHS = True
COUNT = 5
BASE = 0x400000
EVENT = perf.Event("loads", perf.MEMORY | perf.CALLCHAIN, kind=4)
ASCII = int.from_bytes(b"GET /ind", "little")

# Each function is too long for a screen, with its access near the end.
SOURCE = "".join(f"""
_Alignas(64) long counters_{i}[8];
__attribute__((noinline)) void bump_{i}(int side)
{{
    __asm__ volatile(".rept 80; nop; .endr");
    __atomic_fetch_add(&counters_{i}[side], 1, __ATOMIC_RELAXED);
}}
__attribute__((noinline)) void serve_{i}(int side)
{{
    bump_{i}(side);
    __asm__ volatile("nop");
}}
""" for i in range(COUNT)) + "int main(void) { return 0; }\n"


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """Line i is contended by bump_i(), called from serve_i(), above which the stack is broken."""
    folder = tmp_path_factory.mktemp("links")
    (folder / "lines.c").write_text(SOURCE)
    program = compile_program(folder / "lines.c", folder / "lines", "gcc -O1 -g -no-pie")
    code, symbols = output("objdump", "-d", "--no-show-raw-insn", program), output("nm", program)

    def addresses(pattern, text):
        return [int(re.search(pattern.format(i), text, re.S)[1], 16) for i in range(COUNT)]
    adds = addresses(r"<bump_{}>:.*?(\w+):\tlock", code)
    calls = addresses(r"<serve_{}>:.*?(\w+):\tcall", code)
    lines = addresses(r"(\w+) B counters_{}", symbols)
    samples = [(i, turn % 2) for i in range(COUNT) for turn in range(100 - 10 * i)]
    (folder / "perf.data").write_bytes(perf.file_form([EVENT], [
        EVENT.comm("lines"), EVENT.mmap(BASE, 0x2000, str(program)),
        *(EVENT.sample(adds[i], 125_000 * time, tid=101 + side, cpu=side, weight=200, period=1000,
                       address=lines[i] + 8 * side, source=perf.LOAD_HITM,
                       chain=(perf.CONTEXT_USER, adds[i], calls[i] + 5, ASCII))
          for time, (i, side) in enumerate(samples, 1))]))
    return SimpleNamespace(path=folder / "perf.data", adds=adds, calls=calls)


def chosen(page):
    """The address of the instruction that has the focus. It, its function and its headings show."""
    row = f"#{page.focused()}"
    card = row.rsplit("-", 1)[0]
    assert page.in_view(f"{row}.chosen .code, {card} h3, {card} th:not(.address)")
    return int(page.texts(f"{row} .address")[0], 16)


def test_every_finding_leads_to_its_instruction_and_its_caller(show, recorded, driver):
    page = show("report", "-i", recorded.path, "-g")
    for i in range(COUNT):
        page.click(f"#line-{i} tbody a", f"bump_{i}")
        assert chosen(page) == recorded.adds[i]
    page.click("#line-4 summary", "Callers")
    page.click("#line-4 details a", "serve_4")
    assert chosen(page) == recorded.calls[4] and page.fits()
    assert f"the code of {2 * COUNT} functions" in page.text("#annotation")

    driver.refresh()
    page.wait_until(lambda: page.in_view(".listing .chosen .code"))
    driver.back()
    page.wait_until(lambda: page.in_view("#line-4 details a"))


@pytest.mark.parametrize("view", ["report", "profile"])
def test_a_frame_of_the_flame_graph_leads_to_its_instruction(show, recorded, view):
    page = show(view, "-i", recorded.path, "-g")
    for name, address in ("serve_4", recorded.calls[4]), ("bump_4", recorded.adds[4]):
        page.click(".flame button", name)
        assert page.texts(".excerpt .chosen .address") == [hex(address)]
        page.click(".excerpt p a")
        assert chosen(page) == address


def test_a_row_of_the_profile_leads_to_its_source_line(show, recorded):
    page = show("profile", "-i", recorded.path, "-g")
    page.click("#functions tbody a", "bump_3")
    assert chosen(page) == recorded.adds[3]


def test_code_that_is_not_there_is_no_link_and_says_why(show, scene):
    page = show("report", "-i", scene("timer"))
    assert page.all("#line-0 tbody a") == []
    assert "step is not shown: demo cannot be read" in page.text("#line-0 .no-code")
    page.click(".flame button", "bump")
    assert "--symfs" in page.text(".excerpt")


def test_a_broken_stack_ends_with_the_reason(show, recorded):
    page = show("report", "-i", recorded.path, "-g")
    page.click("#line-0 summary", "Callers")
    assert page.texts("#line-0 details[open] .frames > div") == ["serve_0 lines.c:10"]
    assert "without a frame pointer" in page.text("#line-0 details[open]")
    assert f"{ASCII:x}"[:12] not in page.driver.page_source


def test_n_goes_to_the_hot_line_as_soon_as_the_page_loads(show, recorded):
    page = show("annotate", "bump_2", "-i", recorded.path)
    assert not page.in_view(".is-hot .code")
    page.press("n")
    assert chosen(page) == recorded.adds[2]
