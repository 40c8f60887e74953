"""Fixtures that several files of tests use."""
import subprocess

import pytest

from harness import BUILD


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """Gives the file of a made-up profile."""
    folder = tmp_path_factory.mktemp("scenes")

    def write(name):
        subprocess.run([BUILD / "html" / "scenes", name, folder / name], check=True)
        return folder / name
    return write
