"""Commands and processes under the real controllers of cgroup v2."""
import json

import pytest

pytestmark = pytest.mark.one_kernel("6.12")

ROOT = "/sys/fs/cgroup"
OWN = f"{ROOT}$(cut -d: -f3 /proc/self/cgroup)"


@pytest.fixture
def inside(guest):
    """A function that runs a script in /outer/inner, after it has written some limits."""
    def run(limits, script, status=0):
        writes = "".join(f"echo '{value}' >{ROOT}/outer/{name}\n" for name, value in limits.items())
        return guest.run(f"{writes}echo $$ >{ROOT}/outer/inner/cgroup.procs\n{script}", status)

    guest.use_pmu(None)
    guest.run(f"""cd {ROOT}; mkdir -p outer/inner
        for at in . outer; do echo +cpu +cpuset +memory +pids >$at/cgroup.subtree_control; done""")
    yield run
    guest.run(f"""cd {ROOT}; echo 1 >outer/cgroup.kill
        eventually 'rmdir outer/inner'; rmdir outer
        echo -cpu -cpuset -memory >cgroup.subtree_control""")


@pytest.mark.parametrize("name, value", [
    ("inner/cpu.max", "900000 100000"), ("inner/memory.max", "536870912"), ("inner/pids.max", "99"),
    ("memory.high", "536870912")])
def test_command_reads_the_limits_that_it_would(inside, name, value):
    show = f"sh -c 'cat /proc/self/cgroup; cd {OWN}; cat cpu.max memory.max cgroup.subtree_control'"
    plain, sampled = inside({name: value}, f"""
        {show}; echo and; bpfc2c profile -u -o /dev/null -- {show}""").stdout.split("and\n")
    assert sampled == plain and "/outer/inner\n" in plain


def rows(result, key):
    return {row[key] for row in json.loads(result.stdout)["rows"]}


def test_limited_processes_briefer_than_a_period_are_sampled(inside):
    result = inside({"inner/memory.max": "536870912"}, """
        bpfc2c profile -u --format json -F 20 -s comm -- \
            sh -c 'for _ in $(seq 80); do awk "BEGIN { while (i++ < 1000); }"; done'""")
    assert "awk" in rows(result, "comm") and "bpfc2c" not in rows(result, "comm")


def test_neighbour_of_a_limited_command_is_left_out(inside):
    result = inside({"inner/memory.max": "536870912"}, """spin first &
        bpfc2c profile -u --format json -- spin second 300""")
    assert rows(result, "function") & {"spin_first", "spin_second"} == {"spin_second"}


def test_child_is_followed_out_of_a_limited_cgroup(inside):
    result = inside({"inner/memory.max": "536870912"}, f"""
        bpfc2c profile -u --format json -- \
            sh -c '(echo 0 >{ROOT}/cgroup.procs; exec spin first 1000); true'""")
    assert "spin_first" in rows(result, "function")


def assert_blind_to_one_cpu(result):
    assert any(caveat["kind"] == "one-cpu" and caveat["blind"]
               for caveat in json.loads(result.stdout)["caveats"])


GATED = "bpfc2c -u --format json --fail-on false-sharing --duration 0.5"


def test_cpuset_of_one_cpu(inside):
    assert_blind_to_one_cpu(inside({"cpuset.cpus": "1"}, f"{GATED} -- spin", status=1))


def test_host_with_one_cpu(guest):
    guest.use_pmu(None)
    assert_blind_to_one_cpu(guest.run(f"""
        echo 0 >/sys/devices/system/cpu/cpu1/online
        trap 'echo 1 >/sys/devices/system/cpu/cpu1/online' EXIT
        {GATED} -a""", status=1))
