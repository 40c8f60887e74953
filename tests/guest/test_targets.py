"""The timer engine on Debian's kernels, with targets that only a guest can safely offer."""
import json

import pytest

pytestmark = pytest.mark.one_kernel("6.12")

# On a whole host bpfc2c also samples itself, and emulation is slow to decode all of that code.
SPARSELY = "-u -F 100"


@pytest.fixture(autouse=True)
def no_pmu(guest):
    guest.use_pmu(None)


@pytest.fixture
def spinners(guest):
    """spin_first is on CPU 0 in the cgroup /first, and spin_second on CPU 1.

    Gives the second's pid, and a command that wakes both until each has run for 200 ms.
    """
    pid = guest.run("""
        mkdir /sys/fs/cgroup/first
        mkfifo wake_first wake_second rested
        taskset 1 spin first 200 wake_first rested & echo $! >/sys/fs/cgroup/first/cgroup.procs
        taskset 2 spin second 200 wake_second rested & echo $!
        eventually '[ $(pidof spin | wc -w) = 2 ]'""").stdout.strip()
    yield pid, "sh -c 'echo >wake_first; echo >wake_second; head -n2 rested >/dev/null'"
    guest.run("""
        kill $(pidof spin)
        rm wake_first wake_second rested
        eventually 'rmdir /sys/fs/cgroup/first'""")


def functions(report):
    return {row["function"] for row in report["rows"] if str(row["function"]).startswith("spin_")}


@pytest.mark.parametrize("target, wanted", [
    ("-a", {"spin_first", "spin_second"}),
    ("-C 1", {"spin_second"}),
    ("-G first", {"spin_first"}),
    ("-p {}", {"spin_second"}),
])
def test_target(guest, spinners, target, wanted):
    pid, wake = spinners
    assert functions(guest.report(f"{target.format(pid)} {SPARSELY} -- {wake}",
                                  view="profile")) == wanted


def test_whole_host_cachelines(guest):
    report = guest.report(f"-a {SPARSELY} -- spin first 500")
    samples = report["samples"]
    assert report["engine"] == "timer" and report["totals"] is None
    assert samples["shared"] + samples["private"] > 0
    assert samples.pop("total") == sum(samples.values())


HOTPLUG = """
    switch() { echo $1 >/sys/devices/system/cpu/cpu1/online; }
    trap 'switch 1; kill -CONT $PPID' EXIT
    noticed() {
        eventually "grep -c 'CPUs have changed' /tmp/stderr | grep -qx $1"
        await-poll $PPID
    }
    spin_on() { taskset -c $1 spin first 200 & echo $! >>pids; wait $!; }
    : >pids"""


def check_hotplug(guest, script, changes):
    """Each process that the script starts with spin_on must be sampled, and have its names."""
    guest.put("/tmp/hotplug", (HOTPLUG + script).encode())
    report = guest.report(f"-a {SPARSELY} -s pid,sym -- sh -e hotplug", view="profile")
    assert {row["pid"] for row in report["rows"] if row["function"] == "spin_first"} == set(
        map(int, guest.run("cat pids").stdout.split()))
    assert report["stderr"].count("the CPUs have changed") == changes


def test_a_cpu_goes_offline_and_comes_back(guest):
    check_hotplug(guest, """
        spin_on 1
        switch 0; noticed 1
        spin_on 0
        switch 1; noticed 2
        spin_on 0; spin_on 1""", changes=2)


def test_a_cpu_that_is_back_before_it_was_missed(guest):
    check_hotplug(guest, """
        kill -STOP $PPID
        switch 0; switch 1
        kill -CONT $PPID; noticed 1
        spin_on 0; spin_on 1""", changes=1)


def test_a_thread_moves_between_cpus_while_others_start(guest):
    """With -C it has an event on each CPU, and neither is a duplicate of the other."""
    report = json.loads(guest.run("""churn >>rounds & trap "kill $!" EXIT
        bpfc2c profile -u --format json -p $! -C 0,1 -- \
            sh -c ': >rounds; eventually "grep -q xxxxxxxx rounds"'""").stdout)
    assert functions(report) == {"spin_first", "spin_second"}


def test_another_pid_namespace_is_not_taken_for_ours(guest):
    """Each spinner is pid 2 in its own namespace, and the two have their code at one address.

    With no target, bpfc2c samples the whole host.
    """
    for seconds in 1, 10:
        report = json.loads(guest.run(f"""
            unshare -pf sh -c 'spin second & until [ -e done ]; do sleep 0.1; done' &
            unshare -pf --mount-proc sh -c 'spin first &
                bpfc2c profile {SPARSELY} --format json --duration {seconds}; touch done'
            wait; rm done""").stdout)
        if functions(report):
            break
    assert functions(report) == {"spin_first"}
