"""The least capabilities of each mode, as docs/install.md lists them."""
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import (BPFC2C, ROOT, compile_program, needs_root, needs_two_cpus, run, started,
                     user_lines, with_mount)

pytestmark = needs_root

US, THEM = 60001, 60002
SAMPLING = {"bpf", "perfmon"}
if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
    SAMPLING.add("sys_admin")
BRIEFLY = ("--duration", "300ms", "--format", "json")


def as_user(uid, capabilities=()):
    granted = ",".join(["-all", *(f"+{name}" for name in capabilities)])
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", "--no-new-privs",
            f"--bounding-set={granted}", f"--inh-caps={granted}", f"--ambient-caps={granted}"]


@pytest.fixture(scope="module")
def folder():
    """Open to every user, unlike pytest's own, but for the folder `private`."""
    with tempfile.TemporaryDirectory() as name:
        public = Path(name)
        public.chmod(0o755)
        shutil.copy(BPFC2C, public)
        compile_program("system_calls.c", public / "calls")
        for program in public.iterdir():
            program.chmod(0o755)
        (public / "private").mkdir(0o700)
        shutil.copy(public / "calls", public / "private")
        os.chown(public / "private", THEM, THEM)
        yield public


def run_with(folder, capabilities, *args, uid=US, wrapper=(), **options):
    first, *rest = *wrapper, *as_user(uid, capabilities)
    return run(*rest, "./bpfc2c", *args, binary=first, cwd=folder, **options)


def functions(folder, capabilities, *args, **options):
    result = run_with(folder, capabilities, "profile", *BRIEFLY, *args, **options)
    return {row["function"] for row in json.loads(result.stdout)["rows"]}


@pytest.fixture
def their_process(folder):
    with started(*as_user(THEM), folder / "private/calls", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process.pid


def test_files_need_nothing(folder):
    run("record", "-o", folder / "saved.data", "--duration", "100ms", "--", folder / "calls")
    assert "private" in run_with(folder, [], "report", "saved.data", status=1).stderr
    os.chown(folder / "saved.data", US, US)
    run_with(folder, [], "report", "saved.data")


def test_own_command(folder):
    assert "main" in functions(folder, SAMPLING, "--", "./calls", "quietly")
    run_with(folder, SAMPLING, *BRIEFLY, "--", "./calls", "quietly")


@pytest.mark.parametrize("granted", [[], ["bpf"], ["perfmon"]])
def test_less_is_refused_with_the_remedy(folder, granted):
    assert "CAP_" in run_with(folder, granted, "--", "true", status=1).stderr


@pytest.mark.skipif(Path("/proc/sys/kernel/kptr_restrict").read_text().strip() == "2",
                    reason="the kernel's symbols are hidden from everyone")
def test_kernel_names(folder):
    names = functions(folder, SAMPLING | {"syslog"}, "-k", "--", "./calls", "quietly")
    assert any("syscall" in (name or "").lower() for name in names)


def test_command_as_another_user(folder):
    result = run_with(folder, SAMPLING | {"setuid", "setgid", "kill"}, *BRIEFLY, "--user", "nobody",
                      "--", "sleep", "5")
    assert "still runs" not in result.stderr


def test_process_of_another_user(folder, their_process):
    assert "main" not in functions(folder, SAMPLING, "-p", their_process)
    assert "main" in functions(folder, SAMPLING | {"sys_ptrace", "dac_read_search"},
                               "-p", their_process)


@pytest.mark.parametrize("how", ["noaccess", "invisible"])
def test_hidden_process_is_not_called_missing(folder, their_process, how):
    result = run_with(folder, SAMPLING, "-p", their_process, status=1,
                      wrapper=with_mount(f"-t proc -o hidepid={how} proc /proc"))
    assert "CAP_SYS_PTRACE" in result.stderr


@needs_two_cpus
def test_probes_do_not_depend_on_proc(folder):
    contend = compile_program("contend.c", folder / "contend")
    contend.chmod(0o755)
    (folder / "secret").touch(0)
    with started(*as_user(THEM), contend, "steady", 60, stderr=subprocess.PIPE) as target:
        target.stderr.readline()
        # Newer kernels show a process's mappings to CAP_PERFMON.
        covered = with_mount(f"--bind secret /proc/{target.pid}/maps")
        results = [json.loads(run_with(folder, SAMPLING | {"sys_ptrace"}, *BRIEFLY,
                                       "-p", target.pid, wrapper=wrapper).stdout)
                   for wrapper in (covered, ())]
    blind, sighted = (user_lines(result)[0] for result in results)
    assert blind["evidence"]["probes"] and sighted["evidence"]["probes"]
    assert blind["verdict"] == "false-sharing"
    assert [any(caveat["kind"] == "unreadable-process" for caveat in result["caveats"])
            for result in results] == [True, False]


def test_capabilities_of_the_unit_are_enough(folder, their_process):
    unit = (ROOT / "tools/package/bpfc2c.service.in").read_text()
    lines = " ".join(re.findall(r"^CapabilityBoundingSet=(.*)", unit, re.M))
    granted = [name.lower() for name in re.findall(r"CAP_(\w+)", lines)]
    assert "main" in functions(folder, granted, "-p", their_process, uid=0)
