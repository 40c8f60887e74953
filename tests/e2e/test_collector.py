"""The timer engine and its targets, on this kernel."""
import contextlib
import json
import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import (BPFC2C, BPFC2C_ASAN, KERNEL, compile_program, needs_root, needs_two_cpus,
                     report, run, started, user_lines, with_mount)

pytestmark = [needs_root, needs_two_cpus]

PIPES = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@pytest.fixture(scope="module")
def contend(tmp_path_factory):
    return compile_program("contend.c", tmp_path_factory.mktemp("collector") / "contend")


@contextlib.contextmanager
def running(contend, mode, seconds=60, **options):
    with started(contend, mode, seconds, stderr=subprocess.PIPE, **options) as process:
        assert process.stderr.readline() == "ready\n"
        yield process


def cgroup_mount():
    for line in Path("/proc/self/mounts").read_text().splitlines():
        if line.split()[2] == "cgroup2":
            return Path(line.split()[1])
    pytest.skip("no cgroup2 file system is mounted")


def empty_cgroup(name):
    folder = cgroup_mount() / f"bpfc2c-{name}-{os.getpid()}"
    folder.mkdir()
    yield folder
    if folder.exists():
        eventually(lambda: not (folder / "cgroup.procs").read_text())
        folder.rmdir()


@pytest.fixture
def cgroup():
    yield from empty_cgroup("test")


@pytest.fixture
def elsewhere():
    yield from empty_cgroup("other")


def enter(folder, pid=0):
    (folder / "cgroup.procs").write_text(str(pid))


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def links(pid):
    found = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            found[link.name] = os.readlink(link)
    return found


def descriptors(pid, kind):
    """The contents of the fdinfo of each descriptor that links to `kind`."""
    return [Path(f"/proc/{pid}/fdinfo/{fd}").read_text()
            for fd, link in links(pid).items() if kind in link]


@contextlib.contextmanager
def sampling(*args):
    """A bpfc2c that prints one JSON line for each period, and has printed the first."""
    with started(BPFC2C, "--format", "json", "--interval", "300ms", *args, **PIPES) as tool:
        assert json.loads(tool.stdout.readline())
        yield tool


def remaining_reports(tool):
    output = tool.stdout.read()
    assert tool.wait() == 0
    return [json.loads(line) for line in output.splitlines()]


def assert_accounted(result):
    samples = dict(result["samples"])
    assert samples.pop("total") == sum(samples.values())


def assert_false_sharing(result, function="hammer"):
    assert_accounted(result)
    line = user_lines(result)[0]
    assert line["verdict"] == "false-sharing"
    assert {access["offset"] for access in line["accesses"]} == {0, 8}
    if function:
        assert line["accesses"][0]["frames"][0]["function"] == function
    return line


def test_command_with_its_children_under_the_sanitizers(contend):
    result = report("--", "sh", "-c", f"{contend} steady 0.6; true", binary=BPFC2C_ASAN)
    line = assert_false_sharing(result)
    assert line["accesses"][0]["comms"] == ["contend"]
    assert "bpfc2c" not in line["accesses"][0]["cgroups"][0]
    assert line["hitm_local"] is None


def test_threads_that_one_of_2000_starts_later(contend):
    with running(contend, "crowd", 1, stdin=subprocess.PIPE) as target:
        with sampling("-p", target.pid) as tool:
            target.stdin.write("\n")
            target.stdin.flush()
            results = remaining_reports(tool)
    assert_false_sharing(max(results, key=lambda result: result["samples"]["total"]))


def test_too_few_descriptors(contend):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (700, 700))

    with running(contend, "crowd", stdin=subprocess.PIPE) as target:
        result = run("-p", target.pid, "--duration", 1, status=1, preexec_fn=limit)
    assert result.stderr.count("\n") == 1
    assert "too few file descriptors" in result.stderr and "ulimit -n" in result.stderr


def take_all_descriptors(pid):
    """Lower the limit to the first descriptor that is free whenever we look."""
    used = set(map(int, os.listdir(f"/proc/{pid}/fd")))
    for _ in range(10):
        time.sleep(0.01)
        used &= set(map(int, os.listdir(f"/proc/{pid}/fd")))
    limit = min(set(range(len(used) + 1)) - used)
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, limit))


def test_descriptors_run_out_during_the_run(contend, cgroup):
    with running(contend, "steady", preexec_fn=lambda: enter(cgroup)), \
            started(BPFC2C, "--format", "json", "-G", cgroup, **PIPES) as tool:
        eventually(lambda: any("contend" in link for link in links(tool.pid).values()))
        take_all_descriptors(tool.pid)
        assert re.search("descriptors have run out.*ulimit -n", tool.stderr.readline())
        tool.terminate()
        result = json.loads(tool.stdout.read())
        assert tool.wait() == 0
        assert "CPUs" not in tool.stderr.read()
    assert len(assert_false_sharing(result)["cpus"]) == 2
    assert any(each["kind"] == "no-descriptors" and each["blind"] for each in result["caveats"])


def test_any_limit_on_descriptors_gives_a_report_or_one_message():
    statuses = []
    for limit in range(4, 160):
        result = run(f"--nofile={limit}", BPFC2C, "--", "true", binary="prlimit", status=None)
        statuses.append(result.returncode)
        if result.returncode:
            assert result.stderr.count("\n") == 1 and "ulimit -n" in result.stderr, limit
        if statuses[-20:] == [0] * 20:
            break
    assert set(statuses) <= {0, 1} and 1 in statuses


def test_cgroup_by_name_and_as_a_process_has_it_to_itself(contend, cgroup):
    with running(contend, "steady", preexec_fn=lambda: enter(cgroup)) as target:
        for option in (["-G", cgroup.name], ["-G", f"{cgroup}/"], ["-p", target.pid]):
            line = assert_false_sharing(report(*option, "--duration", 0.4))
            assert line["accesses"][0]["cgroups"] == [f"/{cgroup.name}"]


def test_brief_threads_are_sampled(contend):
    cgroup_mount()
    result = run("--format", "json", "--", contend, "brief", 0.7)
    cpu_time = float(result.stderr.split("cpu ")[1].split()[0])
    assert json.loads(result.stdout)["samples"]["total"] > cpu_time * 999 / 3


def test_shared_mappings_meet_and_private_ones_do_not(contend):
    line = assert_false_sharing(report("--", contend, "shared", 0.6))
    assert len({access["pids"][0] for access in line["accesses"]}) == 2
    assert not user_lines(report("--", contend, "private", 0.6))


def test_kernel_object_shows_with_its_function(contend):
    result = report("-k", "--", contend, "eventfd", 1.5)
    assert not user_lines(result)
    names = {frame["function"] for line in result["cachelines"] for access in line["accesses"]
             for frame in access["frames"] if int(line["address"], 16) >= KERNEL}
    assert any(re.search("eventfd|fget|fdget|fput|spin", name) for name in names), names


def test_user_only(contend):
    result = report("-u", "--show-all", "--", contend, "eventfd", 0.4)
    assert result["samples"]["total"]
    assert all(int(access["ip"], 16) < KERNEL
               for line in result["cachelines"] for access in line["accesses"])


def test_periods_show_a_change_and_lose_no_samples(contend):
    result = run("--format", "json", "--interval", "500ms", "--", contend, "moving", 3)
    periods = [json.loads(line) for line in result.stdout.splitlines()]
    seen = [[line["data"] for line in lines] for lines in map(user_lines, periods) if lines]
    assert (seen[0], seen[-1]) == (["early"], ["late"])
    cpu_time = float(result.stderr.split("cpu ")[1].split()[0])
    assert sum(period["samples"]["total"] for period in periods) == pytest.approx(cpu_time * 999,
                                                                                  rel=0.05)


def test_generated_code_outgrows_the_recipes(contend):
    result = report("-F", 15000, "--", contend, "generated", 3)
    assert_false_sharing(result, function=None)
    assert result["samples"]["undecoded"] + result["samples"]["address_lost"] < 100


def test_full_map_is_counted_and_explained(contend):
    result = run("--format", "json", "--map-entries", 16, "--", contend, "generated", 0.5)
    counted = json.loads(result.stdout)
    assert_accounted(counted)
    assert counted["samples"]["dropped"] and counted["samples"]["shared"]
    assert result.stderr.count("--map-entries") == 1


def cpu_ticks(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().split()[13])


def test_target_that_execs_and_then_dies_keeps_its_report(contend):
    with started("sh", "-c", f"read go; exec {contend} steady 60", stdin=subprocess.PIPE,
                 stderr=subprocess.DEVNULL) as target, sampling("-p", target.pid) as tool:
        target.stdin.write("\n")
        target.stdin.flush()
        while not user_lines(json.loads(tool.stdout.readline())):
            pass
        ticks = cpu_ticks(target.pid)
        eventually(lambda: cpu_ticks(target.pid) >= ticks + 40)
        target.kill()
        results = remaining_reports(tool)
        assert tool.stderr.read().count("the target has exited") == 1
    assert_false_sharing(max(results, key=lambda result: result["samples"]["total"]))


def test_cgroup_that_is_removed_ends_the_run(cgroup):
    with sampling("-G", cgroup) as tool:
        cgroup.rmdir()
        assert remaining_reports(tool)
        assert tool.stderr.read().count("cgroup has been removed") == 1


def test_command_beside_a_pid_only_sets_the_time(contend):
    with running(contend, "steady") as target:
        result = report("-p", target.pid, "--", "sh", "-c", "sleep 0.5; exit 7", status=7)
        assert target.poll() is None
    assert assert_false_sharing(result)["pids"] == [target.pid]


def test_full_profile_still_counts_each_instruction(contend):
    with running(contend, "generated") as target, started(
            BPFC2C, "profile", "--format", "json", "--map-entries", 16, "-p", target.pid,
            "--duration", 60, **PIPES) as tool:
        assert any(re.search("profile is full.*--interval", line) for line in tool.stderr)
        tool.terminate()
        result = json.loads(tool.stdout.read())
    assert_accounted(result)
    assert result["unplaced"]
    assert sum(row["self"] for row in result["rows"]) == result["samples"]["code"]


def test_two_copies_at_once(contend):
    with running(contend, "steady") as target, sampling("-p", target.pid) as first:
        assert_false_sharing(report("-p", target.pid, "--duration", 0.4))
        assert_false_sharing(json.loads(first.stdout.readline()))


def bpftool(*args):
    return json.loads(subprocess.check_output(["/usr/sbin/bpftool", "-j", *map(str, args)]))


def loaded(kind):
    return {entry["id"] for entry in bpftool(kind)}


def own_objects(pid, kind):
    return {int(re.search(rf"{kind}_id:\s*(\d+)", info)[1])
            for info in descriptors(pid, f"bpf-{kind}")}


def test_process_is_forgotten_when_it_exits():
    with sampling("--", "sh", "-c", "sleep 60 & echo $! >&2; wait; exec sleep 60") as tool:
        [pids] = [number for number in own_objects(tool.pid, "map")
                  if bpftool("map", "show", "id", number)["name"] == "target_pids"]
        eventually(lambda: len(bpftool("map", "dump", "id", pids)) == 2)
        os.kill(int(tool.stderr.readline()), signal.SIGKILL)
        eventually(lambda: len(bpftool("map", "dump", "id", pids)) == 1)
        tool.terminate()
        tool.wait()


def test_kill_9_leaves_nothing_loaded(contend):
    with running(contend, "steady") as target, sampling("-p", target.pid) as tool:
        programs, maps = own_objects(tool.pid, "prog"), own_objects(tool.pid, "map")
        assert programs <= loaded("prog") and programs and maps
        tool.kill()
        eventually(lambda: not programs & loaded("prog") and not maps & loaded("map"))
        assert target.poll() is None


def test_kill_9_leaves_no_cgroup_and_the_command_runs_on(tmp_path):
    cgroup_mount()
    with sampling("--", "sh", "-c", f"echo $$ > {tmp_path}/pid; exec sleep 60") as tool:
        pid = int((tmp_path / "pid").read_text())
        try:
            assert list(cgroup_mount().glob(f"**/bpfc2c-command-{pid}"))
            tool.kill()
            eventually(lambda: not list(cgroup_mount().glob(f"**/bpfc2c-command-{pid}")))
            eventually(lambda: "State:\tS" in Path(f"/proc/{pid}/status").read_text())
        finally:
            os.kill(pid, signal.SIGKILL)


def test_command_runs_as_the_given_user():
    assert run("--user", "nobody", "-o", "/dev/null", "--", "id", "-un").stdout == "nobody\n"


def test_inside_a_pid_namespace(contend):
    result = run("--pid", "--fork", "--mount-proc", BPFC2C, "--format", "json", "--", contend,
                 "steady", 0.5, binary="unshare")
    line = assert_false_sharing(json.loads(result.stdout))
    assert line["accesses"][0]["pids"][0] < 10


def test_overhead_limit_samples_in_bursts(contend):
    result = report("--max-overhead", 0.02, "--", contend, "steady", 2)
    assert_false_sharing(result)
    assert result["samples"]["total"] < 2 * 2 * 999 / 2


def test_overhead_limit_holds_across_periods(contend):
    result = run("--format", "json", "--max-overhead", 0.02, "--interval", "250ms", "--", contend,
                 "steady", 2)
    periods = [json.loads(line) for line in result.stdout.splitlines()]
    line = assert_false_sharing(periods[0])
    assert line["evidence"]["probes"]
    resting = [period for period in periods if not period["samples"]["total"]]
    assert len(resting) > len(periods) / 2
    assert all(period["too_few_samples"] for period in resting)


@pytest.mark.parametrize("wrapper, args, words", [
    ([], ["-p", 4194303], ["no process", "pgrep"]),
    ([], ["-G", "no/such/group"], ["no cgroup", "/proc/PID/cgroup"]),
    ([], ["--", "/no/such/program"], ["cannot run", "No such file"]),
    ([], ["--", "LANG=C", "true"], ["cannot run", "sh -c"]),
    ([], ["profile", "-u", "-e", "cpu-clock:k", "--", "true"], ["cpu-clock:k", "-u or -k"]),
    ([], ["--user", "no-such-user", "--", "true"], ["no user", "getent"]),
    (["setpriv", "--bounding-set=-all", "--inh-caps=-all"], ["--", "true"], ["CAP_BPF", "sudo"]),
    (["unshare", "--pid", "--fork"], ["--", "true"], ["pid namespace", "mount -t proc"]),
    (with_mount("-t tmpfs none /sys/kernel/btf"), ["--", "true"], ["BTF", "CONFIG_DEBUG_INFO_BTF"]),
    (with_mount("-t tmpfs none /sys/devices"), ["--", "true"], ["cpu/online", "sysfs"]),
])
def test_one_message_with_the_cause_and_the_remedy(wrapper, args, words):
    command = [*wrapper, BPFC2C, *args]
    result = run(*command[1:], binary=command[0], status=1)
    assert result.stderr.count("\n") == 1 and not result.stdout
    assert all(word in result.stderr for word in words), result.stderr


@pytest.mark.parametrize("events, words", [
    ("{cpu-clock,page-fualts}:u", "page-faults"), ("ldlat-loads", "Leave it out")])
def test_unknown_event_is_wrong_usage(events, words):
    assert words in run("profile", "-e", events, "--", "true", status=2).stderr


def test_stress_ng_shares_a_line_between_processes():
    result = report("--", "stress-ng", "--quiet", "--cacheline", 1, "--cacheline-method",
                    "atomicinc", "--timeout", 2, cwd="/tmp")
    [line] = user_lines(result)
    assert {access["offset"] for access in line["accesses"]} >= {0, 1}
    assert len({pid for access in line["accesses"] for pid in access["pids"]}) == 2


def test_xz_has_no_false_sharing(tmp_path):
    with open(tmp_path / "input", "wb") as text:
        subprocess.run(["seq", "4000000"], stdout=text, check=True)
    result = report("--duration", 2, "--", "xz", "-T2", "-3", "--block-size=2MiB",
                    tmp_path / "input")
    assert result["samples"]["total"] > 500
    assert not [each for each in user_lines(result) + result["sites"]
                if each["verdict"] in ("false-sharing", "mixed")
                and int(each.get("address") or each["ip"], 16) < KERNEL]
