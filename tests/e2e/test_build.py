"""What `make` asks of a host. `make check-package` builds in bare Debian 12 and 13 roots."""
import os
import subprocess

import pytest

from harness import ROOT


def make(folder, *arguments, **variables):
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "WERROR")}
    return subprocess.run(["make", "-s", "-C", ROOT, f"BUILD={folder}", *arguments], text=True,
                          capture_output=True, env=environment | variables)


def refusal(folder, release, *arguments, **variables):
    """What is said to be missing, and the words of the command that would install it."""
    (folder / "os-release").write_text(release)
    result = make(folder, *arguments, f"{folder}/gen/ready", OS_RELEASE=str(folder / "os-release"),
                  **variables)
    assert result.returncode != 0 and "docs/install.md" in result.stderr
    listed = [line.strip() for line in result.stderr.splitlines() if line.startswith("  ")]
    return listed[:-1], listed[-1].split()


NO_TOOLS = [f"{name}=absent" for name in ("CC", "CLANG", "BPFTOOL", "PROTOC", "PKG_CONFIG")]


def test_a_bare_debian_is_told_of_every_package(tmp_path):
    _, command = refusal(tmp_path, "ID=debian\n", *NO_TOOLS)
    assert command[:3] == ["sudo", "apt-get", "install"]
    assert {"make", *command[3:]} == set((ROOT / "tools/packages/build.txt").read_text().split())


@pytest.mark.parametrize("release, installer", [("ID=ubuntu\nID_LIKE=debian\n", "apt-get"),
                                                ('ID="rocky"\nID_LIKE="rhel fedora"\n', "dnf")])
def test_the_manual_lists_the_packages_of_other_distributions(tmp_path, release, installer):
    _, command = refusal(tmp_path, release, *NO_TOOLS)
    manual = (ROOT / "docs/install.md").read_text()
    listed = manual.split(f"sudo {installer} install make ")[1].split("```")[0]
    listed = listed.replace("\\\n", "").replace("$(uname -r)", os.uname().release)
    assert command[1] == installer
    assert sorted(command[3:]) == sorted(listed.split())


def test_only_what_is_too_old_or_unusable_is_named(tmp_path):
    (tmp_path / "libbpf.pc").write_text("Name: libbpf\nDescription: old\nVersion: 0.5.0\n")
    (tmp_path / "Zydis").mkdir()
    (tmp_path / "Zydis/Zydis.h").write_text("int ZydisDecoderDecodeBuffer(void);\n")
    missing, command = refusal(tmp_path, "ID=fedora\n", f"CPPFLAGS=-I{tmp_path}",
                               PKG_CONFIG_PATH=str(tmp_path))
    assert missing == ["Zydis >= 4", "libbpf >= 1.1"]
    assert command == ["sudo", "dnf", "install", "zydis-devel", "libbpf-devel"]


@pytest.mark.parametrize("werror", [False, True])
def test_both_compilers_follow_pkg_config_and_stop_at_warnings_only_if_asked(tmp_path, werror):
    headers = tmp_path / "headers"
    headers.mkdir()
    (tmp_path / "libbpf.pc").write_text(
        f"Name: libbpf\nDescription: elsewhere\nVersion: 1.5.0\nCflags: -I{headers}\n")
    commands = make(tmp_path, "-n", f"{tmp_path}/obj/user/cli/main.o", *["WERROR=1"] * werror,
                    PKG_CONFIG_PATH=str(tmp_path)).stdout.splitlines()
    for source, flag in [("user/cli/main.c", "-I"), ("bpf/timer.bpf.c", "-idirafter ")]:
        command, = [line for line in commands if f"-c {source}" in line]
        assert f"{flag}{headers} " in command
        assert ("-Werror" in command) == werror
