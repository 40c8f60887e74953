"""Time, signals, outputs, inputs and exit statuses. Every run here has a target of its own."""
import json
import os
import pty
import re
import resource
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

from harness import (BPFC2C, BPFC2C_ASAN, RECORDINGS, needs_recordings, needs_root, report, run,
                     started)

SPIN = ["sh", "-c", "while :; do :; done"]
# Says when it runs, by which time sampling has started.
ANNOUNCED_SPIN = ["sh", "-c", "echo $$ >&2; while :; do :; done"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def errors(stderr):
    return [line for line in stderr.splitlines()
            if line.startswith("bpfc2c: ") and not line.startswith("bpfc2c: warning")]


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A folder with two profiles, the second started well after the first had ended."""
    folder = tmp_path_factory.mktemp("history")
    run("record", "--profile", "-o", folder / "1.data", "--duration", "200ms", "--", *SPIN)
    between = time.time()
    run("record", "-o", folder / "2.data", "--duration", "200ms", "--", *SPIN)
    return folder, f"@{between:.3f}"


@pytest.mark.parametrize("command", ["", "record", "report", "branches", "profile", "annotate",
                                     "top", "agent", "diff", "doctor"])
def test_each_command_has_help_within_100_columns(command):
    lines = run("help", *command.split()).stdout.splitlines()
    assert lines[0].startswith(f"Usage: bpfc2c {command}")
    assert max(map(len, lines)) <= 100


@pytest.mark.parametrize("command", ["diff", "doctor"])
def test_help_lists_only_the_formats_of_the_command(command):
    assert "what to write: text, json\n" in run("help", command).stdout


@pytest.mark.parametrize("wrong, message", [
    (["-s", "ofset"], "offset"),
    (["--duration", "soon"], "500ms"),
    (["--fromat", "json"], "--format"),
])
def test_wrong_usage_starts_nothing(tmp_path, wrong, message):
    result = run(*wrong, "--", "touch", tmp_path / "ran", status=2, binary=BPFC2C_ASAN)
    assert message in result.stderr and not result.stdout
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("command", [[], ["record"]])
@pytest.mark.parametrize("output", ["missing/report", "."])
def test_unwritable_output_starts_nothing(tmp_path, command, output):
    result = run(*command, "-o", output, "--", "touch", "ran", status=1, cwd=tmp_path)
    assert len(errors(result.stderr)) == 1 and "cannot write" in result.stderr
    assert not os.listdir(tmp_path)


@needs_root
@pytest.mark.parametrize("command", [[], ["record"]])
def test_symbolic_link_is_not_followed(tmp_path, command):
    (tmp_path / "precious").write_text("kept")
    (tmp_path / "link").symlink_to("precious")
    assert "link" in run(*command, "-o", "link", "--", "true", status=1, cwd=tmp_path).stderr
    assert (tmp_path / "precious").read_text() == "kept"


@pytest.mark.parametrize("command", [[], ["record"]])
def test_failed_run_leaves_the_old_output(tmp_path, command):
    (tmp_path / "old").write_text("kept")
    assert run(*command, "-o", "old", "--", "./absent", status=None, cwd=tmp_path).returncode
    assert os.listdir(tmp_path) == ["old"] and (tmp_path / "old").read_text() == "kept"


@needs_root
@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -KILL $$", 137)])
def test_status_of_the_command_is_passed_on(script, status):
    assert "samples" in run("--", "sh", "-c", script, status=status).stdout


@needs_root
def test_too_few_samples_fail_the_gate_but_the_command_comes_first():
    assert "too few" in run("--fail-on", "false-sharing", "--", "true", status=1).stderr
    run("--fail-on", "false-sharing", "--", "sh", "-c", "exit 9", status=9)


@needs_root
def test_command_has_its_signals():
    masks = run("-o", "/dev/null", "--", "grep", "^Sig[BI]", "/proc/self/status").stdout
    assert masks == subprocess.check_output(["grep", "^Sig[BI]", "/proc/self/status"], text=True)


@needs_root
def test_one_json_line_for_each_period():
    with started(*SPIN) as target:
        output = run("-p", target.pid, "--interval", "150ms", "--interval-count", "3",
                     "--format", "json").stdout
        assert target.poll() is None
    periods = [json.loads(line) for line in output.splitlines()]
    assert len(periods) == 3
    assert sum(period["duration_s"] for period in periods) >= 0.44


@needs_root
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_prints_what_was_collected(number):
    with started(BPFC2C, "--format", "json", "--", *ANNOUNCED_SPIN, **PIPES) as process:
        target = int(process.stderr.readline())
        while int(Path(f"/proc/{target}/stat").read_text().split()[13]) < 5:  # ticks of CPU time
            time.sleep(0.02)
        process.send_signal(number)
        output, _ = process.communicate(timeout=60)
    assert process.returncode == 0
    assert json.loads(output)["samples"]["total"] > 0
    assert not os.path.exists(f"/proc/{target}")


@needs_root
def test_full_disk_gives_one_message_and_keeps_the_old_file(history, tmp_path):
    folder, _ = history
    message, = errors(run("report", folder, "-o", "/dev/full", status=1).stderr)
    assert "No space left" in message

    (tmp_path / "old").write_text("kept")
    result = run("report", folder, "-o", tmp_path / "old", status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16)))
    assert len(errors(result.stderr)) == 1 and (tmp_path / "old").read_text() == "kept"


@needs_root
def test_terminal_gets_progress_and_colour_but_nothing_binary():
    def on_terminal(*args):
        ours, theirs = pty.openpty()
        subprocess.run([BPFC2C, *args], stdout=theirs, stderr=theirs, timeout=60,
                       env={"TERM": "xterm", "PATH": os.environ["PATH"]})
        os.write(theirs, b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += os.read(ours, 4096)
        os.close(ours)
        os.close(theirs)
        return shown

    shown = on_terminal("--duration", "3.5", "--", "sleep", "60")
    assert re.search(rb"Sampling: [123] of 3.5 s", shown) and b"\x1b[1m" in shown
    assert b"is a terminal" in on_terminal("record", "-o", "-", "--", "true")


@needs_root
def test_record_is_private_and_merges_its_periods(tmp_path):
    run("record", "--interval", "100ms", "--interval-count", "3", "--", *SPIN, cwd=tmp_path)
    assert stat.S_IMODE((tmp_path / "bpfc2c.data").stat().st_mode) == 0o600
    assert report(view="report", cwd=tmp_path)["duration_s"] >= 0.29


@needs_root
def test_record_into_a_pipe_is_free_of_the_commands_output():
    with subprocess.Popen([BPFC2C, "record", "-o", "-", "--", "echo", "hello"],
                          **PIPES) as recorder:
        assert report("-i", "-", view="report", stdin=recorder.stdout)["engine"]
        assert b"hello" in recorder.stderr.read()


@needs_root
def test_history_is_merged_by_time_range(history):
    folder, between = history

    def total(*args):
        return report(*args, view="report", binary=BPFC2C_ASAN)["samples"]["total"]

    first, second = total(folder / "1.data"), total(folder / "2.data")
    assert first and second
    assert total(folder) == total(folder / "2.data", "-i", folder / "1.data") == first + second
    assert total(folder, "--until", between) == first
    assert total(folder, "--since", between) == second
    assert "they cover" in run("report", folder, "--until", "2h ago", status=1).stderr


@needs_root
def test_file_that_is_given_twice_counts_once(history, tmp_path):
    folder, _ = history
    (tmp_path / "latest.data").symlink_to(folder / "2.data")
    result = run("report", folder, folder / "1.data", tmp_path, "--format", "json",
                 binary=BPFC2C_ASAN)
    assert "twice" in result.stderr
    assert json.loads(result.stdout)["samples"] == report(folder, view="report")["samples"]


@needs_root
def test_record_merges_a_history_but_never_over_its_input(history, tmp_path):
    folder, _ = history
    merged = tmp_path / "merged.data"
    run("record", "-i", folder, "-o", merged)
    assert report("-i", merged)["samples"] == report("-i", folder)["samples"]
    assert "overwrite" in run("record", "-i", merged, "-o", merged, status=2).stderr


@needs_recordings
@pytest.mark.parametrize("name, view", [("mem-zen4-ibs-ring", "cachelines"),
                                        ("lbr-skl-echo", "branches")])
def test_record_turns_a_recording_into_a_profile(tmp_path, name, view):
    recording, saved = RECORDINGS / f"{name}.data", tmp_path / "saved.data"
    command = view if view == "branches" else "report"
    assert f"`bpfc2c {command} -i" in run("record", "-i", recording, "-o", saved).stderr
    before, after = (report("-i", path, view=command) for path in (recording, saved))
    assert before["totals"] == after["totals"]
    assert len(before[view]) == len(after[view]) > 0


@needs_root
def test_hardware_options_say_that_the_timer_ignores_them():
    result = run("--engine", "timer", "-d", "rmt", "-s", "rmt_hitm", "--format", "json",
                 "--duration", "50ms", "--", *SPIN)
    assert result.stderr.count("-d has no effect") == 1
    assert "without hardware memory sampling: rmt_hitm" in result.stderr


@needs_root
def test_damaged_file_in_a_history_is_skipped(history, tmp_path):
    whole = shutil.copy(history[0] / "1.data", tmp_path)
    (tmp_path / "0.data").write_bytes((tmp_path / "1.data").read_bytes()[:40])
    (tmp_path / "notes.txt").write_text("no profile")
    result = run("report", tmp_path, "--format", "json", binary=BPFC2C_ASAN)
    assert "skipped" in result.stderr and "0.data" in result.stderr
    assert "notes" not in result.stderr
    assert json.loads(result.stdout)["samples"] == report(whole, view="report")["samples"]
    gated = run("report", tmp_path, "--fail-on", "any", status=1, binary=BPFC2C_ASAN)
    assert "cannot judge" in gated.stderr and not gated.stdout


@needs_root
def test_targets_filter_a_saved_profile(history):
    saved = history[0] / "1.data"
    assert report("-i", saved, view="profile")["rows"]
    assert not report("-i", saved, "-p", "1", view="profile")["rows"]


@needs_root
@pytest.mark.parametrize("target", [["-p", "1"], ["-G", "/no/such.service"]])
def test_target_that_a_file_lacks_passes_no_gate(history, target):
    assert "nothing of this target" in run("report", history[0], *target).stderr
    result = run("report", history[0], *target, "--fail-on", "any", status=1)
    assert "nothing of this target" in result.stderr and not result.stdout


@needs_root
def test_symfs_must_be_a_folder(history):
    saved = history[0] / "1.data"
    assert "cannot be searched" in run("profile", "-i", saved, "--symfs", saved / "no").stderr


@needs_root
def test_file_says_what_it_lacks(history):
    saved = history[0] / "2.data"
    message = run("profile", "-i", saved, status=1).stderr
    assert "record --profile" in message and f"bpfc2c report -i {saved}" in message
    assert "record -g" in run("report", "-g", "-i", saved, status=1).stderr
    assert "overwrite" in run("report", saved, "-o", saved, status=2).stderr


@needs_recordings
def test_recording_of_branches_names_its_command():
    message = run("report", RECORDINGS / "lbr-skl-echo.data", status=1).stderr
    assert "no memory samples" in message and "bpfc2c branches -i" in message


@pytest.mark.parametrize("contents, message", [
    (b"", "is empty"),
    (b"PERF", "cut short"),
    (b'{"version": 1}', "JSON report"),
    (b"\x1f\x8b\x08\0\0\0\0\0", "gzip"),
    (b"\x7fELF\2\1\1\0", "`bpfc2c -- PROGRAM`"),
    (b"<!DOCTYPE html>", "HTML report"),
    (b"bpfc2c: timer engine", "text report"),
    (b"anything else", "neither"),
])
def test_file_of_another_kind(tmp_path, contents, message):
    (tmp_path / "input").write_bytes(contents)
    assert message in run("report", tmp_path / "input", status=1, binary=BPFC2C_ASAN).stderr
