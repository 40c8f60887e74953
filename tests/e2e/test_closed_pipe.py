"""A reader that leaves early, as `head` does, ends every command without a word."""
import os
import signal
import subprocess

import pytest

from harness import BPFC2C, needs_root, run, started

pytestmark = needs_root
CLOSED_PIPE = 128 + signal.SIGPIPE
SPIN = ["sh", "-c", "while :; do :; done"]


def messages(stderr):
    """All but the warning that the shell is stripped."""
    return [line for line in stderr.splitlines() if "warning: no names for" not in line]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "spin.data"
    run("record", "--profile", "-o", path, "--duration", "200ms", "--", *SPIN)
    return path


@pytest.mark.parametrize("words", [
    "--help", "doctor", "report FILE", "report FILE --fail-on any", "report FILE --format json",
    "report FILE --format html", "report FILE --format pprof", "profile -i FILE --format folded",
    "annotate -i FILE", "record -i FILE -o -", "diff FILE FILE", "diff FILE FILE --format json"])
def test_nothing_is_said(saved, words):
    reader, writer = os.pipe()
    os.close(reader)
    command = [BPFC2C, *(saved if word == "FILE" else word for word in words.split())]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (result.returncode, messages(result.stderr)) == (CLOSED_PIPE, [])


def test_a_live_run_ends_with_its_command():
    with started(BPFC2C, "--interval", "50ms", "--", "sh", "-c", "echo $$ >&2; " + SPIN[-1],
                 stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tool:
        command = int(tool.stderr.readline())
        tool.stdout.readline()
        tool.stdout.close()
        assert tool.wait(timeout=60) == CLOSED_PIPE
        assert messages(tool.stderr.read()) == []
    assert not os.path.exists(f"/proc/{command}")
