"""Writes perf.data files, for tests, fuzzing seeds and benchmarks. perf reads them too."""
from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import Iterable, Sequence

# PERF_SAMPLE_*
IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, \
    STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP = \
    (1 << bit for bit in range(22))
BASIC = IP | TID | TIME | ID | CPU | PERIOD
MEMORY = BASIC | ADDR | WEIGHT | DATA_SRC | PHYS_ADDR

FORMAT_TIMES, FORMAT_ID, FORMAT_GROUP, FORMAT_LOST = 3, 4, 8, 16
BRANCH_ANY, BRANCH_CALL_STACK, BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 3, 1 << 11, 1 << 17, 1 << 19
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
MISC_KERNEL, MISC_USER, MISC_EXEC = 1, 2, 1 << 13
REGISTERS = 0b111

LOAD_L1, LOAD_HITM, STORE_L1 = 0x10268100142, 0x10668800842, 0x1e05080144
NO_OPERATION = 0x1e05080021

Branch = tuple[int, int, int]


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def ints(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def padded(text: str) -> bytes:
    raw = text.encode()
    return raw + bytes(8 - len(raw) % 8)


def sized(text: str) -> bytes:
    return ints(len(padded(text))) + padded(text)


def record(kind: int, body: bytes = b"", misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


ROUND = record(68)


def branch(source: int, target: int, mispredicted: bool = False, cycles: int = 0) -> Branch:
    return source, target, (1 if mispredicted else 2) | cycles << 4


def build_id(path: str, value: bytes) -> bytes:
    body = ints(2**32 - 1) + value.ljust(20, b"\0") + ints(len(value)) + padded(path)
    return record(67, body, MISC_USER | 1 << 15)


def compressed(records: bytes, kind: int = 81, piece: int = 1000) -> list[bytes]:
    """One zstd stream of stored blocks, cut into records with no regard to those inside."""
    stream = b"\x28\xb5\x2f\xfd\x00\x58"
    for at in range(0, len(records), 4096):
        block = records[at:at + 4096]
        stream += (len(block) << 3).to_bytes(3, "little") + block
    pieces = [stream[at:at + piece] for at in range(0, len(stream), piece)]
    if kind == 83:
        pieces = [words(len(each)) + each + bytes(-len(each) % 8) for each in pieces]
    return [record(kind, each) for each in pieces]


@dataclass
class Event:
    name: str = "cycles"
    fields: int = BASIC
    id: int = 1
    kind: int = 0
    config: int = 0
    read_format: int = FORMAT_ID
    branch_filter: int = BRANCH_ANY
    attr_size: int = 128

    def attr(self) -> bytes:
        mmap, comm, freq, mmap_data, sample_id_all = 1 << 8, 1 << 9, 1 << 10, 1 << 17, 1 << 18
        flags = mmap | comm | freq | sample_id_all | (mmap_data if self.fields & ADDR else 0)
        known = ints(self.kind, self.attr_size) + words(
            self.config, 4000, self.fields, self.read_format, flags, 0, 0, 0,
            self.branch_filter if self.fields & BRANCH_STACK else 0,
            REGISTERS if self.fields & REGS_USER else 0, 0,
            REGISTERS if self.fields & REGS_INTR else 0)
        return known.ljust(self.attr_size, b"\0")[:self.attr_size]

    def _present(self, *fields: tuple[int, int]) -> bytes:
        return words(*(value for bit, value in fields if self.fields & bit))

    def _branches(self, branches: Sequence[Branch], claimed: int | None) -> bytes:
        return (words(len(branches) if claimed is None else claimed)
                + (words(0) if self.branch_filter & BRANCH_HW_INDEX else b"")
                + b"".join(words(*entry) for entry in branches)
                + bytes(8 * len(branches) if self.branch_filter & BRANCH_COUNTERS else 0))

    def sample(self, ip: int, time: int, pid: int = 100, tid: int = 0, cpu: int = 0,
               period: int = 1, address: int = 0, source: int = LOAD_L1, weight: int = 0,
               physical: int = 0, cgroup: int = 0, counts: Sequence[int] = (),
               chain: Sequence[int] = (), branches: Sequence[Branch] = (),
               claimed_branches: int | None = None) -> bytes:
        """`counts` are the words of PERF_SAMPLE_READ, as the event's format lays them out."""
        body = self._present((IDENTIFIER, self.id), (IP, ip), (TID, pid | (tid or pid) << 32),
                             (TIME, time), (ADDR, address), (ID, self.id), (STREAM_ID, self.id),
                             (CPU, cpu), (PERIOD, period)) + words(*counts)
        if self.fields & CALLCHAIN:
            body += words(len(chain), *chain)
        if self.fields & RAW:
            body += ints(12, 7, 7, 7)
        if self.fields & BRANCH_STACK:
            body += self._branches(branches, claimed_branches)
        if self.fields & REGS_USER:
            body += words(2, 7, 7, 7)
        if self.fields & STACK_USER:
            body += words(16, 7, 7, 16)
        body += self._present((WEIGHT, weight), (DATA_SRC, source), (TRANSACTION, 7))
        if self.fields & REGS_INTR:
            body += words(2, 7, 7, 7)
        body += self._present((PHYS_ADDR, physical), (CGROUP, cgroup))
        return record(9, body, MISC_KERNEL if ip >> 63 else MISC_USER)

    def side_band(self, kind: int, body: bytes, time: int = 0, misc: int = MISC_USER) -> bytes:
        trailer = self._present((TID, 0), (TIME, time), (ID, self.id), (STREAM_ID, self.id),
                                (CPU, 0), (IDENTIFIER, self.id))
        return record(kind, body + trailer, misc)

    def mmap(self, start: int, size: int, path: str, pid: int = 100, time: int = 0,
             offset: int = 0, inode: int = 0, code: bool = True, shared: bool = False) -> bytes:
        body = (ints(pid, pid) + words(start, size, offset) + ints(8 if inode else 0, 0)
                + words(inode, 0) + ints(5 if code else 3, 1 if shared else 2) + padded(path))
        return self.side_band(10, body, time, MISC_USER | (0 if code else 1 << 13))

    def comm(self, name: str, pid: int = 100, tid: int = 0, time: int = 0,
             executed: bool = False) -> bytes:
        return self.side_band(3, ints(pid, tid or pid) + padded(name), time,
                              MISC_EXEC if executed else 0)

    def fork(self, pid: int, tid: int, parent: int, time: int = 0) -> bytes:
        return self.side_band(7, ints(pid, parent, tid, parent) + words(time), time, 0)


def topology(nodes: Sequence[str], cores: Sequence[str]) -> dict[int, bytes]:
    """The features for these lists of CPUs. Node N holds the Nth gigabyte of memory."""
    numa = b"".join(ints(node) + words(1 << 20, 0) + sized(cpus) for node, cpus in enumerate(nodes))
    memory = b"".join(words(node, 64, 64, 1 << node) for node in range(len(nodes)))
    return {7: ints(len(cores), len(cores)),
            13: ints(1) + sized(",".join(nodes)) + ints(len(cores)) + b"".join(map(sized, cores)),
            14: ints(len(nodes)) + numa,
            22: words(1, 1 << 30, len(nodes)) + memory}


def _all_features(events: Sequence[Event], more: dict[int, bytes] | None) -> dict[int, bytes]:
    names = ints(len(events), events[0].attr_size) + b"".join(
        event.attr() + ints(1) + sized(event.name) + words(event.id) for event in events)
    return dict(sorted({3: sized("db7"), 6: sized("x86_64"), 12: names, **(more or {})}.items()))


def pipe_form(events: Sequence[Event], records: Iterable[bytes],
              features: dict[int, bytes] | None = None) -> bytes:
    return b"".join([
        b"PERFILE2" + words(16),
        *(record(64, event.attr() + words(event.id)) for event in events),
        *(record(80, words(number) + body)
          for number, body in _all_features(events, features).items()),
        *records])


def file_form(events: Sequence[Event], records: Iterable[bytes],
              features: dict[int, bytes] | None = None, header_size: int = 104,
              finished: bool = True) -> bytes:
    features = _all_features(events, features) if finished else {}
    ids = words(*(event.id for event in events))
    attrs = b"".join(event.attr() + words(header_size + 8 * index, 8)
                     for index, event in enumerate(events))
    data = b"".join(records)
    data_at = header_size + len(ids) + len(attrs)
    header = b"PERFILE2" + words(header_size, events[0].attr_size + 16, header_size + len(ids),
                                 len(attrs), data_at, len(data) if finished else 0, 0, 0)
    header += sum(1 << number for number in features).to_bytes(32, "little")
    extents, at = b"", data_at + len(data) + 16 * len(features)
    for body in features.values():
        extents += words(at, len(body))
        at += len(body)
    return b"".join([header.ljust(header_size, b"\0"), ids, attrs, data, extents,
                     *features.values()])
