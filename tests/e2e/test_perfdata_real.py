"""Recordings that perf made on real hardware, against what perf 6.12 says of them."""
import json
import random
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import BPFC2C_ASAN, RECORDINGS, needs_recordings, report

pytestmark = needs_recordings

FILES = sorted(path.name for path in RECORDINGS.glob("*.data"))
CUTS = 50


def view_of(name):
    return {"mem": "report", "lbr": "branches"}.get(name.split("-")[0], "profile")


def subset(found, wanted):
    return {key: found[key] for key in wanted}


@pytest.mark.parametrize("name", FILES)
def test_counts_equal_perfs(name):
    expected = json.loads((RECORDINGS / "expected.json").read_text()).get(name, {})
    more = ["--show-all"] if "cachelines" in expected else []
    result = report("-i", RECORDINGS / name, *more, view=view_of(name))
    samples = result["samples"]

    assert samples["total"] > 0
    assert 2 * samples["total"] == sum(samples.values())
    if "samples" in expected:
        assert samples["total"] == expected["samples"]
    if "totals" in expected:
        assert subset(result["totals"], expected["totals"]) == expected["totals"]
    if "cachelines" in expected:
        assert [subset(line, ("address", "hitm_local", "hitm_remote"))
                for line in result["cachelines"]] == expected["cachelines"]
    for found, wanted in zip(result.get("branches", []), expected.get("top_branches", [])):
        ends = {"from": found["from"]["ip"], "to": found["to"]["ip"]}
        assert subset({**found, **ends}, wanted) == wanted


def ends_of_records(pipe):
    at = 16
    while at < len(pipe):
        yield at
        at += struct.unpack_from("<H", pipe, at + 6)[0]


@pytest.mark.parametrize("name", FILES)
def test_a_cut_file_gives_a_message_and_no_crash(name, tmp_path):
    whole = (RECORDINGS / name).read_bytes()
    silent_cuts = set(ends_of_records(whole)) if "pipe" in name else set()

    def check(size):
        path = tmp_path / f"{size}.data"
        path.write_bytes(whole[:size])
        result = subprocess.run([BPFC2C_ASAN, view_of(name), "-i", path, "--symfs", tmp_path],
                                capture_output=True, text=True, timeout=120)
        path.unlink()
        assert result.returncode in (0, 1), (size, result.stderr)
        assert "Sanitizer" not in result.stderr and "runtime error" not in result.stderr, size
        assert "cut short" in result.stderr or size in silent_cuts, (size, result.stderr)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(check, random.Random(name).sample(range(1, len(whole)), CUTS)))
