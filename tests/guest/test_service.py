"""The unit that `make install` delivers, under systemd, with all of its hardening."""
import json
import re
import time

import pytest

from guest import Guest
from script import KERNEL_CODE, LOCAL_HITM, STORE_MISS, Sample, play

pytestmark = [pytest.mark.one_kernel("6.1"), pytest.mark.thorough]

URL = "http://127.0.0.1:9742"
HISTORY = "/var/lib/bpfc2c"
PROMETHEUS = 101
# An emulated interrupt is slow.
OPTIONS = "--engine pebs --interval 2s --max-overhead 100"
SAMPLES = [Sample(0, 50, "read_left", "apart", LOCAL_HITM, 100),
           Sample(1, 50, "write_right", "apart+8", STORE_MISS),
           Sample(1, 20, KERNEL_CODE, "apart+8", STORE_MISS)]


def eventually(host, command):
    deadline = time.monotonic() + 240
    while (result := host.run(command, status=None)).returncode:
        assert time.monotonic() < deadline, \
            result.stdout + result.stderr + host.run("journalctl -n 50", status=None).stdout
        time.sleep(1)
    return result.stdout


def restart(host, options=""):
    host.run(f"""echo 'BPFC2C_OPTIONS={OPTIONS} {options}' >/etc/default/bpfc2c
        systemctl restart bpfc2c""")
    eventually(host, f"wget -qO- {URL}/healthz")


@pytest.fixture(scope="module")
def host(guest):
    """The service has seen `play`, which ran as a service of another user's, and has ended."""
    if guest.kernel != "6.1":
        pytest.skip("one kernel is enough, and 6.1 is the one that goes with this systemd")
    machine = Guest(guest.kernel, initramfs="initramfs-systemd")
    try:
        eventually(machine, "systemctl is-active basic.target")
        machine.use_pmu("skylake")
        restart(machine)
        machine.run(f"""systemd-run --unit play --uid 65534 \\
            sh -c 'while {play(machine, SAMPLES)}; do sleep 15; done'""")
        eventually(machine, f"wget -qO- {URL}/metrics | grep 'false-sharing.*program=.play'")
        machine.run("systemctl stop play")
        yield machine
    finally:
        machine.power_off()


def test_the_hardening_applies(host):
    pid = host.run("systemctl show -P MainPID bpfc2c").stdout.strip()
    status = dict(re.findall(r"(\w+):\t(.*)", host.run(f"cat /proc/{pid}/status").stdout))
    assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
    assert bin(int(status["CapEff"], 16)).count("1") == 11
    assert "Read-only" in host.run(f"touch /proc/{pid}/root/etc/new", status=1).stderr
    assert not re.search("BPF|firewall", host.run("journalctl _PID=1").stdout)


def test_metrics_name_the_cgroup_the_function_and_the_field(host):
    metrics = host.run(f"wget -qO- {URL}/metrics").stdout
    series = re.findall(r'data="(.*)",function="(.*)",program="play",cgroup="(.*)"', metrics)
    assert {cgroup for _, _, cgroup in series} == {"/system.slice/play.service"}
    # Only the worker, which reads the debug information, knows a field's name.
    assert ("apart.left", "read_left") in {(data, function) for data, function, _ in series}
    assert "\nbpfc2c_symbol_fallbacks_total 0\n" in metrics
    assert "\nbpfc2c_history_failures_total 0\n" in metrics


def test_history_is_private_and_names_the_cgroup(host):
    assert set(host.run(f"stat -c '%u %a' {HISTORY} {HISTORY}/*").stdout.splitlines()) == {
        "0 700", "0 600"}
    report = json.loads(host.run(
        f"bpfc2c report {HISTORY} -G /system.slice/play.service --format json").stdout)
    assert "apart" in {line["data"] for line in report["cachelines"]}


def test_kernel_functions_have_names(host):
    line, = host.report(f"-i {HISTORY}")["cachelines"]
    name, = {each["symbol"] for each in line["accesses"] if int(each["ip"], 16) == KERNEL_CODE}
    assert re.fullmatch(r"[a-z_]\w+", name)


def test_a_second_agent_cannot_have_the_history(host):
    result = host.run(f"bpfc2c agent --listen 0 --history {HISTORY} -- true", status=1)
    assert "another agent is using it" in result.stderr


def test_prometheus_is_served_once_its_user_exists(host):
    """This kernel has no tcp_diag module, so the agent must find its clients in /proc."""
    def fetch(uid, path, status):
        return host.run(f"/usr/bin/setpriv --reuid {uid} wget -qO- {URL}{path}", status)

    assert "403" in fetch(PROMETHEUS, "/metrics", 1).stderr
    assert eventually(host, f"/usr/bin/setpriv --reuid {PROMETHEUS} wget -qO- {URL}/healthz") == \
        "ok\n"
    host.run(f"""
        echo prometheus:x:{PROMETHEUS}:{PROMETHEUS}::/:/bin/false | cat /etc/passwd - >/etc/passwd+
        mv /etc/passwd+ /etc/passwd""")
    assert "bpfc2c_info" in fetch(PROMETHEUS, "/metrics", 0).stdout
    assert "403" in fetch(65534, "/metrics", 1).stderr
    fetch(PROMETHEUS, "'/pprof?seconds=1' >/tmp/scraped && gunzip -t </tmp/scraped", 0)


def test_the_timer_decodes_the_code_of_another_user(host):
    host.run("systemd-run --unit spin --uid 65534 --nice 19 /usr/bin/spin")
    restart(host, "--engine timer --profile -u -F 100 -G /system.slice/spin.service")
    eventually(host, f"wget -qO- {URL}/metrics | grep 'fate=.private.. [1-9]'")


def test_it_stops_cleanly_and_was_never_refused_anything(host):
    state = host.run("systemctl stop bpfc2c; systemctl show -p Result,NRestarts bpfc2c").stdout
    assert set(state.split()) == {"Result=success", "NRestarts=0"}
    log = host.run("journalctl --sync; journalctl -o cat -t bpfc2c").stdout
    assert "serving on" in log and not re.search("cannot|denied|not permitted", log), log
