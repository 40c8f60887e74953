"""What the agent serves, and to whom."""
import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from agents import DEMO, PLANTED, agent, demo, eventually, request
from harness import (BPFC2C_ASAN, ROOT, compile_program, needs_root, needs_two_cpus, run,
                     user_lines)

pytestmark = [needs_root, needs_two_cpus]

SOURCE_TEXT = b"traffic.sent++"


def served_line(served):
    return eventually(lambda: served.metric(PLANTED) and
                      json.loads(served.page("/report.json"))["cachelines"])[0]


def raw_pprof(served, folder):
    return subprocess.check_output(
        ["go", "tool", "pprof", "-symbolize=none", "-raw", f"http://127.0.0.1:{served.port}/pprof"],
        env=dict(os.environ, PPROF_TMPDIR=str(folder)), text=True)


def test_pages_hold_names_but_no_address_or_source_unless_asked(tmp_path):
    with demo() as target:
        with agent(target, "--expose-addresses", "--expose-source", binary=BPFC2C_ASAN) as served:
            served_line(served)
            line = user_lines(json.loads(served.page("/report.json")))[0]
            addresses = [line["address"][2:], line["accesses"][0]["ip"][2:]]
            assert addresses[0].encode() in served.page("/report.html")
            assert SOURCE_TEXT in served.page("/report.html")
            served.stop()
        with agent(target, binary=BPFC2C_ASAN) as served:
            line = served_line(served)
            assert (line["data"], line["address"]) == ("traffic", None)
            assert {access["ip"] for access in line["accesses"]} == {None}
            pages = [served.page(path).decode()
                     for path in ("/metrics", "/report.json", "/report.html")]
            for page in *pages, raw_pprof(served, tmp_path):
                assert "traffic.sent" in page and SOURCE_TEXT.decode() not in page
                for address in addresses:
                    assert address not in page and str(int(address, 16)) not in page
            served.stop()


def test_routes_and_methods():
    with demo() as target, agent(target, interval="1h") as served:
        assert served.page("/healthz") == b"ok\n"
        assert served.metric("interval_seconds") == 3600
        assert b"report.html" in served.page("/")
        assert request(served.port, "/metrics", "HEAD") == (200, b"")
        status, body = request(served.port, "/report.json")
        assert status == 503 and b"no report yet" in body
        assert request(served.port, "/other")[0] == 404
        for method in "POST", "PUT", "DELETE":
            assert request(served.port, "/metrics", method)[0] == 405


def test_slow_and_oversized_requests_hold_up_nothing():
    with demo() as target, agent(target, binary=BPFC2C_ASAN) as served:
        with contextlib.ExitStack() as stack:
            for _ in range(100):
                link = stack.enter_context(socket.create_connection(("127.0.0.1", served.port)))
                link.sendall(b"GET /metr")
            with contextlib.suppress(ConnectionError):
                assert request(served.port, "/metrics", headers={"A": "a" * 100000})[0] == 431
            served.wait_for_reports(3)
            assert served.page("/healthz") == b"ok\n"
        eventually(lambda: served.metric(PLANTED))
        served.stop()


def planted_series(served):
    served_line(served)
    return set(re.findall(r"^bpfc2c_contended.*traffic.*}", served.page("/metrics").decode(), re.M))


def test_labels_survive_a_restart_and_name_the_process_not_its_threads(tmp_path):
    program = compile_program(ROOT / "tools/demo/demo.c", tmp_path / "demo", "gcc -O2 -g",
                              Path(__file__).with_name("named_threads.c"),
                              "-Wl,--wrap=pthread_create")
    seen = []
    for _ in range(2):
        with demo(program) as target, agent(target) as served:
            seen.append(planted_series(served))
            assert served_line(served)["accesses"][0]["comms"] == [f"worker-{target.pid}"]
    assert seen[0] == seen[1] and len(seen[0]) == 2
    assert all('program="demo"' in series for series in seen[0])


def test_series_are_bounded_and_no_sample_is_lost_for_it():
    with demo() as target, agent(target, "--max-series", "2") as served:
        eventually(lambda: served.metric('contended_samples_total{verdict="overflow"'))
        assert served.page("/metrics").count(b"\nbpfc2c_contended_samples_total{") == 2


def test_budget_is_kept_by_sampling_in_bursts():
    with demo() as target, agent(target, interval="1s", overhead=0.1) as served:
        served.wait_for_reports(3)
        assert served.metric("overhead_budget_ratio") == 0.001
        assert 0 < served.metric("sampled_seconds") < served.metric("observed_seconds") / 2
        assert served.metric("cost_seconds") > 0
        eventually(lambda: served.metric(PLANTED))


def test_huge_debug_information_falls_back_to_symbols(tmp_path):
    program = shutil.copy(DEMO, tmp_path)
    subprocess.run("truncate -s 100M zeros; objcopy --add-section .debug_str_offsets=zeros demo;"
                   "objcopy --compress-debug-sections=zstd demo", shell=True, check=True,
                   cwd=tmp_path)
    with demo(program) as target, agent(target, "--memory-limit", "32M") as served:
        served.wait_for_reports(3)
        eventually(lambda: served.metric("symbol_fallbacks_total"))
        eventually(lambda: served.metric('contended_samples_total{verdict="false-sharing",'
                                         'data="traffic",function="send_packets"'))
        assert served.stop().count(f"the debug information of {program} is not used") == 1


def test_binary_that_is_upgraded_keeps_its_names(tmp_path):
    program = shutil.copy(DEMO, tmp_path)
    with demo(program) as target, agent(target) as served:
        served_line(served)
        os.replace(shutil.copy("/bin/true", tmp_path), program)
        served.wait_for_reports(2)
        before = served.metric(PLANTED)
        eventually(lambda: served.metric(PLANTED) > before)


@pytest.mark.parametrize("listen, status, words", [
    ("busy", 1, "--listen chooses another"), ("localhost", 2, "not a numeric address and a port")])
def test_address_that_cannot_be_used_starts_nothing(tmp_path, listen, status, words):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        listen = listen.replace("busy", str(busy.getsockname()[1]))
        result = run("agent", "--listen", listen, "--", "touch", tmp_path / "ran", status=status)
    assert words in result.stderr and not (tmp_path / "ran").exists()
