"""What the DaemonSet needs of the whole host. tests/agent/test_kubernetes.py has the rest."""
import json
import shlex

import pytest

import pods
from guest import FOLDER

pytestmark = pytest.mark.thorough

ROOT = "/sys/fs/cgroup"


@pytest.fixture(scope="module")
def node(guest):
    """A function that runs bpfc2c in the agent's container. The pod's spinner waits for /wake."""
    def run(*args, status=0, **options):
        script = pods.agent("/tmp/node/agent", f"{ROOT}/kubepods.slice/agent", "/tmp/node", *args,
                            **options)
        return guest.run(f"sh -ec {shlex.quote(script)}", status)

    guest.use_pmu(None)
    guest.run(f"""mkdir -p /mnt node/containers {ROOT}/{pods.CGROUP} {ROOT}/kubepods.slice/agent
        cd node; touch containers/{pods.LOG}
        {pods.make_image("agent", "/usr/bin/bpfc2c", pods.ENTRYPOINT, FOLDER.parent / "bpfc2c")}
        {pods.make_image("pod", "/usr/bin/spin", "/spin", FOLDER / "programs/spin")}""")
    yield run
    guest.run(f"""rm -r node; echo 1 >{ROOT}/kubepods.slice/cgroup.kill
        eventually 'find {ROOT}/kubepods.slice -depth -type d | xargs rmdir'""")


def test_the_whole_host_with_no_more_than_the_manifest(guest, node, sysctl):
    """With no allowance for perf's buffers, as when other tools have used it up."""
    sysctl("perf_event_paranoid", 2)
    sysctl("perf_event_mlock_kb", 0)
    workload = pods.workload("/tmp/node/pod", f"{ROOT}/{pods.CGROUP}", "/spin")
    guest.run(f"""sh -ec {shlex.quote(workload)} &
        eventually 'pidof spin'; renice -n 19 -p $(pidof spin)""")
    arguments = "profile -u -F 100 --format json -s sym,container,pod --duration".split()
    try:
        for seconds in 0.5, 10:
            found = {(row["container"], row["pod"])
                     for row in json.loads(node(*arguments, seconds).stdout)["rows"]
                     if row["function"] == "spin_first"}
            if found:
                break
    finally:
        guest.run("kill -9 $(pidof spin)")
    assert found == {("server", "shop/web-0")}
    assert "CAP_IPC_LOCK" in node(*arguments, 1, without="IPC_LOCK", status=1).stderr


def checks(result):
    return {each["name"]: each["status"] for each in json.loads(result.stdout)["checks"]}


def test_kernel_names_need_syslog_and_a_paranoid_host_needs_sys_admin(node, sysctl):
    sysctl("perf_event_paranoid", 3)
    less = checks(node("doctor", "--format", "json", without="SYSLOG", status=1))
    more = checks(node("doctor", "--format", "json", more=["SYS_ADMIN"]))
    assert (less["kernel-symbols"], less["timer"]) == ("limited", "blocked")
    assert (more["kernel-symbols"], more["timer"]) == ("ok", "ok")
