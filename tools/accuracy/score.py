"""Compare reports with the truth. Nothing here runs a program."""
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from .catalog import SAYS_FALSE, SAYS_UNKNOWN, Case, Sharing
from .report import Json, function, in_kernel
from .truth import Naming, Truth, judge_name

COSTLY = 1.5
MIN_COSTLY_CASES = 25
MIN_FOUND = 0.95
MIN_NAMED = 0.90


@dataclass(frozen=True)
class Finding:
    kind: str  # "line", "group", or "site" for one instruction of the listed lines
    verdict: str
    place: str

    def __str__(self) -> str:
        return f"{self.kind} {self.place} is {self.verdict}"


@dataclass
class Reading:
    """What one report says about a workload's own data."""

    findings: list[Finding] = field(default_factory=list)
    names: Counter[Naming] = field(default_factory=Counter)  # in samples
    misnamed: set[str] = field(default_factory=set)


def in_runtime(site: Json) -> bool:
    """The kernel and the schedulers of Go and OpenMP have real sharing of their own."""
    return (in_kernel(site) or function(site).startswith("runtime.")
            or Path(site.get("dso") or "").name.startswith(("libgomp", "libomp")))


def read_report(report: Json, truth: Truth) -> Reading:
    reading = Reading()
    for line in report["cachelines"]:
        ours = False
        for access in line["accesses"]:
            paths = truth.paths(int(line["address"], 16) + access["offset"], access["size"] or 1)
            if not paths:
                continue
            ours = True
            naming = judge_name(access["data"], paths)
            reading.names[naming] += access["samples"]
            if naming is not Naming.EXACT:
                reading.misnamed.add(f"{naming.value}: {access['data']} for {min(paths)}")
        if ours:
            reading.findings.append(Finding("line", line["verdict"], line["address"]))
    reading.findings += [
        Finding("group" if site["spread"] else "site", site["verdict"], function(site))
        for site in report["sites"] if not in_runtime(site)]
    return reading


def allowed(sharing: Sharing, kind: str) -> set[str]:
    """The verdicts that are not wrong for a kind of finding in the workload itself."""
    if kind == "line":
        return sharing.right | sharing.remaining & {SAYS_UNKNOWN}
    # These are known by their code alone, so they may be the sharing that the cure leaves. And one
    # instruction of a mixed line has only its own kind.
    one_kind = {SAYS_FALSE} if kind == "site" and sharing is Sharing.MIXED else set()
    return sharing.right | sharing.remaining | one_kind


@dataclass
class Result:
    case: Case
    slowdown: Optional[float] = None
    plain: Reading = field(default_factory=Reading)
    twin: Reading = field(default_factory=Reading)
    error: Optional[str] = None

    @property
    def found_by(self) -> Optional[str]:
        right = self.case.sharing.right
        return next((each.kind for each in self.plain.findings if each.verdict in right), None)

    @property
    def alarms(self) -> list[str]:
        """The wrong verdicts."""
        sharing = self.case.sharing
        return ([str(each) for each in self.plain.findings
                 if each.verdict not in allowed(sharing, each.kind)] +
                [f"in the twin, {each}" for each in self.twin.findings
                 if each.verdict not in sharing.remaining])

    @property
    def names(self) -> Counter[Naming]:
        return self.plain.names + self.twin.names

    @property
    def costly(self) -> bool:
        return bool(self.case.sharing.right) and (self.slowdown or 0) >= COSTLY

    @property
    def due(self) -> bool:
        """Whether it must be found. An untimed case has no excuse for being missed."""
        return bool(self.case.sharing.right) and (self.case.required or self.costly or
                                                  self.slowdown is None)

    @property
    def outcome(self) -> str:
        if self.error:
            return "ERROR"
        if self.alarms:
            return "WRONG"
        if not self.case.sharing.right:
            return "quiet"
        if self.found_by:
            return f"found by {self.found_by}"
        return "MISSED" if self.due else "missed, cheap"


def right_share(names: Counter[Naming]) -> Optional[float]:
    total = sum(names.values())
    return (names[Naming.EXACT] + names[Naming.ENCLOSING]) / total if total else None


def targets(results: list[Result], whole: bool) -> list[tuple[bool, str]]:
    """Each target: whether it was met, and the figures. `whole` says that every case ran."""
    costly = sum(each.costly for each in results)
    alarms = sum(bool(each.alarms) for each in results)
    errors = sum(each.error is not None for each in results)
    names = sum((each.names for each in results), Counter[Naming]())
    named = right_share(names)
    met = [(not errors, f"{errors} of {len(results)} workloads failed to run (target: none)")]
    if whole:
        met.append((costly >= MIN_COSTLY_CASES,
                    f"{costly} cost {COSTLY} times or more (target: {MIN_COSTLY_CASES})"))
    for required, label, least in ((False, "that must be found", MIN_FOUND),
                                   (True, "diluted or misleading patterns", 1)):
        if due := [each for each in results if each.due and each.case.required == required]:
            found = sum(each.found_by is not None for each in due)
            met.append((found >= least * len(due),
                        f"found {found} of {len(due)} {label} (target: {least:.0%})"))
    met.append((not alarms, f"{alarms} got a wrong verdict (target: none)"))
    if named is not None:
        met.append((named >= MIN_NAMED,
                    f"{named:.1%} of {sum(names.values())} contended samples have the right name, "
                    f"{names[Naming.ENCLOSING]} by an enclosing field (target: {MIN_NAMED:.0%})"))
        met.append((not names[Naming.WRONG],
                    f"{names[Naming.WRONG]} samples have a wrong name (target: none)"))
    return met
