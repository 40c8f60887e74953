"""The agent under the DaemonSet's conditions, and a pod beside it, both made of namespaces."""
import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import pods
from agents import DEMO, eventually
from harness import BPFC2C, compile_program, needs_root, needs_two_cpus, run, started
from test_collector import cgroup_mount

pytestmark = needs_root

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2
BRIEFLY = ("--duration", "200ms", "--format", "json")


class Node:
    def __init__(self, folder, top):
        self.folder = folder
        self.pod_cgroup, self.agent_cgroup = top / pods.CGROUP, top / "agent"
        self.pod_cgroup.mkdir(parents=True)
        self.agent_cgroup.mkdir()
        self.name = f"/{top.name}/{pods.CGROUP}"
        calls = compile_program("system_calls.c", folder / "calls")
        subprocess.run(["sh", "-ec", f"""umask 022; cd {folder}
            {pods.make_image("agent", BPFC2C, pods.ENTRYPOINT)}
            {pods.make_image("pod", DEMO, "/app/demo")}
            cp {calls} pod/app; chown -R 1000 pod/app; chmod -R 700 pod/app
            mkdir containers; ln -s /var/log/pods/0.log containers/{pods.LOG}"""], check=True)

    @contextlib.contextmanager
    def pod(self, *command):
        """Gives the program's pid."""
        def pids():
            return (self.pod_cgroup / "cgroup.procs").read_text().split()

        def running():
            return [pid for pid in pids() if name_of(pid) == Path(command[0]).name]

        with started("sh", "-ec", pods.workload(self.folder / "pod", self.pod_cgroup, *command),
                     stdout=subprocess.DEVNULL):
            pid = int(eventually(running)[0])
            try:
                yield pid
            finally:
                os.kill(pid, 9)
        eventually(lambda: not pids())

    def script(self, *args, without=None):
        return pods.agent(self.folder / "agent", self.agent_cgroup, self.folder, *args,
                          without=without, more=["SYS_ADMIN"] * PARANOID)

    def run(self, *args, without=None, status=0):
        return run("-ec", self.script(*args, without=without), binary="sh", status=status)


def name_of(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/comm").read_text().strip()


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    top = cgroup_mount() / f"bpfc2c-node-{os.getpid()}"
    try:
        yield Node(tmp_path_factory.mktemp("node"), top)
    finally:
        eventually(lambda: "populated 0" in (top / "cgroup.events").read_text())
        for folder, _, _ in os.walk(top, topdown=False):
            os.rmdir(folder)


def test_the_manifest_grants_nothing_that_these_tests_leave_out():
    assert not {"hostNetwork", "hostIPC", "initContainers"} & set(pods.POD)
    assert not {"privileged", "procMount"} & set(pods.SECURITY)
    assert pods.SECURITY["capabilities"]["drop"] == ["ALL"]
    assert pods.SECURITY["readOnlyRootFilesystem"] and not pods.SECURITY["allowPrivilegeEscalation"]


@needs_two_cpus
def test_the_agent_names_the_pod_and_its_fields(node):
    def fetch(path):
        return subprocess.run(["nsenter", "-n", "-t", str(agent.pid), "busybox", "wget", "-Yoff",
                               "-qO-", f"http://127.0.0.1:9742{path}"], capture_output=True,
                              text=True).stdout

    args = [arg.replace("0.0.0.0", "127.0.0.1") for arg in pods.CONTAINER["args"]]
    script = node.script(*args, "-G", node.name, "--interval", "300ms", "--max-overhead", 50)
    with started("sh", "-ec", script, stderr=subprocess.PIPE) as agent:
        assert "serving on" in agent.stderr.readline()
        with node.pod("/app/demo", 600):
            series = eventually(lambda: [line for line in fetch("/metrics").splitlines()
                                         if 'data="traffic.sent"' in line])
        assert 'cri-containerd-*.scope",pod_namespace="shop",pod_container="server"}' in series[0]
        assert fetch(pods.CONTAINER["livenessProbe"]["httpGet"]["path"]) == "ok\n"
        agent.terminate()
        messages = agent.stderr.read()
        assert agent.wait() == 0, messages
        assert not re.search("cannot|denied|not permitted", messages), messages

    # The pod has gone, and this host never had its name.
    history = node.folder / "history"
    line, = (line for line in json.loads(run("report", history, "--format", "json").stdout)
             ["cachelines"] if line["data"] == "traffic")
    assert (line["cgroups"], line["containers"], line["pods"]) == (
        [node.name], ["server"], ["shop/web-0"])
    text = " ".join(run("report", history).stdout.split())
    assert "in container server of pod shop/web-0" in text


def rows(node, target, without=None):
    return json.loads(node.run("profile", "-s", "sym,container,pod", *BRIEFLY, *target,
                               without=without).stdout)["rows"]


def test_a_process_is_not_looked_for_in_the_wrong_cgroup(node):
    """The mount is the host's, while /proc names cgroups from the agent's own."""
    with node.pod("/app/calls", "quietly") as pid:
        found = rows(node, ["-p", pid])
    assert "main" in {row["function"] for row in found}
    assert {(row["container"], row["pod"]) for row in found} == {("server", "shop/web-0")}


@pytest.mark.skipif(PARANOID, reason="CAP_SYS_ADMIN, which this host needs, covers these")
@pytest.mark.parametrize("without", ["BPF", "PERFMON"])
def test_sampling_needs(node, without):
    assert "CAP_" + without in node.run("-G", node.name, without=without, status=1).stderr


@pytest.mark.parametrize("without", ["SYS_PTRACE", "DAC_READ_SEARCH", "hostPID"])
def test_the_names_of_code_need(node, without):
    with node.pod("/app/calls", "quietly"):
        result = node.run("profile", *BRIEFLY, "-u", "-G", node.name, without=without)
    functions = {row["function"] for row in json.loads(result.stdout)["rows"]}
    assert functions and "main" not in functions
    assert without != "hostPID" or "hostPID" in result.stderr


def test_without_its_name_a_container_goes_by_its_id(node):
    with node.pod("/app/calls", "quietly"):
        found = rows(node, ["-G", node.name], "container-names")
    assert {(row["container"], row["pod"]) for row in found} == {(pods.ID[:12], None)}


def test_a_cgroup_target_needs_the_mount(node):
    assert "no cgroup" in node.run("-G", node.name, without="cgroups", status=1).stderr
