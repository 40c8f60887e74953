"""`bpfc2c branches` on recordings from real hardware."""
import json
from collections import Counter

import pytest

from harness import BPFC2C_ASAN, RECORDINGS, needs_recordings, report, run

pytestmark = needs_recordings

FILES = ["lbr-amd-spec.data", "lbr-callgraph-3.8.data", "lbr-skl-echo.data",
         "lbr-skx-propeller1.data", "lbr-wsm-gzip.data"]
SMALL = RECORDINGS / "lbr-skl-echo.data"


def branches(*args, **options):
    return report(*args, view="branches", **options)


def figures(result):
    return Counter({(row["from"]["ip"], row["to"]["ip"]): row["count"]
                    for row in result["branches"]})


def expand(history):
    """The branches of a path with its loops written out again, in the order given."""
    def take(links, count):
        taken, shown = [], 0
        while links and shown < count:
            link = links.pop(0)
            if link["kind"] == "loop":
                taken += take(links, link["branches"]) * int(link["iterations"])
                shown += link["branches"]
            else:
                taken.append((link["from"]["ip"], link["to"]["ip"]))
                shown += 1
        return taken
    return take([link for link in history if link["kind"] != "frame"], len(history))


@pytest.mark.parametrize("name", FILES)
def test_totals_and_top_pairs_equal_perfs(name):
    expected = json.loads((RECORDINGS / "expected.json").read_text())[name]
    result = branches("-i", RECORDINGS / name)
    assert result["samples"]["total"] == expected["samples"]
    assert result["totals"] == expected["totals"]
    assert sum(row["count"] for row in result["branches"]) == expected["totals"]["branches"]
    for wanted, row in zip(expected.get("top_branches", []), result["branches"]):
        assert {key: row[key]["ip"] if key in ("from", "to") else row[key]
                for key in wanted} == wanted


@pytest.mark.parametrize("order", ["callee", "caller"])
def test_paths_expand_to_the_recorded_pairs(order):
    result = branches("-i", SMALL, "--branch-history", "-g", order, binary=BPFC2C_ASAN)
    pairs = Counter()
    for path in result["paths"]:
        for pair in expand(path["history"]):
            pairs[pair] += path["samples"]
    assert pairs == figures(result)
    assert any(link["kind"] == "loop" for path in result["paths"] for link in path["history"])


def test_the_two_orders_mirror_each_other():
    newest, oldest = (branches("-i", SMALL, "--branch-history", "-g", order)["paths"]
                      for order in ("callee", "caller"))
    assert [expand(path["history"]) for path in newest] == \
        [expand(path["history"])[::-1] for path in oldest]


def test_levels_split_the_branches_and_kinds_need_types():
    user, kernel = (branches("-i", SMALL, "-j", level)["totals"]["branches"] for level in "uk")
    assert user and kernel and user + kernel == branches("-i", SMALL)["totals"]["branches"]
    assert "record" in run("branches", "-i", SMALL, "-j", "any_call", status=1).stderr


@pytest.mark.parametrize("args", [[], ["--branch-history"], ["-s", "dso_from,symbol_to"]])
def test_text_fits_the_terminal(args):
    text = run("branches", "-i", RECORDINGS / "lbr-callgraph-3.8.data", *args).stdout
    assert "29,400 branches, 1,716 mispredicted" in text
    assert max(map(len, text.splitlines())) <= 100
