"""What the tests of code names share: a program with one hot, inlined loop, and checks on it."""
import json
import subprocess

from harness import PROGRAMS, compile_program, run

SOURCES = PROGRAMS / "symbols"
KEYS = "sym,srcline,dso"


def shell(script, **options):
    return subprocess.run(["sh", "-ec", script], check=True, stdout=subprocess.PIPE, text=True,
                          **options).stdout


def marked(name, word):
    """The file and the number of the line that has the word in a comment."""
    lines = (SOURCES / name).read_text().splitlines()
    return str(SOURCES / name), next(i for i, text in enumerate(lines, 1) if f" {word}" in text)


def build(output, compiler="gcc -O2 -g", name="work"):
    output.parent.mkdir(exist_ok=True)
    return compile_program(SOURCES / "work.c", output, f"{compiler} -DWORK={name}",
                           SOURCES / "main.c")


def build_library(output, compiler="gcc -O2 -g", name="work"):
    return compile_program(SOURCES / "work.c", output, f"{compiler} -shared -fPIC -DWORK={name}")


def split_debug(program, debug, link=True):
    debug.parent.mkdir(parents=True, exist_ok=True)
    shell(f"objcopy --only-keep-debug {program} {debug}; strip {program}")
    if link:
        shell(f"objcopy --add-gnu-debuglink={debug} {program}")


def build_id(program):
    return shell(f"readelf -n {program}").split("Build ID: ")[1].split()[0]


class Profile:
    """The rows of `bpfc2c profile`, and its messages."""

    def __init__(self, *args, modes=("-u",), **options):
        result = run("profile", "--format", "json", "-s", KEYS, *modes, *args, **options)
        self.rows = json.loads(result.stdout)["rows"]
        self.messages = result.stderr
        self.total = sum(row["self"] for row in self.rows)
        assert self.total >= 20

    def share(self, column="children", **wanted):
        return sum(row[column] for row in self.rows
                   if all(row[key] == value for key, value in wanted.items())) / self.total

    def check_chain(self, name="work", least=0.7, **more):
        """The loop is blamed on its header, and each caller on its own call."""
        for function, (file, line), inlined in (("count", marked("spin.h", "HOT"), True),
                                                ("spin", marked("spin.h", "MIDDLE"), True),
                                                (name, marked("work.c", "OUTER"), False)):
            found = self.share(function=function, file=file, line=line, inlined=inlined, **more)
            assert found >= least, (function, self.rows, self.messages)

    def check_symbol_only(self, name="work"):
        assert self.share(function=name, line=None) >= 0.7, (self.rows, self.messages)

    def check_unnamed(self, dso):
        named = [row for row in self.rows if row["dso"] == dso and row["line"]]
        assert self.share(dso=dso, function=None) >= 0.7 and not named, self.rows
