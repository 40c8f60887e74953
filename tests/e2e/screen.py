"""A command in a tmux of its own: keys in, the screen out."""
import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from pathlib import Path

PATIENCE_S = 30

# Says afterwards how the command ended, and whether it left the terminal's modes as they were.
WRAPPER = """trap : INT; ulimit -c 0; before=$(stty -g)
sh -c 'echo $$ > "$0"; exec "$@"' "$@"; status=$?
[ "$(stty -g)" = "$before" ] && modes=kept || modes=changed
echo "exit $status, modes $modes"; read -r _"""


class Screen:
    def __init__(self, folder):
        self.folder = folder

    def tmux(self, *args):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", self.folder / "socket",
                               *map(str, args)], check=True, capture_output=True,
                              encoding="utf-8", env={**os.environ, "SHELL": "/bin/sh"}).stdout

    def text(self, styled=False):
        return self.tmux("capture-pane", "-pe" if styled else "-p")

    def wait(self, pattern):
        """The screen, once it shows the pattern and has been drawn to the end."""
        deadline, before = time.monotonic() + PATIENCE_S, None
        while (text := self.text()) != before or not re.search(pattern, text, re.M):
            assert time.monotonic() < deadline, f"never saw {pattern!r} on:\n{text}"
            before = text
            time.sleep(0.02)
        return text

    def press(self, *keys, until):
        self.tmux("send-keys", *keys)
        return self.wait(until)

    def selected(self):
        """The row under the cursor: the one in reverse video below the status bar."""
        rows = [row for row in self.text(styled=True).splitlines()[1:]
                if re.search(r"\033\[(\d+;)*7m", row)]
        return re.sub(r"\033\[[\d;]*m", "", rows[0])

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def pid(self):
        return int((self.folder / "pid").read_text())

    def is_restored(self):
        return self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}").strip() == "01"


@contextlib.contextmanager
def screen_of(*command, columns=80, lines=24, **environment):
    with tempfile.TemporaryDirectory() as folder:
        screen = Screen(Path(folder))
        settings = {"LC_ALL": "C.UTF-8", "NO_COLOR": "", "TERM": "screen", **environment}
        screen.tmux("new-session", "-d", "-x", columns, "-y", lines, shlex.join(
            ["env", *(f"{name}={value}" for name, value in settings.items()),
             "sh", "-c", WRAPPER, "sh", f"{folder}/pid", *map(str, command)]))
        try:
            yield screen
        finally:
            # A hang-up during LeakSanitizer's last check would leave the program spinning.
            # The server ends with its only pane.
            os.killpg(int(screen.tmux("display", "-p", "#{pane_pid}")), signal.SIGKILL)
