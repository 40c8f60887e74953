#!/usr/bin/python3
"""Generate a large perf.data, with as many distinct lines, addresses and tasks as asked for."""
from __future__ import annotations

import argparse
import random
import struct
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Callable, Iterator

import perfwriter as perf

TEXT, HEAP = 0x400000, 0x7f0000000000
CPUS = 16
SAMPLES_PER_BUFFER = 2000
BRANCH_DEPTH = 32
CONTENDED_LINES = 64
RECORD_SAMPLE = 9


@dataclass(frozen=True)
class Shape:
    samples: int = 100_000
    lines: int = 1000
    instructions: int = 2000
    threads: int = 16  # in all processes together
    processes: int = 1


def task_of(shape: Shape, thread: int) -> tuple[int, int]:
    return 1000 + thread % shape.processes, 1000 + thread


def prologue(event: perf.Event, shape: Shape) -> Iterator[bytes]:
    for thread in range(shape.threads):
        pid, tid = task_of(shape, thread)
        yield event.comm("server", pid, tid)
        if pid == tid:
            yield event.mmap(TEXT, 1 << 28, "/no/such/server", pid, inode=1)
            yield event.mmap(HEAP, 1 << 36, "/dev/shm/pool", pid, inode=2, code=False, shared=True)


def rounds(shape: Shape, sample: Callable[[int, int, int], bytes]) -> Iterator[bytes]:
    """Calls sample(time, cpu, thread) in perf's order: each CPU's buffer in turn, at 4 kHz."""
    each_cpu = shape.samples // CPUS
    for first in range(0, each_cpu, SAMPLES_PER_BUFFER):
        for cpu in range(CPUS):
            for tick in range(first, min(first + SAMPLES_PER_BUFFER, each_cpu)):
                thread = (tick * shape.threads // each_cpu // CPUS * CPUS + cpu) % shape.threads
                yield sample(10**9 + tick * 250_000 + cpu * 1000, cpu, thread)
        yield perf.ROUND


def whole(events: list[perf.Event], shape: Shape,
          sample: Callable[[int, int, int], bytes]) -> bytes:
    features = perf.topology([f"0-{CPUS - 1}"], [str(cpu) for cpu in range(CPUS)])
    del features[13]  # perf wants more in it than bpfc2c reads
    if events[0].fields & perf.BRANCH_STACK:
        features[15] = b""
    return perf.file_form(events, [*prologue(events[0], shape), *rounds(shape, sample)], features)


def memory(shape: Shape) -> bytes:
    """A tenth of the samples fight over a few lines; the rest are on lines of their own thread."""
    loads = perf.Event("cpu/mem-loads,ldlat=30/P", perf.MEMORY, id=1, kind=4, config=0x1cd)
    stores = perf.Event("cpu/mem-stores/P", perf.MEMORY, id=2, kind=4, config=0x82d0)
    chance = random.Random(1).random
    own_lines = max(1, shape.lines // shape.threads)

    def sample(time: int, cpu: int, thread: int) -> bytes:
        contended, writes = chance() < 0.1, chance() < 0.3
        if contended:
            line, word = int(chance() * CONTENDED_LINES), cpu % 8
        else:
            line = CONTENDED_LINES + thread * own_lines + int(chance() * own_lines)
            word = int(chance() * 2)
        ip = TEXT + (line * 16 + word * 2 + writes) % shape.instructions * 4
        source = perf.STORE_L1 if writes else perf.LOAD_HITM if contended else perf.LOAD_L1
        return (stores if writes else loads).sample(
            ip, time, *task_of(shape, thread), cpu, address=HEAP + line * 64 + word * 8,
            source=source, weight=0 if writes else 30 + int(chance() * 200),
            physical=4096 + line * 64 + word * 8)

    return whole([loads, stores], shape, sample)


def branches(shape: Shape) -> bytes:
    """Each sample is a walk through basic blocks that have two successors each."""
    event = perf.Event("cycles", perf.BASIC | perf.BRANCH_STACK)
    chance = random.Random(1).random

    def sample(time: int, cpu: int, thread: int) -> bytes:
        block = int(chance() * shape.instructions)
        stack = []
        for _ in range(BRANCH_DEPTH):
            target = (block + (1 if chance() < 0.8 else 37)) % shape.instructions
            stack.append(perf.branch(TEXT + block * 32 + 28, TEXT + target * 32,
                                     chance() < 0.02, 1 + block % 20))
            block = target
        return event.sample(TEXT + block * 32, time, *task_of(shape, thread), cpu,
                            branches=stack[::-1])

    return whole([event], shape, sample)


def count_samples(recording: Path) -> int:
    """Of an uncompressed recording in the file form."""
    data = recording.read_bytes()
    at, size = struct.unpack_from("<QQ", data, 40)
    end, count = at + size, 0
    while at < end:
        kind, _, length = struct.unpack_from("<IHH", data, at)
        count += kind == RECORD_SAMPLE
        at += length
    return count


KINDS = {"memory": memory, "branches": branches}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("output", type=Path)
    for field in fields(Shape):
        parser.add_argument(f"--{field.name}", type=int, default=field.default)
    arguments = vars(parser.parse_args())
    kind, output = arguments.pop("kind"), arguments.pop("output")
    output.write_bytes(KINDS[kind](Shape(**arguments)))


if __name__ == "__main__":
    main()
