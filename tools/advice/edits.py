"""Apply the sentences of advice to a source file, using nothing but their words."""
import re
from typing import Callable

NAMES = r"(?P<names>`[^`]+`(?: \(\S+\))?(?:(?:, | and )`[^`]+`(?: \(\S+\))?)*)"
OWN_LINE = r"(?:its own line|a line each)"
C_ALIGNMENT = r"(?P<what>alignas\(\d+\)|__attribute__\(\(aligned\(\d+\)\)\))"
PADDING = r"(?P<what>_ \[\d+\]byte)"

Edit = Callable[[str, "re.Match[str]"], str]


def replace_once(pattern: str, replacement: str, source: str, from_line: int = 1) -> str:
    lines = source.splitlines(keepends=True)
    rest, count = re.subn(pattern, replacement, "".join(lines[from_line - 1:]), 1, re.M)
    if not count:
        raise ValueError(f"nothing from line {from_line} on matches {pattern}")
    return "".join(lines[:from_line - 1]) + rest


def align(source: str, name: str, what: str, from_line: int = 1) -> str:
    """Put `what` in front of the first declaration of `name`."""
    return replace_once(rf"^(\s*)(\w.*\b{name}\b[^;\n]*;)", rf"\1{what} \2", source, from_line)


def names(advice: "re.Match[str]") -> list[str]:
    return re.findall(r"`([^`]+)`", advice["names"])


def last_word(qualified: str) -> str:
    return re.split(r"\W+", qualified)[-1]


def align_members(source: str, advice: "re.Match[str]") -> str:
    for name in names(advice):
        source = align(source, name, advice["what"], int(advice["line"]))
    return source


def align_follower(source: str, advice: "re.Match[str]") -> str:
    return align(source, advice["name"], advice["what"])


def align_variables(source: str, advice: "re.Match[str]") -> str:
    for name, line in re.findall(r"`([^`]+)` \(\S+:(\d+)\)", advice["names"]):
        source = align(source, last_word(name), advice["what"], int(line))
    return source


def align_struct(source: str, advice: "re.Match[str]") -> str:
    return replace_once(r"\bstruct ", f"struct {advice['what']} ", source, int(advice["line"]))


def wrap_elements(source: str, advice: "re.Match[str]") -> str:
    name = last_word(advice["name"])
    source = re.sub(rf"\b{name}\[id\]", r"\g<0>.value", source)
    return replace_once(rf"(\w+) {name}\[", rf"struct {{ {advice['what']} \1 value; }} {name}[",
                        source, int(advice["line"]))


def allocate_aligned(source: str, advice: "re.Match[str]") -> str:
    return source.replace("malloc(", f"aligned_alloc({advice['bytes']}, ")


def align_rust_struct(source: str, advice: "re.Match[str]") -> str:
    return replace_once(rf"^struct {last_word(advice['type'])}\b", rf"{advice['what']} \g<0>",
                        source)


def pad_go_members(source: str, advice: "re.Match[str]") -> str:
    for name in names(advice):
        source = replace_once(rf"^\t{name} ", rf"\t{advice['what']}; {name} ", source)
    return source


# No edit adds a line, so that the line numbers in later sentences still hold.
EDITS: list[tuple[str, Edit]] = [
    (rf"[Gg]ive {NAMES} {OWN_LINE}, with {C_ALIGNMENT} in [^(]+\(\S+:(?P<line>\d+)\)",
     align_members),
    (rf"Put {C_ALIGNMENT} on `(?P<name>\w+)` too", align_follower),
    (rf"[Gg]ive {NAMES} {OWN_LINE}, with {C_ALIGNMENT}\.", align_variables),
    (rf"add {C_ALIGNMENT} to [^(]+\(\S+:(?P<line>\d+)\)", align_struct),
    (rf"elements of `(?P<name>[^`]+)` \(\S+:(?P<line>\d+)\)[^.]*a struct with {C_ALIGNMENT}",
     wrap_elements),
    (r"allocate it with aligned_alloc\((?P<bytes>\d+), size\)", allocate_aligned),
    (r"add (?P<what>#\[repr\(align\(\d+\)\)\]) to (?P<type>[\w:]+)", align_rust_struct),
    (rf"[Gg]ive {NAMES} {OWN_LINE}, with a field {PADDING} before", pad_go_members),
]


def follow(advice: str, source: str) -> str:
    edited = source
    for pattern, edit in EDITS:
        for sentence in re.finditer(pattern, advice):
            edited = edit(edited, sentence)
    if edited == source:
        raise ValueError("the advice asks for no edit that can be made mechanically")
    return edited
