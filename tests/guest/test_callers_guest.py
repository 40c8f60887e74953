"""-g passes each kernel's verifier, and unwinds there."""
import pytest

import script
from script import Sample, play


def kernel_code(guest, function):
    return guest.address_of(function) + 16


def test_a_stack_is_unwound_without_frame_pointers(guest):
    guest.use_pmu(None)
    # Emulation is slow enough for the rules of a program's start to use up the loader's allowance.
    for seconds in 1, 8, 64:
        stacks = guest.run(f"""nest & trap "kill $!" EXIT
            bpfc2c profile -g -u -F 100 --no-inline --format folded -p $! --duration {seconds}
            """).stdout
        if ";main;outer;inner " in stacks:
            break
    assert ";main;outer;inner " in stacks, stacks
    assert ";main;inner " not in stacks, stacks


@pytest.mark.parametrize("model, engine", [("skylake", "pebs"), ("zen4", "auto")])
def test_kernel_callers_are_those_of_the_access(guest, model, engine):
    """The interrupt comes some calls below vfs_write, and vfs_read is not on its stack at all."""
    guest.use_pmu(model)
    report = guest.report(f"--engine {engine} -F 1 -g -- " + play(guest, [
        Sample(0, 30, kernel_code(guest, "vfs_write"), "apart", script.LOCAL_HITM, 99),
        Sample(1, 20, kernel_code(guest, "vfs_read"), "apart+8", script.STORE_MISS)]))
    below, astray = report["cachelines"][0]["accesses"]
    assert [(node["function"], node["samples"]) for node in below["callers"][:1]] == [
        ("ksys_write", 30)]
    assert not astray.get("callers")
    assert report["cut_stacks"] >= 20


@pytest.mark.one_kernel("6.12")
def test_callers_of_a_precise_event(guest):
    guest.use_pmu("skylake")
    command = play(guest, [Sample(0, 30, kernel_code(guest, "vfs_write"))])
    stacks = guest.run(f"bpfc2c profile -g -e cycles:pp --format folded -- {command}").stdout
    assert stacks and all(";ksys_write;vfs_write " in line for line in stacks.splitlines()), stacks
