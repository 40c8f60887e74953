"""The perf.data reader, on files whose every record the test chose."""
import dataclasses
import hashlib
import json
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BPFC2C_ASAN, ROOT

sys.path.append(str(ROOT / "tools" / "bench"))
import perfwriter as perf  # noqa: E402
import recordings  # noqa: E402

TEXT, HEAP, KERNEL_TEXT = 0x400000, 0x7f0000000000, 0xffffffff81000000
MS = 1_000_000
CYCLES = perf.Event()
LOADS = perf.Event("loads", perf.MEMORY, id=7, kind=4)
STORES = perf.Event("stores", perf.MEMORY, id=8, kind=4)
LBR = perf.Event(fields=perf.BASIC | perf.BRANCH_STACK | perf.CALLCHAIN)


class Outcome:
    def __init__(self, process):
        self.status, self.text, self.messages = (process.returncode, process.stdout.decode(),
                                                 process.stderr.decode())
        assert "Sanitizer" not in self.messages and "runtime error" not in self.messages

    def __getitem__(self, key):
        assert self.status == 0, self.messages
        return json.loads(self.text)[key]


def keep_as_seed(data):
    """`make fuzz` starts from the small inputs of these tests, and says where to put them."""
    folder = os.environ.get("FUZZ_SEEDS")
    if folder and len(data) < 8192:
        Path(folder, "perfdata", hashlib.sha1(data).hexdigest()).write_bytes(data)


@pytest.fixture
def read(tmp_path):
    def run(data, view, *options, piped=False):
        path = tmp_path / "perf.data"
        path.write_bytes(data)
        keep_as_seed(data)
        return Outcome(subprocess.run(
            [BPFC2C_ASAN, view, "--format", "json", "-i", "-" if piped else path,
             "--symfs", tmp_path, *options],
            input=data if piped else None, capture_output=True, timeout=120))
    return run


def process(event, name="server", pid=100, time=0):
    return [event.comm(name, pid, time=time, executed=bool(time)),
            event.mmap(TEXT, 0x10000, f"/bin/{name}", pid, time, inode=len(name))]


def fight(count=20, pids=(100, 100), addresses=(HEAP, HEAP + 8), gap=MS // 10):
    """Two threads take turns, and each CPU's samples come in one piece, as perf writes them."""
    return [(STORES if turn % 2 else LOADS).sample(
        TEXT + 16 * cpu, MS + (2 * turn + cpu) * gap, pids[cpu], 101 + cpu, cpu,
        address=addresses[cpu], source=perf.STORE_L1 if turn % 2 else perf.LOAD_HITM, weight=90,
        physical=(1 << 30) + 64)
        for cpu in (0, 1) for turn in range(count)]


def self_by(key, outcome):
    return {row[key]: row["self"] for row in outcome["rows"] if row["self"]}


def total(outcome):
    return outcome["samples"]["total"]


FIGHT = [*process(LOADS), *fight(), perf.ROUND]
FEATURES = {**perf.topology(["0", "1"], ["0", "1"]),
            29: perf.ints(1, 1) + perf.words(1769851800 * 10**9, 0)}
FORMS = {
    "file": perf.file_form([LOADS, STORES], FIGHT, FEATURES),
    "pipe": perf.pipe_form([LOADS, STORES], FIGHT, FEATURES),
    "zstd": perf.file_form([LOADS, STORES], perf.compressed(b"".join(FIGHT)), FEATURES),
    "zstd2 pipe": perf.pipe_form([LOADS, STORES], perf.compressed(b"".join(FIGHT), 83), FEATURES),
    "newer": perf.file_form(
        [dataclasses.replace(event, attr_size=200) for event in (LOADS, STORES)],
        [perf.record(63, bytes(64)), perf.record(200, bytes(8)), *FIGHT],
        {**FEATURES, 200: b"future"}, header_size=160),
}


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_report(read, form, piped):
    result = read(FORMS[form], "report", piped=piped)
    line, = result["cachelines"]

    assert "damaged" not in result.messages
    assert (result["host"], result["start"]) == ("db7", "2026-01-31T09:30:00Z")
    assert result["events"] == ["loads", "stores"]
    assert (total(result), result["samples"]["shared"]) == (40, 40)
    assert (result["totals"]["loads"], result["totals"]["hitm_local"]) == (20, 20)
    assert (line["address"], line["handoffs"], line["memory_nodes"]) == (hex(HEAP), 39, [1])
    assert line["verdict"] == "false-sharing"
    assert {(each["offset"], *each["tids"], *each["nodes"], *each["comms"], each["dso"])
            for each in line["accesses"]} == {(0, 101, 0, "server", "server"),
                                              (8, 102, 1, "server", "server")}


def test_one_address_is_true_sharing_and_a_long_gap_is_no_handoff(read):
    def line_of(samples):
        return read(perf.file_form([LOADS, STORES], samples), "report")["cachelines"][0]

    assert line_of(fight(addresses=(HEAP, HEAP)))["verdict"] == "true-sharing"
    assert line_of(fight(gap=11 * MS))["handoffs"] == 0


@pytest.mark.parametrize("shared, handoffs", [(True, [39]), (False, [0, 0])])
def test_processes_meet_only_in_shared_mappings(read, shared, handoffs):
    other = HEAP + 0x100000 if shared else HEAP
    maps = [LOADS.mmap(start, 4096, "/dev/shm/ring", pid, inode=5, code=False, shared=shared)
            for pid, start in ((100, HEAP), (200, other))]
    data = perf.file_form([LOADS, STORES], maps + fight(20, (100, 200), (HEAP, other + 8)))
    assert [line["handoffs"] for line in read(data, "report")["cachelines"]] == handoffs


def test_a_repeated_access_follows_a_new_mapping(read):
    late = LOADS.mmap(HEAP, 4096, "/dev/shm/ring", time=11 * MS, inode=5, code=False, shared=True)
    result = read(perf.file_form([LOADS, STORES], [*process(LOADS), late, *fight(100)]), "report")

    assert [line["handoffs"] for line in result["cachelines"]] == [99, 99]
    assert result["totals"]["no_map"] == 100


def test_every_sample_has_one_fate(read):
    plain = perf.Event("cycles", perf.BASIC | perf.ADDR, id=9)
    data = perf.file_form([LOADS, STORES, plain], [
        *fight(), LOADS.sample(TEXT, MS, address=HEAP + 4096), LOADS.sample(TEXT, MS),
        LOADS.sample(TEXT, MS, source=perf.NO_OPERATION), plain.sample(TEXT, MS),
        dataclasses.replace(LOADS, id=99).sample(TEXT, MS)])
    result = read(data, "report")
    assert result["samples"] == {"total": 45, "shared": 40, "private": 1, "address_lost": 1,
                                 "no_access": 1, "code": 1, "undecoded": 1, "dropped": 0}
    assert "belongs to no event" in result.messages


def test_fields_that_we_do_not_use_are_passed_over(read):
    event = perf.Event("all", (1 << 22) - 1 & ~perf.AUX, read_format=perf.FORMAT_TIMES,
                       branch_filter=perf.BRANCH_ANY | perf.BRANCH_HW_INDEX | perf.BRANCH_COUNTERS)
    samples = [event.sample(TEXT, MS, address=HEAP, source=perf.LOAD_HITM, weight=77, cgroup=3,
                            counts=(1, 2, 3), chain=(perf.CONTEXT_USER, TEXT, TEXT + 9),
                            branches=[perf.branch(TEXT + 32, TEXT)])]
    data = perf.file_form([event], [event.side_band(19, perf.words(3) + perf.padded("/a/b")),
                                    *samples])
    line, = read(data, "report", "--show-all", "--branch-history")["cachelines"]
    assert line["latency"]["all"] == 77
    assert line["accesses"][0]["cgroups"] == ["/a/b"]
    assert [total(read(data, "profile", "-G", name)) for name in ("/a", "/a/bc")] == [1, 0]


def test_side_band_of_another_cpu_and_a_later_round_comes_first(read):
    data = perf.file_form([CYCLES], [
        *process(CYCLES, "shell"), CYCLES.sample(TEXT, 10), CYCLES.sample(TEXT, 30),
        CYCLES.sample(TEXT, 31, pid=200), CYCLES.sample(TEXT, 32, pid=200), perf.ROUND,
        CYCLES.fork(200, 200, 100, time=15), *process(CYCLES, "server", time=20), perf.ROUND])
    assert self_by("dso", read(data, "profile", "-s", "dso")) == {"shell": 3, "server": 1}
    assert self_by("comm", read(data, "profile", "-s", "comm")) == {"shell": 3, "server": 1}


def test_rounds_too_large_to_hold_are_read_again_from_the_file(read):
    data = recordings.memory(recordings.Shape(samples=96_000))
    from_file = read(data, "report", "--top", "3")
    events = [dataclasses.replace(LOADS, id=1), dataclasses.replace(STORES, id=2)]
    start, size = struct.unpack_from("<QQ", data, 40)
    from_pipe = read(perf.pipe_form(events, [data[start:start + size]]), "report", "--top", "3",
                     piped=True)

    assert total(from_file) == 96_000
    assert ([(line["address"], line["handoffs"]) for line in from_file["cachelines"]]
            == [(line["address"], line["handoffs"]) for line in from_pipe["cachelines"]])


@pytest.mark.parametrize("late", [False, True])
def test_build_ids_reach_their_files(read, late):
    entry = perf.build_id("/bin/server", bytes(range(1, 17)))
    data = (perf.pipe_form([LOADS, STORES], [*process(LOADS), entry, *fight()]) if late
            else perf.file_form([LOADS, STORES], FIGHT, {2: entry}))
    line, = read(data, "report")["cachelines"]
    assert line["accesses"][0]["build_id"] == bytes(range(1, 17)).hex()


def test_leader_sampling_counts_each_counter_that_moved(read):
    form = perf.FORMAT_GROUP | perf.FORMAT_ID | perf.FORMAT_TIMES | perf.FORMAT_LOST
    leader, member = (perf.Event(name, perf.BASIC | perf.READ, id=number, read_format=form)
                      for name, number in (("cycles", 1), ("misses", 2)))
    samples = [leader.sample(ip, time, counts=(2, 0, 0, 100 * time, 1, 0, misses, 2, 0))
               for time, ip, misses in ((1, TEXT, 10), (2, TEXT, 10), (3, KERNEL_TEXT, 40))]
    data = perf.file_form([leader, member], samples,
                          {17: perf.ints(1) + perf.sized("{anon_group}") + perf.ints(0, 2)})
    misses = read(data, "profile", "-e", "misses")

    assert (total(misses), misses["event_samples"]) == (5, 2)
    assert [row["self_percent"] for row in misses["rows"]] == [75, 25]


def test_two_events_of_one_name_stay_apart_and_a_dummy_is_hidden(read):
    events = [CYCLES, perf.Event(id=2), perf.Event("dummy", id=3, kind=1, config=9)]
    data = perf.file_form(events, [event.sample(TEXT, 1) for event in events[:2]])
    assert read(data, "profile")["events"] == ["cycles", "cycles#2"]


@pytest.mark.parametrize("read_format, lost", [(0, 12), (perf.FORMAT_LOST, 7)])
def test_lost_samples_are_counted_once(read, read_format, lost):
    event = perf.Event(read_format=read_format)
    data = perf.file_form([event], [event.sample(TEXT, 1), event.side_band(2, perf.words(1, 5)),
                                    event.side_band(13, perf.words(7))])
    assert read(data, "profile")["lost"] == lost


def three_programs(event):
    return [event.mmap(TEXT * number, 0x1000, f"/lib/{name}", inode=number)
            for number, name in enumerate(("leaf", "middle", "outer"), 1)]


def dsos_with_children(outcome):
    return {row["dso"]: row["children"] for row in outcome["rows"]}


def test_callers_lie_inside_their_calls(read):
    event = perf.Event(fields=perf.BASIC | perf.CALLCHAIN)
    user = (perf.CONTEXT_USER, TEXT, 2 * TEXT + 0x1000)  # the call is the last instruction
    data = perf.file_form([event], [
        *three_programs(event),
        event.sample(KERNEL_TEXT, 1, chain=(perf.CONTEXT_KERNEL, KERNEL_TEXT, *user)),
        event.sample(3 * TEXT, 2, chain=user),  # the interrupt came late, in another function
        event.sample(3 * TEXT, 3, chain=(*user, *range(2 * TEXT + 1, 2 * TEXT + 4000)))])
    assert dsos_with_children(read(data, "profile", "-s", "dso")) == {
        "[kernel]": 1, "leaf": 1, "middle": 3, "outer": 2}


def test_a_hardware_call_stack_gives_callers_and_no_branches(read):
    event = dataclasses.replace(LBR, branch_filter=perf.BRANCH_CALL_STACK)
    calls = [perf.branch(2 * TEXT, TEXT), perf.branch(3 * TEXT, 2 * TEXT)]
    data = perf.file_form([event], [*three_programs(event), event.sample(TEXT, 1, branches=calls)])
    assert dsos_with_children(read(data, "profile", "-s", "dso")) == {
        "leaf": 1, "middle": 1, "outer": 1}
    assert read(data, "branches").status == 1


def test_bad_branch_stacks_are_skipped_counted_and_warned_of_once(read):
    entry = perf.branch(TEXT + 8, TEXT, mispredicted=True, cycles=3)
    data = perf.file_form([LBR], [
        *process(LBR),
        *(LBR.sample(TEXT, 1, branches=[entry] * depth) for depth in (0, 1, 32, 256, 2000)),
        *(LBR.sample(TEXT, 2, branches=[entry], claimed_branches=claim) for claim in (256, 2**63)),
        LBR.sample(TEXT, 3, branches=[entry, (0, 0, 0)])])
    result = read(data, "branches", "--branch-history")
    pair, = result["branches"]

    assert (total(result), result["bad_stacks"]) == (8, 4)
    assert (pair["count"], pair["mispredicted"], pair["cycles"]) == (34, 34, 102)
    assert result.messages.count("branch stack at offset") == 1


def test_the_top_branches_are_the_start_of_the_whole_list(read):
    data = recordings.branches(recordings.Shape(samples=64, instructions=50))
    whole = read(data, "branches")["branches"]

    assert len(whole) > 50
    assert read(data, "branches", "--top", "7")["branches"] == whole[:7]


def test_filters_count_only_what_passes(read):
    data = perf.file_form([CYCLES], [CYCLES.sample(TEXT, 1), CYCLES.sample(TEXT, 2, 200, cpu=3),
                                     CYCLES.sample(KERNEL_TEXT, 3, 200)])
    assert [total(read(data, "profile", *options))
            for options in (["-p", "200"], ["-C", "3"], ["-u"], ["-k"])] == [2, 1, 2, 1]
    assert "--all-cgroups" in read(data, "profile", "-G", "/a").messages


def test_trace_payloads_are_passed_over(read):
    payload = CYCLES.sample(TEXT, 1) * 10
    trace = perf.record(71, perf.words(len(payload), 0, 0, 0, 0)) + payload
    tracing = perf.record(66, perf.ints(len(payload), 0)) + payload
    result = read(perf.pipe_form([CYCLES], [tracing, trace, CYCLES.sample(TEXT, 2)]), "profile")

    assert total(result) == 1
    assert "hardware trace" in result.messages
    assert "no samples" in read(perf.file_form([CYCLES], [trace]), "profile").messages


def test_an_unfinished_file_gives_its_samples(read):
    result = read(perf.file_form([LOADS, STORES], FIGHT, finished=False), "report")
    assert total(result) == 40
    assert "unfinished" in result.messages


@pytest.mark.parametrize("damage", [bytes(8), perf.record(81, b"not zstd"),
                                    perf.compressed(perf.record(81))[0]])
def test_damage_gives_what_came_before_and_the_offset(read, damage):
    good = [CYCLES.sample(TEXT, time) for time in (1, 2)]
    offset = len(perf.pipe_form([CYCLES], good))
    result = read(perf.pipe_form([CYCLES], [*good, damage, *good]), "profile")

    assert total(result) == 2
    assert f"at offset {offset} " in result.messages


@pytest.mark.parametrize("piped", [False, True])
def test_damage_is_reported_in_its_turn_though_the_reader_runs_ahead(read, piped):
    data = perf.pipe_form([CYCLES], [CYCLES.sample(TEXT, 1), perf.record(9), bytes(8)])
    messages = read(data, "profile", piped=piped).messages
    assert "a sample is incomplete" in messages and "impossible size" not in messages


def test_a_compression_bomb_is_stopped(read):
    run_of_128k = (131072 << 3 | 2).to_bytes(3, "little") + b"\x7f"
    bomb = [*perf.compressed(b""), *[perf.record(81, run_of_128k * 1000)] * 100]
    result = read(perf.pipe_form([CYCLES], [CYCLES.sample(TEXT, 1), *bomb]), "profile")

    assert total(result) == 1
    assert "more than the limit" in result.messages


@pytest.mark.parametrize("data, message", [
    (perf.file_form([CYCLES], [perf.ROUND], {24: perf.words(1)}), "perf inject"),
    (b"2ELIFREP" + bytes(200), "big-endian"),
    (b"PERFILE2" + perf.words(17), "impossible size"),
    (b"PERFILE2" + perf.words(16), "before it names any event"),
    (FORMS["file"][:200], "list of events"),
    (perf.file_form([LOADS], [LOADS.sample(TEXT, 1, source=perf.NO_OPERATION)]), "bpfc2c profile"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_cannot_be_shown_is_refused_with_the_reason(read, data, message):
    result = read(data, "report")
    assert result.status == 1
    assert message in result.messages
