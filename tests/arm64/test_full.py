"""`make test-guest-arm64`: each case with each kind of atomics, other views and other hosts."""
import json

import pytest

from arm64_guest import OLDEST, Arm64Guest
from workloads import (ATOMICS, CALLERS, DEMOS, POINTERS, ROOT, check, findings_of, report_on_host,
                       script, sharing)

CASES = {atomics: [demo, *sharing(atomics)] for atomics, demo in zip(ATOMICS, DEMOS)}


def powered(machine):
    yield machine
    machine.power_off()


@pytest.fixture(scope="module")
def guest():
    yield from powered(Arm64Guest("full.cpio"))


@pytest.fixture
def large_pages():
    yield from powered(Arm64Guest("full.cpio", kernel="6.12-16k"))


@pytest.fixture
def without_lse():
    yield from powered(Arm64Guest("full.cpio", processor=OLDEST))


@pytest.fixture(scope="module")
def report(guest, request):
    return guest.record(script(CASES[request.param]))


@pytest.mark.parametrize("report, case", [
    pytest.param(atomics, case, id=case.name) for atomics in ATOMICS for case in CASES[atomics]
], indirect=["report"], scope="module")
def test_known_sharing(guest, report, case):
    check(guest, report, case)


@pytest.mark.parametrize("case", POINTERS, ids=lambda case: case.name)
def test_tagged_pointers_and_signed_returns(guest, case):
    check(guest, guest.record(case.program, "-g"), case)


def test_the_caller_of_an_outline_atomic_is_not_its_own_caller(guest):
    line, = findings_of(guest.record("demo-outline 0.8", "-g"), DEMOS[0])
    callers = [access["callers"][0] for access in line["accesses"]
               if access["kind"] == "rmw" and access["callers"]]
    assert callers and {node["dso"] for node in callers} == {"libc.so.6"}


def test_doctor_names_what_is_lacking(guest):
    doctor = guest.report("", view="doctor")
    assert (doctor["engine"], doctor["virtual"]) == ("timer", True)
    assert {each["name"] for each in doctor["checks"] if each["status"] != "ok"} == {
        "memory-sampling", "branch-records", "costs"}
    assert "no branch records" in guest.run("bpfc2c branches -- true", status=1).stderr


def test_profile_has_callers(guest):
    hottest = guest.report("-u -g -F 4000 -s sym -- pointers-tables", view="profile")["rows"]
    leaf = max(hottest, key=lambda row: row["self"])
    assert leaf["function"] == "leaf"
    assert [node["function"] for node in leaf["callers"][:3]] == CALLERS


def test_kernel_code_has_names_and_callers_and_addresses(guest):
    command = "-F 4000 -- dd if=/dev/zero of=/dev/null bs=4k count=50000"
    rows = guest.report(f"-g -s sym {command}", view="profile")["rows"]
    zeroing, = (row for row in rows if row["function"] == "read_zero")
    assert zeroing["kernel"] and zeroing["callers"][0]["function"] == "vfs_read"
    samples = guest.report(f"-k {command}")["samples"]
    assert samples["private"] > samples["total"] / 5 > samples["undecoded"]


def test_annotation_marks_the_atomic(guest):
    guest.record(script(DEMOS[1:2]))
    annotation, = guest.report("-i bpfc2c.data send_packets", view="annotate")["annotations"]
    atomic, = (each for each in annotation["instructions"] if "traffic.sent" in each["data"])
    assert atomic["hot"] and atomic["frames"][0]["function"] == "send_packets"
    assert "traffic.sent" in guest.run("bpfc2c report --format html -o page; cat page").stdout


def test_a_profile_from_x86_opens_alike(guest):
    profile = ROOT / "tests/fixtures/0.1.0/cachelines.data"
    guest.put("/tmp/x86.data", profile.read_bytes())
    report = json.loads(guest.run("bpfc2c report -g -i x86.data --format json").stdout)
    assert report["cachelines"] and report == report_on_host("report", "-g", "-i", profile)


def test_pages_of_16_kb(large_pages):
    assert "16 kB" in large_pages.run("grep -m1 KernelPageSize /proc/self/smaps").stdout
    check(large_pages, large_pages.record(script(DEMOS[:1])), DEMOS[0])
    check(large_pages, large_pages.record(POINTERS[0].program, "-g"), POINTERS[0])


def test_outline_atomics_on_a_processor_without_lse(without_lse):
    report = without_lse.record(script(CASES["outline"][:1]))
    check(without_lse, report, DEMOS[0])
