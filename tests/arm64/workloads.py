"""Workloads whose sharing is known, and the checks of what bpfc2c says of them."""
import json
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from arm64_guest import FOLDER

ROOT = Path(__file__).parents[2]
FALSE, TRUE, MIXED = "false-sharing", "true-sharing", "mixed"
ATOMICS = ["outline", "lse", "exclusive"]
CALLERS = ["middle", "outer", "main"]  # in pointers.c


class Case(NamedTuple):
    """Each runs under its own name, by which its findings are told from the others'."""
    name: str
    program: str
    argument: str = ""


DEMOS = [Case(f"demo-{atomics}", f"demo-{atomics}") for atomics in ATOMICS]
POINTERS = [Case(name, name) for name in ("pointers-tables", "pointers-frames")]

# For the cases of sharing.c: the right verdicts, and each field with the source that uses it.
ANSWERS = {
    "counters": ({FALSE}, {"counters.requests": "mark: bump", "counters.errors": "mark: bump"}),
    "plain": ({FALSE}, {"counters.requests": "counters.requests++",
                        "counters.errors": "counters.errors++"}),
    "same": ({TRUE}, {"counters.requests": "mark: bump"}),
    "mutex": ({TRUE, MIXED}, {}),
    "padded": None,
    "readonly": None,
    "forked": None,
}
# Nothing stalls under emulation, so few samples fall on the shared line in these cases.
SECONDS = {"demo-outline": 0.2, "counters": 0.3, "same": 0.3, "mutex": 1}


def sharing(atomics):
    return [Case(f"{name}-{atomics[:3]}", f"sharing-{atomics}", name) for name in ANSWERS]


def has_source(case):
    return not case.argument or (ROOT.parent / "shared/cases/sharing.c").exists()


def script(cases):
    """Runs them one after the other, and keeps what each prints.

    Decoding a program takes bpfc2c as long as a run lasts, and takes a CPU from it. So each first
    has a short run under another name. The guest's seconds are counts of instructions.
    """
    def run(case, name, seconds):
        return (f"ln -sf /usr/bin/{case.program} {name}\n"
                f"./{name} {case.argument} {seconds} >{name}.out 2>&1\n")

    cases = list(filter(has_source, cases))
    return "".join([run(case, "warm-up", 0.02) for case in cases] + ["sleep 0.1\n"] +
                   [run(case, case.name, SECONDS.get(case.argument or case.name, 0.1))
                    for case in cases])


def report_on_host(*arguments):
    return json.loads(subprocess.run([FOLDER.parents[1] / "bpfc2c", *arguments, "--format", "json"],
                                     check=True, stdout=subprocess.PIPE).stdout)


def findings_of(report, case):
    if not has_source(case):
        pytest.skip("../shared/cases/sharing.c is not there")
    found = report["cachelines"] + [site for site in report["sites"] if site["spread"]]
    return [finding for finding in found if case.name in finding["comms"]]


def line_of(source, text):
    return next(number for number, line in enumerate(source.read_text().splitlines(), 1)
                if text in line)


def assert_fields(line, source, statements):
    """Each field is used from its own statement, and from no other code."""
    for field, statement in statements.items():
        places = {(Path(access["frames"][0]["file"] or "").name, access["frames"][0]["line"])
                  for access in line["accesses"] if access["data"] == field}
        assert places == {(source.name, line_of(source, statement))}, field
    written = {access["data"] for access in line["accesses"] if access["kind"] != "load"}
    assert not statements or written == set(statements)


def check_demo(report, case):
    line, = findings_of(report, case)
    assert (line["id"], line["verdict"]) == (f"{case.program}:traffic+0", FALSE)
    assert_fields(line, ROOT / "tools/demo/demo.c",
                  {"traffic.received": "traffic.received++", "traffic.sent": "traffic.sent++"})
    # The linker may put the flag that outline atomics read on the same line.
    assert {(access["offset"], access["size"], access["kind"]) for access in line["accesses"]
            if access["data"] != "__aarch64_have_lse_atomics"} == {(0, 8, "rmw"), (8, 8, "rmw")}
    assert line["cost"] is None and line["cost_reason"]


def check_pointers(report, case):
    line, = findings_of(report, case)
    assert line["verdict"] == FALSE and len(line["pids"]) == 2
    assert int(line["address"], 16) >> 48 == 0
    assert {access["offset"] for access in line["accesses"]} == {0, 8}
    for access in line["accesses"]:
        assert access["frames"][0]["function"] == "leaf"
        if access["samples"]:
            assert [node["function"] for node in access["callers"][:3]] == CALLERS


def check_sharing(guest, report, case):
    found = findings_of(report, case)
    if not ANSWERS[case.argument]:
        assert not found
        return
    verdicts, statements = ANSWERS[case.argument]
    line, = found
    assert guest.run(f"cat {case.name}.out").stdout == f"line {line['address']}\n"
    assert line["verdict"] in verdicts
    assert_fields(line, FOLDER / "sharing.c", statements)
    if case.argument == "mutex":
        assert line["data"] == "locked"
        assert {caller["symbol"] for caller in line["lock_callers"]} == {"step_mutex"}


def check(guest, report, case):
    if case in DEMOS:
        check_demo(report, case)
    elif case in POINTERS:
        check_pointers(report, case)
    else:
        check_sharing(guest, report, case)
