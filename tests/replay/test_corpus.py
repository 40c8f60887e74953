"""Scoring the corpus fails when it should. Traces are put in each other's places to make it."""
import os
import shutil
import sys

import pytest

from harness import BUILD, ROOT, run

NAME = "globals/monitor/gcc-O2"
PLAIN = NAME.replace("/", "-")
TWIN = f"{PLAIN}-twin"


@pytest.mark.parametrize("plain, twin, known, line", [
    (PLAIN, TWIN, "", "ok"),
    (TWIN, TWIN, "", f"FAILED {NAME}: MISSED"),
    (TWIN, TWIN, "MISSED", f"known  {NAME}: MISSED"),
    (PLAIN, TWIN, "MISSED", f"FAILED {NAME}: found"),
    (PLAIN, PLAIN, "WRONG", f"FAILED {NAME}: WRONG"),
    (PLAIN, None, "ERROR", f"FAILED {NAME}: ERROR")])
def test_score(tmp_path, plain, twin, known, line):
    for source, place in ((plain, PLAIN), (twin, TWIN)):
        for suffix in (".trace", ".truth") if source else ():
            shutil.copy(ROOT / "tests/replay/corpus" / (source + suffix),
                        tmp_path / (place + suffix))
    (tmp_path / "known-misses.txt").write_text(known and f"{NAME}: {known}\n")
    result = run("-B", "-m", "replay.corpus", "score", NAME, "-v", "--build", BUILD,
                 "--corpus", tmp_path, binary=sys.executable, status=line.startswith("FAILED"),
                 env=os.environ | {"PYTHONPATH": str(ROOT / "tools")})
    assert result.stdout.startswith(line)
