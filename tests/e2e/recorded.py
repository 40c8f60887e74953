"""Recordings of programs/annotated.c, for the tests of `annotate` and `top`."""
import subprocess

EVENTS = ["cpu-clock", "page-faults", "task-clock", "minor-faults", "major-faults",
          "context-switches", "cpu-migrations", "alignment-faults"]


def record(program, count, output, *more):
    """Record the program with perf, with a group of the first `count` events."""
    group = "{" + ",".join(EVENTS[:count]) + "}:u"
    subprocess.run(["perf", "record", "-q", "--no-buildid-cache", "--no-bpf-event", "-e", group,
                    *more, "-o", output, "--", program, "work", "0.3"], check=True)
    return output
