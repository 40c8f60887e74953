"""Run an agent for long over many short processes, and check that it stays small and cheap."""
import argparse
import contextlib
import http.client
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from soak.watch import Usage, cpu_seconds

MOST_MB = 40
# From the second quarter of the run to the last.
MOST_GROWTH_MB = 1
MOST_MORE_DESCRIPTORS = 2
BUDGET_PERCENT = 0.25
INTERVALS = 30
SHORTEST_INTERVAL = 20
UPGRADE_SECONDS = 5
POLL_SECONDS = 0.01
TRIAL_RATE = 2000
BUILD_ID = bytes.fromhex("50a4" * 10)


@contextlib.contextmanager
def own_cgroup() -> Iterator[Path]:
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    roots = [m[1] for m in mounts if m[2] == "cgroup" and "perf_event" in m[3].split(",")]
    roots += [m[1] for m in mounts if m[2] == "cgroup2"]
    folder = Path(roots[0]) / f"bpfc2c-soak-{os.getpid()}"
    folder.mkdir()
    try:
        yield folder
    finally:
        while (folder / "cgroup.procs").read_text():
            time.sleep(0.1)
        folder.rmdir()


def measure_sample_cost(bpfc2c: Path, spin: Path) -> float:
    """The seconds that one sample takes from a thread, as that thread sees it."""
    def percent_taken(*wrapper: object) -> float:
        command = list(map(str, [*wrapper, spin, 0.5, 1]))
        return float(subprocess.check_output(command, text=True).split()[-1])

    sampled = bpfc2c, "record", "-q", "-F", TRIAL_RATE, "-o", os.devnull, "--"
    cost = statistics.median(percent_taken(*sampled) - percent_taken() for _ in range(5))
    if cost <= 0:
        sys.exit("this host is too busy to measure what a sample costs")
    return cost / 100 / TRIAL_RATE


class Soak:
    def __init__(self, options: argparse.Namespace, stack: contextlib.ExitStack) -> None:
        self.options, self.stack = options, stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.cgroup = stack.enter_context(own_cgroup())
        self.interval = max(SHORTEST_INTERVAL, options.seconds / INTERVALS)
        self.load = Path(shutil.copy(options.load, self.folder / "load"))
        self.program = self.folder / "service"
        self.sample_cost = measure_sample_cost(options.bpfc2c, options.spin)
        self.upgrades = 0
        self.upgrade()
        self.agent = self.start(
            shutil.copy(options.bpfc2c, self.folder), "agent", "-G", self.cgroup, "--listen", "0",
            "--interval", self.interval, "--history", self.folder / "history",
            "--history-age", options.seconds * 0.75)
        assert self.agent.stdout
        greeting = self.agent.stdout.readline()
        port = re.search(r"http://127.0.0.1:(\d+)/", greeting)
        if not port:
            sys.exit(f"the agent did not start: {greeting}")
        self.port = int(port[1])
        self.began = time.monotonic()
        self.cpu_at_start = cpu_seconds(self.agent.pid)

    def start(self, *command: object) -> "subprocess.Popen[str]":
        process = self.stack.enter_context(subprocess.Popen(
            list(map(str, command)), text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT))
        self.stack.callback(process.terminate)
        return process

    def start_watched(self, *command: object) -> "subprocess.Popen[str]":
        return self.start("sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', self.cgroup,
                          *command)

    def upgrade(self) -> None:
        """Replace the program with one of another build-id, as a package manager would."""
        self.upgrades += 1
        new = self.folder / "new"
        new.write_bytes(self.load.read_bytes().replace(
            BUILD_ID, self.upgrades.to_bytes(len(BUILD_ID), "big")))
        new.chmod(0o755)
        new.replace(self.program)

    def fetch(self, path: str) -> str:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            if response.status != 200:
                sys.exit(f"{path} gave status {response.status}")
            return response.read().decode(errors="replace")

    def metric(self, pattern: str) -> float:
        """The sum of the series that match."""
        return sum(map(float, re.findall(rf"^bpfc2c_{pattern}.* (\S+)$", self.fetch("/metrics"),
                                         re.MULTILINE)))

    def watch_interval(self, number: int) -> Usage:
        """Until the middle of the interval after it, when the agent is at rest."""
        usage = Usage()
        while (elapsed := time.monotonic() - self.began) < (number + 0.5) * self.interval:
            usage.look_for_worker(self.agent.pid)
            if elapsed > self.upgrades * UPGRADE_SECONDS:
                self.upgrade()
                self.fetch("/metrics")
            time.sleep(POLL_SECONDS)
        usage.look_at_rest(self.agent.pid)
        for path in "/healthz", "/report.json", "/report.html", "/pprof":
            self.fetch(path)
        print(f"{elapsed:7.0f} {usage.resting:11.1f} {usage.distinct:12.1f} {usage.summed:11.1f} "
              f"{usage.descriptors:12} {self.metric('samples_total'):8.0f} "
              f"{cpu_seconds(self.agent.pid) - self.cpu_at_start:7.2f}", flush=True)
        return usage

    def check_overhead(self) -> bool:
        cpus = self.metric("cpus")
        own = cpu_seconds(self.agent.pid) - self.cpu_at_start
        interrupts = self.metric("samples_total") * self.sample_cost
        scale = 100 / cpus / (time.monotonic() - self.began)
        said = 100 * self.metric("cost_seconds") / cpus / self.metric("observed_seconds")
        sampled = self.metric("sampled_seconds") / self.metric("observed_seconds")
        return check(
            (own + interrupts) * scale <= BUDGET_PERCENT,
            f"overhead {(own + interrupts) * scale:.3f}% of each of {cpus:.0f} CPUs: "
            f"{own * scale:.3f}% CPU time by /proc, {interrupts * scale:.3f}% interrupts at "
            f"{self.sample_cost * 1e6:.1f} us each (the agent says {said:.3f}%, "
            f"sampling {sampled:.0%} of the time)")

    def check_planted(self) -> bool:
        counted = self.metric('contended_samples_total{verdict="false-sharing",data="planted')
        history = subprocess.run([self.folder / "bpfc2c", "report", self.folder / "history"],
                                 capture_output=True, text=True, check=True).stdout
        return check(counted > 0 and "planted.right" in history,
                     f"planted false sharing: {counted:.0f} samples in the metrics, "
                     f"{'found' if 'planted.right' in history else 'missing'} in the history")

    def run(self) -> bool:
        options = self.options
        count = round(options.seconds / self.interval)
        churn = self.start_watched(self.load, "churn", options.processes, options.seconds,
                                   self.program)
        print("seconds  resting MB  with worker  RSS summed  descriptors  samples   CPU s")
        usages = []
        for number in range(1, count + 1):
            if number == count // 2 + 1:
                self.start_watched(self.program, "share", options.planted_seconds)
            usages.append(self.watch_interval(number))
        ran = int(churn.communicate()[0])
        results = [check(ran == options.processes,
                         f"{ran} short processes, of {self.upgrades} builds"),
                   *check_usage(usages), self.check_overhead(), self.check_planted()]
        self.agent.terminate()
        print(self.agent.communicate()[0], end="")
        return check(self.agent.returncode == 0, "the agent ends cleanly") and all(results)


def check(passed: bool, text: str) -> bool:
    print("ok    " if passed else "FAILED", text)
    return passed


def check_usage(usages: list[Usage]) -> list[bool]:
    quarter = max(1, len(usages) // 4)
    parts = usages[quarter:2 * quarter], usages[-quarter:]
    before, after = (statistics.median(usage.resting for usage in part) for part in parts)
    held, holds = (min(usage.descriptors for usage in part) for part in parts)
    peak = max(usage.distinct for usage in usages)
    return [
        check(after - before <= MOST_GROWTH_MB,
              f"resting RSS {before:.1f} MB in the second quarter, {after:.1f} MB in the last"),
        check(peak < MOST_MB, f"peak {peak:.1f} MB with the worker "
              f"({max(usage.summed for usage in usages):.1f} MB counting shared pages twice)"),
        check(holds - held <= MOST_MORE_DESCRIPTORS,
              f"{held} descriptors in the second quarter, {holds} in the last"),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bpfc2c", type=Path, required=True)
    parser.add_argument("--load", type=Path, required=True)
    parser.add_argument("--spin", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=1800)
    parser.add_argument("--processes", type=int, default=20000)
    parser.add_argument("--planted-seconds", type=float, default=10)
    options = parser.parse_args()
    if options.seconds < 4 * SHORTEST_INTERVAL:
        parser.error(f"--seconds must be at least {4 * SHORTEST_INTERVAL}")
    with contextlib.ExitStack() as stack:
        passed = Soak(options, stack).run()
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
