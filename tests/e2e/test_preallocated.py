"""Live runs with the maps that a kernel before 6.1 gets."""
import os
import re
from pathlib import Path

import pytest

from harness import any_load, compile_program, needs_root, report, run

pytestmark = needs_root

HASH, NO_PREALLOC = 1, 1


@pytest.fixture(scope="module")
def old_kernel(tmp_path_factory):
    library = compile_program("old_kernel.c", tmp_path_factory.mktemp("old") / "old_kernel.so",
                              "gcc -shared -fPIC")
    return os.environ | {"LD_PRELOAD": str(library)}


def hash_flags(**options):
    """Those of each hash map, while a run lasts."""
    text = run("-g", "-o", os.devnull, "--", "sh", "-c", "cat /proc/$PPID/fdinfo/* 2>&1; true",
               **options).stdout
    return {int(flags, 16) for kind, flags in re.findall(
        r"map_type:\s+(\d+).*?map_flags:\s+(\w+)", text, re.S) if int(kind) == HASH}


@any_load
def test_every_hash_map_is_preallocated(old_kernel):
    assert hash_flags(env=old_kernel) == {0}


@any_load
def test_only_an_older_kernel_pays_for_that():
    """The product never asks for the version, but this shows that its probe can succeed."""
    release = re.findall(r"\d+", Path("/proc/sys/kernel/osrelease").read_text())
    if tuple(map(int, release[:2])) < (6, 1):
        pytest.skip("this kernel may not allow anything else")
    assert hash_flags() == {0, NO_PREALLOC}


def test_stacks_are_still_unwound(old_kernel, tmp_path):
    program = compile_program("callers.c", tmp_path / "callers")
    folded = run("profile", "-g", "--no-inline", "--format", "folded", "--", program, "sort", 600,
                 env=old_kernel).stdout
    assert re.search(r";main;(descend;){4}.*;compare ", folded)


@any_load
def test_doctor_tries_the_programs(old_kernel):
    checks = report(view="doctor", env=old_kernel)["checks"]
    assert {check["name"]: check["status"] for check in checks}["bpf-programs"] == "ok"
