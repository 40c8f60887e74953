"""The metrics and the shipped rules and dashboard, as Prometheus itself reads them."""
import json
import math
import re
import shutil
import socket
import string
import subprocess
import urllib.parse
from pathlib import Path

from agents import DEMO, PLANTED, agent, demo, eventually, request
from harness import BUILD, ROOT, needs_root, needs_two_cpus, started

TOOLS = BUILD / "prometheus/usr/bin"
RULES = ROOT / "tools/package/prometheus-rules.yml"
DASHBOARD = (ROOT / "tools/package/grafana-dashboard.json").read_text()
MANUAL = (ROOT / "docs/agent.md").read_text()


def promtool(*args, **options):
    result = subprocess.run([TOOLS / "promtool", *args], capture_output=True, **options)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()


def test_rules_are_valid_and_fire_when_they_should():
    promtool("check", "rules", "--lint-fatal", RULES)
    promtool("test", "rules", Path(__file__).with_name("rules_test.yml"))


@needs_root
@needs_two_cpus
def test_metrics_are_valid_and_documented_whatever_a_process_is_called(tmp_path):
    program = shutil.copy(DEMO, bytes(tmp_path) + b'/a"b\\c\n\x1b[m\xff}')
    with started(program.decode(errors="surrogateescape"), 600) as target, agent(target) as served:
        eventually(lambda: served.metric(PLANTED))
        metrics = served.page("/metrics")
    promtool("check", "metrics", input=metrics)
    assert b'program="a\\"b' in metrics and b"\x1b" not in metrics
    names = set(re.findall(r"^# TYPE (\w+)", metrics.decode(), re.M))
    assert names == set(re.findall(r"`(bpfc2c_\w+)`", MANUAL))
    assert set(re.findall(r"\bbpfc2c_\w+", RULES.read_text() + DASHBOARD)) <= names


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as trial:
        return trial.getsockname()[1]


def query(port, expression):
    try:
        status, body = request(port, "/api/v1/query?query=" + urllib.parse.quote(expression))
    except ConnectionError:
        return []
    assert status in (200, 503), body
    return json.loads(body)["data"]["result"] if status == 200 else []


def dashboard_queries():
    """Each one, with its variables filled in as Grafana would at first."""
    board = json.loads(DASHBOARD)
    values = {"__range": "6h"}
    for variable in board["templating"]["list"]:
        if variable["type"] == "query":
            values[variable["name"]] = variable["allValue"]
            metric, label = re.findall(r"\w+", variable["query"])[1:]
            yield f'{metric}{{{label}!=""}}'
        elif variable["type"] == "interval":
            values[variable["name"]] = variable["current"]["value"]
    for panel in board["panels"]:
        for target in panel["targets"]:
            yield string.Template(target["expr"]).substitute(values)


@needs_root
@needs_two_cpus
def test_a_fleet_query_finds_the_field_on_the_right_host(tmp_path):
    port = free_port()
    with demo() as busy, started("sleep", 600) as idle, agent(busy) as ill, agent(idle) as well:
        hosts = [f"127.0.0.1:{served.port}" for served in (ill, well)]
        (tmp_path / "config").write_text(json.dumps({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(RULES)],
            "scrape_configs": [{"job_name": "bpfc2c", "static_configs": [{"targets": hosts}]}],
        }))
        with started(TOOLS / "prometheus", f"--config.file={tmp_path}/config", "--log.level=error",
                     f"--storage.tsdb.path={tmp_path}/data",
                     f"--web.listen-address=127.0.0.1:{port}"):
            eventually(lambda: len(query(port, "count_over_time(bpfc2c_cpus[1m]) > 2")) == 2)
            found, = eventually(lambda: query(
                port, 'bpfc2c:contended_samples:share15m{data="traffic.sent"}'))
            costly, = eventually(lambda: query(port, 'bpfc2c:lost_cpu:share15m{data="traffic"}'))
            examples = re.findall(r"```promql\n(.*?)```", MANUAL, re.S) + list(dashboard_queries())
            answers = [eventually(lambda: query(port, example)) for example in examples]
    assert found["metric"]["instance"] == hosts[0] and float(found["value"][1]) > 0.1
    assert (found["metric"]["verdict"], found["metric"]["function"]) == ("false-sharing",
                                                                         "send_packets")
    assert costly["metric"]["instance"] == hosts[0] and 0 < float(costly["value"][1]) <= 1
    assert len(answers) >= 15
    assert all(math.isfinite(float(row["value"][1])) for answer in answers for row in answer)
