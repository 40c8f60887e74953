"""Profiles that release 0.1.0 saved still give the reports that it gave. New members may appear."""
import gzip
import json

import pytest

from harness import ROOT, report

FIXTURES = ROOT / "tests" / "fixtures" / "0.1.0"

# For each released report: the view, the profile and the options.
REPORTS = {
    "cachelines": ("report", "cachelines.data", "-g"),
    "profile": ("profile", "profile.data", "-g"),
    "hardware": ("report", "hardware.data", "--branch-history"),
    "branches": ("branches", "hardware.data", "--branch-history"),
}

# These members are worked out by the verdict rules when a file is opened. All others are facts
# that were recorded, and must never change.
JUDGED = {"verdict", "description", "advice", "doubt", "summary", "chance", "false_share",
          "bystander", "contested", "sites", "cacheline_count", "too_few_samples", "warnings"}

# Lists whose order is a ranking, with the members that tell their rows apart.
RANKED = {
    "cachelines": ("address",),
    "accesses": ("offset", "size", "kind", "ip"),
    "rows": ("dso", "function", "file", "line", "inlined", "location"),
}


@pytest.fixture(scope="module", params=REPORTS)
def reports(request):
    view, profile, option = REPORTS[request.param]
    released = json.loads(gzip.decompress((FIXTURES / f"{request.param}.json.gz").read_bytes()))
    return released, report(option, "-i", FIXTURES / profile, view=view)


def assert_holds(released, current, path="report"):
    """`current` is `released`, except that any object may have more members."""
    if isinstance(released, dict):
        assert isinstance(current, dict), path
        for name, value in released.items():
            assert name in current, f"{path}.{name} has gone"
            assert_holds(value, current[name], f"{path}.{name}")
    elif isinstance(released, list):
        assert isinstance(current, list) and len(current) == len(released), path
        for index, value in enumerate(released):
            assert_holds(value, current[index], f"{path}[{index}]")
    else:
        assert (type(current), current) == (type(released), released), path


def facts(value, name=None):
    """A report without its JUDGED members, and with each RANKED list as an object."""
    if isinstance(value, dict):
        return {key: facts(member, key) for key, member in value.items() if key not in JUDGED}
    if isinstance(value, list) and name in RANKED:
        rows = {tuple(row[key] for key in RANKED[name]): facts(row) for row in value}
        assert len(rows) == len(value)
        return rows
    return list(map(facts, value)) if isinstance(value, list) else value


def without_details(value):
    """The evidence and the advice have new words, and chance has a new estimate."""
    if isinstance(value, dict):
        return {key: without_details(member) for key, member in value.items()
                if key not in ("summary", "chance", "advice", "description")}
    return list(map(without_details, value)) if isinstance(value, list) else value


def test_what_was_recorded_is_reported_as_it_was(reports):
    released, current = reports
    assert_holds(facts(released), facts(current))


def test_verdicts_and_ranking_are_as_they_were(reports):
    """A deliberate change to the verdict rules, the wording or the sorting narrows this test."""
    assert_holds(*map(without_details, reports))
