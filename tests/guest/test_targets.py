"""The timer engine on Debian's kernels, with targets that only a guest can safely offer."""
import json

import pytest


# For each test, since a test that is run again gets a new guest.
@pytest.fixture
def spinners(guest):
    """spin_first runs on CPU 0 in the cgroup /first, and spin_second on CPU 1. Gives their pids."""
    guest.use_pmu(None)
    pids = guest.run("""
        mkdir /sys/fs/cgroup/first
        taskset 1 spin first & echo $! | tee /sys/fs/cgroup/first/cgroup.procs
        taskset 2 spin second & echo $!""").stdout.split()
    yield pids
    if guest.qemu:
        guest.run(f"""
            kill {' '.join(pids)}
            until rmdir /sys/fs/cgroup/first; do sleep 0.1; done""")


def functions(report):
    return {row["function"] for row in report["rows"] if str(row["function"]).startswith("spin_")}


@pytest.mark.parametrize("target, wanted", [
    ("", {"spin_first", "spin_second"}),
    ("-C 1", {"spin_second"}),
    ("-G first", {"spin_first"}),
    ("-p {1}", {"spin_second"}),
])
def test_target(guest, spinners, target, wanted):
    report = guest.report(f"{target.format(*spinners)} -u --duration 0.5", view="profile")
    assert functions(report) == wanted


def test_whole_host_cachelines(guest, spinners):
    report = guest.report("-a -u --duration 0.5")
    samples = report["samples"]
    assert report["engine"] == "timer" and report["totals"] is None
    assert samples["shared"] + samples["private"] > 0
    assert samples.pop("total") == sum(samples.values())


def test_a_cpu_goes_offline_and_comes_back(guest, spinners):
    """Each step waits for two more reports, so the last of them lies wholly within that step."""
    guest.put("/tmp/hotplug", f"""
        reports() {{ wc -l <reports; }}
        settle() {{
            n=$(($(reports) + 2))
            until [ $(reports) -ge $n ]; do sleep 0.2; done
            echo $n
        }}
        settle
        echo 0 >/sys/devices/system/cpu/cpu1/online
        settle
        echo 1 >/sys/devices/system/cpu/cpu1/online
        taskset -p 2 {spinners[1]} >/dev/null
        settle >/dev/null
        settle""".encode())
    result = guest.run("""
        bpfc2c profile -a -u --format json --interval 400ms -- sh -c 'sh -e hotplug >steps' >reports
        cat steps reports""")
    lines = result.stdout.splitlines()
    for step in lines[:3]:
        assert functions(json.loads(lines[2 + int(step)])) == {"spin_first", "spin_second"}
    assert result.stderr.count("the CPUs have changed") == 2


def test_a_cpu_that_is_back_before_it_was_missed(guest, spinners):
    result = guest.run(f"""
        bpfc2c profile -a -u --format json --interval 1s -- sh -ec '
            kill -STOP $PPID
            echo 0 >/sys/devices/system/cpu/cpu1/online
            echo 1 >/sys/devices/system/cpu/cpu1/online
            taskset -p 2 {spinners[1]} >/dev/null
            kill -CONT $PPID
            until [ $(wc -l <reports) -ge 3 ]; do sleep 0.2; done' >reports
        sed -n 3p reports""")
    assert functions(json.loads(result.stdout)) == {"spin_first", "spin_second"}
    assert result.stderr.count("the CPUs have changed") == 1


def test_a_thread_moves_between_cpus_while_others_start(guest, spinners):
    """With -C it has an event on each CPU, and neither is a duplicate of the other."""
    report = json.loads(guest.run("""churn & trap "kill $!" EXIT
        bpfc2c profile -u --format json -p $! -C 0,1 --duration 1.5""").stdout)
    assert functions(report) == {"spin_first", "spin_second"}


def test_another_pid_namespace_is_not_taken_for_ours(guest, spinners):
    """Each spinner is pid 2 in its own namespace, and the two have their code at one address."""
    report = json.loads(guest.run("""
        unshare -pf sh -c 'spin second & until [ -e done ]; do sleep 0.1; done' &
        unshare -pf --mount-proc sh -c 'spin first &
            bpfc2c profile -a -u --format json --duration 1; touch done'
        wait; rm done""").stdout)
    assert functions(report) == {"spin_first"}
