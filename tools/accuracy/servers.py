"""PostgreSQL and memcached under load. Each listens on a socket in a temporary folder only."""
import itertools
import os
import pwd
import random
import signal
import socket
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator, Optional, Sequence

from .host import cgroup_root
from .report import run

POSTGRESQL = Path("/usr/lib/postgresql/15/bin")
CLIENTS = 4
STARTUP_SECONDS = 30


@contextmanager
def server_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="bpfc2c-accuracy-") as folder:
        os.chown(folder, pwd.getpwnam("nobody").pw_uid, -1)
        yield Path(folder)


@contextmanager
def own_cgroup() -> Iterator[Path]:
    group = cgroup_root() / f"bpfc2c-accuracy-{os.getpid()}"
    group.mkdir()
    try:
        yield group
    finally:
        group.rmdir()


@contextmanager
def background(command: Sequence[object], folder: Path,
               group: Optional[Path] = None) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a command as nobody until the block ends. Its output is added to `folder`/log."""
    nobody = pwd.getpwnam("nobody")

    def enter() -> None:
        if group:
            (group / "cgroup.procs").write_text("0")
        os.setgroups([])
        os.setgid(nobody.pw_gid)
        os.setuid(nobody.pw_uid)

    with (folder / "log").open("ab") as log:
        process = subprocess.Popen([str(word) for word in command], cwd=folder, stdout=log,
                                   stderr=log, preexec_fn=enter, env={"PATH": os.defpath})
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()


def failure(what: str, folder: Path) -> RuntimeError:
    return RuntimeError(f"{what}: {(folder / 'log').read_text()[-500:].strip()}")


def await_file(server: "subprocess.Popen[bytes]", file: Path, text: str = "") -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    while not (file.exists() and (not text or text in file.read_text())):
        if server.poll() is not None or time.monotonic() > deadline:
            raise failure("the server did not start", file.parent)
        time.sleep(0.05)


@contextmanager
def postgresql() -> Iterator[tuple[Path, Path, int, list[object]]]:
    """A server's folder, cgroup and process id, and a pgbench command for it that lacks only -T."""
    with server_folder() as folder, own_cgroup() as group:
        with background([POSTGRESQL / "initdb", "-N", "-U", "bench", "data"], folder) as initdb:
            if initdb.wait():
                raise failure("initdb failed", folder)
        command = [POSTGRESQL / "postgres", "-D", "data", "-k", folder, "-h", "", "-F"]
        pgbench = [POSTGRESQL / "pgbench", "-h", folder, "-p", 5432, "-U", "bench"]
        with background(command, folder, group) as server:
            await_file(server, folder / "log", "ready to accept connections")
            run([*pgbench, "-i", "-s", CLIENTS, "postgres"], STARTUP_SECONDS)
            load = ["-n", "-M", "prepared", "-c", CLIENTS, "-j", 2]
            yield folder, group, server.pid, [*pgbench, *load, "postgres"]


@contextmanager
def busy_postgresql(seconds: float) -> Iterator[str]:
    """The cgroup of a server that pgbench keeps busy for at least `seconds`."""
    with postgresql() as (folder, group, _, pgbench):
        with background([*pgbench, "-T", int(seconds) + 120], folder) as client:
            yield group.name
            if client.poll() is not None:
                raise failure("pgbench stopped early", folder)


def sets(keys: Sequence[bytes]) -> bytes:
    return b"".join(b"set %s 0 0 5 noreply\r\nvalue\r\n" % key for key in keys)


def get(keys: Sequence[bytes]) -> bytes:
    return b"get %s\r\n" % b" ".join(keys)


def key_names(count: int) -> list[bytes]:
    return [b"key%d" % number for number in range(count)]


def sets_and_gets(key_count: int) -> Iterator[bytes]:
    """Batches that set a fifth of the keys, and then get 500."""
    keys = key_names(key_count)
    return itertools.repeat(sets(keys[::5]) + get(keys * (500 // key_count)))


def multi_gets(key_count: int) -> Iterator[bytes]:
    """A batch that sets the keys, and then batches that each get 800 in a random order."""
    keys = key_names(key_count)
    yield sets(keys)
    yield from itertools.repeat(b"".join(get(random.choices(keys, k=200)) for _ in range(4)))


def load_memcached(path: Path, stop: threading.Event, batches: Iterator[bytes]) -> None:
    """Send one batch at a time. The reply to a no-op marks the end of the batch's replies."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(STARTUP_SECONDS)
        connection.connect(str(path))
        while not stop.is_set():
            connection.sendall(next(batches) + b"mn\r\n")
            tail = b""
            while not tail.endswith(b"MN\r\n"):
                if not (received := connection.recv(1 << 16)):
                    raise RuntimeError("memcached closed the connection")
                tail = tail[-8:] + received


@contextmanager
def busy_memcached(program: str, workers: int,
                   batches: Callable[[], Iterator[bytes]]) -> Iterator[int]:
    """The process id of a server that is kept busy until the block ends."""
    with server_folder() as folder:
        path, stop = folder / "socket", threading.Event()
        with background([program, "-s", path, "-t", workers, "-m", 64], folder) as server:
            await_file(server, path)
            with ThreadPoolExecutor(CLIENTS) as pool:
                clients = [pool.submit(load_memcached, path, stop, batches())
                           for _ in range(CLIENTS)]
                try:
                    yield server.pid
                finally:
                    stop.set()
            for client in clients:
                client.result()
