"""Run bpfc2c, and read the parts of its JSON that the checks share."""
import json
import subprocess
from pathlib import Path
from typing import Any, Sequence

Json = dict[str, Any]

KERNEL_START = 1 << 63
# Below this, a report that lists nothing proves nothing.
MIN_SAMPLES = 200


def run(command: Sequence[object], seconds: float) -> str:
    """The output of a command that should take about `seconds`. RuntimeError if it fails."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=seconds + 120)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RuntimeError(str(error)) from error
    if done.returncode:
        reason = done.stderr.strip()[-300:]
        raise RuntimeError(f"{Path(words[0]).name} exited with {done.returncode}: {reason}")
    return done.stdout


def sample(bpfc2c: Path, target: Sequence[object], seconds: float, file: Path) -> tuple[Json, str]:
    """The report on a target, and what the target printed."""
    file.unlink(missing_ok=True)
    output = run([bpfc2c, "--format", "json", "-o", file, *target], seconds)
    report: Json = json.loads(file.read_text())
    if report["samples"]["total"] < MIN_SAMPLES:
        raise RuntimeError(f"only {report['samples']['total']} samples")
    return report, output


def record(bpfc2c: Path, target: Sequence[object], seconds: float, file: Path) -> tuple[Json, str]:
    """The same by way of a profile, which stays beside the report and can be judged again."""
    profile = file.with_suffix(".data")
    profile.unlink(missing_ok=True)
    output = run([bpfc2c, "record", "-o", profile, *target], seconds)
    return sample(bpfc2c, ["-i", profile], 0, file)[0], output


def in_kernel(code: Json) -> bool:
    return int(code["ip"], 16) >= KERNEL_START


def function(code: Json) -> str:
    """The function that holds an instruction, whatever was inlined into it."""
    frames = code.get("frames") or [{}]
    return str(frames[-1].get("function") or code["ip"])


def blind_share(report: Json) -> float:
    samples = report["samples"]
    return float((samples["undecoded"] + samples["address_lost"]) / samples["total"])
