"""Which local users are served."""
import contextlib
import ctypes
import http.client
import os
import pwd
import signal
import socket
import subprocess

import pytest

from agents import Agent, agent
from harness import BPFC2C, BPFC2C_ASAN, needs_root, started, with_mount

pytestmark = needs_root

CLONE_NEWNET = 0x40000000
STRANGER, FRIEND = 4001, 4002
PRIVATE = "/", "/metrics", "/report.json", "/report.html", "/pprof", "/pprof?seconds=1", "/other"


@pytest.fixture(scope="module")
def idle():
    with started("sleep", 600) as process:
        yield process


@pytest.fixture
def own_network():
    """A network of loopback alone, so that nothing outside reaches a wildcard listener.

    192.0.2.1, 2001:db8::1 and fe80::1 are this host's. 198.51.100.7 is not, but a rule for the
    port 7777 sends its packets here all the same.
    """
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as home:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            subprocess.run(["ip", "-batch", "-"], text=True, check=True, input="""link set lo up
                address add 192.0.2.1 dev lo
                address add 192.0.2.2 dev lo
                address add 2001:db8::1 dev lo nodad
                address add 2001:db8::2 dev lo nodad
                address add fe80::1/64 dev lo nodad
                address add fe80::2/64 dev lo nodad
                route add default dev lo
                route add local 198.51.100.7 dev lo table 7
                rule add dport 7777 table 7\n""")
            yield
        finally:
            assert libc.setns(home.fileno(), CLONE_NEWNET) == 0


def socket_of(uid, host="127.0.0.1"):
    os.seteuid(uid)
    try:
        return socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    finally:
        os.seteuid(0)


def address(host, port):
    return socket.getaddrinfo(host, port)[0][-1]


def fetch(link, port, path="/metrics", host="127.0.0.1"):
    with link:
        link.settimeout(60)
        link.connect(address(host, port))
        link.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        with contextlib.closing(http.client.HTTPResponse(link)) as response:
            response.begin()
            return response.status, response.read()


def test_a_stranger_gets_only_healthz(idle):
    with agent(idle, binary=BPFC2C_ASAN) as served:
        served.wait_for_reports()
        for path in PRIVATE:
            status, body = fetch(socket_of(STRANGER), served.port, path)
            assert status == 403 and f"--allow-user {STRANGER}".encode() in body
        assert fetch(socket_of(STRANGER), served.port, "/healthz") == (200, b"ok\n")
        served.stop()


def test_users_are_allowed_by_name_or_number_and_need_not_exist(idle):
    with agent(idle, "--allow-user", "absent,nobody", "--allow-user", FRIEND,
               "--allow-user", (1 << 32) + STRANGER) as served:
        assert [fetch(socket_of(uid), served.port)[0]
                for uid in (0, pwd.getpwnam("nobody").pw_uid, FRIEND, STRANGER)] == [
                    200, 200, 200, 403]
        assert "there is no user absent" in served.stop()


@pytest.mark.parametrize("listen, routes", [
    ("127.0.0.1", [("127.0.0.9", "127.0.0.1"), ("192.0.2.1", "127.0.0.1"),
                   ("::", "::ffff:127.0.0.1")]),
    ("[::1]", [("::", "::1")]),
    ("[::ffff:127.0.0.1]", [("0.0.0.0", "127.0.0.1"), ("::", "::ffff:127.0.0.1")]),
    ("0.0.0.0", [("0.0.0.0", "127.0.0.1"), ("0.0.0.0", "192.0.2.1"), ("192.0.2.2", "192.0.2.1"),
                 ("127.0.0.1", "192.0.2.1")]),
    ("[::]", [("::", "::1"), ("0.0.0.0", "127.0.0.1"), ("192.0.2.2", "192.0.2.1"),
              ("2001:db8::2", "2001:db8::1"), ("fe80::2%lo", "fe80::1%lo")]),
])
def test_a_local_user_is_known_by_whatever_way_they_come(idle, own_network, listen, routes):
    with agent(idle, "--listen", f"{listen}:0", "--allow-user", FRIEND) as served:
        for source, host in routes:
            for uid, status in (FRIEND, 200), (STRANGER, 403):
                for device in b"", b"lo":
                    link = socket_of(uid, host)
                    link.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device)
                    link.bind(address(source, 0))
                    assert fetch(link, served.port, host=host)[0] == status, (source, host, device)


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
def test_a_client_is_found_without_a_walk_through_all_sockets(idle, own_network, host):
    with started(*with_mount("-t tmpfs hidden /proc/$$/net"), BPFC2C, "agent", "-p", idle.pid,
                 "--listen", "[::]:0", stderr=subprocess.PIPE) as process:
        port = Agent(process).port
        assert fetch(socket_of(0, host), port, host=host)[0] == 200
        assert b"--allow-user 4001" in fetch(socket_of(STRANGER, host), port, host=host)[1]


@pytest.mark.parametrize("listen", ["0.0.0.0", "[::]"])
def test_another_host_is_served(idle, own_network, listen):
    with agent(idle, "--listen", f"{listen}:0") as served:
        link = socket_of(STRANGER)
        link.setsockopt(socket.SOL_IP, socket.IP_TRANSPARENT, 1)
        link.bind(("198.51.100.7", 7777))
        assert fetch(link, served.port, host="192.0.2.1")[0] == 200
        assert "only local users are checked" in served.stop()


def test_a_socket_that_was_closed_is_not_taken_for_roots(idle, own_network):
    """The kernel gives it the uid 0. Only a capture of the packets can show the answer."""
    with agent(idle) as served, socket.socket(
            socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_TCP) as capture:
        served.process.send_signal(signal.SIGSTOP)
        os.waitpid(served.process.pid, os.WUNTRACED)
        with socket_of(STRANGER) as link:
            link.connect(("127.0.0.1", served.port))
            link.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        served.process.send_signal(signal.SIGCONT)
        capture.settimeout(60)
        while b"HTTP/1.1 " not in (packet := capture.recv(65536)):
            pass
        assert b"HTTP/1.1 403" in packet
