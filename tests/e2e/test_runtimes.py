"""What a live runtime adds to a report. tools/accuracy/java.py checks Java's verdicts."""
import os
import re
import subprocess

import pytest

from harness import PROGRAMS, ROOT, needs_root, needs_two_cpus, report, run

JDK = "/usr/lib/jvm/java-17-openjdk-amd64/bin"
WORKLOADS = ROOT / "tools/accuracy/workloads/java/Workloads.java"

pytestmark = needs_root


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    """Gives a command that runs a workload, and prints nothing."""
    classes = tmp_path_factory.mktemp("classes")
    subprocess.run([f"{JDK}/javac", "-J-XX:TieredStopAtLevel=1", "-d", classes, WORKLOADS],
                   check=True)
    return lambda workload, *flags: ("sh", "-c", 'exec "$@" >/dev/null', "sh", f"{JDK}/java",
                                     *flags, "-cp", classes, "shop.Workloads", workload, 0.6)


def frames_in(value):
    if isinstance(value, dict):
        yield from value.get("frames") or []
        value = list(value.values())
    for item in value if isinstance(value, list) else []:
        yield from frames_in(item)


def caveats(result):
    return {caveat["kind"]: caveat["text"] for caveat in result["caveats"]}


@needs_two_cpus
def test_lines_are_exact_with_debug_information_for_all_code(java):
    result = report("--show-all", "--", *java("neighbours", "-XX:+UnlockDiagnosticVMOptions",
                                              "-XX:+DebugNonSafepoints"))
    line = next(number for number, text in enumerate(WORKLOADS.read_text().splitlines(), 1)
                if "session.requests++" in text)
    frames = [frame for frame in frames_in(result)
              if frame["function"] == "shop.Workloads$Neighbours.serve" and frame["line"]]
    assert {(frame["file"], frame["line"]) for frame in frames} == {("shop/Workloads.java", line)}
    assert not any("approximate" in frame for frame in frames_in(result))
    assert "approximate-lines" not in caveats(result)


def test_a_profile_names_methods_and_marks_their_lines_as_approximate(java):
    text = run("profile", "--", *java("counter")).stdout
    assert re.search(r"shop\.Workloads\$Counter\.(add|run)", text)
    assert "DebugNonSafepoints" in text


@needs_two_cpus
def test_another_collector_gets_the_names_of_code_and_a_caveat(java):
    result = report("--show-all", "--", *java("counter", "-XX:+UseZGC", "-Xmx64m"))
    assert "G1, Parallel and Serial" in caveats(result)["runtime-names"]
    assert any("Counter" in frame["function"] and frame.get("approximate")
               for frame in frames_in(result) if frame["function"])
    assert not any("AtomicLong" in str(line["data"]) for line in result["cachelines"])


@needs_two_cpus
def test_a_field_is_written_by_its_goroutine_whatever_the_thread(tmp_path):
    program, saved = tmp_path / "goroutines", tmp_path / "saved"
    cache = {"GOCACHE": str(ROOT / "build/accuracy/go-cache")}
    subprocess.run([os.environ.get("BPFC2C_GO", "/usr/bin/go"), "build", "-o", program,
                    PROGRAMS / "goroutines.go"], env=os.environ | cache, check=True)
    ids = dict(re.findall(r"^(sent|received) (\d+)$",
                          run("record", "-o", saved, "--", program).stderr, re.M))
    line = next(line for line in report("--show-all", "-i", saved)["cachelines"]
                if "traffic" in str(line["data"]))
    spans = {span["data"].rpartition(".")[2]: span for span in line["layout"] if span["writes"]}
    assert {name: str(span["writer_goroutine"]) for name, span in spans.items()} == ids
    assert all(len(span["writers"]) > 1 for span in spans.values())
    assert re.search(rf"sent +uint64 +goroutine {ids['sent']}\b",
                     run("--show-all", "-i", saved).stdout)
