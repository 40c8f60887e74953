"""The rate of a default run falls once it has settled, and -F keeps it."""
import json

import pytest

from harness import compile_program, needs_root, needs_two_cpus, run

pytestmark = [needs_root, needs_two_cpus]


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    return compile_program("phases.c", tmp_path_factory.mktemp("rate") / "phases")


def test_sharing_after_a_run_has_settled_is_found_and_has_its_true_share(phases, tmp_path):
    """Of the samples that are taken, about half are on the line. A third of the time is."""
    saved = tmp_path / "run.data"
    run("record", "--engine", "timer", "-o", saved, "--", phases, 4, 2)
    result = json.loads(run("report", "-i", saved, "--format", "json").stdout)
    line = result["cachelines"][0]
    assert result["sampled_s"] < 0.9 * result["duration_s"]
    assert (line["data"], line["verdict"]) == ("together", "false-sharing")
    assert 18 < line["percent"] < 45


def test_a_given_frequency_is_kept(phases):
    result = json.loads(run("-F", 2000, "--format", "json", "--", phases, 1.6, 0).stdout)
    assert result["sampled_s"] > 0.97 * result["duration_s"]
