"""Who can read a file that bpfc2c writes."""
import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BPFC2C, ROOT, needs_root, run

SAVED = ROOT / "tests/fixtures/version-1.data"
SUDO = {"SUDO_UID": "4001", "SUDO_GID": "4002"}
WRITERS = [*(["report", SAVED, "--format", name]
             for name in ("text", "json", "html", "pprof", "folded")),
           ["record", "-i", SAVED], ["diff", SAVED, SAVED]]
each_writer = pytest.mark.parametrize("writer", WRITERS, ids=lambda words: Path(words[-1]).name)


def access(path):
    status = path.lstat()
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


@each_writer
def test_file_is_private_even_where_a_public_one_was(tmp_path, writer):
    path = tmp_path / "output"
    for _ in "new", "replaced":
        run(*writer, "-o", path, umask=0, env={})
        assert access(path) == (os.geteuid(), os.getegid(), 0o600)
        path.chmod(0o666)


@needs_root
@each_writer
def test_file_belongs_to_the_user_who_ran_sudo(tmp_path, writer):
    run(*writer, "-o", tmp_path / "output", env=SUDO)
    assert access(tmp_path / "output") == (4001, 4002, 0o600)


@needs_root
@pytest.mark.parametrize("uid", ["", "-1", "4001x", " 4001", "4294967295", "4294971297"])
def test_what_is_no_uid_is_not_believed(tmp_path, uid):
    run("report", SAVED, "-o", tmp_path / "output", env=SUDO | {"SUDO_UID": uid})
    assert access(tmp_path / "output") == (0, 0, 0o600)


@needs_root
def test_only_root_believes_sudo():
    """With CAP_CHOWN, another user could give the file away."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        for file in BPFC2C, SAVED:
            os.chmod(shutil.copy(file, folder), 0o755)
        subprocess.run(["setpriv", "--reuid=4003", "--regid=4003", "--clear-groups",
                        "--inh-caps=+chown", "--ambient-caps=+chown", "./bpfc2c", "report",
                        SAVED.name, "-o", "output"], cwd=folder, env=os.environ | SUDO, check=True)
        assert access(folder / "output") == (4003, 4003, 0o600)


@needs_root
def test_nothing_but_the_new_file_changes_hands(tmp_path):
    precious, fifo = tmp_path / "precious", tmp_path / "fifo"
    precious.write_text("kept")
    os.mkfifo(fifo)
    before = access(precious), access(fifo)
    (tmp_path / "symbolic").symlink_to(precious)
    os.link(precious, tmp_path / "hard")

    run("report", SAVED, "-o", tmp_path / "symbolic", env=SUDO, status=1)
    run("report", SAVED, "-o", tmp_path / "hard", env=SUDO)
    with open(fifo, "r+b", buffering=0):
        run("report", SAVED, "--stats", "-o", fifo, env=SUDO)
    assert precious.read_text() == "kept"
    with precious.open("a") as redirected:
        subprocess.run([BPFC2C, "report", SAVED], stdout=redirected, env=SUDO, check=True)
    assert (access(precious), access(fifo)) == before
