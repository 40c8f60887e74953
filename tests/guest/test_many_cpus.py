"""A host with gaps in its CPU numbers, isolated CPUs, and more CPUs than the target uses."""
import json

import pytest

from guest import Guest
from script import Sample, play
from test_memory import INTEL, TOTALS, lines_of, subset


@pytest.fixture(scope="module")
def large(guest):
    """Of its eight CPUs, 1 and 2 are offline, and 4, 5 and 6 are each isolated in another way."""
    machine = Guest(guest.kernel, cores=4, arguments="isolcpus=4 nohz_full=5")
    try:
        machine.run("for n in 1 2; do echo 0 >/sys/devices/system/cpu/cpu$n/online; done")
        machine.run("""cd /sys/fs/cgroup
            echo +cpuset >cgroup.subtree_control
            mkdir apart
            echo 6 >apart/cpuset.cpus
            echo isolated >apart/cpuset.cpus.partition""")
        machine.use_pmu("skylake")
        yield machine
    finally:
        machine.power_off()


def test_cpus_past_a_gap_are_counted(large):
    report = large.report(f"-- {play(large, INTEL)} 3 7")
    assert subset(report["totals"], TOTALS) == TOTALS
    apart = lines_of(report)["apart"]
    assert apart["nodes"] == [0, 1]
    assert {cpu for access in apart["accesses"] for cpu in access["cpus"]} == {3, 7}


def test_a_busy_cpu_borrows_the_rows_of_idle_ones(large):
    """A CPU stops naming threads at half of its 180 rows, and each burst takes 50."""
    burst = play(large, [Sample(1, 1, f"main+{i}") for i in range(50)])
    report = large.report(
        "-e cycles -s tid --map-entries 1080 -- "
        f"sh -c 'for _ in $(seq 20); do {burst} 3 7; sleep 0.08; done'", view="profile")
    assert report["samples"]["code"] == 1000
    assert sum(row["self"] for row in report["rows"] if not row["tid"]) < 100


def interrupts(guest, arguments, seconds=1):
    """Each CPU's timer interrupts while bpfc2c samples, and its report."""
    lines = guest.run(f"""
        bpfc2c {arguments} -u --format json -o report -- sh -c '
            head -1 /proc/interrupts
            grep LOC: /proc/interrupts; sleep {seconds}; grep LOC: /proc/interrupts'
        cat report""").stdout.split("\n", 3)
    counts = zip(lines[0].split(), lines[1].split()[1:], lines[2].split()[1:])
    return ({int(cpu[3:]): int(after) - int(before) for cpu, before, after in counts},
            json.loads(lines[3]))


def caveats(report):
    return {caveat["kind"]: caveat for caveat in report["caveats"]}


def test_whole_host_leaves_isolated_cpus_alone(large):
    ticks, report = interrupts(large, "profile -a")
    assert max(ticks[cpu] for cpu in (4, 5, 6)) < 50 < ticks[7]
    caveat = caveats(report)["isolated-cpus"]
    assert "(4-6)" in caveat["text"] and not caveat["blind"]


def test_isolated_cpus_get_no_ring_and_no_event(large):
    """Each CPU that is sampled has one of both."""
    result = large.run("""bpfc2c profile -a -u -o /dev/null -- sh -c 'ls -l /proc/$PPID/fd'""")
    assert result.stdout.count("perf_event") == 2 * len({0, 3, 7})


def test_isolated_cpu_is_sampled_when_it_is_named(large):
    ticks, report = interrupts(large, "profile -C 0,4", seconds=0.5)
    assert ticks[4] > 50 > ticks[6] and "isolated-cpus" not in caveats(report)
    report = large.report("-u --duration 0.5 -- taskset 10 spin first", view="profile")
    assert report["rows"][0]["function"] == "spin_first"


def test_no_event_restarts_the_tick_of_a_busy_nohz_full_cpu(large):
    pid = large.run("taskset 20 spin first & echo $!").stdout
    try:
        ticks, report = interrupts(large, "profile -C 0 -e page-faults,cycles")
    finally:
        large.run(f"kill {pid}")
    assert ticks[5] < 50 and "fixed-period" in caveats(report)


def test_whole_cpu_events_reach_only_the_isolated_cpu_of_their_target(large):
    """On Linux 6.1, IBS knows no tasks or cgroups. Later its events are bound to the cgroup."""
    large.use_pmu("zen4")
    try:
        result = large.run("""taskset 10 bpfc2c -u --engine ibs -o /dev/null -- \
            sh -c 'ls -l /proc/$PPID/fd'""")
    finally:
        large.use_pmu("skylake")
    cpus = {0, 3, 4, 7} if large.kernel == "6.1" else {0, 3, 4, 5, 6, 7}
    assert result.stdout.count("perf_event") == 2 * len(cpus)


def test_command_keeps_its_affinity_in_a_new_cpuset(large):
    show = "grep Cpus_allowed_list /proc/self/status"
    assert large.run(f"bpfc2c profile -u -o /dev/null -- {show}").stdout == large.run(show).stdout


@pytest.fixture
def all_eight(large):
    """A command prefix that lets a program run on every CPU, with all of them online."""
    switch = "for n in 1 2; do echo {} >/sys/devices/system/cpu/cpu$n/online; done"
    partition = "echo {} >/sys/fs/cgroup/apart/cpuset.cpus.partition"
    large.run(switch.format(1) + ";" + partition.format("member"))
    yield "taskset ff"
    large.run(switch.format(0) + ";" + partition.format("isolated"))


@pytest.mark.parametrize("pattern, verdicts", [
    ("false", ["false-sharing"]), ("true", ["true-sharing"]), ("padded", [])])
def test_eight_threads_get_the_right_verdict(large, all_eight, pattern, verdicts):
    """Under emulation the time that a read takes means nothing, and must not mislead."""
    report = large.report(f"-u --engine timer -F 200 -- {all_eight} sharers {pattern} 2000")
    assert report["samples"]["shared"] + report["samples"]["private"] > 200
    found = report["cachelines"] + [site for site in report["sites"] if site["spread"]]
    assert [finding["verdict"] for finding in found] == verdicts
    for line in found:
        assert {cpu for access in line["accesses"] for cpu in access["cpus"]} == set(range(8))
