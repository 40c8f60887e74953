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
from typing import Callable

BUDGET = 0.25
RATE = 999
ROUNDS = 7
LONG_ROUNDS = 4
DEFAULT_RUN_S = 10
MB = 1e6

Command = list[object]


def row(work: str, result: str, target: str, met: bool) -> None:
    print(f"| {work} | {result} | {target} | {'yes' if met else 'no'} |", flush=True)


def output_of(command: Command) -> str:
    return subprocess.run(list(map(str, command)), capture_output=True, text=True,
                          check=True).stdout


def in_turns(tool: Command, perf: Path, program: Command, rounds: int) -> list[list[list[float]]]:
    """The numbers that a program prints in each round: alone, under bpfc2c and under perf.

    The three take turns, so that the machine's mood falls on all alike.
    """
    with tempfile.TemporaryDirectory() as folder:
        wrappers: list[Command] = [
            [], [*tool, "--"],
            [perf, "record", "-qN", "-e", "cpu-clock", "-F", RATE, "-o", f"{folder}/data", "--"]]
        return [[list(map(float, re.findall(r"[\d.]+", output_of([*wrapper, *program]))))
                 for wrapper in wrappers] for _ in range(rounds)]


def overhead(tool: Command, spin: Path, perf: Path) -> None:
    modes: dict[str, Command] = {"without": [], "with": ["sharing"]}
    for name, mode in modes.items():
        rounds = in_turns(tool, perf, [spin, DEFAULT_RUN_S, 1, *mode], LONG_ROUNDS)
        # Noise only ever adds to what is taken, and on a crowded host it adds more than the tools.
        bare, ours, theirs = (min(taken[i][0] for taken in rounds) for i in range(3))
        noise = max(taken[0][0] for taken in rounds) - bare
        ratio = (ours - bare) / (theirs - bare)
        row(f"CPU taken from a busy thread in {DEFAULT_RUN_S} s, {name} sharing",
            f"{ratio:.2f} times perf's ({ours - bare:.2f}%; perf {theirs - bare:.2f}%; "
            f"runs without either differ by {noise:.2f})",
            "0.5 times", 0 < ratio <= 0.5)


def ping_pong(tool: Command, pingpong: Path, perf: Path) -> None:
    rounds = in_turns(tool, perf, [pingpong, 2, DEFAULT_RUN_S], LONG_ROUNDS - 1)
    bare, ours, theirs = (statistics.median(statistics.mean(trips[i]) for trips in rounds)
                          for i in range(3))
    row("Pipe ping-pong between two CPUs",
        f"{100 * (bare / ours - 1):.0f}% slower; perf {100 * (bare / theirs - 1):.0f}%",
        "no worse than perf", ours >= theirs)


def late_burst(tool: Command, phases: Path) -> None:
    """The threads' time is nearly all on their counters, so the line's true share is its time's."""
    before, during, after = 30, 3, 3
    report = json.loads(output_of([*tool, "-o", "-", "--format", "json", "--",
                                   phases, before, during, after]))
    lines = [line for line in report["cachelines"] if line["verdict"] == "false-sharing"]
    share = 100 * during / (before + during + after)
    row(f"{during} s of sharing, {before} s into a run, which is {share:.1f}% of the time",
        f"{lines[0]['percent']:.1f}%, from {report['sampled_s']:.1f} s sampled" if lines
        else "missed", "found", bool(lines))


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
    parser.add_argument("--only", metavar="GROUP", action="append", help="run just these groups")
    options = parser.parse_args()
    build: Path = options.build.resolve()
    perf = Path(output_of([Path(__file__).with_name("fetch-perf"), build / "perf-6.12"]).strip())
    tool: Command = [build / "bpfc2c", "--engine", "timer", "-o", os.devnull]
    groups: dict[str, Callable[[], None]] = {
        "overhead": lambda: overhead(tool, build / "spin", perf),
        "ping-pong": lambda: ping_pong(tool, build / "pingpong", perf),
        "burst": lambda: late_burst(tool, build / "phases"),
        "budget": lambda: switching(tool, build / "pingpong"),
        "start": lambda: start_up(tool),
        "memory": lambda: memory(tool, build / "demo" / "demo"),
        "scaling": lambda: scaling(tool, build / "spin"),
    }
    if unknown := set(options.only or []) - set(groups):
        parser.error(f"there is no group {unknown.pop()}; choose from {', '.join(groups)}")
    for name in options.only or groups:
        groups[name]()


if __name__ == "__main__":
    main()
