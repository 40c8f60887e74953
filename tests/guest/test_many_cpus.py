"""A host with gaps in its CPU numbers, isolated CPUs, and more CPUs than the target uses."""
import json
import re

import pytest

from guest import Guest
from script import Sample, play
from test_memory import INTEL, TOTALS, lines_of, subset

pytestmark = pytest.mark.one_kernel("6.1")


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
    """A CPU stops naming threads at half of its 180 rows, and each burst takes 50.

    Between bursts, bpfc2c lowers that CPU's count to a sixth of the rows in use. So all five bursts
    fit, whether or not the maps are drained meanwhile.
    """
    burst = play(large, [Sample(1, 1, f"main+{i}") for i in range(50)])
    report = large.report(f"""-e cycles -s tid --map-entries 1080 -- sh -ec '
        for _ in 1 2 3 4 5; do {burst} 3 7; await-poll $PPID; await-poll $PPID; done'""",
                          view="profile")
    assert report["samples"]["code"] == 250
    assert sum(row["self"] for row in report["rows"] if row["tid"]) == 250


# bpfc2c may close a file while ls is at work.
COUNT_EVENTS = "ls -l /proc/$PPID/fd 2>/dev/null | grep -c perf_event"


def while_sampling(guest, arguments, script):
    """What the script prints while bpfc2c samples, and the caveats of the report."""
    guest.put("/tmp/meanwhile", script.encode())
    output = guest.run(f"bpfc2c {arguments} -u --format json -o report -- sh -e meanwhile").stdout
    caveats = json.loads(guest.run("cat report").stdout)["caveats"]
    return output, {caveat["kind"]: caveat for caveat in caveats}


def timed_cpus(guest, arguments, wanted):
    """Checks which CPUs have a sampling timer. Gives the count of events, and the caveats.

    A timer is not listed while its handler runs, so this looks until it has seen all it expects.
    """
    seen = " && ".join(f"grep -qx {cpu} timed" for cpu in wanted)
    output, caveats = while_sampling(guest, arguments, f"""
        look() {{
            awk '/^cpu: / {{ cpu = $2 }} /perf_swevent_hrtimer/ {{ print cpu }}' \\
                /proc/timer_list >>timed
        }}
        rm -f timed
        for try in $(seq 100); do look; if [ $try -ge 3 ] && {seen}; then break; fi; done
        {COUNT_EVENTS}
        cat timed""")
    events, *cpus = map(int, output.split())
    assert set(cpus) == wanted
    return events, caveats


def test_whole_host_leaves_isolated_cpus_alone(large):
    """Each CPU that is sampled has one event for that, and one for its ring."""
    events, caveats = timed_cpus(large, "profile -a -F 100", {0, 3, 7})
    assert events == 2 * 3
    assert "(4-6)" in caveats["isolated-cpus"]["text"] and not caveats["isolated-cpus"]["blind"]


def test_isolated_cpu_is_sampled_when_it_is_named(large):
    assert "isolated-cpus" not in timed_cpus(large, "profile -C 0,4 -F 100", {0, 4})[1]
    report = large.report("-u -- taskset 10 spin first 300", view="profile")
    assert report["rows"][0]["function"] == "spin_first"


def test_no_event_restarts_the_tick_of_a_busy_nohz_full_cpu(large):
    """An event with a frequency would keep the tick going for as long as it is open."""
    stopped = "grep -A99 '^cpu: 5' /proc/timer_list | grep -m1 tick_stopped | grep -q ': 1'"
    _, caveats = while_sampling(large, "profile -C 0 -e page-faults,cycles", f"""
        taskset 20 spin first & trap "kill $!" EXIT
        eventually "grep -qx spin /proc/$!/comm"
        for _ in 1 2 3 4 5; do sleep 0.1; eventually "{stopped}"; done""")
    assert "fixed-period" in caveats


def test_whole_cpu_events_reach_only_the_isolated_cpu_of_their_target(large):
    """On Linux 6.1, IBS knows no tasks or cgroups. Later its events are bound to the cgroup."""
    large.use_pmu("zen4")
    try:
        result = large.run(
            f"taskset 10 bpfc2c -u --engine ibs -o /dev/null -- sh -c '{COUNT_EVENTS}'")
    finally:
        large.use_pmu("skylake")
    cpus = {0, 3, 4, 7} if large.kernel == "6.1" else {0, 3, 4, 5, 6, 7}
    assert int(result.stdout) == 2 * len(cpus)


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
    """Under emulation the time that a read takes means nothing, and must not mislead.

    No run may give a wrong verdict. But threads contend only while the host runs several of the
    emulated CPUs at once, so a run may give none.
    """
    at_a_time = []
    for _ in range(3):
        report = large.report(f"-u --engine timer -F 200 -- {all_eight} sharers {pattern} 400")
        assert report["samples"]["shared"] + report["samples"]["private"] > 200
        found = report["cachelines"] + [site for site in report["sites"] if site["spread"]]
        given = [finding["verdict"] for finding in found]
        if given == verdicts:
            for line in found:
                assert {cpu for each in line["accesses"] for cpu in each["cpus"]} == set(range(8))
            return
        assert verdicts and given in ([], ["unknown"])
        at_a_time.append(float(re.search(r"at a time: (\S+)", report["stderr"])[1]))
    assert min(at_a_time) < 1.25, f"no verdict, though {at_a_time} threads ran at a time"
    pytest.skip(f"the host is too busy: it ran only {at_a_time} emulated CPUs at a time")
