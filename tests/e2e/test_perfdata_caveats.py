"""Recordings from which an empty or a confident report would be wrong."""
import subprocess
import sys

import pytest

from harness import ROOT, compile_program, report, run

sys.path.append(str(ROOT / "tools" / "bench"))
import perfwriter as perf  # noqa: E402

BASE, HEAP = 0x400000, 0x7f0000000000
LOADS = perf.Event("loads", perf.MEMORY, id=7, kind=4)
STORES = perf.Event("stores", perf.MEMORY, id=8, kind=4)
# From an L3, with the snoop result "peer", as Arm's SPE gives it.
LOAD_PEER = 0x2 | 0x42 << 5 | 1 << 39
GATE = ("--fail-on", "false-sharing")


def fight(source, ip=BASE):
    """Two threads load and store neighbouring words."""
    return [(STORES if turn % 2 else LOADS).sample(
        ip, 1_000_000 + (2 * turn + cpu) * 100_000, 100, 101 + cpu, cpu, address=HEAP + 8 * cpu,
        source=perf.STORE_L1 if turn % 2 else source) for turn in range(100) for cpu in (0, 1)]


def test_peer_hits_are_shown_by_default(tmp_path):
    path = tmp_path / "perf.data"
    path.write_bytes(perf.file_form([LOADS, STORES], fight(LOAD_PEER)))
    result = report("-i", path)
    assert (result["totals"]["peer_local"], result["totals"]["hitm_local"]) == (100, 0)
    assert result["percent_of"] == "peer hits"
    assert [line["verdict"] for line in result["cachelines"]] == ["false-sharing"]
    run("-i", path, *GATE, status=3)


def test_a_cut_file_passes_no_gate(tmp_path):
    path, saved = tmp_path / "perf.data", tmp_path / "saved.data"
    whole = perf.pipe_form([LOADS, STORES], fight(perf.LOAD_L1))
    path.write_bytes(whole)
    run("-i", path, *GATE)
    path.write_bytes(whole[:-10])
    run("record", "-i", path, "-o", saved, *GATE, status=1)
    assert "Only part of the recording" in run("-i", saved, *GATE, status=1).stderr


def test_a_skipped_file_is_a_caveat(tmp_path):
    (tmp_path / "a.data").write_bytes(b"not a profile")
    (tmp_path / "b.data").write_bytes(perf.pipe_form([LOADS, STORES], fight(perf.LOAD_L1)))
    assert [each["kind"] for each in report("-i", tmp_path)["caveats"]] == ["skipped-file"]


@pytest.mark.parametrize("architecture", ["x86_64", "s390x"])
def test_only_known_architectures_are_decoded(tmp_path, architecture):
    source, path, saved = tmp_path / "bump.c", tmp_path / "perf.data", tmp_path / "saved.data"
    source.write_text("void bump(long *p) { ++*p; }\nint main(void) { return 0; }\n")
    program = compile_program(source, tmp_path / "bump", "gcc -O2 -g -no-pie",
                              "-Wl,--build-id=0x" + "ab" * 20)
    symbols = subprocess.check_output(["nm", program], text=True).split()
    ip = int(symbols[symbols.index("bump") - 2], 16)
    path.write_bytes(perf.file_form(
        [LOADS, STORES], [LOADS.mmap(BASE, 0x2000, str(program)), *fight(perf.LOAD_HITM, ip)],
        {2: perf.build_id(str(program), b"\xab" * 20), 6: perf.sized(architecture)}))
    native = architecture == "x86_64"

    run("record", "-i", path, "-o", saved)
    for recording in (path, saved):
        line, = report("-i", recording)["cachelines"]
        assert line["samples"] == 200
        assert {(access["symbol"], access["size"]) for access in line["accesses"]} == {
            ("bump", 8 if native else None)}
        annotated = run("annotate", "-i", recording, "bump", status=0 if native else 1)
        assert native or architecture in annotated.stderr
