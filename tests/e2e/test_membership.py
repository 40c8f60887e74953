"""Which processes and CPUs a run covers, and what it says when it could not look."""
import json
import os
import shutil
import subprocess

import pytest

from harness import BPFC2C_ASAN, needs_root, needs_two_cpus, report, run, started, user_lines
from test_collector import (assert_false_sharing, cgroup, cgroup_mount, contend,  # noqa: F401
                            elsewhere, enter, eventually, links, remaining_reports,
                            running, sampling)

# flake8 takes a fixture's use for its redefinition.
# flake8: noqa: F811
pytestmark = [needs_root, needs_two_cpus]

GATE = ("--fail-on", "false-sharing")
CPU = min(os.sched_getaffinity(0))


def blind_spots(result):
    return {caveat["kind"] for caveat in result["caveats"] if caveat["blind"]}


def events(tool):
    return sum("perf_event" in link for link in links(tool.pid).values())


def move(folder):
    return f"echo 0 >{folder}/cgroup.procs"


@pytest.mark.parametrize("script", [
    "{move}; exec {contend}",
    "sh -c '{move}; exec {contend}'; true",
    "({move}; {contend} &) 2>&1 | cat >&2",
    "{to_root}; {contend}; true",
], ids=["command", "child", "orphan", "root"])
def test_process_is_followed_to_another_cgroup(contend, elsewhere, script):
    script = script.format(move=move(elsewhere), to_root=move(cgroup_mount()),
                           contend=f"{contend} steady 0.6")
    line = assert_false_sharing(report("--", "sh", "-c", script, binary=BPFC2C_ASAN))
    assert line["data"] == "early"


def test_process_that_comes_back_is_counted_once(contend, cgroup, elsewhere):
    with running(contend, "steady", preexec_fn=lambda: enter(cgroup)) as target, \
            sampling("-p", target.pid) as tool:
        before = events(tool)
        enter(elsewhere, target.pid)
        eventually(lambda: events(tool) > before)
        enter(cgroup, target.pid)
        results = [json.loads(tool.stdout.readline()) for _ in range(4)]
    assert_false_sharing(results[-1])
    assert results[-1]["samples"]["total"] < 2 * 999 * results[-1]["duration_s"] * 1.2


def test_events_of_a_process_that_left_are_closed_when_it_ends(elsewhere):
    script = f"read go; sh -c '{move(elsewhere)}; read go'; read go"
    ours, theirs = os.pipe()
    with sampling("--", "sh", "-c", f"exec </proc/{os.getpid()}/fd/{ours}; {script}") as tool:
        before = events(tool)
        os.write(theirs, b"\n")
        eventually(lambda: events(tool) > before)
        os.write(theirs, b"\n")
        eventually(lambda: events(tool) == before)
        os.write(theirs, b"\n")
        assert not any("left-cgroup" in blind_spots(each) for each in remaining_reports(tool))
    os.close(ours)
    os.close(theirs)


def test_process_that_leaves_and_ends_at_once_is_a_blind_spot(elsewhere):
    def script(step):
        return ["sh", "-c", f"for i in $(seq 200); do sh -c '{step}'; done"]

    assert "left-cgroup" in blind_spots(report("--", *script(move(elsewhere))))
    assert "left-cgroup" not in blind_spots(report("--", *script("true")))


def test_stranger_that_joins_the_cgroup_is_left_out(contend, cgroup):
    def join():
        enter(cgroup)

    with started("sh", "-c", f"echo; read go; {contend} steady 0.7", preexec_fn=join,
                 stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target, \
            sampling("-p", target.pid) as tool:
        with running(contend, "steady", 0.7, preexec_fn=join) as stranger:
            stranger.wait()
        print(file=target.stdin, flush=True)
        pids = {pid for result in remaining_reports(tool) for line in user_lines(result)
                for pid in line["pids"]}
    assert len(pids) == 1 and stranger.pid not in pids


def test_set_group_id_program_is_followed(contend, tmp_path):
    """The kernel strips it of the events that it inherited."""
    if os.statvfs(tmp_path).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    program = shutil.copy(contend, tmp_path)
    os.chown(program, -1, 65534)
    os.chmod(program, 0o2750)
    with started("sh", "-c", f"read go; {program} steady 0.7; true",
                 stdin=subprocess.PIPE) as target, sampling("-p", target.pid) as tool:
        print(file=target.stdin, flush=True)
        results = remaining_reports(tool)
    assert_false_sharing(max(results, key=lambda result: result["samples"]["total"]))


def pin():
    os.sched_setaffinity(0, {CPU})


def assert_blind_to_one_cpu(*args, **options):
    result = run("--format", "json", "-u", *GATE, *args, status=1, **options)
    assert "one-cpu" in blind_spots(json.loads(result.stdout))
    assert "takes two" in result.stderr


def test_command_on_one_cpu(contend):
    assert_blind_to_one_cpu("--", contend, "steady", 1, preexec_fn=pin)
    assert_blind_to_one_cpu("--", "taskset", "-c", CPU, contend, "steady", 0.4)


def test_running_target_on_one_cpu(contend, cgroup):
    with running(contend, "steady", preexec_fn=lambda: (pin(), enter(cgroup))) as target:
        assert_blind_to_one_cpu("-p", target.pid, "--duration", 0.2)
        assert_blind_to_one_cpu("-G", cgroup, "--duration", 0.2)
        assert not report("-p", target.pid, "--duration", 0.2, view="profile")["caveats"]


def test_one_cpu_of_two_is_sampled():
    with started("sh", "-c", "while :; do :; done") as target:
        assert_blind_to_one_cpu("-p", target.pid, "-C", CPU, "--duration", 0.2)


def test_threads_with_a_cpu_each_and_a_lone_thread_are_not_confined(contend):
    assert "one-cpu" not in blind_spots(report("--", contend, "steady", 0.4))
    assert "one-cpu" not in blind_spots(
        report("--duration", 0.3, "--", "sh", "-c", "while :; do :; done"))
