"""Scripted branch stacks give exactly the scripted pairs and paths."""
from collections import Counter

import pytest

import script
from script import Branch, Sample, at, play, undrained


def chain(depth, last="main+200"):
    """A stack with no loop in it, whose oldest branch goes to `last`."""
    return tuple(Branch(f"play+{2 * i}", f"main+{2 * i}" if i < depth - 1 else last,
                        mispredicted=i % 5 == 0, cycles=i + 1,
                        kind=script.CALL if i % 4 == 0 else script.COND) for i in range(depth))


def stacks(depth):
    return [
        Sample(0, 11, "read_left"),
        Sample(0, 13, "read_left", branches=chain(1)),
        Sample(0, 17, "read_left", branches=chain(depth)),
        Sample(1, 19, "read_left", branches=chain(depth)),
        Sample(1, 23, "read_left", branches=chain(depth, last="main+201")),
    ]


def scripted_pairs(samples, keep=lambda branch: True):
    pairs = {}
    for sample in samples:
        for branch in filter(keep, sample.branches):
            pairs.setdefault((at(branch.source), at(branch.target)), Counter()).update(
                count=sample.count, mispredicted=sample.count * branch.mispredicted,
                cycles=sample.count * branch.cycles)
    return {pair: dict(counts) for pair, counts in pairs.items()}


def scripted_paths(samples):
    paths = Counter()
    for sample in samples:
        steps = tuple((at(branch.source), at(branch.target)) for branch in sample.branches)
        paths[at(sample.ip), steps] += sample.count
    return paths


def ends(branch):
    return int(branch["from"]["ip"], 16), int(branch["to"]["ip"], 16)


def reported_pairs(report):
    return {ends(branch): {key: branch[key] for key in ("count", "mispredicted", "cycles")}
            for branch in report["branches"]}


def reported_paths(report):
    paths = Counter()
    for path in report["paths"]:
        steps = tuple(ends(link) for link in path["history"] if link["kind"] == "branch")
        paths[int(path["ip"], 16), steps] += path["samples"]
    return paths


def test_pairs_and_paths(guest):
    guest.use_pmu("skylake")
    samples = stacks(32)
    report = guest.report(f"--branch-history -- {play(guest, samples)}", view="branches")
    assert report["engine"] == "lbr"
    assert (report["samples"]["total"], report["samples"]["dropped"]) == (83, 0)
    assert report["totals"]["branches"] == 13 + 59 * 32
    assert reported_pairs(report) == scripted_pairs(samples)
    assert reported_paths(report) == scripted_paths(samples)


@pytest.mark.parametrize("model, depth", [("alder", 32), ("zen3", 16)])
@pytest.mark.one_kernel("6.12")
def test_pairs_on_a_hybrid_and_with_brs(guest, model, depth):
    guest.use_pmu(model, branches=depth)
    samples = stacks(depth)
    report = guest.report(f"-- {play(guest, samples)}", view="branches")
    assert reported_pairs(report) == scripted_pairs(samples)


@pytest.mark.one_kernel("6.12")
def test_filter_on_zen4(guest):
    guest.use_pmu("zen4", branches=16)
    samples = stacks(16)
    report = guest.report(f"-j any_call,u -- {play(guest, samples)}", view="branches")
    assert reported_pairs(report) == scripted_pairs(samples, lambda b: b.kind == script.CALL)


@pytest.mark.one_kernel("6.12")
def test_corrupt_stacks_are_skipped(guest):
    guest.use_pmu("skylake")
    good = stacks(32)
    bad = [Sample(0, 3, "main", branches=chain(33)),
           Sample(0, 4, "main", branches=chain(64)),
           Sample(1, 5, "main", branches=chain(8, last=0x5a5a5a5a5a5a5a5a))]
    report = guest.report(f"-- {play(guest, bad + good)}", view="branches")
    assert report["bad_stacks"] == 12
    assert report["stderr"].count("corrupt") == 1
    assert reported_pairs(report) == scripted_pairs(good)


@pytest.mark.one_kernel("6.12")
def test_paths_that_collide_stay_apart(guest):
    """With more paths than rows, nearly all are compared with one that differs in its last word."""
    guest.use_pmu("skylake")
    samples = [Sample(0, 1, "read_left", branches=chain(2, last=f"main+{100 + i}"))
               for i in range(200)]
    command = undrained(play(guest, samples))
    report = guest.report(f"--branch-history --map-entries 128 -- {command}", view="branches")
    paths, scripted = reported_paths(report), scripted_paths(samples)
    assert 100 < len(paths) < 200
    assert paths.items() <= scripted.items()

    counted = paths.total() + sum(branch["count"] for branch in report["branches"])
    assert report["unplaced"] == 3 * scripted.total() - counted


def test_the_path_to_a_contended_access(guest):
    guest.use_pmu("sapphire")
    report = guest.report("--branch-history -- " + play(guest, [
        Sample(0, 30, "read_left", "apart", script.LOCAL_HITM, 99,
               branches=(Branch("write_left", "read_left"),)),
        Sample(0, 10, "read_left", "apart", script.LOCAL_HITM, 99,
               branches=(Branch("read_right", "read_left"),)),
        Sample(1, 50, "write_right", "apart+8", script.STORE_MISS)]))
    load = report["cachelines"][0]["accesses"][0]
    assert [(link["from"]["symbol"], link["samples"]) for link in load["history"]
            if link["kind"] == "branch"] == [("write_left", 30), ("read_right", 10)]


@pytest.mark.parametrize("model", [None, "skylake"])
@pytest.mark.one_kernel("6.12")
def test_no_branch_records(guest, model):
    guest.use_pmu(model, branches=0)
    result = guest.run("bpfc2c branches -- true", status=1)
    assert result.stdout == ""
    assert "no branch records" in result.stderr and "bpfc2c profile" in result.stderr


def test_branches_beside_callers_and_memory_samples(guest):
    guest.use_pmu("skylake")
    samples = stacks(32)
    accesses = [Sample(0, 30, "read_left", "apart", script.LOCAL_HITM, 99),
                Sample(1, 50, "write_right", "apart+8", script.STORE_MISS)]
    guest.run(f"bpfc2c record --engine pebs -b -g -o both -- {play(guest, samples + accesses)}")
    assert reported_pairs(guest.report("-i both", view="branches")) == scripted_pairs(samples)
    report = guest.report("-i both")
    assert [report["samples"][fate] for fate in ("total", "shared", "code")] == [163, 80, 83]
    assert [line["samples"] for line in report["cachelines"]] == [80]
