"""Measure two real servers alone, under bpfc2c and under perf, as rows of `make bench`."""
import argparse
import itertools
import os
import re
import signal
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

from .servers import busy_memcached, multi_gets, postgresql

SECONDS = 10
KEYS = 1000
GETS_PER_BATCH = 800
# Either tool is sampling by then.
ATTACH_SECONDS = 0.5

Command = list[object]


@contextmanager
def attached(tool: Command, pid: int) -> Iterator[None]:
    if not tool:
        yield
        return
    with subprocess.Popen(list(map(str, [*tool, "-p", pid]))) as process:
        try:
            time.sleep(ATTACH_SECONDS)
            yield
            if process.poll() is not None:
                raise RuntimeError(f"{tool[0]} ended early")
        finally:
            process.send_signal(signal.SIGINT)


def compare(work: str, tools: dict[str, Command], rounds: int, pid: int,
            throughput: Callable[[], float]) -> None:
    """Each round begins with another tool, so that a drift of the machine falls on all alike."""
    names = list(tools)
    results: dict[str, list[float]] = {name: [] for name in names}
    for turn in range(rounds):
        for name in names[turn % len(names):] + names[:turn % len(names)]:
            with attached(tools[name], pid):
                results[name].append(throughput())
    cells = [f"{name} {statistics.mean(values):,.0f} ± {statistics.stdev(values):,.0f}"
             for name, values in results.items()]
    print(f"| {work} | {'; '.join(cells)} | | |", flush=True)


def measure_postgresql(tools: dict[str, Command], rounds: int) -> None:
    with postgresql() as (_, _, pid, pgbench):
        def transactions() -> float:
            output = subprocess.run(list(map(str, [*pgbench, "-S", "-T", SECONDS])), check=True,
                                    capture_output=True, text=True).stdout
            return float(re.findall(r"tps = ([\d.]+)", output)[0])

        compare("PostgreSQL, queries a second", tools, rounds, pid, transactions)


def measure_memcached(tools: dict[str, Command], rounds: int) -> None:
    sent = itertools.count()

    def batches() -> Iterator[bytes]:
        return (batch for batch, _ in zip(multi_gets(KEYS), sent))

    def thousands() -> float:
        before, start = next(sent), time.monotonic()
        time.sleep(SECONDS)
        return (next(sent) - before) * GETS_PER_BATCH / (time.monotonic() - start) / 1000

    with busy_memcached("memcached", 2, batches) as pid:
        compare("memcached, thousands of keys a second", tools, rounds, pid, thousands)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--rounds", type=int, default=3, choices=range(2, 100), metavar="N")
    options = parser.parse_args()
    fetch = Path(__file__).parent.parent / "bench" / "fetch-perf"
    perf = subprocess.check_output([fetch, options.build / "perf-6.12"], text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        tools: dict[str, Command] = {
            "alone": [],
            "bpfc2c": [options.build / "bpfc2c", "-q", "--engine", "timer", "--with-children",
                       "-o", os.devnull],
            "perf": [perf, "record", "-qN", "-e", "cpu-clock", "-F", 999, "-o", f"{folder}/data"],
        }
        measure_postgresql(tools, options.rounds)
        measure_memcached(tools, options.rounds)


if __name__ == "__main__":
    main()
