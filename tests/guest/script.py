"""Scripts of samples, which programs/play.c feeds to the simulated PMU."""
import functools
import subprocess
from dataclasses import dataclass

from guest import FOLDER

LOAD, STORE, OTHER, CYCLES, UPDATE, GUEST_LOAD = range(6)
COND, CALL, RETURN = 1, 4, 6
KERNEL_CODE = 0xffffffff81000100


def data_src(op, level, snoop=1, lock=0, number=0, remote=0, hops=0):
    return op | level << 5 | snoop << 19 | lock << 24 | number << 33 | remote << 37 | hops << 43


# What the drivers send: see perf_mem_data_src in <linux/perf_event.h>.
L1_HIT = data_src(2, 0x2 | 0x8, snoop=0x2, number=1)
LOCAL_HITM = data_src(2, 0x2 | 0x40, snoop=0x10, number=3)
LOCKED_HITM = data_src(2, 0x2 | 0x40, snoop=0x10, number=3, lock=2)
INTEL_REMOTE_HITM = data_src(2, 0x2, snoop=0x10, number=11, remote=1)
AMD_REMOTE_HITM = data_src(2, 0x2 | 0x400, snoop=0x10, number=11, remote=1, hops=1)
ZEN3_OTHER_CACHE = data_src(2, 0x2 | 0x400, number=11, remote=1, hops=1)
OWN_L3_HIT = data_src(2, 0x2 | 0x40, snoop=0x2, number=3)
STORE_HIT = data_src(4, 0x2 | 0x8)
STORE_MISS = data_src(4, 0x4 | 0x8)
NO_MEMORY = data_src(1, 0x1, lock=1, number=15)


@functools.cache
def symbols():
    listing = subprocess.check_output(["nm", "--defined-only", FOLDER / "programs/play"], text=True)
    return {name: int(value, 16) for value, _, name in map(str.split, listing.splitlines())}


def at(place):
    """The address of "symbol" or "symbol+offset" in play.c. A number stands for itself."""
    if isinstance(place, int):
        return place
    name, _, offset = place.partition("+")
    return symbols()[name] + int(offset or 0)


@dataclass(frozen=True)
class Branch:
    source: object
    target: object
    mispredicted: bool = False
    cycles: int = 0
    kind: int = COND

    def words(self):
        flags = (1 if self.mispredicted else 2) | self.cycles << 4 | self.kind << 20
        return [at(self.source), at(self.target), flags]


@dataclass(frozen=True)
class Sample:
    """`count` equal samples. With no `data_src`, they are overflows of the cycles event."""
    cpu: int
    count: int
    ip: object
    address: object = 0
    data_src: int = 0
    weight: int = 0
    physical: int = 0
    period: int = 1000
    branches: tuple = ()
    source: int = 0  # UPDATE or GUEST_LOAD; any other follows from `data_src`

    def line(self):
        source = self.source or {0: CYCLES, 1: OTHER, 2: LOAD, 4: STORE}[self.data_src & 0x1f]
        words = [self.cpu, self.count, source, at(self.ip), at(self.address), self.physical,
                 self.data_src, self.weight, self.period, len(self.branches)]
        words += [word for branch in self.branches for word in branch.words()]
        return " ".join(f"{word:x}" for word in words) + "\n"


def play(guest, samples, name="script", in_order=False):
    """Put the script in the guest, and return the command that plays it."""
    lines = ["in order\n"] * in_order + [sample.line() for sample in samples]
    guest.put(f"/tmp/{name}", "".join(lines).encode())
    return f"play /tmp/{name}"


def undrained(command):
    """A command for bpfc2c to run, which keeps it from emptying its maps in the meantime."""
    return f"sh -c 'kill -STOP $PPID; {command}; kill -CONT $PPID'"
