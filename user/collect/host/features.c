#include "collect/host/features.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "base/alloc.h"
#include "base/diag.h"
#include "base/file.h"

#define DEFAULT_SAMPLE_RATE_LIMIT 100000
#define NEWER_KERNEL "Use a distribution kernel of Linux 5.15 or later."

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

static char missing_helpers[160];

/* The newest that the programs call. Unlike the others, it writes its own problem. */
static bool has_helpers(void)
{
	static const struct {
		enum bpf_func_id id;
		const char *name;
	} helpers[] = {
		{ BPF_FUNC_ringbuf_output, "bpf_ringbuf_output" },
		{ BPF_FUNC_get_current_task_btf, "bpf_get_current_task_btf" },
		{ BPF_FUNC_snprintf, "bpf_snprintf" },
		{ BPF_FUNC_task_pt_regs, "bpf_task_pt_regs" },
	};
	int length = 0;

	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
		if (!has_helper(helpers[i].id))
			length += snprintf(
				missing_helpers + length, sizeof(missing_helpers) - length, "%s %s",
				length ? "," : "this kernel's BPF lacks", helpers[i].name);
	return !length;
}

bool has_growing_hashes(void)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC);
	autoclose int map = bpf_map_create(BPF_MAP_TYPE_HASH, "growing_hash", 4, 4, 1, &options);
	/* It only names the map, and returns 0. */
	const struct bpf_insn code[] = {
		{ .code = BPF_LD | BPF_DW, .src_reg = BPF_PSEUDO_MAP_FD, .imm = map },
		{},
		{ .code = BPF_ALU64 | BPF_MOV },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	autoclose int program =
		bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, NULL, "GPL", code, ARRAY_SIZE(code), NULL);

	return program >= 0;
}

/* The driver's type for the register that holds the source is in BTF only if the driver uses it. */
bool kernel_decodes_ibs(void)
{
	struct btf *types = btf__load_vmlinux_btf();
	bool found = types && btf__find_by_name_kind(types, "ibs_op_data2", BTF_KIND_UNION) > 0;

	btf__free(types);
	return found;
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
	  "Use a kernel with CONFIG_BPF_EVENTS; the seccomp profile of a container must allow bpf.",
	  has_perf_programs, true },
	{ "bpf-helpers", missing_helpers, NEWER_KERNEL, has_helpers, true },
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
