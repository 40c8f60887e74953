"""Hosts with cgroup v1, v2 and both, laid out as systemd and the container runtimes do it."""
import pytest

import pods
from guest import Guest
from script import play
from test_memory import AMD, check_script

pytestmark = pytest.mark.one_kernel("6.1")
thorough = pytest.mark.thorough

ROOT = "/sys/fs/cgroup"
SERVICE = "system.slice/web.service"
SPARSELY = "-u -F 100 -s sym,cgroup,container,pod"
V1 = f"""umount {ROOT}; mount -t tmpfs tmpfs {ROOT}; cd {ROOT}
    for name in perf_event pids; do mkdir $name; mount -t cgroup -o $name cgroup $name; done"""
# How to mount it; the hierarchies that systemd puts a service in; those of a container.
LAYOUTS = {
    "v1": (V1, "pids", "pids perf_event"),
    "hybrid": (f"{V1}; mkdir unified; mount -t cgroup2 cgroup2 unified", "pids unified",
               "pids perf_event"),
    "v2": (f"echo +pids >{ROOT}/cgroup.subtree_control", ".", "."),
}


def join(hierarchies, cgroup, pid):
    return f"""for at in {hierarchies}; do
        mkdir -p {ROOT}/$at/{cgroup}; echo {pid} >{ROOT}/$at/{cgroup}/cgroup.procs; done"""


@pytest.fixture(scope="module", params=[
    pytest.param(name, marks=[] if name == "v1" else thorough) for name in LAYOUTS])
def host(guest, request):
    """Its shell runs as a service, and there are two more spinners, which WAKE sets going.

    spin_first is in that service, and spin_second in a pod. With both versions, the pod's cgroup of
    version 2 is the service's, as under a runtime that knows only version 1.
    """
    machine = Guest(guest.kernel)
    mount, of_service, of_container = LAYOUTS[request.param]
    try:
        machine.boot(controllers="")
        machine.run(f"""({mount})
            {join(of_service, SERVICE, 1)}
            {join(of_service, SERVICE, "$$")}
            mkdir -p /var/log/containers; touch /var/log/containers/{pods.LOG}
            mkfifo wake_first wake_second rested
            spin first 100 wake_first rested & echo $! >first
            spin second 100 wake_second rested & echo $! >second
            {join(of_container, pods.CGROUP, "$!")}""")
        machine.layout = request.param
        yield machine
    finally:
        machine.power_off()


WAKE = "sh -c 'echo >wake_first; echo >wake_second; head -n2 rested >/dev/null'"
IN_SERVICE = ("spin_first", "/" + SERVICE, None, None)
IN_POD = ("spin_second", "/" + pods.CGROUP, "server", "shop/web-0")


def places(host, arguments):
    report = host.report(f"{SPARSELY} {arguments}", view="profile")
    return {(row["function"], row["cgroup"], row["container"], row["pod"])
            for row in report["rows"] if str(row["function"]).startswith("spin_")}


def test_the_whole_host(host):
    assert places(host, f"-a -- {WAKE}") == {IN_SERVICE, IN_POD}


@thorough
def test_a_cgroup_as_proc_shows_it(host):
    line = "$(grep -e perf_event -e ^0:: /proc/$(cat second)/cgroup | head -n1)"
    assert places(host, f"-G {line} -- {WAKE}") == {IN_POD}


@thorough
def test_a_process(host):
    assert places(host, f"-p $(cat second) -- {WAKE}") == {IN_POD}


@thorough
def test_a_command_has_a_cgroup_to_itself(host):
    assert places(host, """-- sh -c 'cat /proc/self/cgroup >seen; echo >wake_second
        head -n1 rested >/dev/null; spin first 100'""") == {IN_SERVICE}
    assert "/bpfc2c-command-" in host.run("cat seen").stdout
    assert not host.run(f"find {ROOT} -name 'bpfc2c-*'").stdout


@thorough
def test_doctor_is_content_and_a_service_gets_a_remedy(host):
    assert host.report("", view="doctor")["engine"] == "timer"
    if host.layout != "v2":
        assert "--with-children" in host.run(f"bpfc2c -G {SERVICE}", status=1).stderr


def test_a_command_on_amd(host):
    """IBS on 6.1 samples whole CPUs. BPF cannot test for a cgroup of version 1, and goes by pid."""
    host.use_pmu("zen4")
    check_script(host.report(f"-- {play(host, AMD)}"), no_access=500)
