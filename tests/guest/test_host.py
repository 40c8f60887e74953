"""What doctor and a live run say of hosts that hold something back."""
import json

import pytest

# Enough on any kernel but Debian's, whose perf_event_paranoid=3 demands CAP_SYS_ADMIN.
WITH_PERFMON = "/usr/bin/setpriv --bounding-set=-sys_admin --inh-caps=-sys_admin"


def doctor(guest, prefix="", status=0):
    report = json.loads(guest.run(f"{prefix} bpfc2c doctor --format json", status).stdout)
    return report["engine"], {check["name"]: check for check in report["checks"]}


@pytest.mark.parametrize("model, faults, engine, memory, branches", [
    (None, {}, "timer", "limited", "limited"),
    ("alder", {}, "pebs", "ok", "ok"),
    ("zen3", dict(branches=16), "ibs", "ok", "ok"),
    ("skylake", dict(no_address=1), "timer", "limited", "ok"),
    ("skylake", dict(unscheduled=1), "timer", "limited", "limited"),
])
def test_doctor_tries_the_pmu(guest, model, faults, engine, memory, branches):
    guest.use_pmu(model, **faults)
    chosen, checks = doctor(guest)
    assert chosen == engine
    assert checks["memory-sampling"]["status"] == memory
    assert checks["branch-records"]["status"] == branches
    assert all(check["remedy"] for check in checks.values() if check["status"] != "ok")


@pytest.mark.one_kernel("6.1")
def test_debians_paranoid_level(guest, sysctl):
    guest.use_pmu("skylake")
    sysctl("perf_event_paranoid", 3)
    error = guest.run(f"{WITH_PERFMON} bpfc2c -- true", status=1).stderr
    assert "perf_event_paranoid=3" in error and error.count("\n") == 1

    engine, checks = doctor(guest, WITH_PERFMON, status=1)
    assert engine is None and checks["timer"]["status"] == "blocked"
    assert "sysctl kernel.perf_event_paranoid=2" in checks["timer"]["remedy"]

    sysctl("perf_event_paranoid", 2)
    assert json.loads(guest.run(f"{WITH_PERFMON} bpfc2c --format json -- true").stdout)[
        "engine"] == "pebs"


@pytest.mark.one_kernel("6.12")
def test_hidden_kernel_addresses(guest, sysctl):
    guest.use_pmu(None)
    assert doctor(guest)[1]["kernel-symbols"]["status"] == "ok"

    sysctl("kptr_restrict", 2)
    report = guest.report("-k -- dd if=/dev/zero of=/dev/null bs=1M count=100", view="profile")
    assert report["samples"]["total"] > 0
    assert "kptr_restrict" in report["stderr"]
    assert doctor(guest)[1]["kernel-symbols"]["remedy"] == "sudo sysctl kernel.kptr_restrict=1"
