"""Servers that work in their children, and commands that leave a daemon behind."""
import contextlib
import os
import signal
import subprocess

import pytest

from harness import needs_root, report, run, started

pytestmark = needs_root
SPIN = "while :; do :; done"


def caveats(result):
    return {caveat["kind"]: caveat["text"] for caveat in result["caveats"]}


def programs(result):
    return {row["comm"] for row in result["rows"]}


@contextlib.contextmanager
def server(script):
    """An idle parent. Its script prints a line once the children have been started."""
    with started("sh", "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                 start_new_session=True) as parent:
        try:
            parent.stdout.readline()
            yield parent
        finally:
            os.killpg(parent.pid, signal.SIGKILL)


def test_busy_children_are_pointed_out():
    with server(f"( ({SPIN}) & echo; wait ) & wait") as parent:
        result = report("-p", parent.pid, "--duration", "300ms")
    assert "children are busy" in caveats(result)["unsampled-children"]
    assert "--with-children" in caveats(result)["too-few-samples"]
    assert "-F" not in str(caveats(result))


def test_idle_children_are_not():
    with server("sleep 600 & echo; wait") as parent:
        result = report("-p", parent.pid, "--duration", "300ms")
    assert "--with-children" not in str(caveats(result))


def test_the_option_samples_old_and_new_descendants():
    later = "while sleep 0.1; do timeout 0.1 sha1sum /dev/zero; done"
    with server(f"( md5sum /dev/zero & echo; {later} ) & wait") as parent:
        result = report("-p", parent.pid, "--with-children", "--duration", "2s", "-s", "comm",
                        view="profile")
    assert {"md5sum", "sha1sum"} <= programs(result)
    assert "unsampled-children" not in caveats(result)


@pytest.mark.parametrize("option", [[], ["--with-children"]])
def test_a_daemon_is_pointed_out_or_followed(option):
    daemon = "sleep 1.5; head -c 50M /dev/zero | md5sum >/dev/null"
    result = report(*option, "-s", "comm", "--", "setsid", "--fork", "sh", "-c", daemon,
                    view="profile")
    assert ("md5sum" in programs(result)) == bool(option)
    assert ("--with-children" in str(caveats(result))) != bool(option)


def test_a_command_that_leaves_nothing_has_no_such_caveat():
    assert "unsampled-children" not in caveats(report("--", "sh", "-c", "true & wait"))


def test_the_option_needs_a_parent():
    assert "give -p" in run("--with-children", "-G", "/no/such/cgroup", status=2).stderr
