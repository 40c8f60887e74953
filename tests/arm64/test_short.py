"""What `make test` runs on arm64: one boot, and one case of each kind."""
import pytest

from arm64_guest import Arm64Guest
from workloads import DEMOS, POINTERS, Case, check, report_on_host, script

CASES = DEMOS + [Case(name, "sharing-lse", name) for name in ("same", "padded")]


@pytest.fixture(scope="module")
def guest():
    machine = Arm64Guest("short.cpio")
    yield machine
    machine.power_off()


@pytest.fixture(scope="module")
def report(guest):
    return guest.record(script(CASES))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_known_sharing(guest, report, case):
    check(guest, report, case)


def test_the_host_reads_the_same_from_the_profile(guest, report, tmp_path):
    (tmp_path / "arm64.data").write_bytes(guest.get("bpfc2c.data"))
    assert report["cachelines"]
    assert report_on_host("report", "-i", tmp_path / "arm64.data") == report


def test_tagged_pointers_and_signed_returns(guest):
    check(guest, guest.record(POINTERS[0].program, "-g"), POINTERS[0])
