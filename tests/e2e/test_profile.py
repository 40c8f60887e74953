"""`bpfc2c profile`: live, saved and from perf.data, against llvm-symbolizer."""
import json
import re
import subprocess
from collections import Counter

import pytest

from harness import compile_program, needs_root, report, run, started

pytestmark = needs_root

ROUNDS = 4_000_000


@pytest.fixture(scope="module", params=["g++", "clang++"])
def norm(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("norm")
    return compile_program("norm.cc", folder / "norm", f"{request.param} -O2 -g -no-pie")


@pytest.fixture(scope="module")
def callers(tmp_path_factory):
    return compile_program("callers.c", tmp_path_factory.mktemp("callers") / "callers",
                           "gcc -O2 -g -fno-omit-frame-pointer")


def profile(*args):
    return report(*args, view="profile")


def perf_record(data, *args):
    subprocess.run(["perf", "record", "-q", "-N", "-o", data, *map(str, args)], check=True)
    return data


def bare(function):
    """A name without scope, template arguments or parameters, where tools may differ."""
    name = re.sub(r"\boperator\s*(\(\)|[^\w(\s]+?(?=[(<\s]|$))", "operator", function)
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)", "", name)) != name:
        name = shorter
    return re.split(r"::| ", name.removesuffix(" const"))[-1]


def frame(function, file, line, inlined):
    return bare(function), (file or "").rsplit("/", 1)[-1] if line else "", line or 0, inlined


def expected_rows(program, samples):
    """Self and Children of each frame, from samples by address."""
    output = subprocess.run(["llvm-symbolizer", "--inlines", "--output-style=JSON", "-e", program,
                             *map(hex, samples)], check=True, capture_output=True).stdout
    self, children = Counter(), Counter()
    for entry in json.loads(output):
        chain = [frame(symbol["FunctionName"], symbol["FileName"], symbol["Line"],
                       symbol is not entry["Symbol"][-1]) for symbol in entry["Symbol"]]
        count = samples[int(entry["Address"], 16)]
        self[chain[0]] += count
        for link in set(chain):
            children[link] += count
    return self, children


def found_rows(result, dso):
    self, children = Counter(), Counter()
    for row in result["rows"]:
        if row["dso"] == dso:
            key = frame(row["function"] or "", row["file"], row["line"], row["inlined"])
            self[key] += row["self"]
            children[key] += row["children"]
    return +self, children


def test_every_frame_of_a_recording_equals_llvm_symbolizer(norm, tmp_path):
    data = perf_record(tmp_path / "perf.data", "-e", "cpu-clock:u", "-F", 5000, "--", norm, ROUNDS)
    lines = subprocess.run(["perf", "script", "-i", data, "-F", "ip,dso"], check=True,
                           capture_output=True, text=True).stdout.splitlines()
    samples = Counter(int(line.split()[0], 16) for line in lines if f"({norm})" in line)
    result = profile("-i", data)
    self, children = found_rows(result, "norm")
    expected_self, expected_children = expected_rows(norm, samples)

    # The linker's stubs have no debug information, and llvm-symbolizer no name for them.
    def with_lines(rows):
        return {key: count for key, count in rows.items() if key[2]}
    assert with_lines(self) == with_lines(expected_self)
    assert with_lines(children).keys() == with_lines(expected_children).keys()
    assert any(inlined for *_, inlined in self)
    assert sum(row["self"] for row in result["rows"]) == result["samples"]["total"] == len(lines)


def test_live_self_adds_up_and_only_the_innermost_frame_gets_it(norm):
    result = profile("-s", "sym", "--", norm, ROUNDS)
    total = result["samples"]["total"]
    assert sum(row["self"] for row in result["rows"]) == total > 10
    own = [row for row in result["rows"] if row["dso"] == "norm"]
    assert any(row["inlined"] and row["self"] for row in own)
    assert sum(row["children"] for row in own if not row["inlined"]) == \
        sum(row["self"] for row in own)


def test_a_saved_profile_keeps_its_rows_and_callers(callers, tmp_path):
    saved = tmp_path / "saved"
    run("record", "--profile", "-g", "-o", saved, "--", callers, "sort", 300)
    rows = {row["function"]: row for row in profile("-i", saved, "-s", "sym")["rows"]}
    assert rows["main"]["children"] > rows["compare"]["self"] > 0
    assert "descend" in [node["function"] for node in rows["compare"]["callers"]]

    flat = profile("-i", saved, "-s", "sym", "--max-stack", 1, "--no-inline")["rows"]
    assert all(row["self"] == row["children"] for row in flat)
    hidden = profile("-i", saved, "-s", "sym", "-g", "none")["rows"]
    assert {row["function"]: row["children"] for row in hidden if "callers" not in row}["main"] \
        == rows["main"]["children"]


def test_callers_of_a_recording_count_a_recursion_once(callers, tmp_path):
    data = perf_record(tmp_path / "perf.data", "-e", "cpu-clock:u", "-g", "--",
                       callers, "sort", 300)
    result = profile("-i", data, "-s", "sym")
    stacks = run("profile", "-i", data, "--format", "folded").stdout.splitlines()
    counts = [(line.rsplit(" ", 1)[0].split(";"), int(line.split()[-1])) for line in stacks]
    descend = next(row for row in result["rows"] if row["function"] == "descend")
    assert any(frames.count("descend") > 1 for frames, _ in counts)
    assert descend["children"] == sum(count for frames, count in counts if "descend" in frames)
    assert sum(count for _, count in counts) == result["samples"]["total"]


def test_a_file_with_two_events_shows_one_and_names_the_other(callers, tmp_path):
    data = perf_record(tmp_path / "perf.data", "-e", "cpu-clock,page-faults/period=1/", "--",
                       callers, "sort", 100)
    assert re.search(r"Not shown: .* of page-faults", run("profile", "-i", data).stdout)
    result = profile("-i", data, "-e", "page-faults")
    assert result["event"].startswith("page-faults")
    assert sum(row["self"] for row in result["rows"]) == result["event_samples"] > 0


def test_each_interval_is_a_profile_of_its_own(callers):
    with started(callers, "sort", 30_000) as target:
        output = run("profile", "-g", "-p", target.pid, "--interval", "300ms",
                     "--interval-count", 3, "--format", "json", "-s", "sym").stdout
    results = [json.loads(line) for line in output.splitlines()]
    assert len(results) == 3
    for result in results:
        assert sum(row["self"] for row in result["rows"]) == result["samples"]["total"]
        assert any(row["function"] == "descend" and row["children"] for row in result["rows"])
