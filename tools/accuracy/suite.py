"""Score bpfc2c on workloads whose sharing is known. Needs root and two idle cores."""
import argparse
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .catalog import Case, cases
from .host import use_separate_cores
from .report import run, sample
from .score import Reading, Result, read_report, right_share, targets
from .truth import Naming, Truth

TIMING_SECONDS = 0.2
TIMING_PAIRS = 3
ROW = "{:30} {:8} {:>8}  {:14} {:>6} {:>6} {:>8}"
MAX_REASONS = 8


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="accuracy", description=__doc__)
    parser.add_argument("only", nargs="*", help="run the workloads whose name contains one")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--bpfc2c", type=Path, help="default: the one in the build folder")
    parser.add_argument("--seconds", type=float, default=1, help="length of a sampled run")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the reports there")
    parser.add_argument("-v", "--verbose", action="store_true", help="give the reasons")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="the subset that CI runs, untimed")
    mode.add_argument("--cost", action="store_true", help="only measure the slowdowns")
    options = parser.parse_args()
    options.bpfc2c = (options.bpfc2c or options.build / "bpfc2c").resolve()
    options.cases = [case for case in cases() if case.quick or not options.quick]
    for word in options.only:
        if not any(word in case.name for case in options.cases):
            parser.error(f"no workload's name contains '{word}'")
    if options.only:
        options.cases = [case for case in options.cases
                         if any(word in case.name for word in options.only)]
    return options


def measure_slowdown(plain: Path, twin: Path, workload: str) -> float:
    def rate(binary: Path) -> float:
        return Truth.parse(run([binary, workload, TIMING_SECONDS], TIMING_SECONDS)).rate

    return statistics.median(rate(twin) / rate(plain) for _ in range(TIMING_PAIRS))


def observe(binary: Path, case: Case, options: argparse.Namespace, reports: Path) -> Reading:
    file = reports / f"{case.workload}-{binary.name}.json"
    seconds = options.seconds * case.stretch
    report, output = sample(options.bpfc2c, ["--", binary, case.workload, seconds], seconds, file)
    file.with_suffix(".truth").write_text(output)
    return read_report(report, Truth.parse(output))


def evaluate(case: Case, options: argparse.Namespace, reports: Path) -> Result:
    plain, twin = (case.program.build(fixed, options.build / "accuracy") for fixed in (False, True))
    result = Result(case)
    try:
        if not options.quick:
            result.slowdown = measure_slowdown(plain, twin, case.workload)
        if not options.cost:
            result.plain = observe(plain, case, options, reports)
            result.twin = observe(twin, case, options, reports)
    except (OSError, RuntimeError, ValueError) as error:
        result.error = str(error)
    return result


def print_result(result: Result, options: argparse.Namespace) -> None:
    named = right_share(result.names)
    scores = (result.outcome, len(result.alarms) or "-", "-" if named is None else f"{named:.0%}",
              result.names[Naming.WRONG] or "-")
    print(ROW.format(result.case.name, result.case.sharing.name.lower(),
                     "-" if result.slowdown is None else f"{result.slowdown:.2f}x",
                     *(["-"] * len(scores) if options.cost else scores)))
    groups = [[result.error] if result.error else []]
    if options.verbose:
        groups += [[f"wrong verdict: {alarm}" for alarm in result.alarms],
                   [] if result.found_by else [str(each) for each in result.plain.findings],
                   sorted(result.plain.misnamed | result.twin.misnamed, reverse=True)]
    for reasons in groups:
        for reason in reasons[:MAX_REASONS]:
            print(f"    {reason}")
        if len(reasons) > MAX_REASONS:
            print(f"    and {len(reasons) - MAX_REASONS} more")
    sys.stdout.flush()


def build_all(chosen: list[Case], folder: Path) -> None:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [pool.submit(program.build, fixed, folder)
                for program in {case.program for case in chosen} for fixed in (False, True)]
    for job in jobs:
        job.result()


def main() -> int:
    options = parse_options()
    if use_separate_cores() < 2:
        print("accuracy: skipped, as contention needs two cores and this machine offers one")
        return 0 if options.quick else 1
    build_all(options.cases, options.build / "accuracy")
    # Else both OpenMP threads may start on one CPU.
    os.environ["OMP_PROC_BIND"] = "true"
    print(ROW.format("Workload", "Sharing", "Slowdown", "Outcome", "Wrong", "Named", "Misnamed"))
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        reports = options.keep or Path(scratch)
        reports.mkdir(parents=True, exist_ok=True)
        for case in options.cases:
            results.append(evaluate(case, options, reports))
            print_result(results[-1], options)
    if options.cost:
        print(f"\n{sum(each.costly for each in results)} of {len(results)} are costly")
        return any(each.error for each in results)
    summary = targets(results, whole=not (options.only or options.quick))
    print()
    for met, figures in summary:
        print(f"{'ok' if met else 'FAILED':7}{figures}")
    return not all(met for met, _ in summary)


if __name__ == "__main__":
    sys.exit(main())
