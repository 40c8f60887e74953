"""-g passes each kernel's verifier, and unwinds there."""


def test_a_stack_is_unwound_without_frame_pointers(guest):
    guest.use_pmu(None)
    # Emulation is slow enough for the rules of a program's start to use up the loader's allowance.
    stacks = guest.run("""nest & trap "kill $!" EXIT
        bpfc2c profile -g -u --no-inline --format folded -p $! --duration 1""").stdout
    assert ";main;outer;inner " in stacks, stacks
    assert ";main;inner " not in stacks, stacks
