"""Names of the kernel's data, from kallsyms and BTF."""
import pytest

from script import KERNEL_CODE, LOCAL_HITM, STORE_MISS, Sample, play


@pytest.mark.one_kernel("6.12")
def test_a_variable_is_named_by_its_symbol(guest):
    guest.use_pmu("skylake")
    address = guest.address_of("init_task")
    command = play(guest, [Sample(0, 50, KERNEL_CODE, address + 0x48, LOCAL_HITM, 100),
                           Sample(1, 50, KERNEL_CODE, address + 0x50, STORE_MISS)])

    line, = guest.report(f"-- {command}")["cachelines"]

    assert line["id"] == "[kernel]:init_task+64"
    assert [each["data"] for each in line["accesses"]] == ["init_task+0x48", "init_task+0x50"]


@pytest.mark.one_kernel("6.1")
def test_an_allocated_object_is_named_by_the_types_in_btf(guest):
    """Emulation interrupts only between blocks, so a run may see no access that can be named."""
    guest.use_pmu(None)
    names = set()

    for _ in range(15):
        lines = guest.report("--show-all -F 2000 -- rivals 2")["cachelines"]
        names |= {each["data"] or "" for line in lines for each in line["accesses"]}
        if any(name.startswith(("(struct file).f_", "(struct mutex).")) for name in names):
            return
    raise AssertionError(f"neither the file nor its lock is among {names}")
