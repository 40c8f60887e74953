"""Set the estimated cost of sharing in real libraries beside the CPU time that its fix gives back.

Needs root and two idle cores.
"""
import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Callable, Sequence

from .host import use_separate_cores
from .programs import GO, SOURCES
from .report import run, sample

LONGEST_SECONDS = 60

Command = Sequence[object]
# Both do the same work: the first with the sharing, and the second with its fix.
Pair = tuple[Command, Command]


def go_pool(folder: Path) -> Pair:
    """Go pads each processor's part of a sync.Pool. This undoes that."""
    pool = Path(run([GO, "env", "GOROOT"], 0).strip(), "src/sync/pool.go")
    unpadded, count = re.subn(r"^\tpad \[.*\n", "", pool.read_text(), flags=re.M)
    if count != 1:
        raise RuntimeError(f"{pool} has no padding to take out")
    (folder / "pool.go").write_text(unpadded)
    (folder / "overlay").write_text(json.dumps({"Replace": {str(pool): f"{folder}/pool.go"}}))
    for name, overlay in ("unpadded", f"{folder}/overlay"), ("padded", ""):
        subprocess.run([GO, "build", f"-overlay={overlay}", "-o", f"{folder}/{name}", "./formats"],
                       cwd=SOURCES, env=os.environ | {"GO111MODULE": "off"}, check=True)
    return [folder / "unpadded"], [folder / "padded"]


def sqlite(folder: Path) -> Pair:
    program = folder / "databases"
    run(["cc", "-O2", "-g", "-pthread", SOURCES / "databases.c", "-lsqlite3", "-o", program], 0)
    return [program], [program, "no-statistics"]


def hotspot(folder: Path) -> Pair:
    run(["javac", "-d", folder, SOURCES / "queues/Queues.java"], 0)
    java = ["java", "-XX:+UseParallelGC", "-cp", folder]
    return [*java, "Queues"], [*java, "-XX:+UseCondCardMark", "Queues"]


PARTS: dict[str, Callable[[Path], Pair]] = {"go": go_pool, "sqlite": sqlite, "hotspot": hotspot}


def cpu_seconds(command: Command) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run(command, LONGEST_SECONDS)
    return float(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def compare(bpfc2c: Path, pair: Pair, rounds: int, file: Path) -> str:
    """The host changes from minute to minute, so each round has one run of each kind."""
    shared, fixed = pair
    gains, costs = [], []
    for _ in range(rounds):
        gains.append(100 * (1 - cpu_seconds(fixed) / cpu_seconds(shared)))
        report, _output = sample(bpfc2c, ["--", *shared], LONGEST_SECONDS, file)
        if not report["cost"]:
            raise RuntimeError(report["cost_reason"])
        costs.append(report["cost"])
    low, estimate, high = (median(cost[key] for cost in costs)
                           for key in ("low", "estimate", "high"))
    return (f"estimated {estimate:.0f}% ({low:.0f} to {high:.0f}%), "
            f"measured {median(gains):.0f}% ({min(gains):.0f} to {max(gains):.0f}%)")


def main() -> int:
    parser = argparse.ArgumentParser(prog="accuracy-gains", description=__doc__)
    parser.add_argument("only", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--rounds", type=int, default=5, help="the figures are their medians")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep programs and reports")
    options = parser.parse_args()
    if unknown := set(options.only) - set(PARTS):
        parser.error(f"no part is called {min(unknown)}; choose from {', '.join(PARTS)}")
    if use_separate_cores() < 2:
        parser.exit(1, "contention needs two cores, and this machine offers one\n")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for name in options.only or PARTS:
            try:
                result = compare(options.build / "bpfc2c", PARTS[name](folder), options.rounds,
                                 folder / f"{name}.json")
            except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
                parser.exit(1, f"{name}: {error}\n")
            print(f"{name:8} {result}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
