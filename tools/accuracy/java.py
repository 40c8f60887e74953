"""Check names and verdicts on Java programs. Needs root and two idle cores."""
import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterator

from .catalog import SAYS_FALSE, SAYS_TRUE, SAYS_UNKNOWN
from .host import use_separate_cores
from .programs import SOURCES
from .report import Json, function, record, run

# Debian's. The others come from conda-forge.
SYSTEM_JDK = Path("/usr/lib/jvm/java-17-openjdk-amd64")
COLLECTORS = ("G1", "Parallel", "Serial")
# A workload is run again if it is missed, or if its objects moved before the JVM could be read:
# the machine may have held up one of its threads, or bpfc2c. A wrong answer gets no second try.
ATTEMPTS = 3
# In percent of the samples. A workload's threads also share the objects that tell them what to do.
LEAST_PERCENT = 2
LEAST_COLLECTIONS_PER_SECOND = 5
ATOMIC_LONG = "java.util.concurrent.atomic.AtomicLong.value"
NAMESPACES = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc",
              "sh", "-c", 'mount -t tmpfs tmpfs /tmp && exec "$@"', "sh"]


@dataclass(frozen=True)
class Case:
    workload: str
    verdict: str
    data: tuple[str, ...]  # patterns for the names that it must have
    method: str  # a pattern, for its code in shop.Workloads
    advice: str
    flags: tuple[str, ...] = ()
    twin_flags: tuple[str, ...] = ()
    has_twin: bool = True
    moving: bool = False
    attached: bool = False  # with -p, to a JVM in its own mount and pid namespaces


CASES = {case.workload: case for case in [
    Case("fields", SAYS_FALSE, (r"shop\.Hits\.hits", r"shop\.Stats\.misses"),
         r"Fields\.(hit|miss|run)", "`@Contended` on `shop."),
    Case("neighbours", SAYS_FALSE, (r"shop\.Session\.requests",), r"Neighbours\.(serve|run)",
         "`@Contended` on the class"),
    Case("slots", SAYS_FALSE, (r"long\[\]\[564\]", r"long\[\]\[56[35]\]"), r"Slots\.(count|run)",
         "(i + 1) * 16"),
    Case("atomics", SAYS_FALSE, (re.escape(ATOMIC_LONG),), r"Atomics\.(add|run)", "subclass"),
    Case("statics", SAYS_FALSE, (r"shop\.Totals\.sent", r"shop\.Totals\.received"),
         r"Statics\.(send|receive|run)", "`static final`"),
    Case("counter", SAYS_TRUE, (re.escape(ATOMIC_LONG),), r"Counter\.(add|run)", "LongAdder"),
    Case("locks", SAYS_TRUE, (r"shop\.Account\.<monitor>",), r"Locks\.(deposit|run)",
         "synchronized"),
    Case("cards", SAYS_FALSE, (r"<card table>\[\]",), r"Cards\.(remember|run)", "UseCondCardMark",
         flags=("-XX:+UseParallelGC",), twin_flags=("-XX:+UseCondCardMark",)),
    Case("supertypes", SAYS_TRUE, (r"shop\.Item\.<secondary supertype cache>",),
         r"Supertypes\.(check|run)", "interface"),
]}


def variant(workload: str, *flags: str, moving: bool = False, attached: bool = False) -> Case:
    case = CASES[workload]
    return replace(case, flags=(*case.flags, *flags, *(["-Xmn2m"] if moving else [])),
                   has_twin=False, moving=moving, attached=attached)


def quick_cases() -> Iterator[Case]:
    yield from (CASES[name] for name in ("fields", "statics", "locks", "cards"))
    yield variant("neighbours", "-XX:+UseSerialGC", moving=True, attached=True)
    yield variant("slots", "-XX:+UseParallelGC", "-XX:-UseCompressedOops",
                  "-XX:-UseCompressedClassPointers")


def all_cases(release: int) -> Iterator[Case]:
    on_heap = [name for name in CASES if name not in ("cards", "supertypes")]
    # With no flags, the JVM chooses G1 if it has two CPUs and 2 GB.
    yield from (CASES[name] for name in on_heap)
    for collector in COLLECTORS:
        flag = f"-XX:+Use{collector}GC"
        yield from (variant(name, flag) for name in on_heap if collector != "G1")
        yield from (variant(name, flag, moving=True) for name in ("fields", "atomics", "slots"))
        # G1 marks a card only if it is clean.
        if collector != "G1":
            yield replace(CASES["cards"], flags=(flag,))
    yield from (variant(name, attached=True) for name in ("fields", "statics", "locks"))
    yield variant("fields", "-XX:-UseCompressedOops")
    yield variant("neighbours", "-Xint")
    # Later releases, and updates of 21, look supertypes up in a table that is never written.
    if release == 17:
        yield CASES["supertypes"]
    if release >= 25:
        yield from (variant(name, "-XX:+UseCompactObjectHeaders") for name in on_heap)
        yield variant("atomics", "-XX:+UseCompactObjectHeaders", moving=True)


def name_of(release: int, case: Case) -> str:
    words = [f"jdk{release}/{case.workload}", *(["moving"] * case.moving),
             *(["attached"] * case.attached), *(flag.replace("-XX:", "") for flag in case.flags)]
    return " ".join(words)


def find_jdk(release: int, folder: Path) -> Path:
    if release == 17:
        return SYSTEM_JDK
    prefix = folder / f"jdk{release}"
    if not (prefix / "bin/java").exists():
        run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge",
             f"openjdk={release}"], 600)
    return prefix


def compile_workloads(folder: Path) -> Path:
    source, classes = SOURCES / "java/Workloads.java", folder / "classes"
    built = classes / "shop/Workloads.class"
    if not built.exists() or built.stat().st_mtime < source.stat().st_mtime:
        run([SYSTEM_JDK / "bin/javac", "-d", classes, source], 60)
    return classes


def observe(options: argparse.Namespace, jdk: Path, case: Case, twin: bool, file: Path) -> Json:
    """The report comes from a saved profile, after the JVM has gone."""
    seconds = options.seconds
    command = [jdk / "bin/java", *case.flags, *(case.twin_flags if twin else ()), "-cp", ".",
               "shop.Workloads", case.workload, seconds + case.attached,
               *(["fixed"] * twin), *(["moving"] * case.moving)]
    if case.attached:
        with subprocess.Popen([*NAMESPACES, *map(str, command)], cwd=options.classes, text=True,
                              stdout=subprocess.PIPE) as outer:
            assert outer.stdout
            outer.stdout.readline()
            pid = Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text().strip()
            report, _ = record(options.bpfc2c, ["-p", pid], seconds, file)
            output = outer.stdout.read()
    else:
        report, output = record(options.bpfc2c, ["--", "env", "-C", options.classes, *command],
                                seconds, file)
    if "starved" in output:
        raise RuntimeError("the machine is too busy to run two threads side by side")
    moves = re.search(r"collections (\d+)", output)
    if case.moving and (not moves or int(moves[1]) < LEAST_COLLECTIONS_PER_SECOND * seconds):
        raise RuntimeError("the collector hardly ran")
    return report


def is_jvms_own(finding: Json) -> bool:
    """Its compilers and collectors share data too, for as long as the machine makes them take."""
    return finding["data"] == "<method profile>" or not any(
        function(access).startswith("shop.") or str(access["data"]).startswith("shop.")
        for access in finding["accesses"])


def findings(report: Json) -> list[Json]:
    """Those that a reader is shown, and that are the program's doing."""
    shown = [each for each in report["cachelines"] + report["sites"]
             if each["rank"] is not None and not is_jvms_own(each)]
    return [each for each in shown if each["verdict"] != SAYS_UNKNOWN
            and each["percent"] >= (0 if str(each["data"]).startswith("<card") else LEAST_PERCENT)]


def faults(case: Case, finding: Json) -> Iterator[str]:
    data, methods = Counter[str](), Counter[str]()
    for access in finding["accesses"]:
        data[access["data"] or "(no name)"] += access["samples"] or 1
        for frame in access["frames"] or []:
            methods[frame["function"]] += access["samples"] or 1
    if finding["verdict"] != case.verdict:
        yield f"it is called {finding['verdict']}"
    # A group of lines leaves out the indexes.
    patterns = [r"long\[\]\[\]"] if "long[][]" in data and case.moving else case.data
    for pattern in patterns:
        if not any(re.fullmatch(pattern, name) for name in data):
            yield f"no access is to {pattern}"
    # What the same code reads on the way to that data is no fault.
    expected = "|".join([*patterns, r".*\.(<header>|<secondary supertypes>|<class data>|length)",
                         r"shop\.Account\.balance", r"\(no name\)"])
    stray = {name: count for name, count in data.items() if not re.fullmatch(expected, name)}
    if sum(stray.values()) + data["(no name)"] > data.total() / 10:
        yield f"too many accesses have another name or none: {data.most_common(5)}"
    if not any(re.fullmatch(r"shop\.Workloads\$" + case.method, name) for name in methods):
        yield f"no access is by {case.method}: {methods.most_common(3)}"
    if case.advice not in finding["advice"]:
        yield f"the advice lacks {case.advice}: {finding['advice']}"


def describe(found: list[Json]) -> str:
    return "; ".join(f"{each['data']} is {each['verdict']} ({each['percent']:.1f}%)"
                     for each in found)


def evaluate(options: argparse.Namespace, jdk: Path, case: Case, file: Path) -> list[str]:
    found: list[Json] = []
    for _ in range(ATTEMPTS):
        found = findings(observe(options, jdk, case, False, file))
        if found and all(each["data"] for each in found):
            break
    problems = (list(faults(case, found[0])) if len(found) == 1
                else [f"{len(found)} findings, and not one: {describe(found)}"])
    twin = file.with_name(f"{file.stem}-twin.json")
    if case.has_twin and (found := findings(observe(options, jdk, case, True, twin))):
        problems.append(f"in the twin, {describe(found)}")
    return problems


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="accuracy-java", description=__doc__)
    parser.add_argument("only", nargs="*", help="run the cases whose name contains one")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--seconds", type=float, default=1, help="length of a sampled run")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the reports there")
    parser.add_argument("--quick", action="store_true", help="the subset that CI runs, on JDK 17")
    options = parser.parse_args()
    options.bpfc2c = (options.build / "bpfc2c").resolve()
    cases = ([(17, case) for case in quick_cases()] if options.quick else
             [(release, case) for release in (17, 21, 25) for case in all_cases(release)])
    options.cases = [each for each in cases
                     if any(word in name_of(*each) for word in options.only or [""])]
    if not options.cases:
        parser.error("no case's name contains one of those words")
    return options


def main() -> int:
    options = parse_options()
    if use_separate_cores() < 2:
        print("accuracy-java: skipped, as contention needs two cores and this machine offers one")
        return 0 if options.quick else 1
    folder = options.build.resolve() / "accuracy"
    options.classes = compile_workloads(folder)
    failed = 0
    with tempfile.TemporaryDirectory() as scratch:
        reports = (options.keep or Path(scratch)).resolve()
        reports.mkdir(parents=True, exist_ok=True)
        for release, case in options.cases:
            name = name_of(release, case)
            file = reports / (re.sub(r"\W+", "-", name) + ".json")
            try:
                problems = evaluate(options, find_jdk(release, folder), case, file)
            except RuntimeError as error:
                problems = [str(error)]
            failed += bool(problems)
            print(f"{'FAILED' if problems else 'ok':7}{name}", *problems, sep="\n    ", flush=True)
    print(f"\n{len(options.cases) - failed} of {len(options.cases)} Java cases are right")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
