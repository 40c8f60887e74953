"""Linux 5.10 under QEMU: how bpfc2c declines to sample there, and what its verifier can show."""
import json
import re
import struct
from pathlib import Path

import pytest

import perfwriter as perf
from guest import FOLDER, Guest

ROOT = Path(__file__).parents[2]
MISSING = "bpf_get_current_task_btf, bpf_snprintf, bpf_task_pt_regs"


@pytest.fixture(scope="module")
def guest():
    machine = Guest("5.10", initramfs="initramfs-oldest")
    yield machine
    machine.power_off()


def test_doctor_names_what_is_missing(guest):
    report = json.loads(guest.run("bpfc2c doctor --format json", status=1).stdout)
    blocked, = (check for check in report["checks"] if check["status"] == "blocked")
    assert report["kernel"].startswith("5.10.") and report["engine"] is None
    assert MISSING in blocked["detail"] and "Linux 5.15" in blocked["remedy"]


def test_a_live_run_does_too_and_starts_nothing(guest):
    result = guest.run("bpfc2c -- echo started", status=1)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    assert MISSING in result.stderr and "Linux 5.15" in result.stderr


def test_a_saved_profile_opens(guest):
    guest.put("/tmp/saved", (ROOT / "tests/fixtures/0.1.0/cachelines.data").read_bytes())
    assert guest.report("-i saved")["cachelines"][0]["verdict"] == "false-sharing"


def test_perf_data_opens_and_a_worker_names_its_code(guest):
    """The recording has one sample, at the entry point of bpfc2c itself."""
    with open(FOLDER.parent / "bpfc2c", "rb") as file:
        entry, = struct.unpack_from("<Q", file.read(32), 24)
    event, base = perf.Event(), 0x55550000
    guest.put("/tmp/perf.data", perf.file_form([event], [
        event.comm("bpfc2c"), event.mmap(base, 1 << 24, "/usr/bin/bpfc2c"),
        event.sample(base + entry, 1)]))
    assert guest.report("-i perf.data", view="profile")["rows"][0]["function"] == "_start"


def test_mappings_are_found_in_the_red_black_tree(guest):
    assert guest.run("find_mappings").stdout == "1000 of 1000\n"


def test_the_verifier_accepts_each_function(guest):
    """A member that this kernel lacks is refused too, unless the code tests for it first."""
    output = guest.run("verify_functions").stdout
    assert re.sub(r"(?m)^\w+: ok\n", "", output) == ""
    defined = {name for file in ROOT.glob("bpf/*.bpf.c") for name in re.findall(
        r'(?m)^(?:__noinline|SEC\(".*"\)\n)[\w ]* (\w+)\(', file.read_text())}
    assert set(re.findall(r"(?m)^(\w+): ok$", output)) >= defined != set()
