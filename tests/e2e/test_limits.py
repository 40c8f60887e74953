"""Past each limit of docs/limits.md, the answer is clear and takes little memory and CPU time."""
import dataclasses
import json
import os
import resource
import struct
import subprocess
import sys

import pytest

from harness import ROOT, compile_program, run

sys.path.append(str(ROOT / "tools" / "bench"))
import perfwriter as perf  # noqa: E402

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
MEMORY_CAP, CPU_CAP_SECONDS = 256 * MIB, 10
TEXT = 0x400000
CYCLES = perf.Event()
ZSTD_BLOCK = 128 * KIB


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP_SECONDS, CPU_CAP_SECONDS))


@pytest.fixture
def capped(tmp_path):
    """Runs a view on these bytes, which a hole extends to `size`. Gives its JSON and messages."""
    def read(data, view, *options, size=None, status=0):
        path = tmp_path / "input.data"
        path.write_bytes(data)
        os.truncate(path, size or len(data))
        result = run(view, "-i", path, "--format", "json", *options, status=status, preexec_fn=cap)
        assert "out of memory" not in result.stderr
        return json.loads(result.stdout or "null"), result.stderr
    return read


# Saved profiles, as docs/internals/profile-format.md lays them out.

def number(value):
    return bytes([value & 0x7f | 0x80]) + number(value >> 7) if value >= 0x80 else bytes([value])


def section(name, rows, body=b""):
    return name + b"\0" + number(len(number(rows) + body)) + number(rows) + body


def column(name, values):
    body = b"".join(map(number, values))
    return name + b"\0\0\0" + number(len(body)) + body


def saved(*sections, claimed_size=None):
    """One zstd frame of stored blocks."""
    content = section(b"info", 1) + b"".join(sections)
    starts = range(0, len(content), ZSTD_BLOCK)
    blocks = [(len(content[at:at + ZSTD_BLOCK]) << 3 | (at == starts[-1])).to_bytes(3, "little")
              + content[at:at + ZSTD_BLOCK] for at in starts]
    return b"".join([b"BPFC2C\r\n", perf.ints(1), b"\x28\xb5\x2f\xfd\xe0",
                     perf.words(claimed_size or len(content)), *blocks])


@pytest.mark.parametrize("data, message", [
    (saved(claimed_size=513 * MIB), "would unpack to 513 MiB, past the limit of 512 MiB"),
    (saved(section(b"cpus", 1 << 24)), "more rows than the limit of 16777216"),
    (saved(section(b"strings", 1, b"x" * (MIB + 1) + b"\0")), "past the limit of 1048576 bytes"),
    (saved(section(b"stacks", 1025, column(b"caller", range(1025)))), "deeper than the limit"),
    (saved(section(b"cpus", 1, column(b"number", [8192]))), "cpus.number is out of range"),
    (saved(section(b"cpus", 1, column(b"node", [1024]))), "cpus.node is out of range"),
], ids=["unpacked size", "rows", "string", "depth", "CPU", "node"])
def test_saved_profile_is_refused(capped, data, message):
    assert message in capped(data, "report", status=1)[1]


def test_saved_profile_with_an_endless_tail_is_not_read_to_its_end(capped):
    assert "more bytes follow" in capped(saved(), "report", size=64 * GIB, status=1)[1]


# perf.data

def test_unpacking_stops(capped):
    run_of_one_byte = (ZSTD_BLOCK << 3 | 2).to_bytes(3, "little") + b"\x7f"
    records = [CYCLES.sample(TEXT, 1), *perf.compressed(b""),
               *[perf.record(81, run_of_one_byte * 16000)] * 100]  # 200 GiB in all
    result, messages = capped(perf.pipe_form([CYCLES], records), "profile")
    assert "more than the limit of 2,000 times its size" in messages
    assert result["samples"]["total"] == 1


def test_long_branch_stack_is_skipped(capped):
    event = perf.Event(fields=perf.BASIC | perf.BRANCH_STACK)
    entry = perf.branch(TEXT + 8, TEXT)
    samples = [event.sample(TEXT, 1, branches=[entry] * 255),
               event.sample(TEXT, 2, branches=[entry] * 256),
               event.sample(TEXT, 3, branches=[entry], claimed_branches=1 << 40)]
    result, messages = capped(perf.file_form([event], samples), "branches")
    assert "past the limit of 255 entries" in messages
    assert (result["totals"]["branches"], result["bad_stacks"]) == (255, 2)


def test_long_call_chain_keeps_its_innermost_callers(capped):
    event = perf.Event(fields=perf.BASIC | perf.CALLCHAIN)
    chain = (perf.CONTEXT_USER, TEXT, *range(TEXT + 2, TEXT + 16000, 2))
    data = perf.file_form([event], [event.mmap(TEXT, MIB, "/bin/deep"),
                                    event.sample(TEXT, 1, chain=chain)])
    result, _ = capped(data, "profile", "-g", "none")
    assert {row["location"] for row in result["rows"]} == {
        "deep+0x0", *(f"deep+{2 * depth + 1:#x}" for depth in range(1024))}


def test_too_many_events(capped):
    more = [perf.record(64, dataclasses.replace(CYCLES, attr_size=64).attr())] * 65536
    result, messages = capped(perf.pipe_form([CYCLES], [CYCLES.sample(TEXT, 1), *more]), "profile")
    assert "past the limit" in messages
    assert result["samples"]["total"] == 1


def test_huge_list_of_events_is_not_loaded(capped):
    data = bytearray(perf.file_form([CYCLES], [CYCLES.sample(TEXT, 1)]))
    struct.pack_into("<Q", data, 32, 4 * GIB)  # the size of the attributes
    assert "list of events" in capped(data, "profile", size=8 * GIB, status=1)[1]


def test_huge_section_of_the_header_is_ignored(capped):
    data = bytearray(perf.file_form([CYCLES], [CYCLES.sample(TEXT, 1)]))
    start, size = struct.unpack_from("<QQ", data, 40)
    struct.pack_into("<Q", data, start + size + 8, 4 * GIB)  # the first feature: the host's name
    result, _ = capped(data, "profile", size=8 * GIB)
    assert (result["host"], result["samples"]["total"]) == (None, 1)


# Files that a recording leads to.

@pytest.mark.parametrize("size, function", [(KIB, "hot"), (GIB + 1, None)])
def test_jit_map(capped, size, function):
    pid = os.getpid()
    path = f"/tmp/perf-{pid}.map"
    data = perf.file_form([CYCLES], [CYCLES.mmap(TEXT, MIB, "//anon", pid),
                                     CYCLES.sample(TEXT, 1, pid)])
    with open(path, "x") as jit_map:
        try:
            print(f"{TEXT:x} 10 hot", file=jit_map, flush=True)
            jit_map.truncate(size)
            result, messages = capped(data, "profile")
        finally:
            os.unlink(path)
    assert result["rows"][0]["function"] == function
    assert ("past the limit of 1024 MiB" in messages) == (function is None)


def sampled_main(tmp_path, body):
    """A program's source, and a recording with one sample at the start of its main()."""
    source = tmp_path / "large.c"
    source.write_text(f"int main(void) {{ {body} }}\n")
    build_id = bytes(range(1, 21))
    program = compile_program(source, tmp_path / "large",
                              f"gcc -g -no-pie -Wl,--build-id=0x{build_id.hex()}")
    symbols = subprocess.check_output(["nm", program], text=True).splitlines()
    main, = (int(line.split()[0], 16) for line in symbols if line.endswith(" T main"))
    records = [CYCLES.mmap(TEXT, program.stat().st_size, str(program)), CYCLES.sample(main, 1)]
    return source, perf.file_form([CYCLES], records, {2: perf.build_id(str(program), build_id)})


def test_huge_function_is_not_annotated(capped, tmp_path):
    _, data = sampled_main(tmp_path, f'__asm__(".fill {2 * MIB}, 1, 0x90");')
    assert "more than 2 MiB of code" in capped(data, "annotate", status=1)[1]


def test_huge_source_file_leaves_the_disassembly(capped, tmp_path):
    source, data = sampled_main(tmp_path, "return 0;")

    def first_source_text():
        result, _ = capped(data, "annotate")
        return result["annotations"][0]["instructions"][0]["source"][0]["text"]

    assert "return 0" in first_source_text()
    os.truncate(source, 4 * GIB)
    assert first_source_text() is None
