"""Source text is shown only where it can stand for what was compiled."""
import os
import shutil
import subprocess

import pytest

from harness import (BPFC2C, BPFC2C_ASAN, PROGRAMS, any_load, compile_program, needs_root, report,
                     run)
from screen import screen_of

pytestmark = [needs_root, any_load]
ORIGINAL = (PROGRAMS / "annotated.c").read_text()
EDITED = ORIGINAL.replace("the slow line", "the edit line")
HOUR = 3600


class Build:
    """annotated.c as an included file, so that its checksum is not the first in the table."""

    def __init__(self, folder, compiler):
        self.source, self.saved = folder / "body.c", folder / "saved"
        self.source.write_text(ORIGINAL)
        (folder / "main.c").write_text('#include "body.c"\n')
        self.program = compile_program(folder / "main.c", folder / "program", compiler)
        self.time = self.program.stat().st_mtime
        run("record", "--profile", "-o", self.saved, "--", self.program, "work", 0.1)

    def write(self, text, after_s, path=None):
        """Replace the source with a file that is dated so long after the build."""
        path = path or self.source
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        os.utime(path, (self.time + after_s,) * 2)

    def shown(self, *options):
        """The check that the text passed, the note, and the text."""
        annotation, = report("churn", "-i", self.saved, *options, view="annotate",
                             binary=BPFC2C_ASAN)["annotations"]
        rows = [row for instruction in annotation["instructions"] for row in instruction["source"]]
        assert any(row["line"] for row in rows)
        return (annotation["source_check"], annotation["source_note"],
                "".join(row["text"] or "" for row in rows))

    def assert_shown(self, check, *options):
        passed, note, text = self.shown(*options)
        assert (passed, note) == (check, None) and "the slow line" in text

    def assert_withheld(self, reason, *options):
        passed, note, text = self.shown(*options)
        assert (passed, text) == (None, "") and reason in note and "body.c" in note

    def listing(self, *options):
        return run("annotate", "churn", "-i", self.saved, *options).stdout


@pytest.mark.parametrize("flags", ["", "-gz -gdwarf64", "-gsplit-dwarf -fdebug-compilation-dir=."])
def test_a_checksum_decides_whatever_the_dates(tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    build = Build(tmp_path, f"clang -O2 -gdwarf-5 {flags}")
    build.write(ORIGINAL, HOUR)
    build.assert_shown("checksum")
    assert "Source" not in build.listing()
    build.write(EDITED, -HOUR)
    build.assert_withheld("not the one compiled")
    build.assert_withheld("not the one compiled", "--symfs", "/")


def test_without_a_checksum_a_newer_file_is_shown_only_if_the_user_points_at_it(tmp_path):
    build = Build(tmp_path, "gcc -O2 -g")
    build.assert_shown("date")
    assert "Source checked by date only" in build.listing()

    build.write(EDITED, 1)
    build.assert_withheld("newer than the binary")
    assert "edit line" not in build.listing() and "No source text" in build.listing()
    copies = tmp_path / "copies"
    copies.mkdir()
    build.assert_withheld("newer than the binary", "--symfs", copies)
    build.write(ORIGINAL, HOUR, copies / build.source.relative_to("/"))
    build.assert_shown("none", "--symfs", copies)
    assert "Source is newer than the binary" in build.listing("--symfs", copies)
    build.write(ORIGINAL, HOUR)
    build.assert_shown("none", "--symfs", "/")


def test_a_debug_file_dates_the_build_though_the_binary_is_newer(tmp_path):
    build = Build(tmp_path, "gcc -O2 -g")
    debug = shutil.copy2(build.program, tmp_path / "program.debug")
    subprocess.run(["objcopy", "-g", f"--add-gnu-debuglink={debug}", build.program], check=True)
    os.utime(build.program, (build.time + HOUR,) * 2)
    build.assert_shown("date")
    build.write(EDITED, 1)
    build.assert_withheld("newer than the binary")


@pytest.mark.parametrize("time_and_size, reason", [(b"\1\0", "newer"), (b"\0\1", "not the one")])
def test_a_date_or_a_size_in_the_line_table_is_believed(tmp_path, time_and_size, reason):
    build = Build(tmp_path, "gcc -O2 -gdwarf-4")
    image, entry = build.program.read_bytes(), b"body.c\0\1"  # in the first directory
    assert image.count(entry + b"\0\0") == 1
    build.program.write_bytes(image.replace(entry + b"\0\0", entry + time_and_size))
    build.assert_withheld(reason)


def test_top_leaves_out_edited_source_too(tmp_path):
    build = Build(tmp_path, "gcc -O2 -g")
    for text, after_s, remark in (ORIGINAL, -1, "by date only"), (EDITED, 1, "No source text"):
        build.write(text, after_s)
        with screen_of(BPFC2C, "top", "-i", build.saved, columns=120, lines=200) as screen:
            screen.press("3", until="churn")
            screen.press("/", "churn", "Enter", until="Filter: churn")
            assert (" line */" in screen.press("a", until=remark)) == (text == ORIGINAL)
