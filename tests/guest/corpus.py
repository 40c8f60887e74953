"""Turns what the timer observed on a real CPU into samples for the simulated PMU."""
import json
import random
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import script
from guest import FOLDER
from script import Sample

CORPUS = Path(__file__).parents[1] / "replay/corpus"
SAMPLES_PER_LINE = 80
NOISE = 0.1  # below this share, probes that found a line taken were misled by the clock
ROW = re.compile(r"^access (\w+)\+(\d+) size (\d+) kind (\d) .* tid (\d+) .*:(.*)", re.MULTILINE)
# Places in enum evidence.
SAMPLES, PROBES, WRITES, TIMED, TAKEN, NEARBY, NEARBY_TAKEN = 0, 6, 7, 11, 12, 15, 16


@dataclass(frozen=True)
class Access:
    line: int
    offset: int
    size: int
    kind: str
    tid: int
    count: int
    taken: float  # how often another CPU had the line


def run(program, *arguments):
    return subprocess.run([FOLDER.parent / program, *arguments], check=True, text=True,
                          capture_output=True).stdout


def read_accesses(profile):
    for line, offset, size, kind, tid, numbers in ROW.findall(run("replay", "counts", profile)):
        seen = [int(number) for number in numbers.split()]
        taken = max(seen[part] / max(seen[whole], 1) for part, whole in [
            (WRITES, PROBES), (TAKEN, TIMED), (NEARBY_TAKEN, NEARBY)])
        yield Access(int(line, 16), int(offset), min(int(size), 8),
                     {"1": "load", "2": "store", "3": "update"}[kind], int(tid),
                     seen[SAMPLES] + seen[NEARBY], taken if taken >= NOISE else 0)


def sample_of(access, cpu, place, chance):
    missed = chance.random() < access.taken
    if access.kind == "store":
        source, weight = script.STORE_MISS if missed else script.STORE_HIT, 0
    else:
        source, weight = (script.LOCAL_HITM, 120) if missed else (script.L1_HIT, 5)
    return Sample(cpu, 1, f"{access.kind}_{access.size}", place + access.offset, source, weight,
                  source=script.UPDATE if access.kind == "update" else 0)


def busiest_line(name, folder, place):
    """Samples at `place` for a trace's busiest line, and the timer's verdict on it or None."""
    profile = folder / name
    run("replay", "profile", CORPUS / f"{name}.trace", profile)
    accesses = list(read_accesses(profile))
    lines = Counter()
    for access in accesses:
        lines[access.line] += access.count
    (line, _), = lines.most_common(1)
    accesses = [access for access in accesses if access.line == line]
    tids = sorted({access.tid for access in accesses})
    chance = random.Random(name)
    drawn = chance.choices(accesses, [access.count for access in accesses], k=SAMPLES_PER_LINE)
    report = json.loads(run("bpfc2c", "report", "-i", profile, "--format", "json"))
    verdicts = {int(each["address"], 16): each["verdict"] for each in report["cachelines"]}
    return ([sample_of(access, tids.index(access.tid) % 2, place, chance) for access in drawn],
            verdicts.get(line))
