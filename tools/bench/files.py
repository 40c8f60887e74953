#!/usr/bin/python3
"""Time bpfc2c beside perf 6.12 on files, and print rows of a table: work, result, target, met.

Time is the CPU time of the process and its children, the best of a few runs, on cached files.
"""
from __future__ import annotations

import argparse
import dataclasses
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

import recordings
from recordings import Shape

HERE = Path(__file__).resolve().parent
RECORDINGS = HERE.parents[2] / "shared" / "recordings"
RUNS = 3
MEMORY_SAMPLES = 2_000_000
BRANCH_SAMPLES = 3_000_000 // recordings.BRANCH_DEPTH
WIDE = Shape(lines=1_000_000, instructions=100_000, threads=1600, processes=100)

# Debian's build with debug information: a large program, which its own library keeps busy.
CPYTHON = Path("/usr/bin/python3.11d")
CPYTHON_WORK = """
import ast, inspect, pickle, re, sys, time, typing
source = inspect.getsource(typing)
while time.process_time() < float(sys.argv[1]):
    compile(pickle.loads(pickle.dumps(ast.parse(source))), "typing", "exec")
    sorted(re.findall(r"\\w+", source), key=str.lower)
"""

Command = list[object]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Row(NamedTuple):
    work: str
    result: str
    target: str
    met: bool | None


def cost_of(command: Command, runs: int = RUNS) -> Cost:
    """GNU time starts the command, since a child of ours would inherit our peak memory."""
    costs = []
    for _ in range(runs):
        with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as errors:
            timed = ["/usr/bin/time", "-o", peak.name, "-f", "%M", *map(str, command)]
            child = subprocess.Popen(timed, stdout=subprocess.DEVNULL, stderr=errors)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                errors.seek(0)
                sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
            costs.append(Cost(usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024))
    return min(costs)


def speed_row(work: str, ours: Cost, perfs: Cost) -> Row:
    ratio = perfs.seconds / ours.seconds
    times = f"{ours.seconds:.2f} s; perf {perfs.seconds:.1f} s"
    return Row(work, f"{ratio:.1f} times as fast ({times})", "10 times", ratio >= 10)


def memory_row(work: str, ours: Cost, perfs: Cost) -> Row:
    ratio = perfs.megabytes / ours.megabytes
    return Row(work, f"1/{ratio:.1f} ({ours.megabytes:.0f} MB; perf {perfs.megabytes:.0f} MB)",
               "1/10", ratio >= 10)


@dataclasses.dataclass
class Bench:
    bpfc2c: Path
    perf: Path
    folder: Path

    def generated(self, kind: str, shape: Shape) -> Path:
        path = self.folder / "generated.data"
        path.write_bytes(recordings.KINDS[kind](shape))
        return path

    def report(self) -> Iterator[Row]:
        for name, shape in (("1,000 lines", Shape()), ("a million lines, 1,600 threads", WIDE)):
            path = self.generated("memory", dataclasses.replace(shape, samples=MEMORY_SAMPLES))
            ours = cost_of([self.bpfc2c, "report", "-i", path])
            perfs = cost_of([self.perf, "c2c", "report", "--stdio", "-i", path], runs=1)
            yield speed_row(f"`report`, 2 million samples, {name}", ours, perfs)
            yield memory_row("Its memory", ours, perfs)

    def branches(self) -> Iterator[Row]:
        for name, shape in (("2,000 blocks", Shape()), ("100,000 blocks, 1,600 threads", WIDE)):
            path = self.generated("branches", dataclasses.replace(shape, samples=BRANCH_SAMPLES))
            yield speed_row(f"`branches`, 3 million entries, {name}",
                            cost_of([self.bpfc2c, "branches", "-i", path]),
                            cost_of([self.perf, "report", "-b", "--stdio", "-i", path], runs=1))

    def inflated(self) -> Iterator[Row]:
        """Real recordings, with each sample repeated to reach the same sizes."""
        if not RECORDINGS.exists():
            yield Row("Real recordings", "skipped: they are not beside the checkout", "", None)
            return
        path = self.folder / "inflated.data"
        cost_of([RECORDINGS / "inflate", RECORDINGS / "mem-zen4-ibs-ring.data", path, 73], runs=1)
        ours = cost_of([self.bpfc2c, "report", "-i", path])
        perfs = cost_of([self.perf, "c2c", "report", "--stdio", "-i", path])
        yield speed_row("`report`, 2 million samples of a real Zen 4 recording", ours, perfs)
        yield memory_row("Its memory", ours, perfs)
        cost_of([RECORDINGS / "inflate", RECORDINGS / "lbr-skx-propeller1.data", path, 26], runs=1)
        yield speed_row("`branches`, 3 million entries of a real Skylake recording",
                        cost_of([self.bpfc2c, "branches", "-i", path]),
                        cost_of([self.perf, "report", "-b", "--stdio", "-i", path]))

    def size(self) -> Iterator[Row]:
        """Both tools sample the same minute, in which the demo and CPython share the CPUs."""
        ours, perfs = self.folder / "minute.bpfc2c", self.folder / "minute.data"
        cost_of([self.bpfc2c, "record", "--engine", "timer", "-o", ours, "--",
                 self.perf, "record", "-N", "-e", "cpu-clock", "-F", 999, "-o", perfs, "--",
                 "sh", "-c", 'timeout 60 "$0" -c "$1" 60 & "$2" 60; wait',
                 sys.executable, CPYTHON_WORK, self.bpfc2c.parent / "demo" / "demo"], runs=1)
        small, large = ours.stat().st_size, perfs.stat().st_size
        yield Row("Saved profile of a busy minute",
                  f"1/{large / small:.0f} ({small / 1e3:.1f} kB; perf {large / 1e6:.1f} MB)",
                  "1/100", large >= 100 * small)

    def source(self) -> Iterator[Row]:
        work = "Source lines with inlining, 5,000 samples of CPython"
        if not CPYTHON.exists():
            yield Row(work, "skipped: install python3.11-dbg", "10 times", None)
            return
        path = self.folder / "cpython.data"
        cost_of([self.perf, "record", "-N", "-e", "cpu-clock:u", "-F", 999, "-o", path, "--",
                 CPYTHON, "-c", CPYTHON_WORK, 5], runs=1)
        keys: Command = ["--inline", "-s", "sym,srcline", "-i", path]
        yield speed_row(work, cost_of([self.bpfc2c, "profile", "--top", 1_000_000, *keys]),
                        cost_of([self.perf, "report", "--stdio", *keys]))

    def scaling(self) -> Iterator[Row]:
        base = Shape(samples=200_000, lines=20_000, threads=1600, processes=100)
        before = cost_of([self.bpfc2c, "report", "-i", self.generated("memory", base)])
        for name in ("samples", "lines", "threads", "processes"):
            shape = dataclasses.replace(base, **{name: 10 * getattr(base, name)})
            after = cost_of([self.bpfc2c, "report", "-i", self.generated("memory", shape)])
            ratio = after.seconds / before.seconds
            yield Row(f"`report` on ten times the {name}", f"{ratio:.1f} times the time",
                      "at most 10", ratio <= 10)


GROUPS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "report": Bench.report, "branches": Bench.branches, "inflated": Bench.inflated,
    "source": Bench.source, "size": Bench.size, "scaling": Bench.scaling}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parents[1] / "build")
    parser.add_argument("--only", choices=GROUPS, action="append")
    arguments = parser.parse_args()
    perf = subprocess.check_output([HERE / "fetch-perf", arguments.build / "perf-6.12"], text=True)
    with tempfile.TemporaryDirectory(dir=arguments.build) as folder:
        bench = Bench(arguments.build / "bpfc2c", Path(perf.strip()), Path(folder))
        for group in arguments.only or GROUPS:
            for row in GROUPS[group](bench):
                met = {True: "yes", False: "no", None: "not measured"}[row.met]
                print(f"| {row.work} | {row.result} | {row.target} | {met} |", flush=True)


if __name__ == "__main__":
    main()
