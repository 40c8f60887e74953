"""Large compressed debug sections are unpacked piece by piece."""
import re

import pytest

from harness import compile_program, needs_root, run
from symbol_checks import SOURCES, Profile, shell

pytestmark = needs_root


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program(SOURCES / "padding.s", tmp_path_factory.mktemp("large") / "program",
                           "gcc -O2 -g -DWORK=work", SOURCES / "work.c", SOURCES / "main.c")


@pytest.fixture(scope="module")
def saved(program):
    """A profile of the stripped program, which any form of its debug file can name."""
    shell(f"strip -o {program}.stripped {program}")
    run("record", "--profile", "-u", "-o", f"{program}.data", "--", f"{program}.stripped")
    return f"{program}.data"


def compressed_copy(program, folder):
    shell(f"objcopy --compress-debug-sections=zlib {program} {folder}/program")
    return folder / "program"


def test_a_large_compressed_section_gives_the_same_names(program, saved, tmp_path):
    compressed_copy(program, tmp_path)
    plain, paged = (Profile("-i", saved, "--symfs", folder, modes=())
                    for folder in (program.parent, tmp_path))
    assert any(row["line"] for row in paged.rows)
    assert paged.rows == plain.rows


def test_damage_in_a_large_compressed_section_leaves_the_symbols(program, saved, tmp_path):
    copy = compressed_copy(program, tmp_path)
    offset = re.search(r"\.debug_info +\w+ +\w+ (\w+)", shell(f"readelf -SW {copy}"))[1]
    with open(copy, "r+b") as file:
        file.seek(int(offset, 16) + 26)  # past ELF's header and zlib's, to the first block's type
        file.write(b"\xff")
    profile = Profile("-i", saved, "--symfs", tmp_path, modes=())
    profile.check_symbol_only()
    assert "damaged" in profile.messages
