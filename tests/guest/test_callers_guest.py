"""-g passes each kernel's verifier, and unwinds there."""


def test_a_stack_is_unwound_without_frame_pointers(guest):
    guest.use_pmu(None)
    lines = guest.run("bpfc2c profile -g --no-inline --format folded -- nest").stdout.splitlines()
    assert any(";main;outer;inner " in line for line in lines), lines
    assert not any(";main;inner " in line for line in lines), lines
