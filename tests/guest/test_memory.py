"""The pebs and ibs engines count exactly what the simulated PMU was told to deliver."""
import json
import re
from dataclasses import replace

import pytest

import script
from guest import NODE_BYTES, Guest
from script import Sample, at, play, undrained

# `apart` is falsely shared, `together` truly, and `alone` not at all.
INTEL = [
    Sample(0, 300, "read_left", "apart", script.LOCAL_HITM, weight=120),
    Sample(0, 40, "read_left", "apart", script.INTEL_REMOTE_HITM, weight=400),
    Sample(0, 200, "write_left", "apart", script.STORE_HIT),
    Sample(1, 150, "read_right", "apart+8", script.LOCAL_HITM, weight=90),
    Sample(1, 70, "write_right", "apart+8", script.STORE_MISS),
    Sample(0, 50, "read_left", "together", script.LOCKED_HITM, weight=200),
    Sample(1, 60, "read_left", "together", script.LOCKED_HITM, weight=200),
    Sample(1, 25, "read_left", "alone", script.L1_HIT, weight=35),
    Sample(1, 3, "read_left", 0, script.L1_HIT, weight=35),
]
TOTALS = dict(records=898, loads=628, stores=270, locked=110, hitm_local=560, hitm_remote=40,
              load_l1=25, load_no_address=3, store_l1_hit=200, store_l1_miss=70)
APART = {
    ("read_left", 0, 8, "load", (0,)): 340,
    ("write_left", 0, 8, "store", (0,)): 200,
    ("read_right", 8, 4, "load", (1,)): 150,
    ("write_right", 8, 4, "store", (1,)): 70,
}

# IBS gives its own physical address, here on the second node, and samples every operation.
AMD = [replace(sample, physical=sample.address and NODE_BYTES + at(sample.address),
               data_src=script.AMD_REMOTE_HITM if sample.data_src == script.INTEL_REMOTE_HITM
               else sample.data_src) for sample in INTEL]
AMD.append(Sample(0, 500, "main", data_src=script.NO_MEMORY))


def subset(mapping, keys):
    return {key: mapping[key] for key in keys}


def lines_of(report):
    return {line["data"]: line for line in report["cachelines"]}


def accesses_of(line):
    return {(access["symbol"], access["offset"], access["size"], access["kind"],
             tuple(access["cpus"])): access["samples"] for access in line["accesses"]}


def check_script(report, no_access=0):
    assert subset(report["totals"], TOTALS) == TOTALS | {"records": 898 + no_access}
    assert subset(report["samples"], ["total", "no_access", "address_lost", "dropped"]) == dict(
        total=898 + no_access, no_access=no_access, address_lost=3, dropped=0)

    lines = lines_of(report)
    assert {name: line["verdict"] for name, line in lines.items()} == dict(
        apart="false-sharing", together="true-sharing")
    apart = lines["apart"]
    assert int(apart["address"], 16) == at("apart")
    assert subset(apart, ["hitm_local", "hitm_remote", "partial", "nodes"]) == dict(
        hitm_local=450, hitm_remote=40, partial=False, nodes=[0, 1])
    assert subset(apart["latency"], ["hitm_local", "hitm_remote"]) == dict(
        hitm_local=110, hitm_remote=400)
    assert accesses_of(apart) == APART


@pytest.mark.parametrize("model, target", [
    ("skylake", ""), pytest.param("sapphire", "", marks=pytest.mark.one_kernel("6.12")),
    pytest.param("alder", "-a", marks=pytest.mark.one_kernel("6.12"))])
def test_intel(guest, model, target):
    guest.use_pmu(model)
    report = guest.report(f"{target} -- {play(guest, INTEL)}")
    assert report["engine"] == "pebs"
    check_script(report)
    # Only from 6.3 does the kernel look up a physical address before it runs BPF.
    assert (lines_of(report)["apart"]["memory_nodes"] is None) == (guest.kernel == "6.1")


def test_auto_runs_the_timer_beside_the_hardware(guest):
    guest.use_pmu("zen4")
    guest.run(f"bpfc2c record -u -o both -- sh -c '{play(guest, AMD)}; spin first 200'")
    report = guest.report("-i both")
    assert report["engine"] == "ibs" and report["events"] == ["cpu-clock", "ibs_op//"]
    assert report["samples"]["total"] > report["hardware_samples"]["total"]
    check_script(report | {"samples": report["hardware_samples"]}, no_access=500)


def test_amd_counts_only_its_target(guest):
    guest.use_pmu("zen4")
    stranger = play(guest, [Sample(1, 5, "read_left", "alone", script.LOCAL_HITM, 50)], "stranger")
    report = json.loads(guest.run(f"""
        (while [ ! -e done ]; do {stranger}; sleep 0.1; done) &
        bpfc2c --engine ibs --format json -- sh -c '{play(guest, AMD)}; sleep 0.3'
        touch done; wait; rm done""").stdout)
    assert report["engine"] == "ibs"
    check_script(report, no_access=500)
    assert lines_of(report)["apart"]["memory_nodes"] == [1]


def test_amd_running_process_and_user_only(guest):
    """IBS refuses exclude_kernel, and on 6.1 any event but a whole CPU's."""
    guest.use_pmu("zen4")
    in_kernel = Sample(0, 9, script.KERNEL_CODE, "apart", script.LOCAL_HITM, 50)
    report = json.loads(guest.run(f"""
        mkfifo go
        sh -c 'read -r _ <go; exec {play(guest, AMD + [in_kernel])}' &
        bpfc2c --engine ibs --format json -u -p $! -- \\
            sh -c "echo >go; while [ -e /proc/$!/exe ]; do sleep 0.1; done"
        rm go""").stdout)
    check_script(report, no_access=500)


@pytest.mark.one_kernel("6.12")
def test_zen3_has_transfers_but_no_hitm(guest):
    guest.use_pmu("zen3", branches=16)
    report = guest.report("-- " + play(guest, [
        Sample(0, 80, "read_left", "apart", script.ZEN3_OTHER_CACHE, 300),
        Sample(1, 90, "write_right", "apart+8", script.STORE_MISS)]))
    assert subset(report["totals"], ["hitm_local", "hitm_remote", "transfers"]) == dict(
        hitm_local=0, hitm_remote=0, transfers=80)
    assert lines_of(report)["apart"]["verdict"] == "false-sharing"


@pytest.mark.one_kernel("6.12")
def test_one_cpu_and_a_latency_threshold(guest):
    guest.use_pmu("skylake")
    report = guest.report(f"-C 1 -l 100 -- {play(guest, INTEL)}")
    assert subset(report["totals"], ["loads", "stores"]) == dict(loads=60, stores=70)


@pytest.mark.one_kernel("6.1")
def test_a_host_whose_cgroups_take_no_events(guest):
    """A command then gets inherited events of its own, and IBS on 6.1 a filter by pid."""
    bare = Guest(guest.kernel)
    try:
        bare.boot(controllers="")
        bare.use_pmu("alder")
        check_script(bare.report(f"-- sh -c '{play(bare, INTEL)}; true'"))
        bare.use_pmu("zen4")
        check_script(bare.report(f"-- {play(bare, AMD)}"), no_access=500)
        error = bare.run("mkdir /sys/fs/cgroup/a; bpfc2c -G a --duration 1", status=1).stderr
        assert "cgroup.subtree_control" in error
    finally:
        bare.power_off()


def test_precise_cycles_on_amd(guest):
    """The kernel hands them to IBS."""
    guest.use_pmu("zen4")
    command = play(guest, [Sample(0, 70, "read_left", data_src=script.NO_MEMORY),
                           Sample(1, 9, script.KERNEL_CODE, data_src=script.NO_MEMORY)])
    for options, total in [("-e cycles:ppp", 79), ("-u -g -e cycles:p", 70)]:
        assert guest.report(f"{options} -- {command}", view="profile")["samples"]["total"] == total
    assert "-u or -k" in guest.run("bpfc2c profile -e cycles:up -- true", status=1).stderr


@pytest.mark.one_kernel("6.12")
def test_perf_c2c_agrees(guest):
    guest.use_pmu("skylake")
    command = play(guest, INTEL)
    ours = guest.report(f"-- {command}")
    text = guest.run(f"""
        perf c2c record -- -q -m 4M --no-buildid --no-bpf-event {command}
        perf c2c report --stdio --no-source""").stdout

    labels = {"Total records": "records", "Load Operations": "loads", "Store Operations": "stores",
              "Locked Load/Store Operations": "locked", "Load Local HITM": "hitm_local",
              "Load Remote HITM": "hitm_remote", "Load Remote DRAM": "dram_remote",
              "Load L1D hit": "load_l1", "Loads - no mapping": "load_no_address",
              "Store L1D Hit": "store_l1_hit", "Store L1D Miss": "store_l1_miss"}
    theirs = {name: int(re.search(rf"  {label} +: +(\d+)", text)[1])
              for label, name in labels.items()}
    assert subset(ours["totals"], theirs) == theirs

    # Index, address, node, page count, share, then all, local and remote HITMs.
    rows = re.findall(r"^ +\d+ +(0x\w+) +\S+ +\d+ +[\d.]+% +\d+ +(\d+) +(\d+)", text, re.MULTILINE)
    assert len(rows) == 2
    assert rows == [(line["address"], str(line["hitm_local"]), str(line["hitm_remote"]))
                    for line in ours["cachelines"]]


@pytest.mark.parametrize("fault, reason", [
    ("no_address", "no addresses"), ("unscheduled", "never gets a counter")])
@pytest.mark.one_kernel("6.12")
def test_auto_falls_back(guest, fault, reason):
    guest.use_pmu("skylake", **{fault: 1})
    report = guest.report("--engine auto -- true")
    assert report["engine"] == "timer"
    assert reason in report["engine_reason"]
    assert reason in guest.run("bpfc2c --engine pebs -- true", status=1).stderr


@pytest.mark.one_kernel("6.12")
def test_the_other_vendors_engine_is_refused(guest):
    guest.use_pmu("skylake")
    assert "--engine pebs" in guest.run("bpfc2c --engine ibs -- true", status=1).stderr


@pytest.mark.one_kernel("6.12")
def test_full_maps_leave_totals_exact(guest):
    guest.use_pmu("skylake")
    many = [Sample(0, 2, "read_left", 0x10000000 + 64 * line, script.LOCAL_HITM, 50)
            for line in range(150)]
    report = guest.report(f"--show-all --map-entries 64 -- {undrained(play(guest, many))}")
    samples = report["samples"]
    assert report["totals"]["hitm_local"] == samples["total"] == 300
    assert samples["dropped"] > 0
    assert sum(line["samples"] for line in report["cachelines"]) == 300 - samples["dropped"]


@pytest.mark.one_kernel("6.12")
def test_slow_handlers_drop_samples_and_say_so(guest, sysctl):
    """Emulation makes every handler slower than the 2.5 microseconds that the kernel allows."""
    guest.use_pmu("skylake")
    sysctl("perf_cpu_time_max_percent", 10)
    report = guest.report(f"-- {play(guest, INTEL)}")
    assert subset(report["totals"], TOTALS) == TOTALS
    assert 0 < report["samples"]["dropped"] < 895
    assert report["stderr"].count("perf_cpu_time_max_percent") == 1


@pytest.mark.one_kernel("6.12")
def test_a_limit_that_the_kernel_has_lowered(guest, sysctl):
    """The first script makes it throttle events and refuse our default rate."""
    sysctl("perf_cpu_time_max_percent", 25)
    sysctl("perf_event_max_sample_rate", 100000)
    guest.use_pmu("skylake", handler_ns=100000)
    rate = guest.run(f"{play(guest, INTEL)}; cat /proc/sys/kernel/perf_event_max_sample_rate")
    assert int(rate.stdout) < 4000
    report = guest.report(f"-- {play(guest, INTEL)}")
    assert report["engine"] == "pebs"
    assert subset(report["totals"], TOTALS) == TOTALS


@pytest.mark.one_kernel("6.12")
def test_the_timer_keeps_under_a_lowered_limit(guest, sysctl):
    sysctl("perf_cpu_time_max_percent", 25)
    sysctl("perf_event_max_sample_rate", 500)
    assert guest.report("--engine timer -- spin first 100")["samples"]["total"] > 0
    assert "lower -F" in guest.run("bpfc2c --engine timer -F 999 -- true", status=1).stderr


@pytest.mark.one_kernel("6.12")
def test_any_hardware_event_is_paced_but_no_software_one(guest, sysctl):
    guest.use_pmu("skylake")
    sysctl("perf_cpu_time_max_percent", 5)
    sysctl("perf_event_max_sample_rate", 100000)
    command = play(guest, [Sample(0, 500, "read_left")])
    report = guest.report(f"-g -e cycles -- {command}", view="profile")
    assert 0 < report["samples"]["dropped"] < report["samples"]["total"] == 500
    assert report["stderr"].count("perf_cpu_time_max_percent") == 1
    report = guest.report("-g -e cycles,page-faults -- play /dev/null", view="profile")
    assert report["samples"]["total"] and not report["samples"]["dropped"]


@pytest.mark.one_kernel("6.1")
def test_a_counter_that_another_user_takes(guest):
    """A CPU runs one IBS event at a time, and a pinned one comes first.

    perf holds the counter for longer than it took to start.
    """
    guest.put("/tmp/rival", b"""export start=$(date +%s)
        perf record -q -o rival.data --no-buildid --no-bpf-event -a -e ibs_op//D \
            sh -c 'sleep $(($(date +%s) - start + 1))'""")
    guest.use_pmu("zen4")
    assert "counter" not in guest.report("-a -u -- sleep 0.5")["stderr"]
    assert guest.report("-a -u -- sh -e rival")["stderr"].count("had a counter for only") == 1


@pytest.mark.one_kernel("6.12")
def test_samples_outlive_their_cpu(guest):
    guest.use_pmu("skylake")
    try:
        report = guest.report("-- " + undrained(
            f"{play(guest, INTEL)}; echo 0 >/sys/devices/system/cpu/cpu1/online;"
            ' kill -CONT $PPID; eventually "grep -q changed /tmp/stderr"'))
    finally:
        guest.run("echo 1 >/sys/devices/system/cpu/cpu1/online")
    check_script(report)
    assert report["stderr"].count("the CPUs have changed") == 1


@pytest.mark.one_kernel("6.12")
def test_throttled_loads_behind_a_leader_resume(guest, sysctl):
    """On Linux 6.12 a tick ends the throttling of a group's leader only."""
    guest.use_pmu("sapphire")
    sysctl("perf_cpu_time_max_percent", 25)
    sysctl("perf_event_max_sample_rate", 1000)
    command = play(guest, [Sample(0, 16, "read_left", "apart", script.LOCAL_HITM, 50)])
    assert guest.report(f"-a -- timeout 20 {command}")["totals"]["loads"] == 16
