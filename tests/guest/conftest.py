"""A test that takes `guest` runs once on each kernel, and all tests share one boot of it."""
import contextlib

import pytest

from guest import Guest


def pytest_addoption(parser):
    parser.addoption("--kernel", action="append", help="6.1 or 6.12; the default is both")
    parser.addoption("--quick", action="store_true",
                     help="run a test that is marked one_kernel on that kernel alone, "
                          "and none that is marked thorough")


def pytest_configure(config):
    config.addinivalue_line("markers", "one_kernel(version): the kernel that is enough for --quick")
    config.addinivalue_line("markers", "thorough: --quick leaves it out")


def pytest_collection_modifyitems(config, items):
    def is_spare(item):
        mark = item.get_closest_marker("one_kernel")
        return item.get_closest_marker("thorough") or (
            mark and item.callspec.params["guest"] != mark.args[0])

    if config.getoption("quick"):
        config.hook.pytest_deselected(items=list(filter(is_spare, items)))
        items[:] = [item for item in items if not is_spare(item)]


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
