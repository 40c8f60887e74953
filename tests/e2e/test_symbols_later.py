"""Profiles of stripped programs, named afterwards from files that were kept elsewhere."""
import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import (BPFC2C, BPFC2C_ASAN, needs_root, needs_two_cpus, report, run, started,
                     with_mount)
from screen import screen_of
from symbol_checks import SOURCES, build_id, shell

pytestmark = [needs_root, needs_two_cpus]

COMPILERS = {
    "cc": "g++ -O2 -g -pthread",
    "rs": "/usr/bin/rustc --edition=2021 -O -g",
    "go": "go build",  # which gives it no build-id
}
REMEDIES = {"cc": "with -g", "rs": "debug = true", "go": "without -s and -w"}
every_language = pytest.mark.parametrize("language", COMPILERS)


class Incident(NamedTuple):
    full: Path  # the program as it was linked
    kept: Path  # a folder with the stripped program, and its debug file
    ran_as: Path  # where the stripped program was, while it was recorded
    data: Path
    live: list  # the findings of a run of `full`


def findings(result):
    """All that names and advice decide, and nothing that differs from run to run."""
    def access(row):
        return [row[key] for key in ("offset", "size", "kind", "data", "symbol", "frames")]

    def span(row):
        return [row[key] for key in ("offset", "size", "kind", "data", "type", "file", "line")]

    return sorted(([line[key] for key in ("id", "data", "type", "verdict", "advice")] +
                   [sorted(access(row) for row in line["accesses"] if row["percent"] > 2),
                    [span(row) for row in line["layout"] or []]]
                   for line in result["cachelines"] if line["percent"] > 10), key=str)


def named(*args, **options):
    return findings(report(*args, view="report", **options))


def until_both_lines_show(sample):
    """On a busy machine, two threads may not run side by side during a short run."""
    for milliseconds in 300, 1000, 3000, 9000:
        found = sample(milliseconds)
        if [line[3] for line in found] == ["false-sharing"] * 2:
            return found
    pytest.fail(f"the planted lines were not found: {found}")


def record(program, data):
    def sample(milliseconds):
        run("record", "-u", "-F", 4000, "-o", data, "--", program, milliseconds)
        return named("-i", data)
    until_both_lines_show(sample)


@pytest.fixture(scope="module", name="incident")
def incident_of(tmp_path_factory):
    made = {}

    def make(language):
        folder = tmp_path_factory.mktemp(language)
        shell(f"mkdir full kept host; {COMPILERS[language]} -o full/ledger"
              f" {SOURCES}/ledger.{language}; objcopy --only-keep-debug full/ledger kept/debug;"
              "strip -o host/ledger full/ledger; cp host/ledger kept", cwd=folder,
              env=dict(os.environ, GOCACHE=str(tmp_path_factory.getbasetemp() / "go")))
        full, ran_as, data = folder / "full/ledger", folder / "host/ledger", folder / "saved.data"
        record(ran_as, data)
        ran_as.unlink()
        live = until_both_lines_show(
            lambda milliseconds: findings(report("-u", "-F", 4000, "--", full, milliseconds)))
        assert all(".credits" in str(line) for line in live), live
        return Incident(full, folder / "kept", ran_as, data, live)

    return lambda language: made.get(language) or made.setdefault(language, make(language))


@every_language
def test_same_findings_names_and_advice_as_a_live_run(incident, language):
    case = incident(language)
    result = run("report", "-i", case.data, "--symfs", case.kept, "--format", "json",
                 binary=BPFC2C_ASAN)
    assert findings(json.loads(result.stdout)) == case.live
    assert str(case.ran_as) not in result.stderr


@every_language
def test_one_line_says_how_to_get_the_names(incident, language):
    case = incident(language)
    result = run("report", "-i", case.data)
    line, = (line for line in result.stderr.splitlines() if str(case.ran_as) in line)
    assert REMEDIES[language] in line and "--symfs" in line and "credits" not in result.stdout
    assert language == "go" or build_id(case.full) in line


def test_line_tables_alone_have_no_types(tmp_path):
    shell(f"/usr/bin/rustc --edition=2021 -O -Cdebuginfo=1 {SOURCES}/ledger.rs", cwd=tmp_path)
    record(tmp_path / "ledger", tmp_path / "saved")
    messages = run("report", "-i", tmp_path / "saved").stderr
    assert f"no data names for {tmp_path}/ledger" in messages and "line-tables-only" in messages


def test_a_file_of_the_distribution_needs_its_debug_package():
    loop = "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done"
    messages = run("profile", "-u", "-F", 4000, "--", "/usr/bin/dash", "-c", loop).stderr
    line, = (line for line in messages.splitlines() if "/usr/bin/dash" in line)
    assert "debug package" in line and build_id("/usr/bin/dash") in line


def test_stripped_library_is_named_as_the_place_of_its_data(tmp_path):
    """The program has its debug information, and its stubs are no reason to ask for more."""
    shell(f"mkdir kept; gcc -O2 -g -shared -fPIC -DLIBRARY {SOURCES}/tally.c -o kept/libtally.so;"
          f"strip -o libtally.so kept/libtally.so; gcc -O2 -g -pthread {SOURCES}/tally.c"
          " -L. -ltally -Wl,-rpath,$PWD -o program", cwd=tmp_path)
    data = tmp_path / "saved"
    record(tmp_path / "program", data)
    result = run("report", "-i", data)
    assert result.stdout.count("[bss] of libtally.so") >= 2
    assert result.stderr.count("libtally.so (build-id") == 1 and "/program" not in result.stderr
    result = run("report", "-i", data, "--symfs", tmp_path / "kept")
    assert "sent.first" in result.stdout and "received.second" in result.stdout
    assert str(tmp_path) not in result.stderr


@pytest.mark.parametrize("language, script", [
    ("cc", "cp {kept}/ledger ./{path}; cp {kept}/debug ./{path}.debug"),
    ("go", "cp {kept}/ledger ./{path}; cp {kept}/debug ./{path}.debug"),
    ("go", "cp {full} ./{path}"),
    ("cc", "cp {full} any-name"),
    ("cc", "mkdir -p .build-id/{id:.2}; cp {kept}/ledger .build-id/{id:.2}/{rest};"
           "cp {kept}/debug .build-id/{id:.2}/{rest}.debug"),
    ("cc", "mkdir -p usr/lib/debug/.build-id/{id:.2}; cp {kept}/ledger ./{path};"
           "cp {kept}/debug usr/lib/debug/.build-id/{id:.2}/{rest}.debug"),
])
def test_ways_to_lay_out_the_folder(incident, tmp_path, language, script):
    case = incident(language)
    digits = build_id(case.full) if language != "go" else ""
    shell(f"mkdir -p ./{case.ran_as.parent};" + script.format(
        kept=case.kept, full=case.full, path=case.ran_as, id=digits, rest=digits[2:]), cwd=tmp_path)
    assert named("-i", case.data, "--symfs", tmp_path) == case.live


def test_build_id_cache_needs_no_option(incident, tmp_path):
    case = incident("rs")
    digits = build_id(case.full)
    entry = tmp_path / ".build-id" / digits[:2] / digits[2:]
    shell(f"mkdir -p {entry}; cp ledger {entry}/elf; cp debug {entry}", cwd=case.kept)
    assert named("-i", case.data, env=dict(os.environ, PERF_BUILDID_DIR=tmp_path)) == case.live


@contextlib.contextmanager
def debuginfod(state, *folders):
    """Gives the command that enters its network. It would listen on every address, so it gets a
    network of its own, which has only loopback."""
    log = state / "log"
    # A pipe that nobody reads would stop it, and a scan that failed is soon repeated.
    with log.open("w") as file, started(
            "unshare", "--net", "sh", "-ec", 'ip link set lo up; exec debuginfod "$@" 2>&1', "sh",
            "-F", "-d", state / "index", "-t", 1, "-p", 8002, "-c", 1, *folders,
            stdout=file, env={"PATH": os.environ["PATH"]}) as server:
        while "started http server" not in log.read_text():
            assert server.poll() is None, log.read_text()
            time.sleep(0.02)
        yield "nsenter", "--net", "--target", server.pid


def test_debuginfod(incident, tmp_path):
    cases = incident("cc"), incident("rs")
    deadline = time.monotonic() + 60
    with debuginfod(tmp_path, *(case.kept for case in cases)) as (enter, *there):
        def output(*command):
            """With a new cache each time, since the client remembers what it did not find."""
            env = {"PATH": os.environ["PATH"], "DEBUGINFOD_URLS": "http://127.0.0.1:8002",
                   "DEBUGINFOD_CACHE_PATH": tempfile.mkdtemp(dir=tmp_path)}
            return run(*there, *command, binary=enter, env=env).stdout

        def ask(case, *options):
            return findings(json.loads(
                output(BPFC2C, "report", "--format", "json", "-i", case.data, *options)))

        for case in cases:
            # The server answers before it has indexed its folders.
            while (found := ask(case, "--debuginfod")) != case.live:
                assert time.monotonic() < deadline, (found, (tmp_path / "log").read_text()[-2000:])
                time.sleep(0.1)
            assert "credits" not in str(ask(case))

        # Only the server can see the source.
        listing = output(*with_mount(f"-t tmpfs none {SOURCES}"), BPFC2C, "annotate", "-i",
                         cases[0].data, "--debuginfod", "credit")
        assert "account->credits++" in listing and "(ledger).credits" in listing


def test_debug_file_alone_names_the_code_and_the_globals(incident, tmp_path):
    case = incident("cc")
    shutil.copy(case.kept / "debug", tmp_path)
    result = run("report", "-i", case.data, "--symfs", tmp_path)
    assert "totals.credits" in result.stdout and "ledger.cc:15" in result.stdout
    assert "(ledger).credits" not in result.stdout and "executable" in result.stderr


@pytest.mark.parametrize("language, other", [("cc", "g++ -O1 -g -pthread"),
                                             ("go", "go build -gcflags=-N")])
def test_another_build_is_never_used(incident, tmp_path, tmp_path_factory, language, other):
    case = incident(language)
    shell(f"{other} -o ledger {SOURCES}/ledger.{language}; mkdir -p ./{case.ran_as.parent};"
          f"cp ledger ./{case.ran_as}; cp ledger ./{case.ran_as}.debug", cwd=tmp_path,
          env=dict(os.environ, GOCACHE=str(tmp_path_factory.getbasetemp() / "go")))
    bare = report("-i", case.data)
    assert report("-i", case.data, "--symfs", tmp_path) == bare
    shutil.copy(case.kept / "ledger", tmp_path / "right")
    assert report("-i", case.data, "--symfs", tmp_path) == bare


def as_released(data, output):
    """Renames the columns that 0.1.0 did not save, so that a reader skips them."""
    saved = data.read_bytes()
    body = subprocess.run(["zstd", "-dc"], input=saved[12:], capture_output=True, check=True).stdout
    for name in b"fingerprint", b"types":
        body = body.replace(name + b"\0", name.upper() + b"\0", 1)
    output.write_bytes(body)
    output.write_bytes(saved[:12] + subprocess.check_output(["zstd", "-c", output]))
    return output


def test_profile_of_the_first_release(incident, tmp_path):
    case = incident("cc")
    assert named("-i", as_released(case.data, tmp_path / "old"), "--symfs", case.kept) == case.live


def test_first_release_cannot_prove_a_file_without_a_build_id(incident, tmp_path):
    case = incident("go")
    result = run("report", "-i", as_released(case.data, tmp_path / "old"), "--symfs", case.kept)
    assert "credits" not in result.stdout and "record it again" in result.stderr


def test_saved_names_are_never_made_worse(incident, tmp_path):
    """The first release did not save how well a file was named, so each is tried again."""
    case = incident("cc")
    run("record", "-i", case.data, "--symfs", case.kept, "-o", tmp_path / "named")
    old = as_released(tmp_path / "named", tmp_path / "old")
    for poorer in f"strip -g {case.full} -o", f"cp {case.kept}/debug":
        shell(f"rm -rf folder; mkdir folder; {poorer} folder/ledger", cwd=tmp_path)
        result = run("report", "-i", old, "--symfs", tmp_path / "folder", "--format", "json")
        assert findings(json.loads(result.stdout)) == case.live and "ledger" not in result.stderr


def test_history_of_the_agent(incident, tmp_path):
    case = incident("cc")
    program, history = shutil.copy(case.kept / "ledger", tmp_path), tmp_path / "history"

    def sample(milliseconds):
        shutil.rmtree(history, ignore_errors=True)
        run("agent", "-u", "-F", 4000, "--listen", 0, "--interval", f"{milliseconds}ms",
            "--max-overhead", 100, "--history", history, "--", program, milliseconds * 5 // 2)
        return named(history)

    until_both_lines_show(sample)
    os.unlink(program)
    assert len(list(history.glob("*.data"))) > 1
    assert named(history, "--symfs", case.kept) == case.live
    assert run("report", history).stderr.count(program) == 1


def test_stripped_go_gives_each_function_its_own_line(incident):
    case = incident("go")
    chains = [[(frame["function"], Path(frame["file"]).name) for frame in access["frames"]]
              for line in report("-i", case.data)["cachelines"] for access in line["accesses"]]
    assert [("sync/atomic.(*Int64).Add", "type.go"),
            ("main.(*ledger).credit", "ledger.go")] in chains
    assert all(file == "ledger.go" for chain in chains for function, file in chain
               if function.startswith("main."))


def test_frameless_function_keeps_its_caller(incident):
    """`credit` sets up no frame, and is called through a pointer."""
    folded = run("profile", "-u", "-g", "--format", "folded", "--", incident("go").full, 700).stdout
    stacks = [line for line in folded.splitlines() if ";main.(*ledger).credit" in line]
    assert any("main.main.func1;main.(*ledger).credit" in line for line in stacks), stacks


def test_annotate_diff_and_top(incident):
    case = incident("cc")
    files = "--symfs", case.kept
    listing = run("annotate", "-i", case.data, *files, "credit").stdout
    assert "account->credits++" in listing and "(ledger).credits" in listing
    compared = run("diff", case.data, case.data, *files, "--format", "json").stdout
    assert '"(ledger)"' in compared and '"totals"' in compared
    with screen_of(BPFC2C, "top", "-i", case.data, *files, columns=120) as screen:
        screen.wait(r"totals")
