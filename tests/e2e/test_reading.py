"""The text report as a newcomer reads it."""
import datetime
import os
import re

import pytest

from harness import needs_root, report, run

JARGON = re.compile(r"probe|handoff|\brmw\b|stride|in turns|too cool|seen into|same bytes;", re.I)


@pytest.mark.parametrize("name", ["timer", "hardware", "locks", "spread", "stores", "empty"])
def test_raw_evidence_is_only_in_json_and_under_verbose(scene, name):
    options = ["-i", scene(name), "--show-all"]
    assert not JARGON.search(run("report", *options).stdout)
    verbose = " ".join(run("report", *options, "-v").stdout.split())
    result = report(*options, view="report")
    ranked = [each for each in result["cachelines"] + result["sites"] if each["rank"] is not None]
    assert bool(ranked) == (name != "empty")
    for finding in ranked:
        evidence = finding["evidence"]
        assert f"Evidence: {evidence['summary']} Counts: {evidence['details']} " in verbose


@needs_root
def test_each_period_has_its_clock_time():
    zone = datetime.timezone(datetime.timedelta(hours=9))
    before = datetime.datetime.now(zone) - datetime.timedelta(seconds=1)
    text = run("--interval", "0.1", "--interval-count", "3", "--", "sleep", "60",
               env={**os.environ, "TZ": "JST-9"}).stdout
    starts = [datetime.datetime.fromisoformat(start).replace(tzinfo=zone) for start in
              re.findall(r"^--- (\S+ \S+) to \d\d:\d\d:\d\d\.\d{3} ---\nbpfc2c: ", text, re.M)]
    assert len(starts) == 3
    assert before < starts[0] < starts[1] < starts[2] < datetime.datetime.now(zone)
