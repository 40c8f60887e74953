"""A Debian arm64 kernel with two CPUs, under QEMU."""
import base64
import json

from guest import FOLDER as X86_FOLDER, KERNEL_ARGUMENTS, Guest

FOLDER = X86_FOLDER.parent / "arm64/guest"
# With QEMU's own algorithm for signatures, which is many times faster than Arm's.
NEWEST = "max,pauth-impdef=on,sve=off,sme=off"
# It has neither LSE atomics nor pointer authentication, like the first Graviton.
OLDEST = "cortex-a72"
# Its period is far from a multiple of the CPUs' turns, so that samples fall on all parts of a turn.
RATE = 9632


class Arm64Guest(Guest):
    """Its clock counts instructions, so what it sees does not depend on the host's load.

    An interrupt can then land at any instruction. One thread of the host runs both CPUs, and turns
    to the other whenever a timer of QEMU's is due. An unused network filter has one due every 5
    microseconds, so that one CPU can write a line while the other probes it. QEMU 7.2 gives no time
    to the CPU that follows a busy one, so a third, which stays offline, stands between the two.
    """

    def __init__(self, initramfs, kernel="6.1", processor=NEWEST):
        super().__init__(kernel)
        self.initramfs = FOLDER / initramfs
        self.console = FOLDER / kernel / "console.log"
        self.processor = processor

    def emulator(self):
        return [
            "qemu-system-aarch64", "-machine", "virt", "-cpu", self.processor, "-smp", "3",
            "-m", "1G", "-accel", "tcg", "-icount", "shift=0,sleep=off",
            "-netdev", "hubport,id=unused,hubid=0",
            "-object", "filter-buffer,id=turns,netdev=unused,interval=5",
            "-kernel", FOLDER / self.kernel / "Image", "-device", "pci-serial-2x,chardev2=port",
            "-append", f"console=ttyAMA0 {KERNEL_ARGUMENTS} maxcpus=1"]

    def boot(self):
        super().boot()
        self.run("echo 1 >/sys/devices/system/cpu/cpu2/online")

    def record(self, script, options=""):
        """Samples a shell script into /tmp/bpfc2c.data, and gives the report."""
        self.put("/tmp/script", script.encode())
        self.run(f"bpfc2c record -u -F {RATE} --map-entries 20000 {options} -- sh -e script")
        return json.loads(self.run(f"bpfc2c report {options} --format json").stdout)

    def get(self, path):
        return base64.b64decode(self.run(f"base64 {path}").stdout)
