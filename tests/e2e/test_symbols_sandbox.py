"""What a target controls is parsed only in workers, and its paths stay under its root."""
import json
import os
import re
import select
import subprocess
import time
from pathlib import Path

import pytest

from harness import BPFC2C, BPFC2C_ASAN, compile_program, needs_root, run, started
from symbol_checks import Profile, build, shell, split_debug

pytestmark = needs_root


@pytest.fixture(scope="module")
def spy(tmp_path_factory):
    library = compile_program("symbols/spy.c", tmp_path_factory.mktemp("spy") / "spy.so",
                              "gcc -shared -fPIC")
    return lambda mode="": dict(os.environ, LD_PRELOAD=str(library), SPY=mode)


def parsed_by_root(messages):
    paths = re.findall("main process parses (.*)", messages)
    assert paths, "the spy saw nothing"
    return {path for path in paths
            if not path.startswith(("/proc/", "/sys/", "pipe:", "/memfd:profile"))}


@pytest.mark.parametrize("view", [(), ("profile", "-g"), ("annotate",)])
def test_root_parses_no_file(tmp_path, spy, view):
    program = build(tmp_path / "program", "gcc -O2 -g -fno-asynchronous-unwind-tables")
    split_debug(program, tmp_path / "program.debug")
    result = run(*view, "-u", "--", program, env=spy())
    assert not parsed_by_root(result.stderr)
    assert not view or "work" in result.stdout


def test_root_parses_no_jit_map(tmp_path, spy):
    program = compile_program("symbols/jit.c", tmp_path / "program")
    profile = Profile("--", "unshare", "--mount", "sh", "-ec",
                      f"exec 3<{program}; mount -t tmpfs none /tmp; exec /proc/self/fd/3",
                      env=spy())
    assert not parsed_by_root(profile.messages)
    profile.check_symbol_only("JS:*hot loop.js:1")


def test_without_workers_the_report_has_no_names(tmp_path, spy):
    profile = Profile("-g", "none", "--", build(tmp_path / "program"), env=spy("no-seccomp"))
    assert not parsed_by_root(profile.messages)
    profile.check_unnamed("program")
    assert "seccomp" in profile.messages


def test_a_worker_that_hangs_loses_no_samples(tmp_path, spy):
    result = run("profile", "-u", "-g", "--format", "json", "--", build(tmp_path / "program"),
                 env=spy("hang"), timeout=8)
    report = json.loads(result.stdout)
    assert report["samples"]["total"] >= 20 and not report["samples"]["dropped"]
    assert "work" in result.stdout


@pytest.mark.parametrize("size", [0, 32 << 20], ids=["small", "large"])
def test_periods_are_cut_while_names_are_awaited(tmp_path, spy, size):
    program = build(tmp_path / "program")
    os.truncate(program, max(size, program.stat().st_size))
    with started(program, "forever", stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        with started(BPFC2C, "profile", "-u", "--interval", "100ms", "--format", "json", "-s",
                     "sym,srcline", "-p", target.pid, env=spy("await-periods"),
                     stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tool:
            sampled = (rows for line in tool.stdout if (rows := json.loads(line)["rows"]))
            for _ in range(4):
                assert any(row["line"] for row in next(sampled))


def test_workers_are_confined_and_end_with_their_parent(tmp_path):
    with started(build(tmp_path / "program"), "forever", stdout=subprocess.PIPE) as target:
        target.stdout.readline()
        with started(BPFC2C, "profile", "-u", "-g", "-p", target.pid) as tool:
            children = Path(f"/proc/{tool.pid}/task/{tool.pid}/children")

            def confined():
                return [Path("/proc", pid) for pid in children.read_text().split()
                        if "Seccomp:\t2" in Path("/proc", pid, "status").read_text()
                        and "Uid:\t65534" in Path("/proc", pid, "status").read_text()]

            deadline = time.monotonic() + 20
            while len(workers := confined()) < 2:
                assert time.monotonic() < deadline
                time.sleep(0.02)
            assert "bpf-map" in Path(f"/proc/{tool.pid}/maps").read_text()
            for worker in workers:
                assert re.search(r"CapPrm:\t0+\n", (worker / "status").read_text())
                assert "bpf-map" not in (worker / "maps").read_text()
            ends = [os.pidfd_open(int(worker.name)) for worker in workers]
    for end in ends:
        assert select.select([end], [], [], 10)[0]
        os.close(end)


def test_workers_run_under_the_sanitizers(tmp_path):
    Profile("-g", "none", "--", build(tmp_path / "program"), binary=BPFC2C_ASAN).check_chain()


@pytest.mark.parametrize("name, found", [("/gone/.dwz/common", True),
                                         ("/gone/.dwz/../../../..{}/common", False),
                                         ("/gone/.dwz/link", False)])
def test_a_shared_debug_file_comes_only_from_the_hosts_dwz_folder(tmp_path, name, found):
    program = build(tmp_path / "jail/program", "gcc -O2 -g -static")
    twin = build(tmp_path / "twin", "gcc -O2 -g -static", "twin")
    shell(f"dwz -m common -M {name.format(tmp_path)} {program} {twin}; mkdir -p debug/.dwz;"
          f"cp common debug/.dwz; ln -s {tmp_path}/common debug/.dwz/link", cwd=tmp_path)
    result = run("--mount", "sh", "-ec", 'mount --bind debug /usr/lib/debug; exec "$@"', "sh",
                 BPFC2C, "profile", "-u", "--", "chroot", "jail", "/program",
                 binary="unshare", cwd=tmp_path)
    assert ("lacks some names" not in result.stderr) == found
