"""Which workloads are run, how each is compiled, and the right verdict for it."""
from dataclasses import dataclass
from enum import Enum

from .programs import Program

SAYS_FALSE, SAYS_TRUE, SAYS_MIXED = "false-sharing", "true-sharing", "mixed"


class Sharing(Enum):
    """What a workload does: the verdicts that find it, and those that are false alarms."""

    FALSE = ({SAYS_FALSE}, set[str]())
    # Padding helps, but the threads also exchange data on the line.
    PARTLY = ({SAYS_FALSE, SAYS_MIXED}, set[str]())
    # Every field is exchanged, so the verdict depends on which accesses meet.
    EITHER = ({SAYS_FALSE, SAYS_MIXED, SAYS_TRUE}, set[str]())
    TRUE = ({SAYS_TRUE}, {SAYS_FALSE})
    # A waiter polls the lock while its holder works on the data beside it.
    LOCK = ({SAYS_TRUE, SAYS_MIXED}, {SAYS_FALSE})
    HARMLESS = (set[str](), {SAYS_FALSE, SAYS_MIXED})

    def __init__(self, right: set[str], alarms: set[str]) -> None:
        self.right = right
        self.alarms = alarms


@dataclass(frozen=True)
class Case:
    program: Program
    workload: str
    sharing: Sharing
    quick: bool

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
        "stealing": (Sharing.HARMLESS, "gcc-O2 clang-O0"),
        "turns": (Sharing.HARMLESS, "gcc-O2"),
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
        "shared-ptr": (Sharing.TRUE, "g++-O2 clang++-O0"),
        "registry": (Sharing.FALSE, "clang++-O2"),
    },
    "rust": {
        "statics": (Sharing.FALSE, "rustc-O2 rustc-O0"),
        "progress": (Sharing.FALSE, "rustc-O2"),
        "borrows": (Sharing.FALSE, "rustc-O2 rustc-O0"),
        "shards": (Sharing.FALSE, "rustc-O2"),
        "mutex": (Sharing.LOCK, "rustc-O2"),
        "arc": (Sharing.TRUE, "rustc-O2 rustc-O0"),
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


def cases() -> list[Case]:
    found = []
    for source, workloads in WORKLOADS.items():
        for workload, (sharing, builds) in workloads.items():
            for build in builds.split():
                compiler, level = build.rstrip("*").split("-O")
                program = Program(source, compiler, int(level))
                found.append(Case(program, workload, sharing, build.endswith("*")))
    return found
