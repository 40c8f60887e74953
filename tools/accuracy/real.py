"""Run bpfc2c on real programs, print its findings and check them. Needs root and two cores."""
import argparse
import os
import re
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable, Iterator, Sequence

from .catalog import SAYS_FALSE, SAYS_PAD, Sharing
from .host import use_separate_cores
from .programs import SOURCES, Program
from .report import Json, blind_share, function, in_kernel, record
from .servers import busy_memcached, busy_postgresql, multi_gets, sets_and_gets

MAX_BLIND = 0.15
SHOWN = 15
XZ_BYTES_PER_SECOND = 3e6  # roughly, for two threads

Check = tuple[bool, str]
# From a target and its seconds to the report, and what the target printed.
Recorder = Callable[[Sequence[object], float], tuple[Json, str]]


@dataclass(frozen=True)
class Part:
    run: Callable[[argparse.Namespace, Recorder], tuple[Json, str]]
    check: Callable[[Json, str], Check]  # runs nothing, so it suits a saved run too


def findings(report: Json) -> list[Json]:
    """The lines and sites that user code takes part in."""
    return ([line for line in report["cachelines"] if not all(map(in_kernel, line["accesses"]))] +
            [site for site in report["sites"] if not in_kernel(site)])


def alarms(report: Json) -> list[Json]:
    return [each for each in findings(report) if each["verdict"] in SAYS_PAD]


def code_label(code: Json) -> str:
    frame = (code["frames"] or [{}])[0]
    source = f" ({Path(frame['file']).name}:{frame['line']})" if frame.get("file") else ""
    return function(code) + source


def print_finding(finding: Json) -> None:
    head = f"  {finding['verdict']:14} {finding['samples']:6} samples"
    if "accesses" not in finding:
        kind = f"group of {finding['lines']} lines at" if finding["spread"] else "site"
        print(f"{head}  {kind} {code_label(finding)}")
        return
    print(f"{head}  line {finding['address']} {finding.get('data') or ''}")
    users = Counter[str]()
    for access in finding["accesses"]:
        label = f"+{access['offset']:<2} {access['kind']:5} {access['data'] or '-'}"
        users[f"{label}  {code_label(access)}"] += access["samples"]
    for label, samples in users.most_common(4):
        print(f"{samples:23} {label}")


def print_report(report: Json) -> None:
    listed = findings(report)
    print(f"  {report['samples']['total']} samples, {blind_share(report):.1%} undecoded or with "
          f"the address lost; {len(listed)} findings in user code")
    # False and mixed verdicts are the ones that a user would act on, so none is left out.
    for rank, finding in enumerate(sorted(listed, key=lambda each: -int(each["samples"]))):
        if rank < SHOWN or finding["verdict"] in SAYS_PAD:
            print_finding(finding)


def stack_alarms(report: Json, output: str) -> list[Json]:
    """The alarms on pages that held a stack, and in the function that uses only its stack."""
    rows = [line.split() for line in output.splitlines() if line.startswith("stack ")]
    pages = [range(int(start, 16), int(start, 16) + int(size)) for _, start, size in rows]
    if not pages:
        raise RuntimeError("the program printed no stacks")

    def on_stack(finding: Json) -> bool:
        if "accesses" in finding:
            return any(int(finding["address"], 16) in page for page in pages)
        return function(finding) == "main.descend"

    return [finding for finding in alarms(report) if on_stack(finding)]


def verdicts_in(report: Json, functions: str) -> list[str]:
    """The verdicts of the lines and groups whose busiest function matches a pattern."""
    def busiest(finding: Json) -> str:
        codes = finding.get("accesses", [finding])
        return function(max(codes, key=lambda code: int(code["samples"])))

    listed = report["cachelines"] + [site for site in report["sites"] if site["spread"]]
    return [each["verdict"] for each in listed if re.search(functions, busiest(each))]


def check_memcached(report: Json, _output: str) -> Check:
    """All workers take the locks of the same keys. The kernel copies replies from their buffers."""
    locks = verdicts_in(report, "pthread_mutex_")
    found = sum(verdict in Sharing.LOCK.right for verdict in locks)
    wrong = locks.count(SAYS_FALSE) + sum(
        verdict in SAYS_PAD for verdict in verdicts_in(report, "copy_(from|to|user)|rep_movs"))
    return (found > 0 and not wrong,
            f"{found} findings on locks are true or mixed (target: some); {wrong} on locks or the "
            "kernel's copy loop are wrong (target: none)")


def check_seen(report: Json, _output: str) -> Check:
    blind = blind_share(report)
    return blind < MAX_BLIND, f"{blind:.1%} unseen (target: under {MAX_BLIND:.0%})"


def check_no_alarms(report: Json, _output: str) -> Check:
    count = len(alarms(report))
    return not count, f"{count} false or mixed findings (target: none)"


def check_no_findings(report: Json, _output: str) -> Check:
    count = len(findings(report))
    return not count, f"{count} findings (target: none)"


def check_stacks(report: Json, output: str) -> Check:
    wrong = [each.get("address") or each["ip"] for each in stack_alarms(report, output)]
    return not wrong, " ".join([f"{len(wrong)} of {len(alarms(report))} false or mixed findings "
                                "are on stacks (target: none)", *wrong])


def postgresql(options: argparse.Namespace, recorder: Recorder) -> tuple[Json, str]:
    seconds = options.seconds or 10
    with busy_postgresql(seconds) as group:
        return recorder(["-G", group, "--duration", seconds], seconds)


def memcached(workers: int, batches: Callable[[], Iterator[bytes]],
              options: argparse.Namespace, recorder: Recorder) -> tuple[Json, str]:
    seconds = options.seconds or 10
    with busy_memcached(options.memcached, workers, batches) as pid:
        return recorder(["-p", pid, "--duration", seconds], seconds)


def cpython(options: argparse.Namespace, recorder: Recorder) -> tuple[Json, str]:
    seconds = options.seconds or 10
    return recorder(["--", sys.executable, SOURCES / "gil.py", seconds], seconds)


def go(options: argparse.Namespace, recorder: Recorder) -> tuple[Json, str]:
    seconds = options.seconds or 30
    binary = Program("goroutines", "go", 2).build(False, options.build / "accuracy")
    return recorder(["--", binary, seconds], seconds)


def xz(options: argparse.Namespace, recorder: Recorder) -> tuple[Json, str]:
    seconds = options.seconds or 10
    text = b"".join(path.read_bytes() for path in sorted(Path(os.__file__).parent.glob("*.py")))
    copies = max(2, round(seconds * XZ_BYTES_PER_SECOND / len(text)))
    with tempfile.TemporaryDirectory() as folder:
        # Each block is compressed by itself, so that repeating the text saves no work.
        source = Path(folder, "text")
        source.write_bytes(text * copies)
        return recorder(["--", "xz", "-T2", f"--block-size={len(text)}", source], seconds)


PARTS = {
    "postgresql": Part(postgresql, check_seen),
    "memcached": Part(partial(memcached, 4, partial(sets_and_gets, 100)), check_memcached),
    "hot-keys": Part(partial(memcached, 4, partial(sets_and_gets, 5)), check_memcached),
    "multi-get": Part(partial(memcached, 2, partial(multi_gets, 50)), check_memcached),
    "cpython": Part(cpython, check_no_alarms),
    "go": Part(go, check_stacks),
    "xz": Part(xz, check_no_findings),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="accuracy-real", description=__doc__)
    parser.add_argument("only", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--bpfc2c", type=Path, help="default: the one in the build folder")
    parser.add_argument("--memcached", default="memcached", metavar="FILE",
                        help="another build, such as one with debug information")
    parser.add_argument("--seconds", type=float, help="default: 30 for go, 10 for the others")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep reports and profiles")
    options = parser.parse_args()
    options.bpfc2c = (options.bpfc2c or options.build / "bpfc2c").resolve()
    if unknown := set(options.only) - set(PARTS):
        parser.error(f"no part is called {min(unknown)}; choose from {', '.join(PARTS)}")
    if use_separate_cores() < 2:
        parser.exit(1, "contention needs two cores, and this machine offers one\n")
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        reports = options.keep or Path(scratch)
        reports.mkdir(parents=True, exist_ok=True)
        for name in options.only or PARTS:
            print(name, flush=True)
            part, file = PARTS[name], reports / f"{name}.json"
            try:
                report, output = part.run(options, partial(record, options.bpfc2c, file=file))
                file.with_suffix(".truth").write_text(output)
                met, figures = part.check(report, output)
                print_report(report)
            except (OSError, RuntimeError, ValueError) as error:
                met, figures = False, str(error)
            print(f"{'ok' if met else 'FAILED':7}{name}: {figures}\n")
            failed |= not met
    return failed


if __name__ == "__main__":
    sys.exit(main())
