"""Shell scripts that start a program as a container runtime would, with namespaces and mounts.

They need only util-linux's unshare and setpriv, so they run in the guest too.
"""
import re
import shlex
import subprocess
from pathlib import Path

import yaml

FOLDER = Path(__file__).parents[1] / "tools/package/kubernetes"
SETPRIV = "/usr/bin/setpriv"
POD, = (each["spec"]["template"]["spec"]
        for each in yaml.safe_load_all((FOLDER / "daemonset.yaml").read_text())
        if each["kind"] == "DaemonSet")
CONTAINER, = POD["containers"]
SECURITY = CONTAINER["securityContext"]
CAPABILITIES = SECURITY["capabilities"]["add"]
ENTRYPOINT = re.search(r'ENTRYPOINT \["(.*)"\]', (FOLDER / "Dockerfile").read_text())[1]

# What containerd hides from a container that is not privileged.
MASKED = ("/proc/acpi /proc/asound /proc/interrupts /proc/kcore /proc/keys /proc/latency_stats "
          "/proc/sched_debug /proc/scsi /proc/timer_list /proc/timer_stats /sys/firmware")

ID = "5e1f" * 16
UID = "0b5d7e1c-3f4a-4c1e-9a77-5d2f6c8e9b10"
CGROUP = (f"kubepods.slice/kubepods-pod{UID.replace('-', '_')}.slice/cri-containerd-{ID}.scope")
LOG = f"web-0_shop_server-{ID}.log"


def make_image(root, program, path, libraries_of=None):
    """A folder with the program at `path`, with setpriv, and with the libraries that they need."""
    listing = subprocess.run(["ldd", libraries_of or program, SETPRIV], capture_output=True,
                             text=True).stdout
    files = {file: file for file in [SETPRIV, *re.findall(r"[ \t](/\S+)", listing)]}
    return "".join(f"mkdir -p {root}{Path(to).parent}; cp {source} {root}{to}\n"
                   for to, source in (files | {path: program}).items())


def contained(cgroup, unshare, mounts, user, capabilities, command):
    """`mounts` makes a root on /mnt, and goes there."""
    granted = ",".join(["-all", *(f"+{name.lower()}" for name in capabilities)])
    inside = f"""{mounts}
        mount -o move . /
        exec chroot . {SETPRIV} --reuid {user} --regid {user} --clear-groups --no-new-privs \
            --bounding-set {granted} --inh-caps -all {shlex.join(map(str, command))}"""
    return f"""echo 0 >{cgroup}/cgroup.procs
        exec /usr/bin/unshare --mount --net --uts --ipc --cgroup {unshare} \
            sh -ec {shlex.quote(inside)}"""


OWN_PIDS = "--pid --kill-child"


def workload(image, cgroup, *command):
    """As another user, in namespaces of its own."""
    return contained(cgroup, OWN_PIDS, f"mount -o bind {image} /mnt; cd /mnt", 1000, [], command)


def agent(image, cgroup, node, *args, without=None, more=()):
    """As the DaemonSet says, but `without` one capability, volume or "hostPID".

    The folder `node` holds the pod's empty volumes, and stands for the host's /var/log.
    """
    volumes = {volume["name"]: volume for volume in POD["volumes"]}
    mounts = [f"""ip link set lo up; ulimit -l 64
        cd {image}; mkdir -p proc sys dev; touch dev/null
        mount -o bind . /mnt; cd /mnt
        mount -t proc proc proc; mount -t sysfs -o ro sysfs sys; mount -o bind /dev/null dev/null
        mount -t cgroup2 cgroup2 sys/fs/cgroup
        mount -o bind proc/sys proc/sys
        for path in proc/sys sys/fs/cgroup; do mount -o remount,bind,ro /mnt/$path; done
        for path in {MASKED}; do
            if [ -d .$path ]; then mount -t tmpfs -o ro tmpfs .$path; fi
            if [ -f .$path ]; then mount -o bind /dev/null .$path; fi
        done"""]
    for mount in CONTAINER["volumeMounts"]:
        name, path = mount["name"], "/mnt" + mount["mountPath"]
        source = volumes[name].get("hostPath", {"path": f"{node}/{name}"})["path"]
        source = source.replace("/var/log/", f"{node}/")
        if name != without:
            mounts.append(f"mkdir -p {source} {path}; mount -o rbind {source} {path}")
            mounts += [f"mount -o remount,bind,ro {path}"] * mount.get("readOnly", False)
    mounts += ["mount -o remount,bind,ro /mnt"] * SECURITY["readOnlyRootFilesystem"]
    return contained(cgroup, "" if POD["hostPID"] and without != "hostPID" else OWN_PIDS,
                     "\n".join(mounts), SECURITY["runAsUser"],
                     [name for name in [*CAPABILITIES, *more] if name != without],
                     [ENTRYPOINT, *args])
