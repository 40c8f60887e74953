"""Run each workload, edit it as the report advises, and see that the false sharing is gone."""
import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from accuracy.host import use_separate_cores
from accuracy.programs import GO, RUSTC
from accuracy.report import Json, in_kernel, sample

from .edits import follow

WORKLOADS = Path(__file__).resolve().with_name("workloads")
SECONDS = 0.6
COMPILERS = {
    ".c": ["gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{WORKLOADS}"],
    ".cc": ["g++", "-std=c++17", "-O2", "-g", "-pthread", f"-I{WORKLOADS}"],
    ".rs": [RUSTC, "--edition=2021", "-O", "-g"],
    ".go": [GO, "build"],
}


def false_sharing(bpfc2c: Path, source: Path) -> list[Json]:
    """Build and run it, and give the lines that are falsely shared in its own code."""
    program = source.with_suffix("")
    subprocess.run([*COMPILERS[source.suffix], "-o", str(program), str(source)], check=True,
                   env=os.environ | {"GOCACHE": str(source.with_name("go-cache"))})
    report, _ = sample(bpfc2c, ["--", program, SECONDS], SECONDS, source.with_suffix(".json"))
    return [line for line in report["cachelines"]
            if line["verdict"] in ("false-sharing", "mixed") and
            not any(in_kernel(access) or (access["data"] or "").startswith(("runtime", "(runtime"))
                    for access in line["accesses"])]


def check(bpfc2c: Path, source: Path) -> None:
    found = false_sharing(bpfc2c, source)
    if not found:
        raise ValueError("no false sharing was found to begin with")
    print(f"{source.name}: {found[0]['advice']}", flush=True)
    source.write_text(follow(found[0]["advice"], source.read_text()))
    if left := false_sharing(bpfc2c, source):
        raise ValueError(f"{left[0]['data']} is still {left[0]['verdict']}")


def main() -> int:
    known = sorted(path.name for path in WORKLOADS.iterdir() if path.suffix in COMPILERS)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bpfc2c", type=Path, default=Path("build/bpfc2c"))
    parser.add_argument("workloads", nargs="*", default=known, help=", ".join(known))
    options = parser.parse_args()
    if use_separate_cores() < 2:
        print("advice: skipped, as contention needs two cores and this machine offers one")
        return 0

    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.workloads:
            try:
                source = Path(scratch, name)
                source.write_text((WORKLOADS / name).read_text())
                check(options.bpfc2c.resolve(), source)
            except (OSError, RuntimeError, ValueError, subprocess.CalledProcessError) as error:
                print(f"{name}: FAILED: {error}", flush=True)
                failed += 1
    print(f"The advice removed the finding in {len(options.workloads) - failed} of "
          f"{len(options.workloads)} workloads")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
