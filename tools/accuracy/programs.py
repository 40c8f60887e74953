"""Compile the workloads, and keep each binary until its sources or its command change."""
import hashlib
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

SOURCES = Path(__file__).resolve().with_name("workloads")
# Debian's, not whichever release a toolchain manager has put first on the path.
RUSTC = "/usr/bin/rustc"
GO = os.environ.get("BPFC2C_GO", "/usr/bin/go")


@dataclass(frozen=True)
class Program:
    source: str  # a file or folder under workloads/
    compiler: str
    level: int

    @property
    def stem(self) -> str:
        return Path(self.source).stem

    def command(self, fixed: bool, output: Path) -> list[str]:
        """The compiler's command line, to be run in SOURCES."""
        if self.compiler == "rustc":
            return [RUSTC, "--edition=2021", "-g", f"-Copt-level={self.level}",
                    *(["--cfg", "fixed"] if fixed else []), "rust/workloads.rs", "-o", str(output)]
        if self.compiler == "go":
            return [GO, "build", *([] if self.level else ["-gcflags=-N -l"]),
                    *(["-tags=fixed"] if fixed else []), "-o", str(output), f"./{self.source}"]
        # Before C++17, the default of clang 14, `new` ignores a type's alignment.
        aligned_new = ["-faligned-new"] if self.compiler == "clang++" else []
        return [self.compiler, f"-O{self.level}", "-g", "-pthread", "-Wall", "-Wextra", "-Werror",
                "-D_GNU_SOURCE", f"-DFIXED={fixed:d}", self.source, "-x", "c", "harness.c",
                *aligned_new, *(["-fopenmp"] if self.stem == "openmp" else []), "-o", str(output)]

    def inputs(self) -> list[Path]:
        path = SOURCES / self.source
        shared = [SOURCES / "harness.c", *SOURCES.glob("*.h")]
        return sorted(path.iterdir() if path.is_dir() else [path, *shared])

    def build(self, fixed: bool, folder: Path) -> Path:
        twin = "-fixed" if fixed else ""
        output = folder.resolve() / f"{self.stem}-{self.compiler}-O{self.level}{twin}"
        command = self.command(fixed, output)
        recipe = repr(command).encode() + b"".join(path.read_bytes() for path in self.inputs())
        digest, stamp = hashlib.sha256(recipe).hexdigest(), output.with_suffix(".sha256")
        if not (output.exists() and stamp.exists() and stamp.read_text() == digest):
            folder.mkdir(parents=True, exist_ok=True)
            go_settings = {"GO111MODULE": "off", "GOCACHE": str(output.with_name("go-cache"))}
            subprocess.run(command, cwd=SOURCES, env=os.environ | go_settings, check=True)
            stamp.write_text(digest)
        return output
