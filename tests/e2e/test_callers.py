"""-g through libraries that have no frame pointers: live, and in the stacks that perf copied."""
import re
import subprocess
from collections import Counter

import pytest

from harness import (BPFC2C_ASAN, compile_program, needs_root, needs_two_cpus, report, run,
                     user_lines)

pytestmark = needs_root

NO_TABLES = "-fno-asynchronous-unwind-tables -fno-unwind-tables"
# Who may call each function of programs/callers.c, besides the C library.
CALLS = {"descend": {"main", "descend"}, "drain": {"main"}, "consumer": {"main"},
         "main": set(), "compare": set(), "producer": set()}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program("callers.c", tmp_path_factory.mktemp("callers") / "callers")


def stacks(*args):
    """Samples by stack, outermost function first."""
    output = run("profile", "-g", "--no-inline", "--format", "folded", *args).stdout
    return Counter({tuple(line.rsplit(" ", 1)[0].split(";")[1:]): int(line.split()[-1])
                    for line in output.splitlines()})


def share(counts, test):
    return sum(count for stack, count in counts.items() if test(stack)) / counts.total()


def assert_no_invented_caller(counts):
    for stack in counts:
        for caller, callee in zip(stack, stack[1:]):
            if callee in CALLS:
                assert caller in CALLS[callee] or (not CALLS[callee] and caller not in CALLS), stack


@needs_two_cpus
def test_both_callers_of_a_contended_mutex_are_named(program):
    lines = user_lines(report("-g", "--", program, "mutex", 2500))
    named = {node["function"] for line in lines for access in line["accesses"]
             if access["dso"].startswith("libc") for node in access["callers"]
             if not node["inlined"]}
    assert {"producer", "consumer"} <= named


@pytest.mark.parametrize("compiler", ["gcc -O2 -g", "clang -O2 -g -Wno-unknown-attributes",
                                      "gcc -O0 -static"])
def test_stacks_pass_through_the_c_library(compiler, tmp_path):
    program = compile_program("callers.c", tmp_path / "callers", compiler)
    counts = stacks("--", program, "sort", 600)
    assert_no_invented_caller(counts)
    sorting = Counter({stack: count for stack, count in counts.items() if "compare" in stack})
    assert share(sorting, lambda stack: "main" in stack) > 0.25
    assert all(stack.count("descend") == 4 for stack in sorting if "main" in stack)


def test_frame_pointers_serve_where_there_are_no_tables(tmp_path):
    program = compile_program("callers.c", tmp_path / "callers", f"gcc -O0 {NO_TABLES}")
    counts = stacks("--", program, "sort", 600)
    assert_no_invented_caller(counts)
    assert share(counts, lambda stack: stack.count("descend") == 4 and "main" in stack) > 0.25


def test_with_neither_the_stack_is_cut_and_counted(tmp_path):
    program = compile_program("callers.c", tmp_path / "callers", f"gcc -O2 {NO_TABLES}")
    saved = tmp_path / "saved"
    run("record", "--profile", "-g", "-o", saved, "--", program, "read", 300)
    assert_no_invented_caller(stacks("-i", saved))
    assert report("-i", saved, view="profile")["cut_stacks"] > 0


def test_code_with_more_rules_than_a_chunk_holds(tmp_path):
    names = [f"tiny{number}" for number in range(400)]
    source = tmp_path / "dense.c"
    source.write_text("".join(f"void {name}(void) {{}}\n" for name in names)
                      + f"void all(void) {{ {'(); '.join(names)}(); }}\n"
                      + "int main(void) { for (int i = 0; i < 200000; i++) all(); }\n")
    counts = stacks("-u", "--", compile_program(source, tmp_path / "dense", "gcc -O0"))
    tiny = Counter({stack: count for stack, count in counts.items() if stack[-1] in names})
    assert all(stack[-2:-1] in ((), ("all",)) for stack in tiny)
    assert share(tiny, lambda stack: stack[-3:-1] == ("main", "all")) > 0.25


def test_old_rules_make_room_for_new_ones(program):
    counts = stacks("-u", "-F", 5000, "--", program, "tour", 1000)
    assert_no_invented_caller(counts)
    sorting = Counter({stack: count for stack, count in counts.items() if "compare" in stack})
    assert share(sorting, lambda stack: "main" in stack) > 0.25


def test_kernel_stacks_continue_in_user_code(program):
    counts = stacks("--", program, "read", 600)
    assert_no_invented_caller(counts)
    assert share(counts, lambda stack: {"main", "drain", "do_syscall_64"} <= set(stack)) > 0.25


def test_max_stack_limits_what_is_recorded(program, tmp_path):
    saved = tmp_path / "saved"
    run("record", "--profile", "-g", "--max-stack", 3, "-o", saved, "--", program, "sort", 300)
    assert max(map(len, stacks("-i", saved))) == 3


def copied_stacks(folder, size, *command):
    subprocess.run(["perf", "record", "-q", "--no-bpf-event", "--no-buildid-cache", "-e",
                    "cpu-clock", "-c", "500000", "--call-graph", f"dwarf,{size}", "-o",
                    folder / "perf.data", "--", *map(str, command)], check=True)
    return folder / "perf.data"


@pytest.mark.parametrize("flags, least", [("-O2", 0.9), (f"-O0 {NO_TABLES}", 0.1)])
def test_copied_stacks_are_unwound(flags, least, tmp_path):
    """Without tables, a stack is cut wherever `compare` has no frame."""
    program = compile_program("callers.c", tmp_path / "callers", f"gcc {flags}")
    counts = stacks("-i", copied_stacks(tmp_path, 32768, program, "sort", 200))
    assert_no_invented_caller(counts)
    sorting = Counter({stack: count for stack, count in counts.items() if "compare" in stack})
    assert share(sorting, lambda stack: stack.count("descend") == 4 and "main" in stack) > least


def test_copied_stack_goes_on_from_the_kernels(program, tmp_path):
    counts = stacks("-i", copied_stacks(tmp_path, 4096, program, "read", 200))
    assert_no_invented_caller(counts)
    wanted = re.compile(";main;drain;.*(sys|vfs)_read")
    assert share(counts, lambda stack: wanted.search(";".join(stack))) > 0.5


def test_copy_that_is_too_short_is_counted(program, tmp_path):
    data = copied_stacks(tmp_path, 8192, program, "sort", 200)
    result = report("-g", "-i", data, view="profile", binary=BPFC2C_ASAN)
    assert result["cut_stacks"] > result["samples"]["total"] / 2
    assert "dwarf,65528" in str(result["caveats"])
    assert_no_invented_caller(stacks("-i", data))
