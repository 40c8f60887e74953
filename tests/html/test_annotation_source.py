"""What the page says of source text that may not be what was compiled."""
import os
import shutil

from harness import PROGRAMS, compile_program, needs_root, run


@needs_root
def test_edited_source_is_left_out_with_the_reason(show, tmp_path):
    source = shutil.copy(PROGRAMS / "annotated.c", tmp_path)
    program = compile_program(source, tmp_path / "annotated")
    run("record", "--profile", "-o", tmp_path / "saved", "--", program, "work", 0.1)
    page = show("annotate", "churn", "-i", tmp_path / "saved")
    assert page.texts(".source-note") == ["Source checked by date only."]
    assert page.texts(".source .text")

    os.utime(source, (program.stat().st_mtime + 1,) * 2)
    page = show("annotate", "churn", "-i", tmp_path / "saved")
    note, = page.texts(".source-note")
    assert "newer than the binary" in note and not page.texts(".source .text")
