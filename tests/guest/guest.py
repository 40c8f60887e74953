"""A Debian kernel under QEMU's software emulation, with busybox and the unchanged bpfc2c."""
import json
import os
import socket
import subprocess
from pathlib import Path

FOLDER = Path(os.environ.get("BPFC2C_BUILD", Path(__file__).parents[2] / "build")) / "guest"
TIMEOUT_S = 300
NODE_BYTES = 512 << 20
# Without the last, QEMU would translate each program anew at each new address.
KERNEL_ARGUMENTS = ("quiet panic=-1 oops=panic mitigations=off nowatchdog cryptomgr.notests "
                    "init_on_alloc=0 norandmaps")


class Guest:
    """Two sockets, each a NUMA node. The vendor is Intel, as perf c2c requires."""

    def __init__(self, kernel, cores=1, arguments="", initramfs="initramfs"):
        self.kernel = kernel
        self.cores = cores  # in each socket
        self.arguments = arguments  # for the kernel's command line
        self.initramfs = FOLDER / initramfs
        self.console = FOLDER / kernel / "console.log"
        self.qemu = None
        self.port = None
        self.pmu = None
        self.addresses = {}

    def emulator(self):
        """QEMU's command, with the device "port" as the guest's ttyS1."""
        nodes = [word for node in (0, 1) for word in (
            "-object", f"memory-backend-ram,id=ram{node},size={NODE_BYTES}",
            "-numa", f"node,memdev=ram{node},"
                     f"cpus={node * self.cores}-{(node + 1) * self.cores - 1}")]
        return [
            "qemu-system-x86_64", "-accel", "tcg,thread=multi", "-cpu", "Nehalem",
            "-smp", f"{2 * self.cores},sockets=2", "-m", f"{2 * NODE_BYTES}B", *nodes,
            "-kernel", FOLDER / self.kernel / "vmlinux", "-serial", "chardev:port",
            "-append", f"console=ttyS0 {KERNEL_ARGUMENTS} no_timer_check tsc=reliable maxcpus=1 "
                       + self.arguments]

    def boot(self, controllers="+pids"):
        """Like systemd, it switches on a cgroup controller: events on cgroups need one."""
        ours, theirs = socket.socketpair()
        program, *arguments = self.emulator()
        with ours, theirs:
            self.qemu = subprocess.Popen([
                "setpriv", "--pdeathsig", "KILL", program, "-nodefaults", "-no-reboot",
                "-display", "none", "-initrd", self.initramfs, "-serial", f"file:{self.console}",
                "-chardev", f"socket,id=port,fd={theirs.fileno()}", *arguments,
            ], pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL)
            ours.settimeout(TIMEOUT_S)
            self.port = ours.makefile("rwb")
        self.pmu, self.addresses = None, {}
        assert self.port.readline() == b"ready\n", self.console.read_text()
        self.run(f"printf '{controllers}' >/sys/fs/cgroup/cgroup.subtree_control")

    def power_off(self):
        if self.qemu:
            self.qemu.kill()
            self.qemu.wait()
            self.qemu = None

    def put(self, path, data):
        """Write a small file. Returns what init answers: a status and two outputs."""
        try:
            if not self.qemu:
                self.boot()
            self.port.write(f"{len(data)} {path}\n".encode() + data)
            self.port.flush()
            status, *sizes = map(int, self.port.readline().split())
            return status, *(self.port.read(size).decode(errors="replace") for size in sizes)
        except (OSError, ValueError) as error:
            self.power_off()  # so that the next test gets a new one
            raise AssertionError(f"the guest died or hung:\n{self.console.read_text()}") from error

    def run(self, command, status=0):
        """Run shell commands under `sh -e`, and check the exit status unless `status` is None."""
        result = subprocess.CompletedProcess(command, *self.put("/tmp/command", command.encode()))
        assert status in (None, result.returncode), \
            f"exit {result.returncode}: {result.stdout}{result.stderr}"
        return result

    def report(self, arguments, view=""):
        """The JSON report of one run of bpfc2c, with its messages added under "stderr".

        The timer would add samples to a script's, so a command gets the simulated PMU's engine
        alone unless the arguments name one.
        """
        if self.pmu and not view and "-- " in arguments and "--engine" not in arguments:
            view = "--engine ibs" if "zen" in self.pmu else "--engine pebs"
        result = self.run(f"bpfc2c {view} --format json {arguments}")
        return json.loads(result.stdout) | {"stderr": result.stderr}

    def address_of(self, symbol):
        """Emulation takes seconds to list all of the kernel's symbols."""
        if symbol not in self.addresses:
            line = self.run(f"grep -m1 -Fw {symbol} /proc/kallsyms").stdout
            self.addresses[symbol] = int(line.split()[0], 16)
        return self.addresses[symbol]

    def use_pmu(self, model, **parameters):
        """Load the simulated PMU (see module/), or with None leave the guest without one."""
        wanted = model and " ".join(
            f"{name}={value}" for name, value in dict(model=model, **parameters).items())
        if wanted == self.pmu and self.qemu:
            return
        # Events that are being torn down hold the module for a moment.
        self.run("[ ! -e /dev/simpmu ] || eventually 'rmmod simpmu'")
        self.pmu = None
        if wanted:
            self.run(f"insmod /{self.kernel}/simpmu.ko {wanted}")
        self.pmu = wanted
