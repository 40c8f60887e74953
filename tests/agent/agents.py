"""Agents that watch a process of the test's, and serve on a free port of loopback."""
import contextlib
import http.client
import re
import subprocess
import time

from harness import BPFC2C, BUILD, started

DEMO = BUILD / "demo" / "demo"
PLANTED = 'contended_samples_total{verdict="false-sharing",data="traffic.sent"'


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def request(port, path, method="GET", **options):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as link:
        link.request(method, path, **options)
        response = link.getresponse()
        return response.status, response.read()


class Agent:
    def __init__(self, process):
        self.process = process
        self.messages = process.stderr.readline()
        self.port = int(re.search(r"serving on http://\S+:(\d+)/", self.messages)[1])

    def page(self, path):
        status, body = request(self.port, path)
        assert status == 200, body
        return body

    def metric(self, start):
        """The sum of the series whose name and labels start so."""
        return sum(float(line.split()[-1]) for line in self.page("/metrics").decode().splitlines()
                   if line.startswith("bpfc2c_" + start))

    def wait_for_reports(self, count=1):
        wanted = self.metric("reports_total") + count
        eventually(lambda: self.metric("reports_total") >= wanted)

    def stop(self):
        """All that it said."""
        self.process.terminate()
        self.messages += self.process.stderr.read()
        assert self.process.wait() == 0, self.messages
        return self.messages


@contextlib.contextmanager
def demo(program=DEMO):
    with started(program, 600) as process:
        yield process


@contextlib.contextmanager
def agent(target, *args, binary=BPFC2C, interval="300ms", overhead=50):
    with started(binary, "agent", "-p", target.pid, "--listen", "0", "--interval", interval,
                 "--max-overhead", overhead, *args, stderr=subprocess.PIPE) as process:
        yield Agent(process)
