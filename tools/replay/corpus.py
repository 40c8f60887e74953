"""Capture traces of programs whose sharing is known, and score today's rules on them."""
import argparse
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Sequence, Union

from accuracy.catalog import Case, cases
from accuracy.host import use_separate_cores
from accuracy.programs import Program
from accuracy.real import PARTS, print_report
from accuracy.report import Json, run, sample
from accuracy.score import Result, read_report
from accuracy.suite import build_all
from accuracy.truth import Truth

ROOT = Path(__file__).resolve().parents[2]
KNOWN_MISSES = "known-misses.txt"
WORKLOAD_SECONDS = 1
# For --limit: the most that an entry takes, with starting its programs and naming their code.
WORKLOAD_ALLOWANCE, PROGRAM_ALLOWANCE = 12, 45
MAX_REASONS = 8

Entry = Union[Case, str]  # a workload with its twin, or the name of a real program


@dataclass
class Score:
    name: str
    outcome: str
    good: bool
    excusable: bool = False  # by a line in KNOWN_MISSES
    reasons: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.name}: {self.outcome}"


def name_of(entry: Entry) -> str:
    return entry.name if isinstance(entry, Case) else f"real/{entry}"


def traces_of(entry: Entry, options: argparse.Namespace) -> list[Path]:
    stem = name_of(entry).replace("/", "-")
    return [options.corpus / f"{stem}{twin}.trace"
            for twin in (("", "-twin") if isinstance(entry, Case) else ("",))]


def is_captured(entry: Entry, options: argparse.Namespace) -> bool:
    return all(trace.exists() for trace in traces_of(entry, options))


def report_on(trace: Path, options: argparse.Namespace) -> Json:
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile")
        if options.keep:
            profile = options.keep / trace.with_suffix(".data").name
        run([options.build / "replay", "profile", trace, profile], 0)
        return sample(options.build / "bpfc2c", ["-i", profile], 0, Path(folder, "report"))[0]


def load(trace: Path, options: argparse.Namespace) -> tuple[Json, str]:
    """Today's report on a trace, and what its program printed."""
    truth = trace.with_suffix(".truth")
    return report_on(trace, options), truth.read_text() if truth.exists() else ""


def check_anonymous(trace: Path) -> None:
    frame = trace.read_bytes().partition(b"\n")[2]
    text = subprocess.run(["zstd", "-dc"], input=frame, capture_output=True, check=True).stdout
    for private in (f"{ROOT}/", f"\0{socket.gethostname()}\0", f"{tempfile.gettempdir()}/"):
        if private.encode() in text:
            raise RuntimeError(f"the trace holds {private!r}, which belongs to this machine")


def capture(target: Sequence[object], seconds: float, trace: Path,
            options: argparse.Namespace) -> tuple[Json, str]:
    """The trace appears only once it is whole and usable, so that a later call can resume."""
    with tempfile.TemporaryDirectory() as folder:
        fresh = Path(folder, trace.name)
        output = run([options.build / "replay", "capture", fresh, *target], seconds)
        check_anonymous(fresh)
        report = report_on(fresh, options)
        if output:
            trace.with_suffix(".truth").write_text(output)
        shutil.copyfile(fresh, trace.with_suffix(".part")).replace(trace)
    return report, output


def capture_entry(entry: Entry, options: argparse.Namespace) -> None:
    traces = traces_of(entry, options)
    try:
        if isinstance(entry, str):
            PARTS[entry].run(options,
                             lambda target, seconds: capture(target, seconds, traces[0], options))
            return
        for fixed, trace in zip((False, True), traces):
            binary = entry.program.build(fixed, options.build / "accuracy")
            seconds = WORKLOAD_SECONDS * entry.stretch
            _, output = capture(["--", binary, entry.workload, seconds], seconds, trace, options)
            Truth.parse(output)
    except BaseException:
        # A server's load may prove to have failed only after its trace was saved.
        discard(entry, options)
        raise


def discard(entry: Entry, options: argparse.Namespace) -> None:
    for trace in traces_of(entry, options):
        for suffix in (".trace", ".truth", ".part"):
            trace.with_suffix(suffix).unlink(missing_ok=True)


def score_entry(entry: Entry, options: argparse.Namespace) -> Score:
    if not is_captured(entry, options):
        raise RuntimeError("it has no trace; `make corpus` captures one")
    runs = [load(trace, options) for trace in traces_of(entry, options)]
    if isinstance(entry, str):
        met, figures = PARTS[entry].check(*runs[0])
        return Score(name_of(entry), figures, met, excusable=True)
    plain, twin = (read_report(report, Truth.parse(output)) for report, output in runs)
    result = Result(entry, None, plain, twin)
    missed = result.due and not result.found_by
    return Score(entry.name, result.outcome, not (result.alarms or missed), not result.alarms,
                 result.alarms or [str(finding) for finding in plain.findings if missed])


def evaluate(entry: Entry, options: argparse.Namespace) -> Score:
    try:
        if options.action == "capture":
            capture_entry(entry, options)
        return score_entry(entry, options)
    except (OSError, RuntimeError, ValueError, subprocess.CalledProcessError) as error:
        return Score(name_of(entry), "ERROR", False, reasons=[str(error)])


def passes(score: Score, entry: Entry, options: argparse.Namespace) -> bool:
    """Prints the score too, unless it is as it should be and there is no wish to see it."""
    file = options.corpus / KNOWN_MISSES
    known = [line for line in (file.read_text().splitlines() if file.exists() else [])
             if line.startswith(f"{score.name}: ")]
    if score.good and known:
        score.reasons = [f"it is no longer missed: remove it from {KNOWN_MISSES}"]
    passed = not known if score.good else score.excusable and str(score) in known
    if options.verbose or options.action == "capture" or not (passed and score.good):
        print(f"{'FAILED' if not passed else 'ok' if score.good else 'known':7}{score}")
        for reason in score.reasons[:MAX_REASONS]:
            print(f"           {reason}")
        if options.verbose and isinstance(entry, str) and score.excusable:
            print_report(report_on(traces_of(entry, options)[0], options))
        sys.stdout.flush()
    return passed


def build_programs(options: argparse.Namespace) -> None:
    folder = options.build / "accuracy"
    build_all([entry for entry in options.entries if isinstance(entry, Case)], folder)
    if "go" in options.entries:
        Program("goroutines", "go", 2).build(False, folder)


def capture_missing(options: argparse.Namespace, start: float) -> list[bool]:
    if use_separate_cores() < 2:
        sys.exit("contention needs two cores, and this machine offers one")
    # Else both OpenMP threads may start on one CPU.
    os.environ["OMP_PROC_BIND"] = "true"
    # So that servers are stopped, and half a capture is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options.corpus.mkdir(parents=True, exist_ok=True)
    results: list[bool] = []
    for entry in options.entries:
        allowance = WORKLOAD_ALLOWANCE if isinstance(entry, Case) else PROGRAM_ALLOWANCE
        if results and options.limit and time.monotonic() - start + allowance > options.limit:
            break
        results.append(passes(evaluate(entry, options), entry, options))
    left = sum(not is_captured(entry, options) for entry in options.entries)
    print(f"{left} are left to capture" if left else "all are captured")
    return results


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="corpus", description=__doc__)
    parser.add_argument("action", choices=["build", "capture", "discard", "score"],
                        help="build and capture deal only with those that have no trace")
    parser.add_argument("only", nargs="*", help="take those whose name contains one of these")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--corpus", type=Path, default=ROOT / "tests/replay/corpus",
                        metavar="FOLDER", help="another corpus than the project's")
    parser.add_argument("--limit", type=float, metavar="SECONDS",
                        help="start no capture that may end later than this")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the profiles there")
    parser.add_argument("-v", "--verbose", action="store_true", help="print every score")
    parser.set_defaults(seconds=None, memcached="memcached")  # for the real programs
    options = parser.parse_intermixed_args()
    options.build = options.build.resolve()
    entries: list[Entry] = [*cases(), *PARTS]
    for word in options.only:
        if not any(word in name_of(entry) for entry in entries):
            parser.error(f"no name contains '{word}'")
    options.entries = [
        entry for entry in entries if any(word in name_of(entry) for word in options.only or [""])
        and not (options.action in ("build", "capture") and is_captured(entry, options))]
    return options


def main() -> int:
    start, options = time.monotonic(), parse_options()
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    if options.action == "discard":
        for entry in options.entries:
            discard(entry, options)
        return 0
    if options.action == "score":
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            scores = pool.map(lambda entry: evaluate(entry, options), options.entries)
            results = [passes(*each, options) for each in zip(scores, options.entries)]
    else:
        build_programs(options)
        if options.action == "build":
            return 0
        results = capture_missing(options, start)
    print(f"corpus: {sum(results)} of {len(results)} passed")
    return not all(results)


if __name__ == "__main__":
    sys.exit(main())
