"""Finding the files that a perf.data names."""
import os
import subprocess
import sys

import pytest

from harness import BPFC2C, BPFC2C_ASAN, ROOT, any_load, compile_program, needs_root, report, run
from symbol_checks import SOURCES, Profile, build, build_id, shell

sys.path.append(str(ROOT / "tools" / "bench"))
import perfwriter as perf  # noqa: E402

pytestmark = [needs_root, any_load]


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


def test_without_build_ids_only_symfs_vouches_for_a_file_on_another_device(home):
    program = build(home / "app/program")
    data = record(home, "--no-buildid", "--", program)
    copy = build(home / "copy" / "program", name="vouched")
    script = f'mount -t tmpfs none {home}/app; cp {copy} {program}; exec "$@"'
    elsewhere = "--mount", "sh", "-ec", script, "sh", BPFC2C, "profile", "-i", data
    assert "vouched" not in run(*elsewhere, binary="unshare").stdout
    assert "vouched" in run(*elsewhere, "--symfs", "/", binary="unshare").stdout


def check_jit_line(profile):
    assert profile.share(function="hot loop", file="/app/loop.js", line=7) >= 0.7, profile.rows


def test_jitdump_of_the_same_run_gives_names_and_lines(home, monkeypatch):
    monkeypatch.chdir(home)
    program = compile_program("symbols/jitdump.c", home / "program")
    data = record(home, "--", program)
    dump, = home.glob("jit-*.dump")
    check_jit_line(Profile("-i", data, binary=BPFC2C_ASAN))

    shell(f"mkdir kept; mv {dump} kept; cp kept/* .")
    profile = Profile("-i", data)
    profile.check_unnamed("[jit]")
    assert profile.messages.count(str(dump)) == 1
    check_jit_line(Profile("-i", data, "--symfs", home / "kept"))
    check_jit_line(Profile("--", program))


@pytest.mark.parametrize("compiler, packer", [("gcc -gdwarf-4", "dwp"),
                                              ("clang -gdwarf-5", "llvm-dwp")])
def test_package_of_split_dwarf(home, compiler, packer):
    """The hot unit comes second, so none of its parts starts a section."""
    shell(f"{compiler} -O2 -gsplit-dwarf -c {SOURCES}/work.c {SOURCES}/main.c; mkdir kept;"
          f"gcc main.o work.o -o program; {packer} main.dwo work.dwo -o program.dwp;"
          f"{packer} main.dwo -o other.dwp; rm *.dwo", cwd=home)
    data = record(home, "--", home / "program")
    Profile("-i", data, binary=BPFC2C_ASAN).check_chain()

    shell("mv program.dwp kept; mv other.dwp program.dwp", cwd=home)
    profile = Profile("-i", data)
    assert "program.dwp" in profile.messages and not profile.share(function="spin")
    (home / "program.dwp").unlink()
    Profile("-i", data, "--symfs", home / "kept").check_chain()


def recording_of(home, program, path, function):
    """Samples at the start of a function of a program that is not position-independent."""
    event, text = perf.Event(), 0x400000
    address = int(shell(f"nm --synthetic {program} | grep ' {function}$'").split()[0], 16)
    records = [event.mmap(text, 1 << 20, str(path)),
               *(event.sample(address, time) for time in range(1, 31))]
    features = {2: perf.build_id(str(path), bytes.fromhex(build_id(program)))}
    (home / "made.data").write_bytes(perf.file_form([event], records, features))
    return home / "made.data"


def test_samples_in_a_stub_ask_for_no_debug_information(home):
    program = build(home / "program", "gcc -O2 -g -no-pie")
    profile = Profile("-i", recording_of(home, program, program, "puts@plt"))
    assert profile.share(function="puts@plt") == 1 and not profile.messages


@pytest.mark.parametrize("path, found", [("/deep/inside", True), ("/deep/absolute", True),
                                         ("/../outside", False), ("/link", False)])
def test_no_path_leads_out_of_symfs(home, path, found):
    program = build(home / "outside", "gcc -O2 -g -no-pie")
    shell("mkdir -p root/deep; cp outside root/deep/inside; ln -s /deep/inside root/deep/absolute;"
          "ln -s ../outside root/link", cwd=home)
    profile = Profile("-i", recording_of(home, program, path, "work"), "--symfs", home / "root")
    assert profile.share(function="work") == found


def test_code_of_another_machine_is_named_but_not_decoded(home):
    (home / "store.c").write_text("long counter;\nvoid store(long *p) { *p = 1; }\n"
                                  "int main(void) { store(&counter); }\n")
    program = compile_program(home / "store.c", home / "program", "gcc -O2 -g -no-pie")
    data = recording_of(home, program, program, "store")
    assert report("-i", data, view="annotate")["annotations"][0]["instructions"]
    with open(program, "r+b") as file:
        file.seek(18)  # e_machine
        file.write((243).to_bytes(2, "little"))  # EM_RISCV
    assert Profile("-i", data).share(function="store", line=2) == 1
    assert "not x86-64" in run("annotate", "-i", data, status=1).stderr


def test_kernel_of_this_host(home):
    data = record(home, "--no-buildid-cache", "--", "dd", "if=/dev/urandom", "of=/dev/null",
                  "bs=1M", "count=30", "status=none", event="cpu-clock:k")
    profile = Profile("-i", data, modes=())
    assert profile.share(dso="[kernel]") > 0.5 > profile.share(function=None)
