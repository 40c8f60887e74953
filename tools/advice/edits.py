"""Apply a fix to a source file, using nothing but what the report says of it."""
import re
from typing import Callable

from accuracy.report import Json

Edit = Callable[[str, Json], str]

# How each language has its compiler check the size that the fix promises.
SIZE_CHECKS = {
    "c": '_Static_assert(sizeof({subject}) == {size_after}, "size");\n',
    "c++": "static_assert(sizeof({subject}) == {size_after});\n",
    "rust": "const _: [(); {size_after}] = [(); std::mem::size_of::<{name}>()];\n",
    "go": "var _ [{size_after}]byte = [unsafe.Sizeof({name}{{}})]byte{{}}\n",
}


def replace(pattern: str, replacement: "str | Callable[[re.Match[str]], str]", source: str,
            count: int = 1) -> str:
    edited, made = re.subn(pattern, replacement, source, count, re.M)
    if not made:
        raise ValueError(f"nothing in the source matches {pattern}")
    return edited


def name_of(fix: Json) -> str:
    return str(re.findall(r"\w+", fix["subject"])[-1])


def find_struct(source: str, fix: Json) -> "re.Match[str]":
    """Its whole declaration, which must be where the fix says, if it says."""
    for found in re.finditer(r"^(#\[repr.*\n)?(typedef struct|struct|class|type) .*\n?\{\n"
                             r"(.*\n)*?\}.*\n", source, re.M):
        lines = found[0].splitlines()
        first = source.count("\n", 0, found.start()) + 1
        if (re.search(rf"\b{name_of(fix)}\b", lines[bool(found[1])] + lines[-1]) and
                fix["line"] in (None, first)):
            return found
    raise ValueError(f"{fix['subject']} is not declared at line {fix['line']}")


def declare_struct(source: str, fix: Json) -> str:
    old, new = find_struct(source, fix), str(fix["declaration"])
    if fix["language"] == "c++":
        fields = "|".join(field for group in fix["groups"] for field in group["fields"])
        rest = re.sub(rf"(?m)^\t\S.* ({fields});\n", "", old[0].split("{\n", 1)[1])
        new = new.removesuffix("};\n") + rest
    before, after = source[:old.start()], source[old.end():]
    if gaps := re.findall(r"(_gap\d+):", new):
        value = re.findall(r"set each gap to `(.*?)`", fix["text"])[0]
        after = replace(rf"\b{name_of(fix)} \{{", lambda literal: literal[0] + "".join(
            f" {gap}: {value}," for gap in gaps), after, 0)
    if fix["language"] == "go":
        before = replace(r"^import \($", 'import (\n\t"unsafe"', before)
    return before + new + after + SIZE_CHECKS[fix["language"]].format(name=name_of(fix), **fix)


def pad_variables(source: str, fix: Json) -> str:
    for declaration in fix["declaration"].splitlines():
        name = re.findall(r"\w+", declaration)[-1]
        source = replace(rf"^(GAUGE ).* {name};$", r"\1@", source)
        source = replace(rf"\b{name}\b", f"{name}.value", source, 0).replace("@", declaration)
    return source


def pad_elements(source: str, fix: Json) -> str:
    name, wrapper = name_of(fix), str(fix["declaration"])
    pattern, padded = {
        "c": (rf"^(.*?)\w+ ({name}\[)", r"\1struct padded \2"),
        "c++": (rf"^(.*std::array<)(.*)(, \d+> {name};)", r"\1Padded<\2>\3"),
        "go": (rf"^(var {name} \[\d*\])(.*)", r"\1padded[\2]"),
    }[fix["language"]]
    source = replace(pattern, lambda line: wrapper + line.expand(padded), source)
    return replace(rf"\b{name}\[id\]", r"\g<0>.value", source, 0)


def align_payload(source: str, fix: Json) -> str:
    holder = re.findall(r"to `(\w+)<Padded<T>>`", fix["text"])[0]
    source = replace(rf"(?<=: ){holder}<(.*)>", rf"{holder}<Padded<\1>>", source)
    source = replace(rf"\b{holder}::new\((\(.*?\))\)", rf"{holder}::new(Padded(\1))", source)
    return source + str(fix["declaration"])


def align_blocks(source: str, fix: Json) -> str:
    grain = re.findall(r"first index up to a multiple of (\d+)", fix["text"])[0]
    return replace(r"^#define GRAIN 1$", f"#define GRAIN {grain}", source)


def use_blocks(source: str, _: Json) -> str:
    return replace(r"^#define IN_BLOCKS 0$", "#define IN_BLOCKS 1", source)


def allocate_aligned(source: str, fix: Json) -> str:
    call = re.search(r"aligned_alloc\(\d+, ", fix["text"])
    return replace(r"\bmalloc\(", call[0], source, 0) if call else source


def raise_alignment(source: str, fix: Json) -> str:
    return replace(rf"(alignas\(\d+\)|LINE_START) ?(?=.*\b{name_of(fix)}\b.*;)|"
                   rf"(?<= {name_of(fix)})(\[\d+\])? LINE_START", r"\2", source)


EDITS: dict[str, Edit] = {
    "split-struct": declare_struct,
    "pad-struct": declare_struct,
    "pad-variables": pad_variables,
    "pad-elements": pad_elements,
    "align-payload": align_payload,
    "align-blocks": align_blocks,
    "use-blocks": use_blocks,
    "allocate-aligned": allocate_aligned,
    "raise-alignment": raise_alignment,
}


def follow(fixes: list[Json], source: str) -> str:
    """Make each change of layout. The others, for true sharing, take a person."""
    for fix in fixes:
        if fix["kind"] in EDITS and not fix["alternative"]:
            source = EDITS[fix["kind"]](source, fix)
    return source
