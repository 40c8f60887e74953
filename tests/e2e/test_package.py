"""What `make install` and `make deb` deliver. `make check-package` tries them in a clean root."""
import os
import re
import subprocess

import pytest

from harness import BUILD, ROOT, run

COMMANDS = ["", "record", "report", "branches", "profile", "annotate", "top", "agent", "diff",
            "doctor"]


def output_of(*command, **options):
    return subprocess.check_output(list(map(str, command)), text=True, stderr=subprocess.STDOUT,
                                   **options)


def make(*arguments):
    output_of("make", "-s", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments)


def options_in_help(command):
    found = re.findall(r"^  (?:(-\w), | {4})(--[\w-]+)", run("help", *command.split()).stdout, re.M)
    return {option for pair in found for option in pair if option}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


def completions(prefix, line, **options):
    script = '''. "$1"; shift; COMP_WORDS=(bpfc2c "$@"); COMP_CWORD=$#
                _bpfc2c; printf "%s\\n" "${COMPREPLY[@]}"'''
    return set(output_of("bash", "-c", script, "bash",
                         prefix / "share/bash-completion/completions/bpfc2c", *line.split(" "),
                         **options).split())


def test_manual_page_has_every_option_and_no_warning(prefix):
    page = output_of("man", "--warnings", "-l", prefix / "share/man/man1/bpfc2c.1",
                     env={"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8"})
    assert page.startswith("BPFC2C(1)")
    assert "The letter means this only for: report, diff." in page
    listed = set(re.findall(r"(?<![\w-])--?\w[\w-]*", page))
    for command in COMMANDS:
        assert f"bpfc2c {command}" in page
        assert options_in_help(command) <= listed


def test_reference_page_has_every_option():
    listed = set(re.findall(r"(?<![\w-])--?\w[\w-]*", (ROOT / "docs/command-line.md").read_text()))
    assert set().union(*map(options_in_help, COMMANDS)) - listed == set()


@pytest.mark.parametrize("command", COMMANDS)
def test_completion_offers_the_options_of_each_command(prefix, command):
    assert completions(prefix, f"{command} -".strip()) == options_in_help(command) != set()


def test_completion_offers_commands_and_values(prefix):
    assert completions(prefix, "") == set(COMMANDS[1:])
    assert completions(prefix, "--format j") == {"json"}
    assert completions(prefix, "diff --format ") == {"text", "json"}
    assert completions(prefix, "--engine = t") == {"timer"}
    assert completions(prefix, "diff --fail-on mixed,f") == {"mixed,false-sharing"}
    assert completions(prefix, "agent --allow-user root,nobod") == {"root,nobody"}
    assert completions(prefix, "report -k sh", cwd=prefix) == {"share"}
    assert completions(prefix, "report -- sh", cwd=prefix) == {"share"}
    assert completions(prefix, "record bin/b", cwd=prefix) == {"bin/bpfc2c"}


def test_unit_is_valid(prefix):
    unit = prefix / "lib/systemd/system/bpfc2c.service"
    assert f"ExecStart={prefix}/bin/bpfc2c agent" in unit.read_text()
    assert "bpfc2c" not in output_of("systemd-analyze", "verify", "--man=no", unit)


def test_uninstall_removes_what_was_staged(tmp_path):
    make("install", f"DESTDIR={tmp_path}", "PREFIX=/opt")
    assert output_of(tmp_path / "opt/bin/bpfc2c", "--version").startswith("bpfc2c ")
    assert "=/opt/bin/" in (tmp_path / "opt/lib/systemd/system/bpfc2c.service").read_text()
    assert (tmp_path / "opt/share/bpfc2c/grafana-dashboard.json").is_file()
    make("uninstall", f"DESTDIR={tmp_path}", "PREFIX=/opt")
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_package_needs_libraries_only_and_enables_nothing():
    make("deb")
    package = BUILD / f"bpfc2c_{run('--version').stdout.split()[1]}_amd64.deb"
    depends = {entry.split()[0] for entry in
               output_of("dpkg-deb", "--field", package, "Depends").split(",")}
    assert {"libbpf1", "libdw1", "libzydis4.0"} <= depends
    assert all("lib" in name and not name.endswith("-dev") for name in depends)
    contents = output_of("dpkg-deb", "--contents", package)
    assert "./usr/bin/bpfc2c" in contents and "bpfc2c.1.gz" in contents
    assert ".wants" not in contents
