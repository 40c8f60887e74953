"""A host with gaps in its CPU numbers, and with more CPUs than the target uses."""
import pytest

from guest import Guest
from script import Sample, play
from test_memory import INTEL, TOTALS, lines_of, subset


@pytest.fixture(scope="module")
def large(guest):
    """Of its eight CPUs, 1 and 2 are offline."""
    machine = Guest(guest.kernel, cores=4)
    try:
        machine.run("for n in 1 2; do echo 0 >/sys/devices/system/cpu/cpu$n/online; done")
        machine.use_pmu("skylake")
        yield machine
    finally:
        machine.power_off()


def test_cpus_past_a_gap_are_counted(large):
    report = large.report(f"-- {play(large, INTEL)} 3 7")
    assert subset(report["totals"], TOTALS) == TOTALS
    apart = lines_of(report)["apart"]
    assert apart["nodes"] == [0, 1]
    assert {cpu for access in apart["accesses"] for cpu in access["cpus"]} == {3, 7}


def test_a_busy_cpu_borrows_the_rows_of_idle_ones(large):
    """A CPU stops naming threads at half of its 180 rows, and each burst takes 50."""
    burst = play(large, [Sample(1, 1, f"main+{i}") for i in range(50)])
    report = large.report(
        "-e cycles -s tid --map-entries 1080 -- "
        f"sh -c 'for _ in $(seq 20); do {burst} 3 7; sleep 0.08; done'", view="profile")
    assert report["samples"]["code"] == 1000
    assert sum(row["self"] for row in report["rows"] if not row["tid"]) < 100
