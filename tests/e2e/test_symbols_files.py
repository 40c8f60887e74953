"""Code names from files as compilers, linkers and packagers make them."""
import os
import re
import resource

import pytest

from harness import any_load, compile_program, needs_root, run
from symbol_checks import (SOURCES, Profile, build, build_id, build_library, marked, shell,
                           split_debug)

pytestmark = [needs_root, any_load]


@pytest.mark.parametrize("compiler", [
    "gcc -O2 -gdwarf-4",
    "gcc -O2 -gdwarf-5 -no-pie",
    "gcc -O2 -g -flto",
    "gcc -O2 -g -gz -static",
    "gcc -O2 -g -Wl,--compress-debug-sections=zstd",
    "gcc -O2 -g -fuse-ld=mold",
    "clang -O2 -gdwarf-4",
    "clang -O2 -gdwarf-5 -fuse-ld=lld",
    "clang -O2 -g -flto -fuse-ld=lld",
])
def test_toolchain(tmp_path, compiler):
    profile = Profile("--", build(tmp_path / "program", compiler))
    profile.check_chain()
    assert "program" not in profile.messages


def test_clang_unit_that_gcc_aranges_leave_out(tmp_path):
    compile_program("symbols/work.c", tmp_path / "work.o", "clang -O2 -g -c")
    program = compile_program("symbols/main.c", tmp_path / "program", "gcc -g", tmp_path / "work.o")
    assert shell(f"readelf --debug-dump=aranges {program}").count("Offset into") == 1
    Profile("--", program).check_chain()


@pytest.mark.parametrize("linker", ["-Wl,-Ttext-segment=0x7000000",
                                    "-fuse-ld=lld -Wl,--image-base=0x7000000"])
def test_library_linked_at_a_base(tmp_path, linker):
    library = build_library(tmp_path / "libwork.so", f"gcc -O2 -g {linker}")
    program = compile_program("symbols/main.c", tmp_path / "program", "gcc", library)
    Profile("--", program).check_chain(dso="libwork.so")


@pytest.mark.parametrize("place, flags", [("program.debug", ""), (".debug/program", ""),
                                          ("program.debug", "-Wl,--build-id=none")])
def test_debug_link(tmp_path, place, flags):
    program = build(tmp_path / "program", f"gcc -O2 -g {flags}")
    split_debug(program, tmp_path / place)
    Profile("--", program).check_chain()


@pytest.mark.parametrize("flags", ["", "-Wl,--build-id=none"])
def test_debug_file_of_another_build_is_named_once(tmp_path, flags):
    program = build(tmp_path / "program", f"gcc -O2 -g {flags}")
    split_debug(program, tmp_path / "program.debug")
    other = build(tmp_path / "other", f"gcc -O2 -g {flags}", "wrong")
    split_debug(other, tmp_path / "program.debug")
    Profile("--", program).check_unnamed("program")
    result = run("profile", "-u", "--interval", "30ms", "--", program)
    assert result.stderr.count("program.debug") == 1


@pytest.mark.parametrize("make", ["mkfifo {}", "ln -s /dev/zero {}"])
def test_debug_link_to_no_regular_file(tmp_path, make):
    program = build(tmp_path / "program")
    split_debug(program, tmp_path / "program.debug")
    (tmp_path / "program.debug").unlink()
    shell(make.format(tmp_path / "program.debug"))
    Profile("--", program, timeout=20).check_unnamed("program")


def test_dwz(tmp_path):
    program, twin = build(tmp_path / "program"), build(tmp_path / "twin", name="twin")
    shell(f"dwz -m {tmp_path}/common.debug {program} {twin}")
    Profile("--", program).check_chain()

    (tmp_path / "common.debug").unlink()
    profile = Profile("--", program)
    assert profile.messages.count("common.debug") == 1
    assert profile.share(function="work") >= 0.7

    shell(f"objcopy --strip-debug --keep-section=.gnu_debugaltlink {program}")
    assert "common.debug" not in Profile("--", program).messages


@pytest.mark.parametrize("compiler", ["gcc -gdwarf-4", "gcc -gdwarf-5", "clang -gdwarf-5"])
def test_split_dwarf_that_only_the_target_may_read(tmp_path, compiler):
    tmp_path.chmod(0o700)
    shell(f"{compiler} -O2 -gsplit-dwarf -c {SOURCES}/work.c {SOURCES}/main.c;"
          "gcc work.o main.o -o program", cwd=tmp_path)
    Profile("--", tmp_path / "program").check_chain()

    (tmp_path / "work.dwo").unlink()
    os.mkfifo(tmp_path / "work.dwo")
    profile = Profile("--", tmp_path / "program", timeout=20)
    assert profile.messages.count("work.dwo") == 1
    assert profile.share(function="work", line=marked("spin.h", "HOT")[1]) >= 0.7


def test_split_dwarf_with_relative_paths(tmp_path):
    shell(f"mkdir objects; for name in work main; do gcc -O2 -g -gsplit-dwarf -c "
          f"-fdebug-prefix-map={tmp_path}=. {SOURCES}/$name.c -o objects/$name.o; done;"
          "gcc objects/*.o -o program", cwd=tmp_path)
    Profile("--", tmp_path / "program").check_chain()


def test_embedded_symbols(tmp_path):
    program = build(tmp_path / "program", "gcc -O2")
    shell("objcopy --only-keep-debug program mini; objcopy -S --keep-symbol=work mini; xz mini;"
          "strip program; objcopy --add-section .gnu_debugdata=mini.xz program", cwd=tmp_path)
    Profile("--", program).check_symbol_only()


def test_stripped_code_shows_the_address_in_its_file(tmp_path):
    library = build_library(tmp_path / "libwork.so", "gcc -O2 -Wl,-Ttext-segment=0x7000000")
    start, size = (int(number, 16) for number in
                   re.search(r"(\w+) (\w+) t work", shell(f"nm -S {library}")).groups())
    shell(f"strip {library}")
    program = compile_program("symbols/main.c", tmp_path / "program", "gcc", library)
    Profile("--", program).check_unnamed("libwork.so")
    shown = re.search(r"libwork\.so\+0x(\w+)", run("profile", "-u", "--", program).stdout)
    assert start <= int(shown[1], 16) < start + size


def test_sized_symbols_win_over_labels(tmp_path):
    profile = Profile("--", compile_program("symbols/labels.c", tmp_path / "program", "gcc -O2"))
    assert profile.share(function="sized") > 0.2 and profile.share(function="unsized") > 0.2
    assert profile.share(function="inside") == profile.share(function="before") == 0


def test_discarded_function_lends_no_lines(tmp_path):
    body = "".join(f"*p = {i};\n" for i in range(2000))
    (tmp_path / "both.c").write_text(f'#include "{SOURCES}/work.c"\n'
                                     f"void unused(volatile int *p) {{\n{body}}}\n")
    program = compile_program(tmp_path / "both.c", tmp_path / "program",
                              "gcc -O2 -g -ffunction-sections -Wl,--gc-sections",
                              SOURCES / "main.c")
    profile = Profile("--", program)
    assert profile.share(function="count") >= 0.7
    assert profile.share(file=str(tmp_path / "both.c")) == 0


def test_damaged_debug_information_leaves_symbols(tmp_path):
    program = build(tmp_path / "program")
    (tmp_path / "noise").write_bytes(bytes(range(256)) * 16)
    shell(f"objcopy --update-section .debug_info={tmp_path}/noise {program}")
    Profile("--", program).check_symbol_only()


def test_huge_debug_information_costs_only_its_own_lines(tmp_path):
    huge, plain = (build(tmp_path / name, name=name) for name in ("huge", "plain"))
    shell("truncate -s 150M zeros; objcopy --add-section .debug_str_offsets=zeros huge;"
          "objcopy --compress-debug-sections=zstd huge", cwd=tmp_path)
    limit = 100 << 20
    profile = Profile("--", huge, plain,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)))
    profile.check_chain("plain", least=0.25)
    assert profile.share(function="huge", line=None) >= 0.25
    assert profile.messages.count("memory limit") == 1 and str(huge) in profile.messages


def test_debuginfod_only_when_turned_on(tmp_path):
    program = build(tmp_path / "program")
    split_debug(program, tmp_path / "server/buildid" / build_id(program) / "debuginfo", link=False)
    env = dict(os.environ, DEBUGINFOD_URLS=f"file://{tmp_path}/server",
               DEBUGINFOD_CACHE_PATH=str(tmp_path / "cache"))
    Profile("--", program, env=env).check_unnamed("program")
    assert not (tmp_path / "cache").exists()
    Profile("--debuginfod", "--", program, env=env).check_chain()


def check_own_line(profile, function, source, library):
    """The library's atomic gets the samples, and the user's line is its caller."""
    file, line = marked(source, "HOT")
    assert profile.share(function=function, file=file, line=line) >= 0.5, profile.rows
    assert library in max(profile.rows, key=lambda row: row["self"])["file"]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx_templates(tmp_path, compiler):
    program = compile_program("symbols/templates.cc", tmp_path / "program", f"{compiler} -O2 -g")
    check_own_line(Profile("--", program), "shop::till<long>::ring(int)", "templates.cc", "atomic")


@pytest.mark.parametrize("mangling", ["", "-C symbol-mangling-version=v0"])
def test_rust(tmp_path, mangling):
    shell(f"/usr/bin/rustc -O -g {mangling} {SOURCES}/till.rs -o {tmp_path}/program")
    check_own_line(Profile("--", tmp_path / "program"), "till::shop::ring", "till.rs", "atomic.rs")


@pytest.mark.parametrize("flags", ["", "-s -w"])
def test_go(tmp_path, tmp_path_factory, flags):
    shell(f"go build -ldflags='{flags}' -o {tmp_path}/program {SOURCES}/till.go",
          env=dict(os.environ, GOCACHE=str(tmp_path_factory.getbasetemp() / "go")))
    file, line = marked("till.go", "HOT")
    profile = Profile("--", tmp_path / "program")
    assert profile.share(function="main.(*till).ring", file=file, line=line) >= 0.7, profile.rows
