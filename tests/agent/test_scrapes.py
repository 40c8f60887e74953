"""/pprof?seconds=N."""
import collections
import contextlib
import re
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agents import DEMO, agent, eventually, request
from harness import BPFC2C_ASAN, needs_root, needs_two_cpus, run, started

pytestmark = needs_root

MAX_SCRAPES = 16


def samples(path, *more):
    """As pprof reads the files: the samples of each stack and set of labels."""
    text = subprocess.run(["go", "tool", "pprof", "-symbolize=none", "-traces", "-lines", path,
                           *more], check=True, capture_output=True, text=True).stdout
    found = collections.Counter()
    for trace in re.split(r"-+\+-+\n", text)[1:-1]:
        labels, count, stack = re.fullmatch(r"(.*?)^ +(\d+) {3}(.*)", trace, re.S | re.M).groups()
        found[labels, stack] += int(count)
    return found


def threads(served):
    with open(f"/proc/{served.process.pid}/status") as status:
        return int(re.search(r"Threads:\t(\d+)", status.read())[1])


@pytest.fixture
def idle():
    with started("sleep", 600) as target, agent(target, interval="1h",
                                                binary=BPFC2C_ASAN) as served:
        yield served
        if served.process.returncode is None:
            served.stop()


@needs_two_cpus
def test_each_scraper_gets_each_sample_once(tmp_path):
    """One comes back at once, as Parca does. Intervals close while the other is away, like Alloy.

    The demo starts once both wait, and the last scrapes begin after its last interval.
    """
    def scrape(name, pause):
        files, last = [], False
        while not last:
            last = ended
            status, body = request(served.port, "/pprof?seconds=1", headers={"User-Agent": name})
            assert status == 200, body
            files.append(tmp_path / f"{name}-{len(files)}")
            files[-1].write_bytes(body)
            time.sleep(0 if last else pause)
        return files

    history, ended = tmp_path / "history", False
    with (started("sh", "-c", 'read _; exec "$0" 600', DEMO, stdin=subprocess.PIPE) as target,
          agent(target, "-u", "--history", history, binary=BPFC2C_ASAN) as served,
          ThreadPoolExecutor() as pool):
        try:
            quiet = threads(served)
            scrapers = [pool.submit(scrape, "eager", 0), pool.submit(scrape, "late", 0.7)]
            eventually(lambda: threads(served) >= quiet + 2 or scrapers[0].done())
            target.stdin.close()
            served.wait_for_reports(7)
            target.send_signal(signal.SIGSTOP)
            served.wait_for_reports(2)
        finally:
            ended = True
        scraped = [scraper.result() for scraper in scrapers]
        served.stop()

    intervals = []
    for saved in history.iterdir():
        intervals.append(tmp_path / saved.name)
        run("report", saved, "--format", "pprof", "-o", intervals[-1])
    wanted = samples(*intervals)
    assert any("send_packets" in stack and "traffic.sent" in labels for labels, stack in wanted)
    for files in scraped:
        assert len(files) >= 2 and samples(*files) == wanted


def test_no_interval_gives_an_empty_profile_after_the_wait(idle, tmp_path):
    start = time.monotonic()
    (tmp_path / "empty").write_bytes(idle.page("/pprof?seconds=1"))
    assert time.monotonic() - start >= 1
    assert not samples(tmp_path / "empty")
    assert request(idle.port, "/pprof")[0] == 503


def test_wrong_seconds_are_refused(idle):
    for value in "", "=", "=0", "=-1", "=1.5", "=1s", "=+1", "=1%00", "=3601", "=" + "9" * 30:
        assert request(idle.port, "/pprof?seconds" + value) == (
            400, b"seconds must be a whole number from 1 to 3600\n")


def test_waiting_requests_are_bounded_hold_up_nothing_and_are_answered_at_the_end(idle):
    def connect(text):
        link = stack.enter_context(socket.create_connection(("127.0.0.1", idle.port), 60))
        link.sendall(text)
        return link

    quiet = threads(idle)
    with contextlib.ExitStack() as stack:
        waiting = [connect(b"GET /pprof?seconds=3600 HTTP/1.0\r\n\r\n") for _ in range(MAX_SCRAPES)]
        eventually(lambda: threads(idle) == quiet + MAX_SCRAPES)
        status, body = request(idle.port, "/pprof?seconds=1")
        assert status == 503 and b"at most 16" in body

        # Idle connections push out only each other.
        for _ in range(100):
            connect(b"GET /metr")
        assert idle.metric("interval_seconds") == 3600

        waiting.pop().close()
        eventually(lambda: request(idle.port, "/pprof?seconds=1")[0] == 200)
        idle.stop()
        assert {link.recv(12) for link in waiting} == {b"HTTP/1.1 200"}
