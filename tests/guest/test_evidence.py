"""Hardware samples give the timer's verdicts, whatever the drivers make of them."""
import pytest

import corpus
import script
from script import Sample, at, play

pytestmark = pytest.mark.one_kernel("6.12")

CASES = ["globals-packed-gcc-O2", "globals-flags-gcc-O2", "globals-bystanders-gcc-O2",
         "locks-counter-gcc-O2", "locks-spinlock-gcc-O2", "heap-refcount-gcc-O2",
         "lookalikes-readers-gcc-O2"]
# A thread that has moved to another core, and that finds its own data in the L3 cache.
SINGLE = [Sample(0, 1, "read_left", "alone", script.LOCAL_HITM, 90),
          Sample(0, 40, "read_left", "together", script.OWN_L3_HIT, 50),
          Sample(0, 40, "write_left", "together", script.STORE_MISS)]


def line(number):
    return at("arena") + 128 * number


def in_turn(first, second):
    return [first, second] * 30


def report_of(guest, engine, samples, then="true"):
    """At this low rate, a turn is a handoff however long a busy host holds it up."""
    command = play(guest, samples, in_order=True)
    return guest.report(f"--engine {engine} -u -F 5 -- sh -c '{command}; {then}'")


def verdicts_of(report):
    return {int(each["address"], 16): each["verdict"] for each in report["cachelines"]}


def kinds_of(report, address):
    return {access["kind"] for each in report["cachelines"] for access in each["accesses"]
            if int(each["address"], 16) == address}


@pytest.fixture(scope="module")
def from_corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    cases = [corpus.busiest_line(name, folder, line(i)) for i, name in enumerate(CASES)]
    verdicts = {line(i): verdict for i, (_, verdict) in enumerate(cases) if verdict}
    assert {"false-sharing", "true-sharing"} <= set(verdicts.values())
    assert len(verdicts) < len(CASES)
    return [sample for samples, _ in cases for sample in samples], verdicts


@pytest.mark.parametrize("model, engine", [
    ("skylake", "pebs"), pytest.param("zen4", "ibs", marks=pytest.mark.thorough), ("zen4", "auto")])
def test_the_corpus_gets_the_timers_verdicts_and_one_thread_none(guest, from_corpus, model, engine):
    samples, verdicts = from_corpus
    guest.use_pmu(model)
    report = report_of(guest, engine, samples, then=play(guest, SINGLE, "single"))
    assert verdicts_of(report) == verdicts


def test_intel_stores_have_no_hitm_and_no_size(guest):
    guest.use_pmu("skylake")
    report = report_of(guest, "pebs", [
        *in_turn(Sample(0, 1, "store_8", line(0), script.STORE_MISS),
                 Sample(1, 1, "store_8", line(0) + 8, script.STORE_MISS)),
        *in_turn(Sample(0, 1, "store_8", line(1), script.STORE_MISS),
                 Sample(1, 1, "store_4", line(1) + 4, script.STORE_MISS)),
        *in_turn(Sample(0, 1, "store_8", line(2), script.STORE_HIT),
                 Sample(1, 1, "store_8", line(2) + 8, script.STORE_HIT))])
    assert verdicts_of(report) == {line(0): "false-sharing", line(1): "true-sharing"}
    assert not any(each["negligible"] for each in report["cachelines"])


def test_an_efficiency_core_calls_a_store_a_load(guest):
    guest.use_pmu("gracemont")
    report = report_of(guest, "pebs", in_turn(Sample(0, 1, "store_8", line(0), script.STORE_MISS),
                                              Sample(1, 1, "store_8", line(0), script.STORE_MISS)))
    assert (report["totals"]["loads"], report["totals"]["stores"]) == (60, 0)
    assert verdicts_of(report) == {line(0): "true-sharing"}
    assert kinds_of(report, line(0)) == {"store"}


def test_ibs_mistakes_updates_its_own_cache_and_guests(guest):
    def update(cpu, address):
        return Sample(cpu, 1, "update_8", address, script.LOCAL_HITM, 99, source=script.UPDATE)

    guest.use_pmu("zen4")
    report = report_of(guest, "ibs", [
        *in_turn(update(0, line(0)), update(1, line(0) + 8)),
        *in_turn(update(0, line(1)), update(1, line(1))),
        *in_turn(Sample(0, 1, "load_8", line(2), script.OWN_L3_HIT, 50),
                 Sample(1, 1, "load_8", line(2), script.OWN_L3_HIT, 50)),
        Sample(0, 50, "load_8", line(3), script.AMD_REMOTE_HITM, 300, source=script.GUEST_LOAD)])
    assert [report["totals"][name] for name in ("records", "stores", "hitm_local")] == [180, 0, 180]
    assert verdicts_of(report) == {line(0): "false-sharing", line(1): "true-sharing"}
    assert kinds_of(report, line(0)) == {"rmw"}
