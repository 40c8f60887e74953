"""Recordings from which an empty or a confident report would be wrong."""
import sys

from harness import ROOT, report, run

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
