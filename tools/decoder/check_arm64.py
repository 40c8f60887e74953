#!/usr/bin/python3
"""Check the arm64 decoder against objdump, on each distinct instruction of some files.

Compares the kind, size and operands of accesses, the registers and flags that are written, branch
targets, the sums and constants that addresses are made of, and the text of atomics.
"""
import argparse
import random
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Iterator, NamedTuple

TOOLS = "aarch64-linux-gnu-"
# As in user/arch/instruction.h and include/registers.h.
LOAD, STORE, UPDATE = 1, 2, 3
SP, PC, NONE = 31, 32, 34
NEXT, BRANCH, JUMP, CALL, RETURN = range(5)
OTHER, MOVES, LOADS, SUMS, MASKS = 0, 1, 2, 4, 9
EVERY_REGISTER = 2**32 - 1
WORD = 2**64

SIZES = {"b": 1, "h": 2, "w": 4, "s": 4, "x": 8, "d": 8, "q": 16}
OPERAND = re.compile(r"(?:\[[^]]*\]|\{[^}]*\}|[^,\s])(?:\[[^]]*\]|[^,])*")
GENERAL = re.compile(r"[wx](\d+|zr)|w?sp")
ATOMIC = re.compile(r"(casp?|swp|(?:ld|st)(?:add|clr|eor|set|[su]m(?:ax|in)))a?l?([bh]?)")
SETS_FLAGS = re.compile(r"(add|sub|and|bic|adc|sbc|neg|ngc|subp)s|c?cm[pn]|cmpp|tst"
                        r"|fc?cmpe?|fjcvtzs")
ONLY_READS = re.compile(r"c?cm[pn]|cmpp|tst|[ct]bn?z|br\w*|ret\w*|msr|sys|dc|ic|at|tlbi|wf[ei]t"
                        r"|cterm\w+|rmif|setf\d+|cfp|dvp|cpp|st\w+|prf\w+")


class Decoded(NamedTuple):
    writes: int
    writes_flags: int
    flow: int
    target: int
    kind: int
    size: int
    opaque: int
    advance: int
    base: int
    index_register: int
    scale: int
    index_size: int
    index_signed: int
    displacement: int
    operation: int
    source: int
    source_size: int
    destination_size: int
    sign_extends: int
    immediate: int


Facts = dict[str, int]


def number(register: str) -> int:
    return SP if register.endswith("sp") else NONE if register.endswith("zr") else int(register[1:])


def mask(registers: list[str]) -> int:
    numbers = {number(each) for each in registers if GENERAL.fullmatch(each)}
    return sum(1 << each for each in numbers - {NONE})


def value(text: str) -> int:
    return int(text.lstrip("#"), 0)


def sum_of(base: str, rest: list[str], sign: int = 1) -> Facts:
    """Of operands such as `x1, w2, sxtw #3` or `sp, #1, lsl #12`."""
    how, _, amount = rest[1].partition(" ") if rest[1:] else ("lsl", "", "")
    factor = sign << value(amount or "0")
    facts = {"base": number(base), "index_register": NONE, "displacement": 0}
    if not rest or rest[0].startswith("#"):
        return facts | {"displacement": value(rest[0]) * factor if rest else 0}
    size = SIZES[how[3]] % 8 if how != "lsl" else 0
    return facts | {"index_register": number(rest[0]), "scale": factor, "index_size": size} | (
        {"index_signed": how[0] == "s"} if size else {})


def vector_bytes(name: str, registers: str) -> int:
    """Of a list such as {v0.16b-v3.16b} or {v0.s, v1.s}[1]."""
    found = re.findall(r"v(\d+)\.(\d*)(\w)", registers)
    count = (int(found[1][0]) - int(found[0][0])) % 32 + 1 if "-" in registers else len(found)
    lanes = 1 if name.endswith("r") else int(found[0][1] or 1)
    return count * lanes * SIZES[found[0][2]]


def access_of(name: str, data: list[str]) -> Facts:
    """`data` are the operands before the address."""
    if atomic := ATOMIC.fullmatch(name):
        pair = 2 if atomic[1] == "casp" else 1
        written = data[:pair] if name.startswith("cas") else data[1:]
        return {"kind": UPDATE, "size": SIZES[atomic[2] or data[0][0]] * pair,
                "writes": mask(written)}
    facts = {"kind": LOAD, "writes": mask(data)} if name[0] == "l" else {"kind": STORE, "writes": 0}
    if re.match("stl?x", name):
        facts, data = {"kind": UPDATE, "writes": mask(data[:1])}, data[1:]
    if data[0].startswith("{"):
        return facts | {"size": vector_bytes(name, data[0])}
    suffix = re.search(r"(?:r|(?<=p)(?=s))(s?)([bhw])$", name)
    size = SIZES[suffix[2] if suffix else data[0][0]]
    if facts["kind"] == LOAD and facts["writes"] and "x" not in name and name[:4] != "ldra":
        signed = bool(suffix and suffix[1])
        facts |= {"source_size": size, "sign_extends": signed,
                  "destination_size": SIZES[data[0][0]] if signed else 8}
    return facts | {"size": size * len(data)}


def memory_facts(name: str, operands: list[str]) -> Facts:
    if re.match(r"\{?[zp]\d", operands[0]):
        return sve_facts(name, operands)
    at = next((i for i, each in enumerate(operands) if each[0] == "["), None)
    if at is None:
        return access_of(name, operands[:1]) | {"base": PC, "displacement": value(operands[1])}
    base, *rest = operands[at].strip("[]!").split(", ")
    after = operands[at + 1:]
    if re.fullmatch(r"stz?2?gm?|ldgm?", name):
        facts = {"writes": mask(operands[:1]) if name[0] == "l" else 0, "kind": 0}
        if name in ("stzg", "stz2g"):
            facts |= {"kind": STORE, "size": 32 if "2" in name else 16} | sum_of(base, rest)
    else:
        facts = access_of(name, operands[:at]) | sum_of(base, rest)
    moves = bool(after) or operands[at].endswith("!")
    step = value(after[0]) if after and after[0][0] == "#" else sum_of(base, rest)["displacement"]
    facts["advance"] = step if moves and not facts["writes"] & mask([base]) else 0
    facts["writes"] |= mask([base]) if moves else 0
    if name.startswith("ldra"):
        return {"kind": LOAD, "opaque": 1, "writes": facts["writes"]}
    return facts | {"opaque": 0}


def sve_facts(name: str, operands: list[str]) -> Facts:
    facts = {"kind": LOAD if name[0] == "l" else STORE, "writes": 0}
    base, *rest = operands[-1].strip("[]").split(", ")
    if not re.fullmatch(r"(ld|st)1s?[bhwd]", name) or not GENERAL.fullmatch(base) or (
            rest and not GENERAL.fullmatch(rest[0])):
        return facts | {"opaque": 1}
    return facts | sum_of(base, rest) | {"opaque": 0, "size": SIZES[name[-1]]}


def flow_facts(name: str, operands: list[str]) -> Facts:
    if re.fullmatch(r"bl?|bc?\.\w+|[ct]bn?z", name):
        return {"flow": {"b": JUMP, "bl": CALL}.get(name, BRANCH), "target": value(operands[-1])}
    for pattern, flow in ((r"br(a[ab]z?)?", JUMP), (r"blr\w*|svc|hvc|smc", CALL),
                          (r"e?ret\w*|drps|brk|hlt|udf|dcps\d|tcancel", RETURN)):
        if re.fullmatch(pattern, name):
            return {"flow": flow, "target": 0}
    return {"flow": NEXT}


def arithmetic_facts(name: str, operands: list[str]) -> Facts:
    """What the result is. The decoder need not follow a shift by more than 30 bits."""
    plain = all(re.match(r"[wx#0]|sp|lsl|[su]xt", each) for each in operands)
    if not plain or not mask(operands[:1]):
        return {}
    width = 32 if operands[0][0] == "w" else 64
    last = value(operands[-1]) if operands[-1][0] in "#0" else None
    facts: Facts = {}
    if name in ("add", "adds", "sub", "subs"):
        facts = sum_of(operands[1], operands[2:], -1 if name[0] == "s" else 1)
        if width == 32 and not facts.get("index_size"):
            facts.pop("index_size", None)  # `lsl` may stand for `uxtw`
    elif name in ("adr", "adrp"):
        facts = {"base": PC, "displacement": value(operands[1])}
    elif name == "lsl" and last is not None:
        facts = sum_of("xzr", [operands[1], f"lsl {last}"])
    elif re.fullmatch("[su]xt[bhw]", name):
        facts = sum_of("xzr", [operands[1], name])
    elif name in ("sbfiz", "ubfiz") and last in (8, 16, 32):
        facts = sum_of("xzr", [operands[1], f"{name[0]}xt{' bh w'[last // 8]} {operands[2]}"])
    elif name == "mov" and last is not None:
        return {"operation": MOVES, "source": NONE, "immediate": last % 2**width}
    elif name == "mov" and "sp" not in "".join(operands):
        return {"operation": MOVES, "source": number(operands[1]), "source_size": width // 8}
    elif name in ("and", "ands") and last is not None:
        return {"operation": MASKS, "immediate": last}
    elif name in ("ubfx", "lsr") and last and operands[2] != "#0":
        return {"operation": MASKS, "immediate": 2**(last if name == "ubfx" else width - last) - 1}
    if not facts or abs(facts.get("scale", 0)) > 2**30:
        return {}
    return facts | {"operation": SUMS, "destination_size": width // 8}


def expected(name: str, operands: list[str]) -> Facts:
    facts = {"kind": 0} | flow_facts(name, operands)
    if facts["flow"] == CALL:
        return facts | {"writes": 2**19 - 1 | (name[0] == "b") << 30}
    if name[:2] in ("ld", "st") or ATOMIC.fullmatch(name):
        return facts | memory_facts(name, operands)
    if name == "dc" and operands[0] in ("zva", "gzva"):
        return facts | {"kind": STORE, "base": number(operands[1]), "writes": 0}
    if re.match("cpy[fpme]|setg?[pme]", name):
        return facts | {"kind": STORE, "opaque": 1, "writes_flags": 1,
                        "writes": mask([each.strip("[]!") for each in operands if "!" in each])}
    if name.startswith("prf"):
        return {"writes": 0} if name[3] in "bhwd" else facts | {"writes": 0}
    if re.fullmatch(r"(pac|aut)i[ab](sp|z|1716)|xpaclri", name):
        return facts | {"writes": 1 << (17 if "17" in name else 30)}
    facts["writes"] = 0 if ONLY_READS.fullmatch(name) else mask(operands[:1])
    return facts | arithmetic_facts(name, operands) | (
        {"writes_flags": 1} if SETS_FLAGS.fullmatch(name) else {})


def differences(word: int, name: str, operands: list[str], found: Decoded) -> Iterator[str]:
    for key, wanted in expected(name, operands).items():
        got = getattr(found, key)
        # SVE arithmetic and unassigned hints may be taken to write more than they do.
        if key == "writes" and (word >> 25 & 0x4f == 2 or name == "hint"):
            got &= wanted
        if (got - wanted) % WORD:
            yield f"{key} is {got:#x}, not {wanted:#x}"


def words_of(file: Path, scratch: Path) -> list[int]:
    subprocess.run([TOOLS + "objcopy", "-O", "binary", "-j", ".text", file, scratch], check=True)
    return [word for word, in struct.iter_unpack("<I", scratch.read_bytes())]


def check(words: list[int], describer: Path, scratch: Path) -> Counter[str]:
    scratch.write_bytes(struct.pack(f"<{len(words)}I", *words))
    listing = subprocess.check_output(
        [TOOLS + "objdump", "-Dz", "-b", "binary", "-m", "aarch64", "--no-show-raw-insn", scratch],
        text=True)
    texts = re.findall(r"^ *[0-9a-f]+:\t(\S+)\t?([^/;\n]*(?:/\w[^/;\n]*)*)", listing, re.M)
    lines = subprocess.check_output([describer], input=scratch.read_bytes()).decode().splitlines()
    counts: Counter[str] = Counter()
    for word, (name, text), line in zip(words, texts, lines, strict=True):
        fields = line.split()
        found = Decoded(*map(int, fields[:len(Decoded._fields)]))
        if name == ".inst":
            continue
        counts["instructions"] += 1
        if found.writes == EVERY_REGISTER:
            counts["unknown"] += 1
            continue
        counts["accesses"] += found.kind != 0
        faults = list(differences(word, name, OPERAND.findall(text.strip()), found))
        spelling = fields[len(Decoded._fields):]
        if ATOMIC.fullmatch(name) and spelling != [name, *text.split()]:
            faults.append(f"spelled {' '.join(spelling)}")
        if faults:
            counts["wrong"] += 1
            print(f"{word:08x} {name} {text}: {'; '.join(faults)}")
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("describer", type=Path, help="build/describe_arm64")
    parser.add_argument("files", type=Path, nargs="*", help="arm64 programs or libraries")
    parser.add_argument("--random", type=int, default=0, help="also check this many random words")
    options = parser.parse_args()
    generator = random.Random(1)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "words")
        sources = {str(file): words_of(file, scratch) for file in options.files}
        if options.random:
            sources["random"] = [generator.getrandbits(32) for _ in range(options.random)]
        wrong = 0
        for source, words in sources.items():
            counts = check(sorted(set(words)), options.describer, scratch)
            wrong += counts["wrong"]
            print(f"{source}: " + ", ".join(
                f"{counts[key]} {key}" for key in ("instructions", "accesses", "unknown", "wrong")))
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
