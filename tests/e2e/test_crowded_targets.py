"""Targets with very many mappings, or many more threads than CPUs."""
import json
import os
import subprocess
from pathlib import Path

import pytest

from harness import (BPFC2C, compile_program, needs_root, needs_two_cpus, report, run, started,
                     user_lines)

pytestmark = [needs_root, needs_two_cpus]

THREADS = 32 * len(os.sched_getaffinity(0))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crowded")
    for name in ("mappings", "crowd", "wild_jump"):
        compile_program(f"{name}.c", folder / name)
    return folder


@pytest.mark.parametrize("count, which", [(1000, 0), (20000, 0), (20000, 19999)])
def test_a_line_of_any_shared_mapping_is_found_once(folder, count, which):
    [line] = user_lines(report("--", folder / "mappings", count, which))
    assert line["verdict"] == "false-sharing"
    assert len({pid for access in line["accesses"] for pid in access["pids"]}) == 2


def test_no_sample_is_dropped_beside_many_runnable_threads(folder):
    samples = report("--duration", 2, "--", folder / "crowd", THREADS, 60)["samples"]
    assert samples["total"] > 1000 and samples["dropped"] == 0


@pytest.mark.parametrize("wrapper, raised", [((), True), (("nice", "-n", "1"), False)])
def test_the_loader_takes_its_share_of_a_crowded_host(folder, wrapper, raised):
    with started(folder / "crowd", THREADS // 4, 60, stderr=subprocess.PIPE) as target:
        target.stderr.readline()
        with started(*wrapper, BPFC2C, "--format", "json", "--interval", "100ms", "-p", target.pid,
                     stdout=subprocess.PIPE) as loader:
            assert json.loads(loader.stdout.readline())["samples"]["total"]
            assert (os.getpriority(os.PRIO_PROCESS, loader.pid) < 0) == raised


def test_a_command_keeps_the_priority_of_its_caller(folder):
    with started(folder / "crowd", THREADS // 4, 60, stderr=subprocess.PIPE) as target:
        target.stderr.readline()
        assert run("-o", "/dev/null", "--", "nice").stdout == f"{os.nice(0)}\n"


def test_a_jump_to_a_kernel_address_is_no_kernel_sample(folder):
    rate = min(25000, int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text()))
    result = run("profile", "-F", rate, "--format", "folded", "--", folder / "wild_jump")
    assert "main" in result.stdout and "ffffff0012345678" not in result.stdout
