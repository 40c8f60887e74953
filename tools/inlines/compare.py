"""compare.py BUILD [FILE...]: compare our inline chains with llvm-symbolizer's.

For seeded random addresses in each file, every frame must have the same function, file and line.
Three kinds of spelling count as one name, and are counted apart: two symbols for one address, a
function and a compiler's clone of it, and glibc's __GI_ prefix. What else differs is printed.
"""
import functools
import json
import os
import random
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

ADDRESSES = 10_000
REQUIRED = 0.999
SHOWN = 10
DEBUG_ROOT = Path("/usr/lib/debug/.build-id")
PACKAGED = {
    "/usr/lib/x86_64-linux-gnu/libc.so.6": "libc6-dbg",
    "/usr/lib/postgresql/15/bin/postgres": "postgresql-15 and postgresql-15-dbgsym",
    "/usr/bin/python3.11": "python3.11-dbg",
}


class Frame(NamedTuple):
    function: str
    file: str
    line: int


Chain = list[Frame]


def output(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True,
                          check=True).stdout


def debug_file(path: Path) -> Path:
    found = re.search(r"Build ID: (\w\w)(\w+)", output("readelf", "-n", path))
    separate = DEBUG_ROOT / found[1] / f"{found[2]}.debug" if found else path
    return separate if separate.exists() else path


def pick_offsets(path: Path, count: int) -> list[int]:
    text = re.search(r" \.text +PROGBITS +\w+ (\w+) (\w+)", output("readelf", "-SW", path))
    assert text, f"{path} has no code"
    start, size = int(text[1], 16), int(text[2], 16)
    return random.Random(1).sample(range(start, start + size), min(count, size))


def our_chains(build: Path, path: Path, offsets: list[int]) -> dict[int, Chain]:
    text = output(build / "chains", path.resolve(),
                  given="".join(f"{at:x}\n" for at in offsets))
    chains = {}
    for block in text.strip("\n").split("\n\n"):
        address, *rows = block.split("\n")
        fields = (row.split("\t") for row in rows)
        chains[int(address, 16)] = [Frame(name, file, int(line)) for name, file, line in fields]
    return chains


def llvm_chains(path: Path, addresses: list[int]) -> list[Chain]:
    """Names are demangled by c++filt, so that only the choice of name is compared."""
    text = output("llvm-symbolizer", "--inlines", "--no-demangle", "--output-style=JSON",
                  f"--obj={path}", given="".join(f"{at:#x}\n" for at in addresses))
    answers = [json.loads(row)["Symbol"] for row in text.splitlines()]
    names = sorted({frame["FunctionName"] for answer in answers for frame in answer})
    plain = dict(zip(names, demangled(names)))
    return [[Frame(plain[frame["FunctionName"]], frame["FileName"], frame["Line"])
             for frame in answer] for answer in answers]


def demangled(names: list[str]) -> list[str]:
    bare = "".join(name.split("@")[0] + "\n" for name in names)
    return output("c++filt", "--no-verbose", given=bare).splitlines()


@functools.cache
def symbol_addresses(path: Path) -> dict[str, set[str]]:
    rows = re.findall(r"^(\w+) (\w) (.+)$", output("nm", "--quiet", debug_file(path)), re.M)
    addresses: dict[str, set[str]] = {}
    for row, name in zip(rows, demangled([row[2] for row in rows])):
        addresses.setdefault(name, set()).add(row[0])
    return addresses


def same_file(ours: str, theirs: str) -> bool:
    """LLVM 14 puts a relative compilation directory in front of a name twice."""
    ours, theirs = os.path.normpath(ours), os.path.normpath(theirs)
    return ours == theirs or (not os.path.isabs(ours) and theirs.endswith("/" + ours))


def without_clone(name: str) -> str:
    suffix = r" \[clone .*| \(\.llvm\..*|\.(cold|part|isra|constprop|lto_priv)\b.*"
    return re.sub(suffix, "", name).removeprefix("__GI_")


def judge(path: Path, ours: Chain, theirs: Chain) -> str:
    if not any(frame.line for frame in ours + theirs):
        return "no line in either"
    if len(ours) != len(theirs) or not all(
            a.line == b.line and same_file(a.file, b.file) for a, b in zip(ours, theirs)):
        return "different"
    if any(a.function != b.function.removeprefix("__GI_") for a, b in zip(ours[:-1], theirs)):
        return "different"
    mine, other = ours[-1].function, theirs[-1].function
    if mine == other:
        same = all(a.function == b.function for a, b in zip(ours, theirs))
        return "equal" if same else "equal but for __GI_"
    symbols = symbol_addresses(path)
    if symbols.get(mine, set()) & symbols.get(other, set()):
        return "equal but for an alias"
    return "equal but for a clone's suffix" if mine == without_clone(other) else "different"


def compare(build: Path, path: Path, count: int = ADDRESSES) -> Counter[str]:
    ours = our_chains(build, path, pick_offsets(path, count))
    verdicts: Counter[str] = Counter()
    for (address, mine), theirs in zip(ours.items(), llvm_chains(path, list(ours))):
        verdict = judge(path, mine, theirs)
        verdicts[verdict] += 1
        if verdict == "different" and verdicts[verdict] <= SHOWN:
            print(f"  {address:#x}")
            for who, chain in ("ours", mine), ("llvm", theirs):
                print(f"    {who}:", " < ".join("%s %s:%d" % frame for frame in chain))
    return verdicts


def default_files(build: Path) -> list[Path]:
    files = []
    for name, packages in PACKAGED.items():
        if Path(name).exists() and debug_file(Path(name)) != Path(name):
            files.append(Path(name))
        else:
            print(f"{name}: skipped, install {packages}")
    if shutil.which("rustc"):
        files.append(build / "words")
        output("rustc", "-O", "-g", Path(__file__).with_name("words.rs"), "-o", files[-1])
    else:
        print("Rust: skipped, install rustc")
    return files


def main(build: Path, files: list[Path]) -> int:
    shares = []
    for path in files or default_files(build):
        verdicts = compare(build, path)
        total = verdicts.total()
        with_lines = total - verdicts["no line in either"]
        shares.append(1 - verdicts["different"] / with_lines if with_lines else 0)
        print(f"{path}: {shares[-1]:.2%} of {with_lines} addresses with lines agree:",
              ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return 0 if shares and min(shares) >= REQUIRED else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(name) for name in sys.argv[2:]]))
