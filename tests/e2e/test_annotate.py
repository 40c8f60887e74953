"""`bpfc2c annotate`, against perf annotate and against what the program is known to do."""
import re
import shutil
import subprocess

import pytest

from harness import (BPFC2C_ASAN, PROGRAMS, compile_program, needs_root, needs_two_cpus, report,
                     run)
from recorded import EVENTS, record

pytestmark = needs_root
ROW = re.compile(r"^([ \d.]*)│ [^0-9a-f]*([0-9a-f]+): ")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program("annotated.c", tmp_path_factory.mktemp("annotate") / "annotated")


@pytest.fixture(scope="module")
def three(program):
    return record(program, 3, program.with_name("three.data"))


def annotate(*args, **options):
    return run("annotate", "--show-all", *args, binary=BPFC2C_ASAN, **options)


def annotation(*args):
    return report(*args, view="annotate")["annotations"][0]


def figures(text):
    """The percentages of each sampled instruction, by address."""
    rows = (ROW.match(line) for line in text.splitlines())
    return {int(row[2], 16): list(map(float, row[1].split())) for row in rows
            if row and row[1].strip()}


def line_of(marker):
    lines = (PROGRAMS / "annotated.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if marker in line)


def test_each_column_equals_that_of_perf_annotate(three):
    text = subprocess.run(["perf", "annotate", "--group", "--stdio", "-i", three, "-s", "churn"],
                          capture_output=True, text=True, check=True).stdout
    rows = re.findall(r"^ +([\d.]+) +([\d.]+) +([\d.]+) +: +([0-9a-f]+):", text, re.M)
    theirs = {int(row[3], 16): list(map(float, row[:3])) for row in rows}
    ours = figures(annotate("churn", "--group", "-i", three).stdout)
    assert len(ours) > 3 and set(ours) <= set(theirs)
    for address, percents in theirs.items():
        assert ours.get(address, [0, 0, 0]) == pytest.approx(percents, abs=0.011), hex(address)


@pytest.mark.parametrize("count", [1, 2, 8])
def test_columns_and_arrows_stay_aligned(program, tmp_path, count):
    data = record(program, count, tmp_path / "perf.data")
    text = annotate("-i", data).stdout
    listing = text[text.rindex("\n\n"):].strip("\n").splitlines()
    assert len({line.index("│") for line in listing}) == 1
    assert len({ROW.match(line).end() for line in listing if ROW.match(line)}) == 1
    for event in EVENTS[:count]:
        assert event in text
    columns = list(zip(*figures(text).values()))
    assert len(columns) == count
    assert sum(columns[0]) == pytest.approx(100, abs=0.2)

    shown = annotation("-i", data)
    assert shown["function"] == "churn" and len(shown["columns"]) == count
    rows = [line for line in listing if ROW.match(line)]
    jumps = [(at, row["target"]) for at, row in enumerate(shown["instructions"])
             if row["target"] is not None]
    assert jumps
    for jump, target in jumps:
        assert ("↓" if target > jump else "↑") in rows[jump] and "→" in rows[target]


def test_a_line_is_hot_by_any_event_and_ranks_by_the_first(three):
    shown = annotation("-i", three)
    rows = shown["instructions"]
    assert set(shown["hot"]) == {at for at, row in enumerate(rows) if max(row["percent"]) >= 0.5}
    ranked = [rows[at]["percent"] for at in shown["hot"]]
    assert ranked == sorted(ranked, reverse=True)
    by_faults = annotation("-i", three, "-e", "page-faults,cpu-clock")
    assert [rows[at]["frames"][0]["line"] for at in by_faults["hot"][:2]] == [
        line_of("the first fault"), line_of("the second fault")]


def test_events_can_be_chosen_from_a_file(three):
    assert len(annotation("-i", three, "-e", "task-clock")["columns"]) == 1
    assert len(annotation("-i", three, "-e", "task-clock", "--group")["columns"]) == 3
    assert "page-faults" in annotate("-i", three, "-e", "cycles", status=1).stderr


def test_each_column_has_its_own_colour(three):
    text = annotate("-i", three, "--color", "always").stdout
    cells = re.findall(r"\033\[(\d+)m(\d+\.\d\d)\033", text)
    assert {"31", "2"} <= {colour for colour, _ in cells}
    for colour, value in cells:
        assert colour == "31" if float(value) > 5 else colour != "31" or float(value) == 5


def test_source_and_inline_frames_are_interleaved(three):
    text = annotate("-i", three).stdout
    assert re.search(rf"the slow line.*stir  annotated.c:{line_of('slow line')} \(inlined\)", text)
    assert "inlined" not in annotate("-i", three, "--no-inline").stdout
    bare = annotate("-i", three, "--no-source").stdout
    assert "annotated.c" not in bare and figures(bare) == figures(text)


def test_cold_code_is_folded_and_its_samples_still_counted(tmp_path):
    cold = "\n".join(f"cell = {number};" for number in range(200))
    (tmp_path / "long.c").write_text(f"""volatile long cell;
int main(void) {{
{cold}
for (long i = 0; i < 1L << 40; i++) cell++; /* the hot loop */
{cold}
}}""")
    program = compile_program(tmp_path / "long.c", tmp_path / "long")
    data = tmp_path / "long.data"
    run("record", "--profile", "--duration", "300ms", "-o", data, "--", program)
    whole, folded = annotate("main", "-i", data).stdout, run("annotate", "main", "-i", data).stdout
    assert len(whole.splitlines()) > 800 and "folded" not in whole
    assert len(folded.splitlines()) < 60 and "the hot loop" in folded and "--show-all" in folded
    hot = {address for address, percents in figures(whole).items() if percents[0] >= 2}
    assert hot and hot <= set(figures(folded))
    rows = [len(list(filter(None, map(ROW.match, text.splitlines())))) for text in (whole, folded)]
    assert rows[0] - rows[1] == sum(map(int, re.findall(r"\.\.\. (\d+) instructions?", folded)))
    assert sum(map(float, re.findall(r"^ *([\d.]+) [ \d.]*│", folded, re.M))) == pytest.approx(
        100, abs=0.2)


def test_names_that_are_mistyped_or_inlined(three):
    assert "did you mean 'churn'" in annotate("chrun", "-i", three, status=1).stderr
    assert "The hottest are 'churn'" in annotate("nothing_like", "-i", three, status=1).stderr
    assert "\nchurn  in annotated" in annotate("stir", "-i", three).stdout


def test_source_stays_text_and_may_be_missing_but_the_binary_must_match(tmp_path):
    source = tmp_path / "plain.c"
    source.write_bytes((PROGRAMS / "annotated.c").read_bytes().replace(b"\n", b"\r\n")
                       .replace(b"the slow line", b"the\tslow \033[2J\xff line"))
    program = compile_program(source, tmp_path / "victim")
    subprocess.run(["objcopy", "--redefine-sym", "churn=<script>\"\033[2J", program], check=True)
    data = record(program, 1, tmp_path / "perf.data")
    text = annotate("-i", data).stdout
    assert r"the slow \x1b[2J\xff line" in text and r'<script>"\x1b[2J  in victim' in text
    assert not set("\033\r\t") & set(text)
    assert annotation("-i", data)["function"] == r'<script>"\x1b[2J'

    source.unlink()
    without = annotate("-i", data).stdout
    assert "No source text" in without and figures(without) == figures(text)

    kept = tmp_path / "copies" / program.relative_to("/")
    kept.parent.mkdir(parents=True)
    shutil.copy(program, kept)
    compile_program("annotated.c", program, "gcc -O1 -g")
    for symbol in ([], ["churn"]):
        refused = annotate(*symbol, "-i", data, status=1)
        assert not refused.stdout
        assert re.search("does not match.*build-id.*--symfs", refused.stderr)
    assert figures(annotate("-i", data, "--symfs", tmp_path / "copies").stdout) == figures(text)


def test_a_stripped_program_is_annotated_by_its_unwind_entries(tmp_path):
    program = compile_program("annotated.c", tmp_path / "stripped", "gcc -O2 -s")
    text = annotate("-i", record(program, 1, tmp_path / "perf.data")).stdout
    assert re.search(r"^stripped\+0x[0-9a-f]+  in stripped", text, re.M)
    assert "No source lines" in text and figures(text)


@pytest.mark.parametrize("events", ["cpu-clock,page-faults", "{cpu-clock,page-faults}"])
def test_live_events_fall_on_their_own_instructions(program, events):
    shown = annotation("churn", "-e", events, "--", program, "work", "0.4")
    assert [column["name"] for column in shown["columns"]] == ["cpu-clock", "page-faults"]
    faulting = {row["frames"][0]["line"] for row in shown["instructions"] if row["samples"][1]}
    assert line_of("the first fault") in faulting
    assert faulting <= {line_of("the first fault"), line_of("the second fault")}
    assert shown["columns"][0]["samples"] > 0


@needs_two_cpus
def test_a_memory_profile_names_the_fields_beside_the_stalled_instruction(program):
    shown = annotation("--engine", "timer", "--", program, "share", "2")
    assert [column["name"] for column in shown["columns"]] == [
        "cpu-clock", "Handoffs", "Loads", "Stores"]
    hottest = shown["instructions"][shown["hot"][0]]
    assert hottest["text"].startswith("lock add") and min(hottest["percent"]) > 90
    assert sorted(hottest["data"]) == ["tallies.left", "tallies.right"]


@needs_two_cpus
def test_the_column_of_handoffs_is_explained(program, three):
    assert "A handoff is" in annotate("--engine", "timer", "--", program, "share", "2").stdout
    assert "handoff" not in annotate("-i", three).stdout
