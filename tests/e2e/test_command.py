"""A command runs, gets its signals and ends as it would without bpfc2c."""
import contextlib
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BPFC2C, needs_root, run, started

pytestmark = needs_root

SILENT = ("-u", "-q", "-o", "/dev/null")
# Prints how many signals arrived, of which bpfc2c's would come well within its wait.
COUNTER = """
import os, signal, sys
if sys.argv[1] == "leader":
    os.setpgid(0, 0)
signals = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP}
signal.pthread_sigmask(signal.SIG_BLOCK, signals)
print("ready", flush=True)
signal.sigwait(signals)
print("signals", 1 + bool(signal.sigtimedwait(signals, 0.7)))
"""


def counter(role="member"):
    return [sys.executable, "-c", COUNTER, role]


def is_running(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    return False


@pytest.mark.parametrize("role", ["member", "leader"])
def test_one_ctrl_c_arrives_once(role):
    ours, theirs = pty.openpty()
    with started("setsid", "--ctty", BPFC2C, *SILENT, "--", *counter(role), stdin=theirs,
                 stdout=subprocess.PIPE) as tool:
        assert tool.stdout.readline() == "ready\n"
        os.write(ours, b"\x03")
        assert tool.stdout.read() == "signals 1\n"
        assert tool.wait() == 0
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGTERM), (os.kill, signal.SIGHUP)])
def test_signal_to_the_group_or_to_bpfc2c_arrives_once(send, number):
    with started(BPFC2C, *SILENT, "--", *counter(), stdout=subprocess.PIPE,
                 start_new_session=True) as tool:
        assert tool.stdout.readline() == "ready\n"
        send(tool.pid, number)
        assert tool.stdout.read() == "signals 1\n"


def unusual_signals():
    for number in signal.SIGCHLD, signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGTERM})


def test_command_gets_the_callers_mask_and_dispositions():
    show = ["grep", "^Sig[BI]", "/proc/self/status"]
    assert (run(*SILENT, "--", *show, preexec_fn=unusual_signals).stdout
            == subprocess.check_output(show, text=True, preexec_fn=unusual_signals))


def test_status_survives_an_ignored_sigchld():
    run(*SILENT, "--", "sh", "-c", "exit 7", status=7, preexec_fn=unusual_signals)


def test_command_keeps_the_terminal():
    ours, theirs = pty.openpty()
    os.write(ours, b"typed\n")
    result = run("--ctty", BPFC2C, *SILENT, "--", "head", "-1", "/dev/tty", binary="setsid",
                 stdin=theirs)
    os.close(ours)
    os.close(theirs)
    assert result.stdout == "typed\n"


@contextlib.contextmanager
def sleepers(folder):
    """Gives a command that notes its pid and sleeps, and a function that lists those pids."""
    def pids():
        return [int(pid) for pid in (folder / "pids").read_text().split()]

    try:
        yield f"sh -c 'echo $$ >>{folder}/pids; exec sleep 60 >&- 2>&-'", pids
    finally:
        for pid in filter(is_running, pids()):
            os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("beside", [False, True])
def test_duration_ends_children_and_daemons(tmp_path, beside):
    with sleepers(tmp_path) as (sleeper, pids), started("sleep", 60) as other:
        result = run(*SILENT, *(["-p", other.pid] if beside else []), "--duration", 2, "--",
                     "sh", "-c", f"(setsid {sleeper} &); {sleeper}; echo went on")
        assert len(pids()) == 2 and not any(map(is_running, pids()))
        assert not result.stdout and other.poll() is None


def test_duration_spares_a_child_that_bpfc2c_was_started_with(tmp_path):
    """It shares bpfc2c's process group, and leaves an orphan during the run."""
    with sleepers(tmp_path) as (sleeper, pids):
        os.mkfifo(tmp_path / "go")
        run("-c", f'(read _ <go; {sleeper} &) >&- 2>&- & exec "$@"', "sh", BPFC2C, *SILENT,
            "--duration", 2, "--", "sh", "-c", "echo >go; exec sleep 60", binary="sh", cwd=tmp_path)
        assert [is_running(pid) for pid in pids()] == [True]


def test_command_that_ends_by_itself_leaves_its_daemon(tmp_path):
    with sleepers(tmp_path) as (sleeper, pids):
        run(*SILENT, "--", "sh", "-c", f"{sleeper} & until [ -s pids ]; do sleep 0.02; done",
            cwd=tmp_path)
        assert [is_running(pid) for pid in pids()] == [True]


def test_orphans_do_not_stay_zombies():
    run(*SILENT, "--", "sh", "-c",
        "pid=$(true & echo $!); while kill -0 $pid 2>&-; do sleep 0.02; done", timeout=20)


def test_clean_up_may_start_programs():
    result = run(*SILENT, "--duration", 2, "--", "sh", "-c",
                 "trap 'sleep 0.2 && echo clean; exit' TERM; sleep 60")
    assert result.stdout == "clean\n"
