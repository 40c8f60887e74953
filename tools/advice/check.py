"""Run each workload, apply the fix that the report prints, and see that the sharing is gone.

A workload's comment "Fix: KIND, WORDS" gives the kind of the first fix, and words of its text.
"""
import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from accuracy.host import use_separate_cores
from accuracy.programs import GO, RUSTC
from accuracy.report import Json, in_kernel, run

from .edits import EDITS, follow

WORKLOADS = Path(__file__).resolve().with_name("workloads")
DEMO = WORKLOADS.parents[1] / "demo" / "demo.c"
# On a busy host, a run may have too few samples, or threads that seldom run at once.
DURATIONS = (0.5, 1, 2, 4, 8)
COMPILERS = {
    ".c": ["gcc", "-O2", "-g", "-pthread", "-Werror", "-D_GNU_SOURCE", f"-I{WORKLOADS}"],
    ".cc": ["g++", "-std=c++17", "-O2", "-g", "-pthread", "-Werror", f"-I{WORKLOADS}"],
    ".rs": [RUSTC, "--edition=2021", "-O", "-g", "-Adead_code"],
    ".go": [GO, "build"],
}


def build(source: Path) -> Path:
    program = source.with_suffix("")
    subprocess.run([*COMPILERS[source.suffix], "-o", str(program), str(source)], check=True,
                   env=os.environ | {"GOCACHE": str(source.with_name("go-cache"))})
    return program


def is_the_runtimes(finding: Json) -> bool:
    return all(in_kernel(access) or (access["symbol"] or "").startswith("runtime.")
               for access in finding["accesses"])


def findings(bpfc2c: Path, program: Path, seconds: float, kernel: bool) -> list[Json] | None:
    """Those with a verdict: the kernel's, or the program's own. None if samples are too few."""
    file = program.with_suffix(".json")
    run([bpfc2c, "--format", "json", "-o", file, *(["-g"] if kernel else []), "--", program,
         seconds], seconds)
    report = json.loads(file.read_text())
    if {"too-few-samples", "too-short"} & {caveat["kind"] for caveat in report["caveats"]}:
        return None
    found = [finding for finding in report["cachelines"] + report["sites"]
             if finding["verdict"] != "unknown" and finding.get("accesses") and
             is_the_runtimes(finding) == kernel]
    return sorted(found, key=lambda finding: -float(finding["percent"]))


def check(bpfc2c: Path, source: Path, expected: str) -> None:
    kind, _, words = expected.partition(", ")
    program = build(source)
    for seconds in DURATIONS:
        found = findings(bpfc2c, program, seconds, kind == "kernel")
        if found and (kind not in EDITS or found[0]["verdict"] != "true-sharing"):
            break
    else:
        raise ValueError("no sharing to fix was found")
    fixes = found[0]["fixes"]
    print(f"{source.name}: {found[0]['advice']}", flush=True)
    # True sharing is called mixed where something else lies on its line, and that is moved first.
    if not any(fix["kind"] == kind and words in fix["text"]
               for fix in (fixes[:1] if kind in EDITS else fixes)):
        raise ValueError(f"the fix should be {expected}")
    if kind not in EDITS:
        return
    source.write_text(follow(fixes, source.read_text()))
    build(source)
    for seconds in DURATIONS:
        if (left := findings(bpfc2c, program, seconds, False)) is not None:
            break
    else:
        raise ValueError("after the fix, no run had enough samples")
    if found[0]["verdict"] == "mixed" and left and left[0]["verdict"] == "true-sharing":
        del left[0]
    if left:
        raise ValueError(f"after the fix, {left[0]['verdict']}: {left[0]['advice']}")


def main() -> int:
    known = {path.name: path for path in [DEMO, *sorted(WORKLOADS.iterdir())]
             if path.suffix in COMPILERS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bpfc2c", type=Path, default=Path("build/bpfc2c"))
    parser.add_argument("workloads", nargs="*", default=list(known), help=", ".join(known))
    options = parser.parse_args()
    if use_separate_cores() < 2:
        print("advice: skipped, as contention needs two cores and this machine offers one")
        return 0

    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.workloads:
            try:
                source, text = Path(scratch, name), known[name].read_text()
                source.write_text(text)
                expected = re.search(r"Fix: (.*?)( \*/)?$", text, re.M)
                check(options.bpfc2c.resolve(), source, expected[1] if expected else "split-struct")
            except (OSError, LookupError, RuntimeError, ValueError,
                    subprocess.CalledProcessError) as error:
                print(f"{name}: FAILED: {error}", flush=True)
                failed += 1
    print(f"The advice was right for {len(options.workloads) - failed} of "
          f"{len(options.workloads)} workloads")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
