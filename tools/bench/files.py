#!/usr/bin/python3
"""Time bpfc2c beside perf 6.12 on files, and print rows of a table: work, result, target, met.

Time is wall time, the best of a few runs, on cached files. A speed that misses its target comes
with the functions in which bpfc2c spent the most time.
"""
from __future__ import annotations

import argparse
import dataclasses
import math
import os
import subprocess
import sys
import tempfile
import time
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
    cpu_seconds: float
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
            start = time.monotonic()
            child = subprocess.Popen(timed, stdout=subprocess.DEVNULL, stderr=errors)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.monotonic() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                errors.seek(0)
                sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read()}")
            costs.append(Cost(seconds, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024))
    return min(costs)


def memory_row(ours: Cost, perfs: Cost) -> Row:
    ratio = perfs.megabytes / ours.megabytes
    return Row("Its memory",
               f"1/{ratio:.1f} ({ours.megabytes:.0f} MB; perf {perfs.megabytes:.0f} MB)",
               "1/10", ratio >= 10)


@dataclasses.dataclass
class Bench:
    bpfc2c: Path
    perf: Path
    folder: Path
    real: Path

    def made(self, name: str, write: Callable[[Path], object]) -> Path:
        """Written to the disk at once, since that would otherwise take a CPU from a later run."""
        path, part = self.folder / name, self.folder / "part"
        if not path.exists():
            write(part)
            with part.open() as file:
                os.fsync(file)
            part.rename(path)
        return path

    def generated(self, kind: str, shape: Shape) -> Path:
        return self.made("-".join(map(str, (kind, *dataclasses.astuple(shape)))),
                         lambda path: path.write_bytes(recordings.KINDS[kind](shape)))

    def repeated(self, recording: Path, samples: int) -> Path:
        copies = math.ceil(samples / recordings.count_samples(recording))
        return self.made(f"{copies}-{recording.name}",
                         lambda path: cost_of([self.real / "inflate", recording, path, copies], 1))

    def hottest(self, command: Command) -> str:
        path = self.folder / "hottest.data"
        cost_of([self.perf, "record", "-N", "-e", "cpu-clock", "-o", path, "--", *command], runs=1)
        report = subprocess.check_output(
            [self.perf, "report", "-q", "--stdio", "-s", "sym", "-i", path], text=True)
        rows = [line.split() for line in report.splitlines()[:5] if line]
        return ", ".join(f"`{row[2]}` {row[0]}" for row in rows)

    def compare(self, work: str, our_options: Command, perf_options: Command,
                perf_runs: int = RUNS) -> tuple[Row, Row]:
        """The rows for speed and memory. The tools take turns, so that they meet the same noise."""
        command, our_costs, perf_costs = [self.bpfc2c, *our_options], [], []
        for run in range(RUNS):
            our_costs.append(cost_of(command, runs=1))
            if run < perf_runs:
                perf_costs.append(cost_of([self.perf, *perf_options, "--stdio"], runs=1))
        ours, perfs = min(our_costs), min(perf_costs)
        ratio = perfs.seconds / ours.seconds
        result = (f"{ratio:.1f} times as fast ({ours.seconds:.2f} s, with "
                  f"{ours.cpu_seconds:.2f} s of CPU; perf {perfs.seconds:.1f} s)")
        if ratio < 10:
            result += f". Most of the time is in {self.hottest(command)}"
        return Row(work, result, "10 times", ratio >= 10), memory_row(ours, perfs)

    def compare_reports(self, what: str, path: Path, perf_runs: int = RUNS) -> tuple[Row, Row]:
        return self.compare(f"`report`, 2 million samples{what}", ["report", "-i", path],
                            ["c2c", "report", "-i", path], perf_runs)

    def compare_branches(self, what: str, path: Path, perf_runs: int = RUNS) -> Row:
        return self.compare(f"`branches`, 3 million entries{what}", ["branches", "-i", path],
                            ["report", "-b", "-i", path], perf_runs)[0]

    def report(self) -> Iterator[Row]:
        for name, shape in (("1,000 lines", Shape()), ("a million lines, 1,600 threads", WIDE)):
            path = self.generated("memory", dataclasses.replace(shape, samples=MEMORY_SAMPLES))
            yield from self.compare_reports(f", {name}", path, perf_runs=1)

    def branches(self) -> Iterator[Row]:
        for name, shape in (("2,000 blocks", Shape()), ("100,000 blocks, 1,600 threads", WIDE)):
            path = self.generated("branches", dataclasses.replace(shape, samples=BRANCH_SAMPLES))
            yield self.compare_branches(f", {name}", path, perf_runs=1)

    def inflated(self) -> Iterator[Row]:
        """Real recordings, with each sample repeated to reach the same sizes."""
        if not self.real.exists():
            yield Row("Real recordings", "skipped: --recordings names their folder", "", None)
            return
        for recording in sorted(self.real.glob("mem-*.data")):
            yield from self.compare_reports(f" of the real recording `{recording.stem}`",
                                            self.repeated(recording, MEMORY_SAMPLES))
        recording = self.real / "lbr-skx-propeller1.data"
        yield self.compare_branches(f" of the real recording `{recording.stem}`",
                                    self.repeated(recording, BRANCH_SAMPLES))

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
        yield self.compare(work, ["profile", "--top", 1_000_000, *keys], ["report", *keys])[0]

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
    parser.add_argument("--recordings", type=Path, default=RECORDINGS, help="the real recordings")
    parser.add_argument("--keep", type=Path, help="keep the inputs in this folder, and reuse them")
    arguments = parser.parse_args()
    perf = subprocess.check_output([HERE / "fetch-perf", arguments.build / "perf-6.12"], text=True)
    if arguments.keep:
        arguments.keep.mkdir(parents=True, exist_ok=True)
    for group in arguments.only or GROUPS:
        with tempfile.TemporaryDirectory(dir=arguments.build) as folder:
            bench = Bench(arguments.build / "bpfc2c", Path(perf.strip()),
                          arguments.keep or Path(folder), arguments.recordings)
            for row in GROUPS[group](bench):
                met = {True: "yes", False: "no", None: "not measured"}[row.met]
                print(f"| {row.work} | {row.result} | {row.target} | {met} |", flush=True)


if __name__ == "__main__":
    main()
