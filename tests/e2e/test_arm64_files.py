"""arm64 binaries and recordings, read on whichever host this is."""
import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, PROGRAMS, ROOT, compile_program, report, run

sys.path.append(str(ROOT / "tools" / "bench"))
import perfwriter as perf  # noqa: E402

BASE, HEAP, STACK = 0xaaaa00000000, 0xffff00000000, 0xfffff0000000
BUILD_ID = b"\xab" * 20
LIBC = "/usr/aarch64-linux-gnu/lib/libc.so.6"
COMPILER = os.environ.get("ARM64_CC", "clang --target=aarch64-linux-gnu -fuse-ld=lld")
# As perf decodes a Neoverse's SPE records: a load from a peer's L2, and a store with no level.
LOAD_PEER, STORE = 0x2 | 0x22 << 5 | 1 << 39, 0x4 | 0x1 << 5
MEMORY = perf.Event("memory", perf.MEMORY, id=9)


class Program:
    def __init__(self, path):
        self.path = path
        self.listing = subprocess.check_output(
            ["aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", path], text=True)

    def at(self, function, instruction=""):
        """The address of the function's last instruction that matches."""
        body = re.search(rf"<{function}>:\n(.*?)(\n\n|\Z)", self.listing, re.S)[1]
        return BASE + int(re.findall(rf"(\w+):\t{instruction}", body)[-1], 16)

    def recording(self, folder, events, samples):
        segments = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", subprocess.check_output(
            ["readelf", "-lW", self.path], text=True))
        offset, address, size = (int(each, 16) for each in segments[0])
        path = folder / "perf.data"
        path.write_bytes(perf.file_form(
            events, [events[0].mmap(BASE + address, size, str(self.path), offset=offset),
                     events[0].mmap(HEAP, 1 << 20, "[heap]", code=False), *samples],
            {2: perf.build_id(str(self.path), BUILD_ID), 6: perf.sized("aarch64")}))
        return path


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    libgcc = max(Path("/usr/lib/gcc-cross/aarch64-linux-gnu").glob("*/libgcc.a"))
    return Program(compile_program(
        "arm64.c", tmp_path_factory.mktemp("arm64") / "libarm.so", COMPILER, "-O2", "-g", "-fPIC",
        "-shared", "-nostdlib", "-moutline-atomics", "-mbranch-protection=standard", "-w",
        "-fasynchronous-unwind-tables", "-Wl,-Bsymbolic-functions,--eh-frame-hdr",
        f"-Wl,--build-id=0x{BUILD_ID.hex()}", libgcc))


def fight(first, second, events=(MEMORY,), tag=0):
    """Two threads use the fields at 24 and 32 of one line."""
    return [event.sample(ip, 1_000_000 + (2 * turn + cpu) * 100_000, 100, 101 + cpu, cpu,
                         address=HEAP + 24 + 8 * cpu | tag * cpu << 56,
                         source=STORE if cpu else LOAD_PEER)
            for turn in range(100) for cpu, ip in enumerate((first, second)) for event in events]


def test_the_decoder_agrees_with_objdump():
    result = subprocess.run([ROOT / "tools/decoder/check_arm64.py", BUILD / "describe_arm64", LIBC,
                             "--random", "20000"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert re.search(r"libc.so.6: \d{5,} instructions, \d{5,} accesses, 0 unknown", result.stdout)


def test_fields_are_named_through_pairs_and_outline_atomics(program, tmp_path):
    """The timer engine counts an outline atomic on its call, as these samples do."""
    path = program.recording(tmp_path, [MEMORY], fight(
        program.at("count_hit", "bl"), program.at("count_miss", r"str\t.*#32"), tag=0x5a))
    saved = tmp_path / "saved.data"
    run("record", "-i", path, "-o", saved)
    source = (PROGRAMS / "arm64.c").read_text()
    for recording in (path, saved):
        line, = report("-i", recording)["cachelines"]
        assert (line["verdict"], line["samples"], line["cost"]) == ("false-sharing", 200, None)
        assert "architecture" in line["cost_reason"]
        hit, miss = sorted(line["accesses"], key=lambda access: access["offset"])
        assert (hit["symbol"], hit["size"], hit["kind"]) == ("count_hit", 8, "rmw")
        assert hit["frames"][0]["line"] == source[:source.index("the atomic")].count("\n") + 1
        assert hit["data"].endswith(".hits") and miss["data"].endswith(".misses")


def test_an_spe_record_counts_once_however_it_was_decoded(program, tmp_path):
    events = [dataclasses.replace(MEMORY, name=name, id=7 + index)
              for index, name in enumerate(("l1d-access", "tlb-access", "memory"))]
    ip = program.at("count_miss", r"str\t.*#32")
    result = report("-i", program.recording(tmp_path, events, fight(ip, ip, events)))
    assert (result["totals"]["peer_local"], result["totals"]["stores"]) == (100, 100)
    assert [line["samples"] for line in result["cachelines"]] == [200]


def test_an_undecoded_spe_trace_names_its_command(program, tmp_path):
    trace = perf.record(71, perf.words(8, 0, 0, 0, 0)) + bytes(8)
    path = program.recording(tmp_path, [MEMORY], [trace])
    message = " ".join(run("-i", path, status=1).stderr.split())
    assert "perf inject --itrace=M -i FILE -o NEW" in message


def test_annotation_has_atomics_and_stubs(program, tmp_path):
    helper = "__aarch64_ldadd8_acq_rel"
    path = program.recording(tmp_path, [MEMORY], fight(
        program.at(helper, "ldaddal"), program.at("count_miss", r"str\t.*#32")))
    assert "ldaddal x0, x0, [x1]" in run("annotate", "-i", path, helper).stdout
    text = run("annotate", "-i", path, "count_miss").stdout
    assert "elsewhere@plt" in text and "paciasp" in text


class CopiedStacks(perf.Event):
    """As from `perf record --call-graph dwarf`, with x29, x30, sp and pc."""

    def attr(self):
        attr = bytearray(super().attr())
        attr[42] |= 1 << 6  # exclude_callchain_user
        attr[80:88] = perf.words(0b1111 << 29)
        return bytes(attr)

    def copy(self, ip, link, frame, stack):
        return perf.record(9, perf.words(
            ip, 100 | 100 << 32, 1, self.id, 0, 1, 0, 2, frame, link, STACK, ip,
            8 * len(stack), *stack, 8 * len(stack)), perf.MISC_USER)


def test_copied_stacks_are_unwound_through_signed_addresses(program, tmp_path):
    """A leaf's caller is in x30. The next is in a frame, and has a signature."""
    event = CopiedStacks(fields=perf.BASIC | perf.CALLCHAIN | perf.REGS_USER | perf.STACK_USER)
    signed = program.at("outer", "bl.*count_miss") + 4 | 0x5a << 48
    sample = event.copy(program.at("__aarch64_ldadd8_acq_rel", "ldaddal"),
                        program.at("count_hit", "bl") + 4, STACK, [STACK + 16, signed, 0, 0])
    folded = run("profile", "-i", program.recording(tmp_path, [event], [sample]),
                 "--format", "folded").stdout
    assert "outer;count_hit;__aarch64_ldadd8_acq_rel " in folded
