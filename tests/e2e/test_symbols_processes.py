"""Code names while processes exec, unload libraries, lose their files and live in containers."""
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BPFC2C, compile_program, needs_root, started
from symbol_checks import Profile, build, build_id, build_library, shell, split_debug

pytestmark = needs_root


def in_container(script):
    """A command with its own mounts and pids."""
    return "unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", script


def check_both(profile):
    profile.check_chain("first", least=0.25)
    profile.check_chain("second", least=0.25)


def test_one_program_twice(tmp_path):
    program = build(tmp_path / "program")
    Profile("--", "sh", "-c", f"{program}; {program}").check_chain()


def test_exec_to_the_same_addresses(tmp_path):
    check_both(Profile("--", *(build(tmp_path / name, "gcc -O2 -g -no-pie", name)
                               for name in ("first", "second"))))


def test_dlopen_where_another_library_was(tmp_path):
    libraries = [build_library(tmp_path / f"{name}.so", name=name) for name in ("first", "second")]
    check_both(Profile("--", compile_program("symbols/plugins.c", tmp_path / "host"), *libraries))


@pytest.mark.parametrize("change", ["rm program", "mv other program"])
def test_file_changed_before_we_attach(tmp_path, change):
    program = build(tmp_path / "program")
    build(tmp_path / "other", name="wrong")
    with started(program, "forever", stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        shell(change, cwd=tmp_path)
        Profile("-p", process.pid, "--duration", "300ms").check_chain(dso="program")


def test_file_replaced_between_two_runs(tmp_path):
    build(tmp_path / "program", name="first")
    build(tmp_path / "other", name="second")
    script = "./program ./program; mv other program; ./program ./program"
    check_both(Profile("--", "sh", "-c", script, cwd=tmp_path))


def test_file_overwritten_in_place_never_lends_its_names(tmp_path):
    build(tmp_path / "program", name="first")
    build(tmp_path / "other", name="second")
    profile = Profile("--", "sh", "-c", "./program; cat other > program", cwd=tmp_path)
    assert profile.share(function="second") == 0
    assert "changed before it could be read" in profile.messages


@pytest.mark.parametrize("on_host", ["program", "fifo"])
def test_container_has_another_file_at_the_path(tmp_path, on_host):
    build(tmp_path / "inside/program")
    outside = build(tmp_path / "app/program", name="wrong")
    if on_host == "fifo":
        outside.unlink()
        os.mkfifo(outside)
    command = in_container(f"mount --bind inside app; exec {outside}")
    Profile("--", *command, cwd=tmp_path, timeout=20).check_chain()


@pytest.mark.parametrize("by", ["link", "build-id"])
def test_debug_file_only_in_a_container_that_has_ended(tmp_path, by):
    program = build(tmp_path / "program")
    digits = build_id(program)
    place = {"link": f"{tmp_path}/program.debug",
             "build-id": f".build-id/{digits[:2]}/{digits[2:]}.debug"}[by]
    split_debug(program, Path(f"{tmp_path}/debug/{place}"), link=by == "link")
    command = in_container(f"mount --bind {tmp_path}/debug /usr/lib/debug; exec {program}")
    Profile("--", *command).check_chain()


def test_chroot_resolves_links_under_its_root(tmp_path):
    program = build(tmp_path / "program", "gcc -O2 -g -static")
    split_debug(program, tmp_path / "kept/program.debug")
    (tmp_path / "program.debug").symlink_to("/kept/program.debug")
    Profile("--", "chroot", tmp_path, "/program").check_chain()


def test_debug_file_is_read_with_the_rights_of_the_target():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        program, debug = build(Path(folder, "program")), Path(folder, "program.debug")
        split_debug(program, debug)
        program.chmod(0o755)
        debug.chmod(0o640)
        with started(program, "forever", stdout=subprocess.PIPE, user=12345, group=12345,
                     extra_groups=[]) as process:
            process.stdout.readline()
            Profile("-p", process.pid, "--duration", "300ms").check_unnamed("program")
            shutil.chown(debug, 12345)
            Profile("-p", process.pid, "--duration", "300ms").check_chain()


def profile_jit(folder, earlier=""):
    program = compile_program("symbols/jit.c", folder / "program")
    return Profile("--", *in_container(
        f"exec 3<{program}; mount -t tmpfs none /tmp; exec /proc/self/fd/3 {earlier}"))


def test_jit_map_in_a_container(tmp_path):
    profile_jit(tmp_path).check_symbol_only("JS:*hot loop.js:1")


def test_replaced_jit_code_has_no_name(tmp_path):
    profile_jit(tmp_path, "collected").check_unnamed("[jit]")


def test_vdso_and_the_stub_that_leads_to_it(tmp_path):
    profile = Profile("--", compile_program("symbols/clock.c", tmp_path / "program"))
    assert profile.share(dso="[vdso]", function="time") > 0, profile.rows
    assert profile.share(dso="program", function=None) == 0, profile.rows


KERNEL_WORK = "dd", "if=/dev/urandom", "of=/dev/null", "bs=1M", "count=60", "status=none"


def test_kernel_functions():
    listed = {line.split()[2] for line in Path("/proc/kallsyms").read_text().splitlines()}
    profile = Profile("--", *KERNEL_WORK, modes=["-k"])
    assert sum(row["self"] for row in profile.rows if row["function"] in listed) > profile.total / 2


def test_hidden_kernel_addresses(tmp_path):
    (tmp_path / "kallsyms").write_text("".join(f"{0:016x} T {name}\n" for name in ("_text", "f")))
    wrapper = tmp_path / "hidden"
    wrapper.write_text("#!/bin/sh\nexec unshare --mount sh -c "
                       f"'mount --bind {tmp_path}/kallsyms /proc/kallsyms; exec \"$@\"' - "
                       f"{BPFC2C} \"$@\"\n")
    wrapper.chmod(0o755)
    profile = Profile("--", *KERNEL_WORK, modes=["-k"], binary=wrapper)
    assert profile.share(function=None) == 1
    assert profile.messages.count("kptr_restrict") == 1
