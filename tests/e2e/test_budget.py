"""--max-overhead on a target that does little but switch contexts."""
import json
import subprocess
import time
from pathlib import Path

import pytest

from harness import BPFC2C, compile_program, needs_root, needs_two_cpus, started
from test_collector import elsewhere  # noqa: F401

# flake8 takes a fixture's use for its redefinition.
# flake8: noqa: F811
pytestmark = [needs_root, needs_two_cpus]


@pytest.fixture(scope="module")
def pingpong(tmp_path_factory):
    return compile_program("pingpong.c", tmp_path_factory.mktemp("budget") / "pingpong")


def events_of(tool):
    assert tool.poll() is None
    try:
        return sum("perf_event" in str(fd.readlink())
                   for fd in Path(f"/proc/{tool.pid}/fd").iterdir())
    except FileNotFoundError:
        return events_of(tool)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("attached", [False, True])
def test_switches_are_charged_and_no_event_is_left_between_bursts(pingpong, attached):
    """At 1%, the interrupts alone would allow sampling for half of the time or more."""
    command = ["sh", "-c", f"read go; exec {pingpong} 2 60 >/dev/null"]
    options = [BPFC2C, "profile", "--format", "json", "-s", "pid", "--max-overhead", 1]
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with started(*(command if attached else ["true"]), **pipes) as target, started(
            *options, *(["-p", target.pid] if attached else ["--", *command]), **pipes) as tool:
        wait_until(lambda: events_of(tool) > 3)
        print(file=(target if attached else tool).stdin, flush=True)
        for wanted in (False, True, False):
            wait_until(lambda: (events_of(tool) > 0) == wanted)
        tool.terminate()
        result = json.loads(tool.stdout.read())
    assert result["sampled_s"] < result["duration_s"] / 2
    assert len({row["pid"] for row in result["rows"]}) == 2
    assert not any(caveat["blind"] and caveat["kind"] in ("left-cgroup", "unsampled-cpus")
                   for caveat in result["caveats"])


def test_process_that_left_its_cgroup_is_sampled_in_later_bursts(pingpong, elsewhere):
    script = f"echo 0 >{elsewhere}/cgroup.procs; exec {pingpong} 1 60 >/dev/null"
    with started(BPFC2C, "profile", "--format", "json", "-s", "pid", "--max-overhead", 4,
                 "--interval", "100ms", "--duration", 30, "--", "sh", "-c", script,
                 stdout=subprocess.PIPE) as tool:
        periods = map(json.loads, tool.stdout)
        next(period for period in periods if not period["sampled_s"])
        resumed = []
        while sum(period["sampled_s"] or 0 for period in resumed) < 0.09:
            resumed.append(next(periods))
        tool.terminate()
        tool.stdout.read()
        tool.wait()
    assert any(period["samples"]["total"] for period in resumed)
