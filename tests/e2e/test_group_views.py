"""How groups, repeated lines and unsampled stores are shown, on the profiles of scenes.c."""
import gzip
import re

import pytest

from harness import BPFC2C_ASAN, report, run

CALL = "pthread_mutex_lock, called from item_get items.c:120"


def words(*args):
    """What a command prints, without the line breaks and padding."""
    return " ".join(run(*args, binary=BPFC2C_ASAN).stdout.split())


def test_a_group_is_one_finding_with_its_accesses_caller_evidence_and_advice(scene):
    text = words("report", scene("locks"), "--verbose")
    assert re.search(r" 100.0% true sharing (2 )?item_locks\[\], about 250 lines #0 ", text)
    assert "about 250 lines: two threads share `item_locks[]`" in text
    assert "0x0 4 read 60.0% 101,102 item_locks[] " in text
    assert "0x0 4 read+write 40.0% 101,102 item_locks[] " in text
    assert f"Lock: {CALL} " in text
    assert "gone from the cache within a sampling period in 3,036 of 4,048 checks" in text
    assert "its own part of the table" in text and "#1" not in text


def test_few_overlaps_are_not_set_against_true_sharing(scene):
    group, = report(scene("locks"), view="report")["sites"]
    assert group["evidence"]["overlaps"] == 506
    assert "on the same bytes" not in group["evidence"]["details"]
    assert "all accesses are to data that one thread writes" in group["evidence"]["summary"]


def test_a_group_is_a_site_in_json(scene):
    result = report(scene("locks"), view="report", binary=BPFC2C_ASAN)
    group, = result["sites"]
    assert result["cachelines"] == []
    assert (group["data"], group["lines"], group["complete"]) == ("item_locks[]", 253, True)
    assert (group["spread"], group["stride"], group["frames"][0]["line"]) == (True, 64, 80)
    assert [(row["data"], row["samples"]) for row in group["accesses"]] == [
        ("item_locks[]", 3036), ("item_locks[]", 2024)]
    assert [call["symbol"] for call in group["lock_callers"]] == ["item_get"]
    assert (group["evidence"]["rechecks"], group["evidence"]["recheck_gone"]) == (4048, 3036)


def test_a_group_without_a_name_goes_by_its_code(scene):
    for name, expected in [("nameless-locks", "locks taken by item_get"),
                           ("spread", "data used by scatter")]:
        group, = report(scene(name), view="report")["sites"]
        assert (group["name"], group["data"]) == (expected, None)


def test_groups_and_lines_are_ranked_together(scene):
    text = words("report", scene("ranked"), "-s", "percent", "--top", "2")
    assert "#0 counters: " in text and "#1 item_locks[], about 40 lines: " in text
    assert "1 more finding;" in text and "backlog" not in text


def test_a_small_function_that_has_a_caller_is_not_taken_for_a_lock(scene):
    counters = report(scene("ranked"), view="report")["cachelines"][0]
    assert (counters["lock"], counters["lock_callers"]) == (None, [])


def test_a_group_keeps_its_identity_when_another_instruction_is_busiest(scene):
    before, after = scene("locks"), scene("locks-again")
    change, = report(before, after, "--fail-on", "any", view="diff")["sites"]
    assert (change["change"], change["name"]) == ("unchanged", "item_locks[]")
    assert "item_locks[], about 240 lines" in words("diff", before, after)


@pytest.mark.parametrize("command", [["report"], ["diff", "empty"]])
def test_the_gate_names_a_group_unless_it_is_ignored(scene, command):
    gate = [command[0], *map(scene, command[1:]), scene("locks"), "--fail-on", "true-sharing"]
    assert "true-sharing on item_locks[]\n" in run(*gate, status=3).stderr
    for name in ("item_locks", "item_locks[]", "item_get"):
        assert run(*gate, "--ignore", name).stderr == ""
    run(*gate, "--ignore", "item_locks[3]", status=3)


def test_pprof_has_a_group_under_one_label_with_its_caller(scene, tmp_path):
    run("report", scene("locks"), "--format", "pprof", "-o", tmp_path / "out")
    content = gzip.decompress((tmp_path / "out").read_bytes())
    assert b"item_get" in content and b"item_locks[]" in content
    assert b"item_locks[1]" not in content


def test_an_object_that_moved_is_shown_once_and_stays_whole_in_json(scene):
    moved = scene("moved")
    text = words("report", moved)
    assert "0x7000 (struct session), +2 like it #0 (struct session), and 2 more lines" in text
    assert "#1" not in text
    assert "#2 (struct session): " in words("report", moved, "--show-all")
    assert [(line["repeat"], line["similar_lines"])
            for line in report(moved, view="report")["cachelines"]] == [
        (False, 2), (True, 0), (True, 0)]
    assert run("report", moved, "--fail-on", "any", status=3).stderr.count("session") == 1


def test_stores_without_samples_do_not_look_harmless(scene):
    stores = scene("stores")
    text = words("report", stores, "--show-all", "--verbose")
    assert " unsampled false sharing" in text and "0x8 8 write unsampled 102 meter.out" in text
    assert "was seen to happen, though no sample fell on it" in text
    assert "another CPU had taken the line in 900 of 1,000 probes" in text
    line, = report(stores, view="report")["cachelines"]
    assert [span["writers"] for span in line["layout"]] == [[101], [102], []]
    assert "128 bytes" in line["advice"] and line["percent"] == 0
    assert "false sharing meter" in words("diff", scene("empty"), stores)
    run("report", stores, "--fail-on", "false-sharing", status=3)
    run("report", stores, "--fail-on", "false-sharing", "--ignore", "meter")
