"""What BPF may read: no device, no kernel memory for a user's sample, and nothing under a lock."""
import pytest

PARAMETERS = "/sys/module/fakedev/parameters"


@pytest.fixture(scope="module", autouse=True)
def fakedev(guest):
    guest.use_pmu(None)
    guest.run(f"insmod /{guest.kernel}/fakedev.ko")
    yield
    guest.run("rmmod fakedev")


def parameter(guest, name):
    return int(guest.run(f"cat {PARAMETERS}/{name}").stdout)


@pytest.mark.parametrize("lure, options", [
    ("probe", ""), ("trace", ""), ("stack", "-g"), ("code", "")])
def test_a_device_is_not_read_when_it_replaces_ordinary_memory(guest, lure, options):
    report = guest.report(f"-u {options} -- bait {lure}")
    assert report["samples"]["total"] > 50
    assert "read 0\n" in report["stderr"]


def test_a_user_sample_takes_nothing_from_kernel_memory(guest):
    own, kernels = (guest.report(f"-u -- bait pointer {address}")["samples"]
                    for address in (0, parameter(guest, "secret_address")))
    assert own["private"] > own["total"] / 4
    assert kernels["private"] < kernels["total"] / 10 < kernels["address_lost"]


def test_kernel_mode_reads_user_memory_without_the_vmalloc_lock(guest):
    guest.run(f"echo 0 | tee {PARAMETERS}/*_reads")
    guest.report(f"""-g -- eventually 'dd if=/dev/zero of=/dev/null bs=4k count=20000 2>/dev/null
        [ $(cat {PARAMETERS}/kernel_mode_reads) -gt 500 ]'""")
    assert parameter(guest, "locking_reads") == 0
