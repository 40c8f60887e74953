"""--format pprof, as `go tool pprof` reads it."""
import re
import subprocess

import pytest

from harness import (BPFC2C_ASAN, RECORDINGS, compile_program, needs_recordings, needs_root,
                     needs_two_cpus, report, run)


def pprof(path, *args):
    return subprocess.run(["go", "tool", "pprof", "-symbolize=none", *args, path], check=True,
                          capture_output=True, text=True).stdout


def total(path, value):
    return int(re.search(r"of (\d+) total", pprof(path, "-top", f"-sample_index={value}"))[1])


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program("callers.c", tmp_path_factory.mktemp("callers") / "callers")


@pytest.fixture(scope="module")
def saved(program):
    path = program.with_name("saved")
    run("record", "--profile", "-g", "-o", path, "--", program, "mutex", 2500)
    return path


@needs_root
def test_a_profile_has_inline_frames_and_build_ids(program, saved, tmp_path):
    path = tmp_path / "profile.pb.gz"
    run("profile", "-i", saved, "--format", "pprof", "-o", path, binary=BPFC2C_ASAN)
    assert total(path, "samples") == report("-i", saved, view="profile")["event_samples"]
    assert re.search(r"change_stock \(inline\)\n +producer\n", pprof(path, "-traces"))
    notes = subprocess.run(["readelf", "-n", program], check=True, capture_output=True, text=True)
    assert f"{program} {re.search('Build ID: (.*)', notes.stdout)[1]}" in pprof(path, "-raw")


@needs_root
@needs_two_cpus
def test_cachelines_carry_data_and_verdict_as_labels(saved, tmp_path):
    path = tmp_path / "lines.pb.gz"
    run("report", "-i", saved, "--format", "pprof", "-o", path, binary=BPFC2C_ASAN)
    tags = pprof(path, "-tags")
    assert re.search(r"data: Total[^\n]*\n(.+\n)*.*: mutex", tags), tags
    assert re.search(r"verdict: Total[^\n]*\n(.+\n)*.*: (true-sharing|mixed)", tags), tags


@needs_recordings
def test_branches_keep_their_totals(tmp_path):
    path, recording = tmp_path / "branches.pb.gz", RECORDINGS / "lbr-skl-echo.data"
    run("branches", "-i", recording, "--format", "pprof", "-o", path, binary=BPFC2C_ASAN)
    totals = report("-i", recording, view="branches")["totals"]
    assert {value: total(path, value) for value in totals} == totals
