"""A perf.data whose frame pointers led the kernel astray."""
import sys

import pytest

from harness import ROOT, report, run

sys.path.append(str(ROOT / "tools" / "bench"))
import perfwriter as perf  # noqa: E402

LEAF, MIDDLE, OUTER, DATA = 0x400000, 0x500000, 0x600000, 0x700000
EVENT = perf.Event(fields=perf.BASIC | perf.CALLCHAIN)
NO_CODE = {"text": int.from_bytes(b"GET /ind", "little"), "data": DATA + 8,
           "kernel": 0xffffffff81000008}


def recording(folder, third):
    path = folder / "perf.data"
    path.write_bytes(perf.file_form([EVENT], [
        EVENT.mmap(LEAF, 0x1000, "/lib/leaf", inode=1),
        EVENT.mmap(MIDDLE, 0x1000, "/lib/middle", inode=2),
        EVENT.mmap(OUTER, 0x1000, "/lib/outer", inode=3),
        EVENT.mmap(DATA, 0x1000, "//anon", code=False),
        EVENT.sample(LEAF, 1, chain=(perf.CONTEXT_USER, LEAF, MIDDLE + 5, third, OUTER + 5))]))
    return path


@pytest.mark.parametrize("third", NO_CODE.values(), ids=NO_CODE)
def test_a_stack_is_cut_at_what_is_not_code(tmp_path, third):
    path = recording(tmp_path, third)
    result = report("-i", path, view="profile")
    assert {row["location"] for row in result["rows"]} == {"leaf+0x0", "middle+0x4"}
    assert result["cut_stacks"] == 1
    assert [(each["kind"], each["blind"]) for each in result["caveats"]] == [
        ("broken-stacks", False)]
    assert "without a frame pointer" in " ".join(run("profile", "-i", path).stdout.split())


def test_a_sound_stack_is_whole(tmp_path):
    result = report("-i", recording(tmp_path, OUTER + 9), view="profile")
    assert (len(result["rows"]), result["cut_stacks"], result["caveats"]) == (4, 0, [])
