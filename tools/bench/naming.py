#!/usr/bin/python3
"""Time periodic reports on large programs, and print rows of a table: work, result, target, met."""
from __future__ import annotations

import argparse
import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from live import MB, Command, output_of, proc_bytes, row

INTERVAL = 0.5
TABLE = "IMAGE_OPTIONS_TYPE_MAPPING"
GROUPS = ["compressed", "plain", "agent", "rustc"]


@dataclass
class Run:
    reports: list[dict[str, Any]]
    seconds: list[float]  # that each took, from the end of its period or from the report before
    peak_bytes: int  # of the largest process, added to those of bpfc2c itself


def run_periods(tool: Command, target: Command) -> Run:
    """The first period starts as the command does, and each of the others as the last one ends."""
    command = [*tool, "--engine", "timer", "--format", "json", "--interval", f"{INTERVAL}s", "--",
               "sh", "-c", 'echo; exec "$@"', "sh", *target]
    lines, own = [], 0
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        assert process.stdout
        for line in process.stdout:
            lines.append((time.monotonic(), line))
            own = max(own, proc_bytes(Path(f"/proc/{process.pid}/status"), "VmRSS"))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"bpfc2c exited with {process.returncode}")
    run = Run([], [], own + usage.ru_maxrss * 1024)
    period_end = previous = lines[0][0]
    for arrival, line in lines[1:]:
        run.reports.append(json.loads(line))
        period_end += run.reports[-1]["duration_s"]
        run.seconds.append(arrival - max(period_end, previous))
        previous = arrival
    return run


def debug_files(folder: Path) -> tuple[Path, Path]:
    """Debian's debug file for librbd, and a copy that is not compressed, each alone in a folder."""
    compressed, plain = (folder / form / "librbd.debug" for form in ("compressed", "plain"))
    if not plain.exists():
        for file in compressed, plain:
            file.parent.mkdir(parents=True, exist_ok=True)
        version = output_of(["dpkg-query", "-Wf", "${Version}", "librbd1"])
        with tempfile.TemporaryDirectory() as scratch:
            subprocess.run(["apt-get", "-qq", "download", f"librbd1-dbg={version}"], cwd=scratch,
                           check=True, capture_output=True)
            output_of(["dpkg", "-x", *Path(scratch).glob("*.deb"), scratch])
            shutil.move(max(Path(scratch).rglob("*.debug"), key=os.path.getsize), compressed)
        output_of(["objcopy", "--decompress-debug-sections", compressed, plain])
    return compressed, plain


def dwarf_bytes(plain: Path) -> int:
    return sum(map(int, re.findall(r"^\.debug_\S+ +(\d+)", output_of(["size", "-A", plain]), re.M)))


def table_address(debug: Path) -> str:
    return next(line.split()[0] for line in output_of(["nm", "-p", debug]).splitlines()
                if TABLE in line)


def reports(work: str, tool: Command, target: Command) -> None:
    run = run_periods([*tool, "--duration", "10s"], target)
    typed = [field["type"] for report in run.reports for line in report["cachelines"]
             for field in line["layout"] if TABLE in str(field["data"])]
    if not any(typed):
        raise RuntimeError("the library's table got no type, so its DWARF was not read")
    first, *later = run.seconds
    row(f"{work}: the first report", f"{first:.2f} s and {run.peak_bytes / MB:.0f} MB",
        "2 s and 300 MB", first <= 2 and run.peak_bytes <= 300 * MB)
    quick = sum(seconds <= 0.1 for seconds in later)
    row("Its later reports", f"{quick} of {len(later)} in time; median "
        f"{statistics.median(later):.3f} s, longest {max(later):.3f} s", "0.1 s",
        quick == len(later))


def metrics_after(url: str, count: int) -> dict[str, float]:
    while True:
        with urllib.request.urlopen(url + "metrics") as response:
            text = response.read().decode()
        metrics = {name: float(value)
                   for name, value in re.findall(r"^bpfc2c_(\w+) (\S+)$", text, re.M)}
        if metrics["reports_total"] >= count:
            return metrics
        time.sleep(2)


def agent(tool: Command, target: Command, interval: int, intervals: int) -> None:
    """The agent's own account, which `make soak` checks against /proc."""
    command = [*tool, "--engine", "timer", "--listen", "127.0.0.1:0", "--interval", f"{interval}s",
               "--", *target]
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            url = next(found[0] for line in process.stderr
                       if (found := re.search(r"http://\S+", line)))
            first = metrics_after(url, 1)
            # Sampling rests for a minute after a costly report, which would flatter the figure.
            settled = metrics_after(url, 2 + 60 // interval)
            last = metrics_after(url, int(settled["reports_total"]) + intervals)
        finally:
            process.terminate()
    cost, seconds, sampled = (last[name] - settled[name] for name in (
        "cost_seconds_total", "observed_seconds_total", "sampled_seconds_total"))
    share, budget = cost / seconds / last["cpus"], last["overhead_budget_ratio"]
    row(f"The agent on it, every {interval} s, once it has settled",
        f"{share:.2%} of each CPU, sampling for {sampled:.1f} s of {seconds:.0f}; "
        f"the first interval cost {first['cost_seconds_total']:.1f} s", f"{budget:.2%}",
        0 < sampled and share <= budget)


def rustc(tool: Command) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "maps.rs")
        source.write_text("use std::collections::BTreeMap;\n" + "".join(
            f"pub fn f{i}(m: &mut BTreeMap<[u8; {i}], String>) -> Option<String> "
            f"{{ m.insert([1; {i}], format!(\"{{:?}}\", m)); m.remove(&[2; {i}]) }}\n"
            for i in range(1, 60)))
        run = run_periods([*tool, "profile", "-g", "--duration", "8s"],
                          ["rustc", "-O", "--crate-type", "lib", "--out-dir", folder, source])
    longest = max(report["duration_s"] for report in run.reports)
    lost = sum(report["samples"]["dropped"] + report["lost"] for report in run.reports)
    # Periods end on a grid, but for the last. One that ends a whole interval late takes two places.
    *_, end, _ = itertools.accumulate(report["duration_s"] for report in run.reports)
    due = int(end / INTERVAL + 0.05) + 1
    missed = due - len(run.reports)
    row("`profile -g --interval 500ms` on rustc",
        f"{missed} of {due} periods and {lost} samples lost; the longest period {longest:.2f} s",
        "none lost", not missed and not lost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--only", choices=GROUPS, action="append")
    arguments = parser.parse_args()
    build: Path = arguments.build.resolve()
    groups: list[str] = arguments.only or GROUPS
    tool = build / "bpfc2c"
    if set(groups) != {"rustc"}:
        compressed, plain = debug_files(build / "librbd")
        target: Command = [build / "rbd_options", table_address(plain)]
        work = f"`--interval 500ms`, {dwarf_bytes(plain) / MB:.0f} MB of DWARF"
        if "plain" in groups:
            reports(work, [tool, "--symfs", plain.parent], target)
        if "compressed" in groups:
            reports(f"{work}, compressed", [tool, "--symfs", compressed.parent], target)
        if "agent" in groups:
            agent([tool, "agent", "--symfs", compressed.parent], target, 10, 6)
    if "rustc" in groups:
        rustc([tool])


if __name__ == "__main__":
    main()
