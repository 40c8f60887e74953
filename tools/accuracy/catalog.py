"""Which workloads are run, how each is compiled, and the right verdict for it."""
from dataclasses import dataclass
from enum import Enum

from .programs import Program

SAYS_FALSE, SAYS_TRUE, SAYS_MIXED = "false-sharing", "true-sharing", "mixed"
SAYS_UNKNOWN = "unknown"
# The verdicts that tell a user to pad.
SAYS_PAD = {SAYS_FALSE, SAYS_MIXED}


class Sharing(Enum):
    """What a workload does: the verdicts that find it, and those that its twin may still get.

    Every other verdict is wrong.
    """

    FALSE = ({SAYS_FALSE}, {SAYS_UNKNOWN})
    # Padding helps, but the threads also exchange data on the line.
    PARTLY = ({SAYS_FALSE, SAYS_MIXED}, {SAYS_UNKNOWN, SAYS_TRUE})
    # Both kinds cost much, so either verdict alone would hide one.
    MIXED = ({SAYS_MIXED}, {SAYS_UNKNOWN, SAYS_TRUE})
    # Every field is exchanged, so the verdict depends on which accesses meet.
    EITHER = ({SAYS_FALSE, SAYS_MIXED, SAYS_TRUE}, {SAYS_UNKNOWN, SAYS_TRUE})
    TRUE = ({SAYS_TRUE}, {SAYS_UNKNOWN})
    # A lock or a reference count beside its data, which would suffer less on another line.
    LOCK = ({SAYS_TRUE, SAYS_MIXED}, {SAYS_UNKNOWN})
    # The data is not contended, but the threads truly share the words by which they take turns.
    TURNS = (set[str](), {SAYS_UNKNOWN, SAYS_TRUE})
    HARMLESS = (set[str](), {SAYS_UNKNOWN})
    # Threads that only read leave no room for doubt.
    READ = (set[str](), set[str]())

    def __init__(self, right: set[str], remaining: set[str]) -> None:
        self.right = right
        self.remaining = remaining


@dataclass(frozen=True)
class Case:
    program: Program
    workload: str
    sharing: Sharing
    quick: bool
    required: bool = False  # it must be found, whatever it costs at the moment
    stretch: int = 1  # how many times longer than the others it is sampled

    @property
    def name(self) -> str:
        program = self.program
        return f"{program.stem}/{self.workload}/{program.compiler}-O{program.level}"


# For each source and workload: its sharing, and its builds. Those with a star make up the quick
# subset, which keeps to atomic operations and plain controls: they act alike on any two cores.
WORKLOADS = {
    "globals.c": {
        "monitor": (Sharing.PARTLY, "gcc-O2* clang-O0"),
        "crowd": (Sharing.FALSE, "gcc-O2"),
        "device": (Sharing.FALSE, "gcc-O0 clang-O2"),
        "bystanders": (Sharing.FALSE, "gcc-O2 clang-O0"),
        "variables": (Sharing.FALSE, "clang-O2"),
        "flags": (Sharing.FALSE, "gcc-O2*"),
        "histogram": (Sharing.FALSE, "clang-O2"),
        "packed": (Sharing.FALSE, "gcc-O2"),
        "vector": (Sharing.FALSE, "gcc-O2 clang-O2"),
        "strcpy": (Sharing.FALSE, "gcc-O2"),
        "stos": (Sharing.FALSE, "gcc-O2"),
    },
    "heap.c": {
        "neighbours": (Sharing.FALSE, "clang-O2* gcc-O0"),
        "regression": (Sharing.FALSE, "gcc-O2 clang-O0"),
        "refcount": (Sharing.FALSE, "gcc-O2"),
        "ring": (Sharing.PARTLY, "gcc-O2 clang-O0"),
        "tls": (Sharing.FALSE, "gcc-O2 clang-O2"),
        "scoreboard": (Sharing.FALSE, "clang-O2* gcc-O0"),
        "forked": (Sharing.HARMLESS, "clang-O2*"),
    },
    "locks.c": {
        "table": (Sharing.FALSE, "gcc-O2 clang-O0"),
        "partitions": (Sharing.FALSE, "gcc-O2"),
        "mutex": (Sharing.LOCK, "gcc-O2"),
        "spinlock": (Sharing.LOCK, "gcc-O2 clang-O0"),
        "counter": (Sharing.TRUE, "gcc-O2* clang-O0"),
        "shm-counter": (Sharing.TRUE, "gcc-O2"),
        "barrier": (Sharing.EITHER, "gcc-O2"),
        "stealing": (Sharing.TURNS, "gcc-O2 clang-O0"),
        "turns": (Sharing.TURNS, "gcc-O2"),
    },
    "diluted.c": {
        "stores": (Sharing.FALSE, "gcc-O2 clang-O2"),
        "setter": (Sharing.FALSE, "gcc-O2"),
        "unchanged": (Sharing.FALSE, "gcc-O2 clang-O2"),
        "cards": (Sharing.FALSE, "gcc-O2"),
        "lookup": (Sharing.FALSE, "gcc-O2"),
        "arm": (Sharing.FALSE, "gcc-O2"),
        "burst": (Sharing.FALSE, "gcc-O2"),
        "stripes": (Sharing.LOCK, "gcc-O2"),
        "rare-stripes": (Sharing.LOCK, "clang-O2"),
        "latches": (Sharing.LOCK, "gcc-O2"),
        "sessions": (Sharing.FALSE, "gcc-O2 clang-O2"),
    },
    "lookalikes.c": {
        "settings": (Sharing.MIXED, "gcc-O2 clang-O2"),
        "successors": (Sharing.FALSE, "gcc-O2"),
        "rwlock": (Sharing.TRUE, "gcc-O2"),
        "readers": (Sharing.READ, "gcc-O2"),
        "answers": (Sharing.HARMLESS, "gcc-O2 clang-O2"),
        "handover": (Sharing.HARMLESS, "gcc-O2"),
    },
    "openmp.c": {
        "sum": (Sharing.FALSE, "gcc-O0 gcc-O2 clang-O2"),
        "cyclic": (Sharing.FALSE, "gcc-O2 clang-O2"),
        "atomic": (Sharing.TRUE, "gcc-O2"),
    },
    "objects.cc": {
        "bases": (Sharing.FALSE, "g++-O2 clang++-O0"),
        "workers": (Sharing.FALSE, "g++-O0 clang++-O2"),
        "tickets": (Sharing.FALSE, "g++-O2"),
        "shards": (Sharing.FALSE, "clang++-O2"),
        "mutex": (Sharing.LOCK, "g++-O2"),
        "shared-ptr": (Sharing.LOCK, "g++-O2 clang++-O0"),
        "registry": (Sharing.FALSE, "clang++-O2"),
    },
    "rust": {
        "statics": (Sharing.FALSE, "rustc-O2 rustc-O0"),
        "progress": (Sharing.FALSE, "rustc-O2"),
        "borrows": (Sharing.FALSE, "rustc-O2 rustc-O0"),
        "shards": (Sharing.FALSE, "rustc-O2"),
        "mutex": (Sharing.LOCK, "rustc-O2"),
        "arc": (Sharing.LOCK, "rustc-O2 rustc-O0"),
    },
    "go": {
        "globals": (Sharing.FALSE, "go-O2* go-O0"),
        "pool": (Sharing.FALSE, "go-O2"),
        "results": (Sharing.FALSE, "go-O2 go-O0"),
        # Go checks the cache for nil by reading its first byte, which is the first shard's lock.
        "shards": (Sharing.PARTLY, "go-O2"),
        "mutex": (Sharing.LOCK, "go-O2"),
    },
}

# These lose from a few percent to a half, depending on how far apart their two CPUs are, and a
# hypervisor changes that between the timing and the sampling. But their lines always change hands
# far more often than it takes to be listed, so no timing excuses a miss.
REQUIRED_SOURCES = {"diluted.c", "lookalikes.c"}
# By workload, or else by source. A second gives too few samples on a table of cool lines, and
# a burst must outlast a rest of the reduced rate.
STRETCHES = {"burst": 40, "cards": 8, "sessions": 10, "successors": 4, "diluted.c": 3}


def cases() -> list[Case]:
    found = []
    for source, workloads in WORKLOADS.items():
        for workload, (sharing, builds) in workloads.items():
            stretch = STRETCHES.get(workload, STRETCHES.get(source, 1))
            for build in builds.split():
                compiler, level = build.rstrip("*").split("-O")
                program = Program(source, compiler, int(level))
                found.append(Case(program, workload, sharing, build.endswith("*"),
                                  required=source in REQUIRED_SOURCES and bool(sharing.right),
                                  stretch=stretch))
    return found
