"""Running bpfc2c, and the programs that it watches, from tests."""
import contextlib
import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BPFC2C_BUILD", ROOT / "build"))
BPFC2C = BUILD / "bpfc2c"
BPFC2C_ASAN = BUILD / "asan" / "bpfc2c"
PROGRAMS = Path(__file__).with_name("programs")
RECORDINGS = ROOT.parent / "shared" / "recordings"
KERNEL = 1 << 63

needs_root = pytest.mark.needs_root
needs_two_cpus = pytest.mark.needs_two_cpus
any_load = pytest.mark.any_load
needs_recordings = pytest.mark.skipif(not RECORDINGS.is_dir(),
                                      reason="the real recordings are not beside the checkout")


def run(*args, status=0, binary=BPFC2C, timeout=120, **options):
    """Run bpfc2c, and check its exit status unless `status` is None."""
    result = subprocess.run([binary, *map(str, args)], capture_output=True, text=True,
                            timeout=timeout, **options)
    assert status in (None, result.returncode), f"exit {result.returncode}: {result.stderr}"
    return result


def report(*args, view=None, **options):
    """The JSON report of one run, whose target must print nothing."""
    return json.loads(run(*([view] if view else []), "--format", "json", *args, **options).stdout)


def with_mount(arguments):
    return "unshare", "--mount", "sh", "-c", f'mount {arguments} && exec "$@"', "sh"


def user_lines(result):
    """The listed cachelines, less the kernel's own sharing."""
    return [line for line in result["cachelines"] if int(line["address"], 16) < KERNEL]


def compile_program(source, output, compiler="gcc -O2 -g", *more):
    """Build `source`, a path or the name of a file in programs/."""
    subprocess.run([*shlex.split(compiler), "-pthread", PROGRAMS / source, "-o", output, *more],
                   check=True)
    return Path(output)


@contextlib.contextmanager
def started(*command, **options):
    """A process that is killed when the block ends."""
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()
