"""`bpfc2c top`, driven in tmux."""
import os
import re
import signal

import pytest

from harness import BPFC2C, BPFC2C_ASAN, compile_program, needs_root, needs_two_cpus, run
from recorded import EVENTS, record
from screen import screen_of

COLOUR = re.compile(r"\033\[(\d+;)*3[0-7]m")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program("annotated.c", tmp_path_factory.mktemp("top") / "annotated")


def top(*args, binary=BPFC2C_ASAN, **options):
    return screen_of(binary, "top", *args, **options)


def leave(screen):
    screen.press("Q", until="exit 0, modes kept")
    assert screen.is_restored()


@needs_root
@needs_two_cpus
def test_live_from_the_first_screen_to_an_annotated_instruction(program):
    with top("--interval", "0.3", "-g", "--engine", "timer", "--", program, "share", "60",
             binary=BPFC2C, columns=110, lines=36) as screen:
        screen.wait(r"live.*\n(.*\n)*.*false sharing .*tallies")
        text = screen.press("Enter", until="Layout")
        assert "tallies.left" in text and "_Alignas(128)" in text and "Callers" in text
        row = int(re.search(r" (\d+)/\d+ *\n", text)[1])
        text = screen.press("Down", until=f" {row + 1}/")
        assert "tallies.right" in screen.selected()
        screen.wait(rf"\A(?!{re.escape(text.splitlines()[0])})")
        assert "tallies.right" in screen.selected()

        screen.press("a", until="Annotate  count_up")
        assert re.search(r"→ *[0-9a-f]+: +lock add.*# tallies\.", screen.selected())

        paused = screen.press("p", until="PAUSED")
        assert screen.press("?", until="Everywhere") != paused
        assert screen.press("q", until="Annotate") == paused
        screen.press("p", until="live")
        leave(screen)


@needs_root
def test_a_command_cannot_write_on_the_screen_and_its_end_leaves_the_results(program):
    with top("--", "sh", "-c", f"echo NOISE; {program} work 0.2; exit 7", binary=BPFC2C) as screen:
        assert "NOISE" not in screen.wait("ended")
        screen.press("3", until="churn")
        screen.press("q", until="exit 7, modes kept")


@needs_root
@pytest.mark.parametrize("count", [1, 2, 8])
def test_a_file_with_any_number_of_events(program, tmp_path, count):
    with top("-i", record(program, count, tmp_path / "perf.data")) as screen:
        screen.wait(r"Profile\]  cpu-clock")
        screen.press("/", "churn", "Enter", until="Filter: churn")
        text = screen.press("a", "H", until="Hot line 1 of")
        assert all(event in text for event in EVENTS[:count])
        rows = [row for row in text.splitlines() if "│" in row]
        assert len(rows) > 10 and len({row.index("│") for row in rows}) == 1
        hottest = screen.selected()
        assert len(hottest.split("│")[0].split()) == count
        assert re.search(r"[0-9a-f]{4}: [ ↑↓] [a-z]+ +\S", hottest)
        screen.press("Tab", until="Hot line 2 of")
        assert screen.selected() != hottest

        screen.press("/", "↑", "Enter", until=r"^ j[a-z]+ +0x[0-9a-f]+$")
        target = re.search(r"0x([0-9a-f]+)", screen.selected())[1]
        screen.press("Enter", until=r"^ (?!j)[a-z]+ .*\nTab next")
        assert f"→{target}:" in screen.selected()
        leave(screen)


@needs_root
def test_the_profile_has_events_and_callers(program, tmp_path):
    with top("-i", record(program, 2, tmp_path / "perf.data", "-g")) as screen:
        screen.wait(r"cpu-clock.* \(1 of 2\)")
        screen.press("e", until=r"page-faults.* \(2 of 2\)")
        screen.press("/", "churn", "Enter", "Enter", until="Callers  churn")
        screen.press("a", until="Annotate  churn")
        leave(screen)


def test_sort_filter_and_details(scene):
    with top("-i", scene("timer")) as screen:
        screen.wait("a_lock")
        assert "counters" in screen.selected()
        screen.press("S", until="Sorted by Data")
        assert "a_lock" in screen.selected()
        screen.press("r", until="Reversed")
        assert "counters" in screen.selected()
        text = screen.press("/", "LOCK", "Enter", until="1 of 2")
        assert not re.search("sharing  .*counters", text)
        assert "true sharing: " in screen.press("Enter", until="a_lock.word")
        screen.press("End", until=r"serve  io.c:20")
        screen.press("a", until="cannot be annotated")
        screen.press("q", "q", "Escape", until="counters")
        screen.press("4", until="no branch records")
        leave(screen)


def test_a_group_is_in_the_first_list_and_has_a_page(scene):
    with top("-i", scene("locks"), columns=100, lines=30) as screen:
        text = screen.wait(r"true sharing .* item_locks\[\], about 250 lines")
        assert "[1 Findings]" in text and re.search(r"^ Sharing .*cost", text, re.M)
        text = screen.press("Enter", until="called from item_get items.c:120")
        assert len(re.findall(r"0x0 +4 .* item_locks\[\] ", text)) == 2 and "Fix: " in text
        text = screen.press("q", "2", until=r"\[2 Instructions\]")
        assert "Stride" not in text and "probe" not in text
        screen.press("Enter", until="Group  item_locks")
        leave(screen)


def test_locks_at_every_offset_leave_room_for_their_name_and_their_caller(scene):
    with top("-i", scene("nameless-locks")) as screen:
        screen.wait(r"%\) +true sharing +locks taken by item_get, about 250 lines")
        text = screen.press("Enter", until="called from item_get")
        assert len(re.findall(r"^ various +4 ", text, re.M)) == 2
        leave(screen)


@needs_root
def test_without_findings_the_first_list_that_has_rows_opens(program, tmp_path):
    run("record", "--profile", "-o", tmp_path / "quiet", "--", program, "work", "0.2")
    with top("-i", tmp_path / "quiet") as screen:
        assert "no findings of contention" in screen.wait(r"\[3 Profile\](.*\n)*.*churn")
        screen.press("1", until="Could not tell|No contended")
        leave(screen)


def test_every_size_of_screen(scene):
    with top("-i", scene("hardware")) as screen:
        first = screen.wait("false sharing .* counters")
        for columns, lines in [(1, 1), (200, 50), (7, 6), (30, 3), (40, 18)]:
            screen.resize(columns, lines)
            screen.tmux("send-keys", "Enter", "NPage", "?", "q", "w", "q", "q")
        screen.resize(80, 24)
        assert screen.wait(r"^─{80}$") == first
        leave(screen)


def test_hostile_names_stay_text(scene):
    with top("-i", scene("hostile"), "--full-symbols", columns=250, lines=40) as screen:
        for keys, name in [("1", "data"), ("Enter", "comm"), ("3", "function"), ("4", "caller")]:
            text = screen.press(keys, until=f"{name}</script><script>.*" + re.escape(r"\x1b[2J"))
            assert text.startswith(" bpfc2c top")
        leave(screen)


def test_colour_and_locale(scene):
    with top("-i", scene("timer")) as screen:
        screen.wait("a_lock")
        assert COLOUR.search(screen.text(styled=True))
    with top("-i", scene("timer"), NO_COLOR="1", LC_ALL="C") as screen:
        screen.wait("a_lock")
        assert screen.press("Enter", until="######|======").isascii()
        assert not COLOUR.search(screen.text(styled=True))


@pytest.mark.parametrize("number, status", [
    (signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0), (signal.SIGQUIT, 131),
    (signal.SIGSEGV, 139), (signal.SIGUSR1, 138)])
def test_the_terminal_is_restored_after_a_signal(scene, number, status):
    with top("-i", scene("timer"), binary=BPFC2C) as screen:
        screen.wait("a_lock")
        assert not screen.is_restored()
        os.kill(screen.pid(), number)
        screen.wait(f"exit {status}, modes kept")
        assert screen.is_restored()


@needs_root
def test_a_warning_is_shown_on_the_screen_and_again_afterwards(tmp_path):
    program = compile_program("annotated.c", tmp_path / "gone")
    data = record(program, 1, tmp_path / "perf.data")
    program.unlink()
    with top("-i", data) as screen:
        assert screen.wait(r"^Warning \(w shows all\): ").startswith(" bpfc2c top")
        screen.press("w", until="^Warning: no names for")
        leave(screen)
        assert "bpfc2c: warning: no names for" in screen.text()


def test_what_cannot_be_shown_is_refused(scene, tmp_path):
    assert "needs a terminal" in run("top", "-i", scene("timer"), status=1).stderr
    with top("-i", scene("timer"), TERM="no-such-kind", binary=BPFC2C) as screen:
        assert "does not know the terminal" in screen.wait("exit 1, modes kept")
    with top("-i", tmp_path / "absent") as screen:
        assert "bpfc2c: " in screen.wait("exit 1, modes kept")
