#!/usr/bin/python3
"""Measure live runs beside `perf record`, and print rows of a table: work, result, target, met."""
from __future__ import annotations

import argparse
import contextlib
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BUDGET = 0.25
RATE = 999
ROUNDS = 7
MB = 1e6

Command = list[object]


def row(work: str, result: str, target: str, met: bool) -> None:
    print(f"| {work} | {result} | {target} | {'yes' if met else 'no'} |", flush=True)


def output_of(command: Command) -> str:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True,
                          check=True).stdout


def overhead(tool: Command, spin: Path, perf: Path) -> None:
    """The three take turns, so that the machine's mood falls on all alike."""
    with tempfile.TemporaryDirectory() as folder:
        wrappers: list[Command] = [
            [], [*tool, "--"],
            [perf, "record", "-qN", "-e", "cpu-clock", "-F", RATE, "-o", f"{folder}/data", "--"]]
        rounds = [[float(output_of([*wrapper, spin, 1, 1]).split()[-1]) for wrapper in wrappers]
                  for _ in range(ROUNDS)]
    bare, ours, theirs = (statistics.median(taken[i] for taken in rounds) for i in range(3))
    row(f"CPU taken from a busy thread at {RATE} Hz",
        f"{ours - bare:.2f}%; perf record {theirs - bare:.2f}%", "within 0.3 points",
        ours - theirs <= 0.3)


def switching(tool: Command, pingpong: Path) -> None:
    """A quarter of a percent is lost in the noise, so this times the bursts and the rests apart."""
    def median_trips(wrapper: Command, cpus: int, seconds: int) -> float:
        return statistics.median(map(int, output_of([*wrapper, pingpong, cpus, seconds]).split()))

    with tempfile.NamedTemporaryFile() as file:
        limited: Command = [*tool, "--format", "json", "-o", file.name, "--max-overhead", BUDGET]
        for cpus in (1, 2):
            bare, sampled = median_trips([], cpus, 1), median_trips([*tool, "--"], cpus, 1)
            resting = median_trips([*limited, "--"], cpus, 20)
            report = json.loads(Path(file.name).read_text())
            lost = 100 * (1 - sampled / bare) * report["sampled_s"] / report["duration_s"]
            row(f"Pipe ping-pong on {cpus} CPU{'s' * (cpus > 1)}, `--max-overhead {BUDGET}`",
                f"{lost:.2f}% lost to bursts; {resting / bare:.2f} times its speed between them",
                f"{BUDGET}%", lost <= BUDGET)


def start_up(tool: Command) -> None:
    """The command is let go only when sampling is under way."""
    def once() -> float:
        start = time.time()
        return float(output_of([*tool, "--", "date", "+%s.%N"])) - start

    seconds = statistics.median(once() for _ in range(ROUNDS))
    row("Sampling under way", f"{seconds * 1000:.0f} ms", "300 ms", seconds <= 0.3)


def proc_bytes(path: Path, field: str) -> int:
    with contextlib.suppress(OSError):
        if found := re.search(rf"^{field}:\s*(\d+)( kB)?", path.read_text(), re.M):
            return int(found[1]) * (1024 if found[2] else 1)
    return 0


def resident(pid: int) -> int:
    """The process's RSS, and what its workers, which are forks of it, hold beyond that."""
    total = proc_bytes(Path(f"/proc/{pid}/smaps_rollup"), "Rss")
    with contextlib.suppress(OSError):
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            rollup = Path(f"/proc/{child}/smaps_rollup")
            total += proc_bytes(rollup, "Private_Clean") + proc_bytes(rollup, "Private_Dirty")
    return total


def map_bytes(pid: int) -> int:
    infos = list(Path(f"/proc/{pid}/fdinfo").iterdir())
    by_id = {proc_bytes(info, "map_id"): info for info in infos}
    return sum(proc_bytes(info, "memlock") for map_id, info in by_id.items() if map_id)


def watch(tool: Command, target: Command, seconds: float) -> tuple[float, int, int]:
    """The CPU time, peak memory and map memory of a run attached to `target`."""
    with subprocess.Popen(list(map(str, target)), stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        child = subprocess.Popen(list(map(str, [*tool, "-p", process.pid, "--duration", seconds])))
        start, peak, maps = time.monotonic(), 0, 0
        while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
            peak = max(peak, resident(child.pid))
            if not maps and time.monotonic() - start > seconds * 0.9:
                maps = map_bytes(child.pid)
            time.sleep(0.002)
        process.kill()
    child.returncode = os.waitstatus_to_exitcode(ended[1])
    if child.returncode:
        raise RuntimeError(f"bpfc2c exited with {child.returncode}")
    usage = ended[2]
    return usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss * 1024), maps


def memory(tool: Command, demo: Path) -> None:
    _, peak, maps = watch(tool, ["sh", "-c", f"echo; exec {demo}"], 1)
    row("Memory of a live run, worker included", f"{peak / MB:.0f} MB + {maps / MB:.1f} MB of maps",
        "40 MB + 16 MB", peak <= 40 * MB and maps <= 16 * MB)


def scaling(tool: Command, spin: Path) -> None:
    pairs: dict[str, list[tuple[Command, int]]] = {
        "threads (2,000)": [([], 200), ([], 2000)],
        "samples": [(["-F", RATE], 1), (["-F", RATE * 10], 1)],
    }
    for what, runs in pairs.items():
        small, large = (watch([*tool, *more], [spin, 60, threads], 2) for more, threads in runs)
        row(f"Live, ten times the {what}",
            f"{large[0] / small[0]:.1f} times the CPU time, {large[1] / MB:.0f} MB",
            "10 times, 40 MB", large[0] <= 10 * small[0] and large[1] <= 40 * MB)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    build: Path = parser.parse_args().build.resolve()
    perf = output_of([Path(__file__).with_name("fetch-perf"), build / "perf-6.12"]).strip()
    tool: Command = [build / "bpfc2c", "--engine", "timer", "-o", os.devnull]
    overhead(tool, build / "spin", Path(perf))
    switching(tool, build / "pingpong")
    start_up(tool)
    memory(tool, build / "demo" / "demo")
    scaling(tool, build / "spin")


if __name__ == "__main__":
    main()
