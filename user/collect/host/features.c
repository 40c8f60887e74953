#include "collect/host/features.h"

#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/file.h"

#define DEFAULT_SAMPLE_RATE_LIMIT 100000
#define NEWER_KERNEL "Use a distribution kernel of Linux 6.1 or later."

static bool capable(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};

	return !syscall(SYS_capget, &header, data) &&
	       data[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

long kernel_setting(const char *name, long fallback)
{
	autofree char *text = file_text("/proc/sys/kernel/%s", name);

	return text ? strtol(text, NULL, 10) : fallback;
}

unsigned int highest_sample_rate(void)
{
	return MAX(kernel_setting("perf_event_max_sample_rate", DEFAULT_SAMPLE_RATE_LIMIT), 1);
}

static bool has_privileges(void)
{
	return capable(CAP_SYS_ADMIN) || (capable(CAP_BPF) && capable(CAP_PERFMON));
}

static bool has_perf_events(void)
{
	return !access("/proc/sys/kernel/perf_event_paranoid", F_OK);
}

static bool has_own_proc(void)
{
	char self[16] = {};

	return readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	       strtol(self, NULL, 10) == getpid();
}

static bool has_btf(void)
{
	return !access("/sys/kernel/btf/vmlinux", R_OK);
}

static bool has_perf_programs(void)
{
	return libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_PERF_EVENT, NULL) > 0;
}

static bool has_helper(enum bpf_func_id helper)
{
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, helper, NULL) > 0;
}

static bool has_modern_bpf(void)
{
	return libbpf_probe_bpf_map_type(BPF_MAP_TYPE_RINGBUF, NULL) > 0 &&
	       has_helper(BPF_FUNC_get_current_task_btf) && has_helper(BPF_FUNC_loop);
}

static bool reads_kernel_memory(void)
{
	return has_helper(BPF_FUNC_probe_read_kernel);
}

const struct feature features[] = {
	{ "privileges", "sampling needs root, or the capabilities CAP_BPF and CAP_PERFMON",
	  "Run it with sudo.", has_privileges, false },
	{ "proc",
	  "/proc is missing or belongs to another pid namespace, so pids cannot be looked up",
	  "Mount this namespace's own: mount -t proc proc /proc", has_own_proc, false },
	{ "perf-events", "this kernel has no perf events (CONFIG_PERF_EVENTS)", NEWER_KERNEL,
	  has_perf_events, false },
	{ "btf", "there is no kernel BTF at /sys/kernel/btf/vmlinux",
	  "Use a kernel built with CONFIG_DEBUG_INFO_BTF; in a container, mount the host's /sys.",
	  has_btf, false },
	{ "bpf", "the kernel refuses BPF programs for perf events",
	  "Run it on the host or in a privileged container, on a kernel with CONFIG_BPF_EVENTS.",
	  has_perf_programs, true },
	{ "bpf-helpers", "this kernel's BPF lacks ring buffers, bpf_loop or typed task pointers",
	  NEWER_KERNEL, has_modern_bpf, true },
	{ "lockdown", "kernel lockdown does not let BPF read kernel memory",
	  "Boot with lockdown=integrity in place of lockdown=confidentiality.", reads_kernel_memory,
	  true },
	{},
};

int features_require(bool slow_too)
{
	for (const struct feature *feature = features; feature->name; feature++)
		if ((slow_too || !feature->slow) && !feature->present())
			return fail("%s. %s", feature->problem, feature->remedy);
	return 0;
}
