"""The marks that say what a test needs from the machine. setup.cfg describes them."""
import os

import pytest


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("needs_root") and os.geteuid() != 0:
            item.add_marker(pytest.mark.skip(reason="sampling needs root"))
        if item.get_closest_marker("needs_two_cpus"):
            if len(os.sched_getaffinity(0)) < 2:
                item.add_marker(pytest.mark.skip(reason="contention needs two CPUs"))
            # A virtual machine cannot make its host run two of its CPUs at once, on separate cores.
            item.add_marker(pytest.mark.flaky(reruns=1, reruns_delay=2))
