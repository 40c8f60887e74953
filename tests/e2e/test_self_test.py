"""`doctor --self-test`, live. What is asserted holds however busy the host is."""
import json
import os
import signal
import time
from pathlib import Path

from harness import BPFC2C, any_load, needs_root, run, started

EXPECTED = {"adjacent-atomics": "false-sharing", "adjacent-stores": "false-sharing",
            "one-counter": "true-sharing", "padded-atomics": "none", "single-thread": "none"}
STATUS = {"right": 0, "inconclusive": 1, "wrong": 3}


@needs_root
def test_each_workload_is_sampled_and_scored():
    result = run("doctor", "--self-test", "--format", "json", status=None)
    card = json.loads(result.stdout)
    assert result.returncode == STATUS[card["result"]]
    assert card["kernel"] == os.uname().release and "family" in card["processor"]

    timer = [trial for trial in card["trials"] if trial["engine"] == "timer"]
    assert {trial["workload"]: trial["expected"] for trial in timer} == EXPECTED
    for trial in timer:
        if trial["result"] == "inconclusive":
            assert trial["reason"] and card["result"] != "right"
        else:
            assert trial["samples"] > 0
    # The accuracy of each verdict is for other suites. A broken command misses all three.
    assert any(trial["result"] != "wrong" for trial in timer if trial["expected"] != "none")


@needs_root
@any_load
def test_an_interrupt_leaves_nothing(tmp_path):
    with started(BPFC2C, "doctor", "--self-test", "-o", tmp_path / "table",
                 preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        while not (pids := children.read_text().split()):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    assert not Path("/proc", pids[0]).exists() and not list(tmp_path.iterdir())
