"""Finding the files that a perf.data names."""
import os
import subprocess

import pytest

from harness import needs_root
from symbol_checks import Profile, build, build_id, shell

pytestmark = needs_root


@pytest.fixture(name="home")
def home_folder(tmp_path, monkeypatch):
    """Keeps perf's build-id cache apart from the user's."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PERF_BUILDID_DIR", raising=False)
    return tmp_path


def record(home, *arguments, event="cpu-clock:u"):
    subprocess.run(["perf", "record", "-q", "--no-bpf-event", "-e", event, "-o", home / "perf.data",
                    *arguments], check=True)
    return home / "perf.data"


def test_symfs_and_a_rebuilt_file(home):
    program = build(home / "program")
    data = record(home, "--no-buildid-cache", "--", program)
    Profile("-i", data).check_chain()

    shell(f"mkdir -p {home}/copy/{home}; mv {program} {home}/copy/{home}")
    build(program, name="wrong")
    profile = Profile("-i", data)
    profile.check_unnamed("program")
    assert profile.messages.count(str(program)) == 1 and "--symfs" in profile.messages
    Profile("-i", data, "--symfs", home / "copy").check_chain()


def test_build_id_cache(home):
    program = build(home / "program")
    data, digits = record(home, "--", program), build_id(program)
    assert (home / ".debug/.build-id" / digits[:2] / digits[2:]).exists()
    program.unlink()
    os.mkfifo(program)
    Profile("-i", data, timeout=20).check_chain()


def test_without_build_ids_a_rebuilt_file_is_not_trusted(home):
    program = build(home / "program")
    data = record(home, "--no-buildid", "--", program)
    Profile("-i", data).check_chain()
    build(home / "other", name="wrong").rename(program)
    Profile("-i", data).check_unnamed("program")


def test_kernel_of_this_host(home):
    data = record(home, "--no-buildid-cache", "--", "dd", "if=/dev/urandom", "of=/dev/null",
                  "bs=1M", "count=30", "status=none", event="cpu-clock:k")
    profile = Profile("-i", data, modes=())
    assert profile.share(dso="[kernel]") > 0.5 > profile.share(function=None)
