"""A test that takes `guest` runs once on each kernel, and all tests share one boot of it."""
import contextlib

import pytest

from guest import Guest


def pytest_addoption(parser):
    parser.addoption("--kernel", action="append", help="6.1 or 6.12; the default is both")


def pytest_generate_tests(metafunc):
    if "guest" in metafunc.fixturenames:
        kernels = metafunc.config.getoption("kernel") or ["6.1", "6.12"]
        metafunc.parametrize("guest", kernels, indirect=True, scope="session")


@pytest.fixture(scope="session")
def guest(request):
    machine = Guest(request.param)
    yield machine
    machine.power_off()


@pytest.fixture
def sysctl(guest):
    """A function that sets a kernel.* sysctl in the guest until the test ends."""
    with contextlib.ExitStack() as undo:
        def change(name, value):
            path = f"/proc/sys/kernel/{name}"
            before = guest.run(f"cat {path}; echo {value} >{path}").stdout.strip()
            undo.callback(guest.run, f"echo {before} >{path}")
        yield change
