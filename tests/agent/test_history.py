"""The agent's folder of saved intervals."""
import errno
import os
import random
import signal
import subprocess
import tempfile
import time

import pytest

from agents import PLANTED, agent, demo, eventually
from harness import needs_root, needs_two_cpus, report, run, started, user_lines

pytestmark = [needs_root, needs_two_cpus]


def saved(folder):
    return sorted(folder.glob("bpfc2c-*.data"))


def assert_all_open(folder):
    """Among several, report would skip a damaged file with a warning."""
    assert "skip" not in run("report", folder).stderr
    merged = report(folder, view="report")
    assert merged["samples"]["total"] == sum(
        report(path, view="report")["samples"]["total"] for path in saved(folder))
    assert user_lines(merged)[0]["data"] == "traffic"


def test_kill_9_at_any_moment_leaves_only_whole_intervals(tmp_path):
    moments = random.Random(8)
    with demo() as target:
        for _ in range(12):
            finished = len(saved(tmp_path))
            # With so short an interval, the agent is nearly always making a report.
            with agent(target, "--history", tmp_path, interval="20ms") as served:
                served.wait_for_reports()
                finished += served.metric("reports_total")
                time.sleep(moments.uniform(0, 0.05))
            assert len(saved(tmp_path)) >= finished
        with agent(target, "--history", tmp_path) as served:
            eventually(lambda: served.metric(PLANTED))
            served.stop()
    assert sorted(tmp_path.iterdir()) == saved(tmp_path)
    assert {path.stat().st_mode & 0o777 for path in saved(tmp_path)} == {0o600}
    assert_all_open(tmp_path)


@pytest.fixture
def small_disk(tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "history", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(path):
    with pytest.raises(OSError) as full, path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    assert full.value.errno == errno.ENOSPC


def test_full_disk_is_said_once_and_saving_resumes(small_disk):
    folder = small_disk / "history"
    with demo() as target, agent(target, "--history", folder) as served:
        eventually(lambda: served.metric(PLANTED))
        served.wait_for_reports(2)
        fill(small_disk / "filler")
        eventually(lambda: served.metric("history_failures_total") >= 2)
        kept = saved(folder)
        assert len(kept) >= 2 and served.page("/healthz") == b"ok\n"
        assert_all_open(folder)
        (small_disk / "filler").unlink()
        eventually(lambda: len(saved(folder)) > len(kept))
        messages = served.stop()
    assert messages.count("No space left") == messages.count("being saved again") == 1
    assert set(kept) < set(saved(folder))
    assert_all_open(folder)


@pytest.mark.parametrize("bound, most", [("--history-size=16K", 4), ("--history-age=1s", 11)])
def test_oldest_go_first_and_other_files_stay(tmp_path, bound, most):
    others = [tmp_path / name for name in ("notes.txt", "bpfc2c.data", "bpfc2c-mine.data.old")]
    old = tmp_path / "bpfc2c-20200101T000000.000Z.data"
    for path in *others, old:
        path.write_text("text")
    with demo() as target, agent(target, "--history", tmp_path, bound, interval="100ms") as served:
        served.wait_for_reports(most + 4)
        served.stop()
    assert 1 < len(saved(tmp_path)) <= most and not old.exists()
    assert all(path.read_text() == "text" for path in others)


def test_folder_that_cannot_be_made_starts_nothing(tmp_path):
    (tmp_path / "file").touch()
    result = run("agent", "--listen", "0", "--history", tmp_path / "file" / "history", "--",
                 "touch", tmp_path / "ran", status=1)
    assert "cannot keep a history" in result.stderr and not (tmp_path / "ran").exists()


def test_two_agents_never_share_a_history(tmp_path):
    folder = tmp_path / "history"
    with started("sleep", 600) as target, agent(target, "--history", folder) as served:
        for _ in "first", "made again":
            served.wait_for_reports(2)
            result = run("agent", "--listen", "0", "--history", folder, "--", "touch",
                         tmp_path / "ran", status=1)
            assert "another agent is using it" in result.stderr and not (tmp_path / "ran").exists()
            folder.rename(tempfile.mkdtemp(dir=tmp_path))


def test_agent_leaves_a_folder_that_another_has_taken_in_its_place(tmp_path):
    folder = tmp_path / "history"
    with started("sleep", 600) as target, agent(target, "--history", folder) as first:
        first.process.send_signal(signal.SIGSTOP)
        os.waitpid(first.process.pid, os.WUNTRACED)
        folder.rename(tmp_path / "moved")
        with agent(target, "--history", folder, interval="1h"):
            first.process.send_signal(signal.SIGCONT)
            eventually(lambda: first.metric("history_failures_total") >= 2)
            assert not saved(folder)
        eventually(lambda: saved(folder))
        assert first.stop().count("another agent is using it") == 1


def test_history_stays_the_agents_under_sudo(tmp_path):
    run("agent", "--listen", "0", "--history", tmp_path / "history", "--", "true",
        env=dict(os.environ, SUDO_UID="4001", SUDO_GID="4001"))
    assert [path.stat().st_uid for path in tmp_path.rglob("*")] == [0, 0]
