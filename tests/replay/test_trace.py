"""A trace gives what the live run gave, and tells nothing of the machine that it came from."""
import socket
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, ROOT, compile_program, needs_root, needs_two_cpus, report, run

REPLAY = BUILD / "replay"
# Positions in enum evidence. Rounding the times can change the counts in BY_GAP.
SAMPLES = 0
REVISITS = -1
BY_GAP = {1, 2, 3, 4, 5, 14, REVISITS}
MAGIC = b"BPFC2C-TRACE-1\n"

pytestmark = [needs_root, needs_two_cpus]


def replay(*args, **options):
    return run(*args, binary=REPLAY, **options)


@pytest.fixture(scope="module")
def sharers(tmp_path_factory):
    return compile_program(ROOT / "tests/guest/programs/sharers.c",
                           tmp_path_factory.mktemp("programs") / "sharers",
                           "gcc -O2 -g -D_GNU_SOURCE")


def capture(folder, exact, *arguments):
    """The paths of a trace, of its run's own profile, and of the replayed one."""
    trace, live, replayed = (folder / name for name in ("trace", "live", "replayed"))
    replay("capture", *(["--exact"] if exact else []), trace, "-o", live, *arguments)
    assert replay("profile", trace, replayed).stderr == ""
    return trace, live, replayed


def counts(profile):
    """Each count that is not 0, by its row and position."""
    rows = (line.split(":") for line in replay("counts", profile).stdout.splitlines())
    return {(row, REVISITS if row.startswith("revisits") else position): int(count)
            for row, numbers in rows
            for position, count in enumerate(numbers.split()) if int(count)}


@pytest.mark.parametrize("pattern, exact, options", [
    ("false", True, []), ("table", True, ["-g"]), ("table", False, [])])
def test_replay_gives_the_live_counts(sharers, tmp_path, pattern, exact, options):
    """Two CPUs that count one line at the same instant race, so such a run gets another try."""
    for _ in range(4):
        _, *profiles = capture(tmp_path, exact, *options, "--", sharers, pattern, 700)
        live, replayed = map(counts, profiles)
        assert sum(count for (row, position), count in live.items()
                   if row.startswith("access") and position == SAMPLES) > 20
        differences = {key: (live.get(key, 0), replayed.get(key, 0)) for key in {*live, *replayed}
                       if live.get(key) != replayed.get(key) and (exact or key[1] not in BY_GAP)}
        if not differences:
            break
    assert not differences
    for position in BY_GAP:
        ours, theirs = (sum(count for key, count in each.items() if key[1] == position)
                        for each in (replayed, live))
        assert ours == pytest.approx(theirs, rel=0.05, abs=4)


def test_trace_has_the_names_but_not_the_machine(sharers, tmp_path):
    trace, *profiles = capture(tmp_path, False, "--", sharers, "true", 400)
    live, replayed = (report("--show-all", "-i", profile)["cachelines"][0] for profile in profiles)
    assert replayed["data"] == live["data"] and "table" in live["data"]
    assert replayed["verdict"] == live["verdict"]
    assert replayed["accesses"][0]["frames"][-1]["function"] == "work"
    text = subprocess.run(["zstd", "-dc"], input=trace.read_bytes().removeprefix(MAGIC),
                          capture_output=True, check=True).stdout
    assert b"\0/sharers.c\0" in text
    cgroup = Path("/proc/self/cgroup").read_text().split(":")[-1].strip()
    for private in (ROOT, sharers.parent, f"\0{socket.gethostname()}\0", f"{cgroup}/bpfc2c"):
        assert str(private).encode() not in text

    trace.write_bytes(trace.read_bytes()[:-9])
    assert "Capture it again" in replay("profile", trace, tmp_path / "out", status=1).stderr
