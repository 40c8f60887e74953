"""Everything that bpfc2c asks of the kernel is in Linux 5.15.

What it uses is read from the built BPF object, the binary and the source. Whatever of that is in
the headers of Linux 5.10 passes. The rest must be listed here, with the release that added it.
"""
import json
import os
import re
import struct
import subprocess
from pathlib import Path

from guest import FOLDER

ROOT = Path(__file__).parents[2]
BPF_OBJECT = FOLDER.parent / "bpf" / "sampler.o"
OLD_HEADERS, NEW_HEADERS = FOLDER / "5.10" / "usr" / "include", Path("/usr/include")
OLDEST = (5, 15)

ADDED = {
    "bpf_get_current_task_btf": (5, 11),
    "bpf_snprintf": (5, 13),
    "bpf_task_pt_regs": (5, 15),
    "fetching atomics": (5, 12),
    "sig_data": (5, 13),
    "PERF_COUNT_SW_CGROUP_SWITCHES": (5, 13),
    "PERF_PMU_TYPE_SHIFT": (5, 13),
}

# Why each of these does no harm where the kernel lacks it.
OPTIONAL = {
    "PERF_BR_ERET": "only compared with what a sample holds",
    "PERF_BR_IRQ": "only compared with what a sample holds",
}

HEADERS = """linux/bpf linux/bpf_common linux/btf linux/capability linux/fcntl linux/fs linux/magic
    linux/memfd linux/mman linux/mount linux/nsfs linux/openat2 linux/perf_event linux/pidfd
    linux/prctl linux/sched linux/seccomp linux/stat linux/wait asm-generic/fcntl
    asm-generic/mman-common asm-generic/resource asm-generic/socket asm-generic/unistd""".split()


def code_of(paths):
    """Their text, without comments and strings."""
    text = "\n".join(path.read_text() for path in paths if path.exists())
    return re.sub(r"""/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", " ", text, flags=re.S)


def headers(folder):
    return code_of(folder / f"{name}.h" for name in HEADERS)


def source(*folders):
    """Less the reader of perf.data, which asks nothing of this kernel."""
    return code_of(path for folder in folders for path in (ROOT / folder).rglob("*.[ch]")
                   if not path.is_relative_to(ROOT / "user" / "perfdata"))


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def instructions():
    """Opcode, source register, offset and immediate, of all code in the object."""
    data = BPF_OBJECT.read_bytes()
    table, count = struct.unpack_from("<Q12xH", data, 40)
    for index in range(count):
        flags, offset, size = struct.unpack_from("<8xQ8xQQ", data, table + 64 * index)
        if flags & 4:
            for opcode, registers, *rest in struct.iter_unpack("<BBhi", data[offset:offset + size]):
                yield opcode, registers >> 4, *rest


def newer_instruction(opcode, offset, immediate):
    """The name of its kind, unless Linux 5.10 runs it."""
    kind, mode, operation = opcode & 7, opcode & 0xe0, opcode & 0xf0
    if kind == 3 and mode == 0xc0 and immediate:
        return "fetching atomics" if immediate < 0x100 else "ordered loads and stores"
    if (kind == 1 and mode != 0x60 or kind in (4, 7) and offset or opcode in (0x06, 0x0d, 0xd7)
            or kind in (5, 6) and operation >= 0xe0):
        return f"opcode {opcode:#x}"
    return None


def new_instructions():
    return {newer_instruction(opcode, *rest) for opcode, _, *rest in instructions()} - {None}


def new_helpers():
    """A function of the kernel's own is a symbol that the object leaves undefined."""
    names = {int(number): name for name, number in re.findall(
        r"\(\* ?(?:const )?(bpf_\w+)\)\(.*\) = \(void \*\) ?(\d+);",
        (NEW_HEADERS / "bpf" / "bpf_helper_defs.h").read_text())}
    called = {immediate for opcode, source, _, immediate in instructions()
              if opcode == 0x85 and not source}
    old = {f"bpf_{name}" for name in re.findall(r"FN\((\w+)\)", headers(OLD_HEADERS))}
    undefined = re.findall(r"UND (\S+)", output("readelf", "-sW", BPF_OBJECT))
    return {names.get(number, f"helper {number}") for number in called} - old | set(undefined)


def new_maps():
    """A map's definition has each of its numbers as the length of an array that it points to."""
    dump = output(os.environ["BPFTOOL"], "-j", "btf", "dump", "file", BPF_OBJECT)
    types = {each["id"]: each for each in json.loads(dump)["types"]}
    section, = (each for each in types.values() if each["name"] == ".maps")
    old_types = len(set(re.findall(r"BPF_MAP_TYPE_\w+", headers(OLD_HEADERS))))
    old_flags = 2 * (1 << 12) - 1  # up to BPF_F_INNER_MAP
    found = set()
    for variable in (types[each["type_id"]] for each in section["vars"]):
        members = {each["name"]: types[each["type_id"]]
                   for each in types[variable["type_id"]]["members"]}
        numbers = {name: types[members[name]["type_id"]]["nr_elems"]
                   for name in ("type", "map_flags") if name in members}
        if numbers["type"] >= old_types or numbers.get("map_flags", 0) & ~old_flags:
            found.add(f"map {variable['name']} with {numbers}")
        found |= members.keys() - {"type", "map_flags", "max_entries", "key", "value", "key_size",
                                   "value_size", "values"}
    return found


def new_program_types():
    sections = re.findall(r"\] (\S+) +PROGBITS .* AX ", output("readelf", "-SW", BPF_OBJECT))
    assert "perf_event" in sections
    return set(sections) - {".text", "perf_event", "raw_tp"}


def new_constants():
    """One that even this host's headers lack is defined in the source, after an #ifndef."""
    def constants(text):
        return set(re.findall(r"\b[A-Z][A-Z0-9]*_\w+", text))

    ours = source("user", "bpf", "include", "vmlinux")
    fallbacks = set(re.findall(r"#ifndef (\w+)\n#define \1 ", ours))
    return (constants(ours) & constants(headers(NEW_HEADERS)) | fallbacks) - constants(
        headers(OLD_HEADERS))


def new_attributes():
    """Members of perf_event_attr, in the code that opens events."""
    def members(folder):
        body = re.search(r"struct perf_event_attr {(.*?)\n};", headers(folder), re.S)[1]
        return set(re.findall(r"(\w+)\s*[:;]", body))

    used = set(re.findall(r"(?:\.|->)(\w+)", source("user/collect")))
    return used & members(NEW_HEADERS) - members(OLD_HEADERS)


def new_system_calls():
    """Those that are made by number, and those that are made through the C library."""
    def calls(folder):
        return set(re.findall(r"__NR_(\w+)", headers(folder)))

    imported = re.findall(r"UND (\w+)", output("readelf", "-W", "--dyn-syms", FOLDER / "../bpfc2c"))
    named = re.findall(r"syscall\((?:SYS_|__NR_)?(\w+)", source("user"))
    return (set(imported) & calls(NEW_HEADERS) | set(named)) - calls(OLD_HEADERS)


def test_all_that_linux_5_10_lacks_is_listed():
    used = (new_instructions() | new_helpers() | new_maps() | new_program_types() | new_constants()
            | new_attributes() | new_system_calls())
    assert sorted(used - OPTIONAL.keys() - ADDED.keys()) == []
    assert sorted(ADDED.keys() - used) == [], "no longer used, or no longer noticed"


def test_all_that_is_needed_came_by_linux_5_15():
    assert {name for name, release in ADDED.items() if release > OLDEST} == set()
