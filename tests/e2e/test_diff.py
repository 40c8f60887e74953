"""The demo against its fixed twin, and against a rebuild of itself."""
import shutil

import pytest

from harness import (BPFC2C_ASAN, ROOT, compile_program, needs_root, needs_two_cpus, report, run,
                     user_lines)

pytestmark = [needs_root, needs_two_cpus]
GATE = ("--fail-on", "false-sharing")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    builds = {"demo": "gcc -O2 -g", "fixed": "gcc -O2 -g -DFIXED", "rebuilt": "clang -O1 -g"}
    for name, compiler in builds.items():
        program = compile_program(ROOT / "tools/demo/demo.c", folder / name, compiler)
        run("record", "-u", "-o", f"{program}.data", "--", program, "1")
    return {name: folder / f"{name}.data" for name in builds}


def changes(before, after):
    result = report(before, after, view="diff", binary=BPFC2C_ASAN)
    return [(line["change"], line["data"]) for line in result["cachelines"]]


def test_the_fix_makes_the_finding_vanish(saved):
    assert changes(saved["demo"], saved["fixed"]) == [("vanished", "traffic")]
    text = run("diff", saved["demo"], saved["fixed"], *GATE).stdout
    assert "vanished" in text and "false sharing" in text and text.count("traffic") == 1
    assert "site" not in text and "send_packets" not in text


def test_json_compares_the_costs(saved):
    result = report(saved["demo"], saved["demo"], view="diff")
    line, = result["cachelines"]
    assert result["cost_change"] == line["cost_change"] == "within-noise" and line["rank"] == 1
    own = report(saved["demo"], view="report")
    assert result["before"]["cost"] == own["cost"] and own["cost"]
    assert line["after"]["cost"] == user_lines(own)[0]["cost"]
    assert all(site["rank"] is None for site in result["sites"])


def test_a_limit_on_the_cost(saved):
    assert "is above 0%" in run("report", saved["demo"], "--fail-above", "0%", status=3).stderr
    run("report", saved["demo"], "--fail-above", "100")
    run("report", saved["demo"], "--fail-above", "0", "--ignore", "traffic")
    run("diff", saved["demo"], saved["demo"], "--fail-above", "0")
    run("diff", saved["demo"], saved["fixed"], "--fail-above", "0,5")
    run("-u", "--fail-above", "0", "--interval", "300ms", "--", saved["demo"].with_suffix(""), "1",
        status=3)


def test_undoing_the_fix_fails_the_gate(saved):
    assert changes(saved["fixed"], saved["demo"]) == [("appeared", "traffic")]
    assert "traffic" in run("diff", saved["fixed"], saved["demo"], *GATE, status=3).stderr
    run("diff", saved["fixed"], saved["demo"], *GATE, "--ignore", "traffic")


def test_a_rebuild_under_another_name_matches(saved):
    (change, _), = changes(saved["demo"], saved["rebuilt"])
    assert change in ("unchanged", "changed")
    assert changes(saved["demo"], saved["demo"]) == [("unchanged", "traffic")]


def test_two_runs_merge_into_one_line(saved, tmp_path):
    again = shutil.copy(saved["demo"], tmp_path)
    one, = user_lines(report(saved["demo"], view="report"))
    both, = user_lines(report(saved["demo"], again, view="report"))
    assert both["samples"] == 2 * one["samples"]


def test_gate_on_one_profile(saved):
    run("report", saved["demo"], *GATE, status=3)
    run("report", saved["fixed"], *GATE)
    run("report", saved["demo"], "--fail-on", "true-sharing")
    run("report", saved["demo"], *GATE, "--ignore", "other, traffic.sent")
    run("report", saved["demo"], *GATE, "--ignore", "other", status=3)


def test_gate_on_a_live_run(saved):
    run("-u", *GATE, "--", saved["demo"].with_suffix(""), "1", status=3)
    run("-u", *GATE, "--interval", "100ms", "--", saved["fixed"].with_suffix(""), "1")
