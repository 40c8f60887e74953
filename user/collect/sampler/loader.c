#include "collect/sampler/loader.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/arch.h"
#include "base/diag.h"
#include "base/text.h"
#include "collect/host/descriptors.h"
#include "collect/host/features.h"
#include "collect/host/topology.h"
#include "collect/sampler/map_sizes.h"

#define BATCH 256

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN && getenv("BPFC2C_DEBUG") ? vfprintf(stderr, format, args) : 0;
}

int loader_init(struct loader *loader)
{
	struct bpf_program *program;

	libbpf_set_print(print_libbpf);
	*loader = (struct loader){ .bpf = sampler__open(), .cpu_count = possible_cpus() };
	if (!loader->bpf)
		return fail("cannot open the embedded BPF programs: %m. Rebuild bpfc2c.");
	bpf_object__for_each_program(program, loader->bpf->obj)
		bpf_program__set_autoload(program, false);
	loader->preallocates = !has_growing_hashes();
	return 0;
}

static enum task_filter filter_for(const struct target *target, bool whole_cpus)
{
	if (target->scope == SCOPE_CPUS)
		return FILTER_NONE;
	/* A BPF map can hold a cgroup only of version 2. */
	if (whole_cpus && !target->pids.count && cgroup_is_version_2(target->cgroup))
		return FILTER_CGROUP;
	if (whole_cpus || target_has_strangers(target))
		return FILTER_PIDS;
	return target->own_cgroup.folder ? FILTER_STRAYS : FILTER_NONE;
}

static void configure(struct sampler *bpf, const struct plan *plan, const struct target *target,
		      const struct collect_options *options)
{
	struct settings *settings = &bpf->rodata->settings;

	vec_for_each(spec, &plan->events)
		bpf_program__set_autoload(spec->program, true);
	settings->filter = filter_for(target, plan->whole_cpus);
	bpf_program__set_autoload(bpf->progs.replay_miss,
				  bpf_program__autoload(bpf->progs.on_timer));
	bpf_program__set_autoload(bpf->progs.read_kernel_text, true);
	bpf_program__set_autoload(bpf->progs.describe_kernel_ip, true);
	bpf_program__set_autoload(bpf->progs.learn_pid_level, true);
	settings->period_ns = plan->period_ns;
	settings->signature_bits = processor_signature_bits();
	settings->page_size = getpagesize();
	settings->callers = plan->contents & CONTENT_CALLERS;
	settings->several_events = plan->events.count > 1 && plan->contents & CONTENT_HITS;
	settings->exclude_user = options->exclude_user;
	settings->exclude_kernel = options->exclude_kernel;
	settings->exporting = options->read_exports;
	settings->measure_cost |= options->max_overhead > 0;
	bpf->rodata->most_callers = MIN(options->max_stack ?: MAX_STACK_DEPTH, MAX_STACK_DEPTH) - 1;
}

static int load_failed(int error)
{
	if (error == EMFILE || error == ENFILE)
		return fail(
			"too few file descriptors to load the BPF programs. Raise the limit with `ulimit -n`.");
	if (error == ENOMEM || error == E2BIG)
		return fail(
			"there is not enough memory for the BPF maps. Give a lower --map-entries, or raise the memory limit.");
	if (features_require(true))
		return -1;
	return fail(
		"the kernel refused the BPF programs: %s. Run it with BPFC2C_DEBUG=1 for the verifier's log, and report that.",
		strerror(error));
}

static void *map_array(const struct bpf_map *map, size_t *size)
{
	*size = (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);

	void *array = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return array == MAP_FAILED ? NULL : array;
}

static int describe_host(struct loader *loader, const struct target *target)
{
	struct sampler *bpf = loader->bpf;
	LIBBPF_OPTS(bpf_test_run_opts, run);
	uint32_t zero = 0;
	size_t size;
	struct cpu_state *states = map_array(bpf->maps.cpu_states, &size);

	if (!states)
		return -1;
	for (uint32_t cpu = 0; cpu < loader->cpu_count; cpu++)
		states[cpu].facts.core = cpu_core(cpu) + 1;
	munmap(states, size);
	for (uint32_t cpu = 0; bpf->rodata->settings.callers && cpu < loader->cpu_count; cpu++)
		if (bpf_map_update_elem(bpf_map__fd(bpf->maps.slab_words), &WORD_KEY(cpu),
					&(uint64_t){ 0 }, 0))
			return -1;
	if (bpf->rodata->settings.filter == FILTER_CGROUP &&
	    bpf_map_update_elem(bpf_map__fd(bpf->maps.target_cgroup), &zero, &target->cgroup_fd, 0))
		return -1;
	return bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.learn_pid_level), &run);
}

void loader_configure(struct loader *loader, struct plan *plan, const struct target *target,
		      const struct collect_options *options)
{
	configure(loader->bpf, plan, target, options);
	/* The queue for tools/replay would leave no room for rows. */
	if (!options->map_entries && !options->read_exports)
		fit_rows(loader->bpf, plan, loader->cpu_count);
	size_maps(loader->bpf, plan, loader->cpu_count, loader->preallocates);
}

/* One for each map and program, and a few for libbpf's probes of the kernel. */
static size_t descriptors_to_load(const struct sampler *bpf)
{
	return bpf->skeleton->map_cnt + bpf->skeleton->prog_cnt + 4;
}

int loader_load(struct loader *loader, const struct target *target)
{
	/* A probe that gets no descriptor passes for a missing feature, and hides the cause. */
	int error = descriptors_available(descriptors_to_load(loader->bpf))
			    ? -sampler__load(loader->bpf)
			    : EMFILE;

	if (error)
		return load_failed(error);
	loader->counters = map_array(loader->bpf->maps.cpu_counters, &loader->counters_size);
	return !loader->counters || describe_host(loader, target) ? load_failed(errno) : 0;
}

void loader_deinit(struct loader *loader)
{
	if (loader->counters)
		munmap(take(loader->counters), loader->counters_size);
	sampler__destroy(take(loader->bpf));
}

void loader_sum(const struct loader *loader, unsigned int generation, struct counters *sum)
{
	*sum = (struct counters){};
	for (unsigned int cpu = 0; cpu < loader->cpu_count; cpu++) {
		const __u64 *words = (const __u64 *)loader_counters(loader, cpu, generation);

		for (size_t i = 0; i < sizeof(*sum) / sizeof(*words); i++)
			((__u64 *)sum)[i] += words[i];
	}
}

unsigned int loader_switch(struct loader *loader)
{
	struct sampler *bpf = loader->bpf;
	uint32_t old = bpf->bss->generation, zero = 0;
	int inner = bpf_map__fd(bpf->maps.fence_inner);

	__atomic_store_n(&bpf->bss->generation, (old + 1) % GENERATIONS, __ATOMIC_SEQ_CST);
	bpf_map_update_elem(bpf_map__fd(bpf->maps.fence), &zero, &inner, BPF_ANY);
	return old;
}

int loader_empty(const struct bpf_map *map,
		 void (*visit)(const void *key, const void *value, void *context), void *context)
{
	size_t key_size = bpf_map__key_size(map), value_size = bpf_map__value_size(map);
	autofree char *keys = xcalloc(BATCH, key_size);
	autofree char *values = xcalloc(BATCH, value_size);
	uint32_t position = 0;

	for (int error = 0; !error;) {
		uint32_t count = BATCH;

		error = bpf_map_lookup_and_delete_batch(bpf_map__fd(map), &position, &position,
							keys, values, &count, NULL);
		if (error && error != -ENOENT)
			return fail("cannot read the BPF map %s: %m. Check the memory limit.",
				    bpf_map__name(map));
		for (uint32_t i = 0; i < count; i++)
			visit(keys + i * key_size, values + i * value_size, context);
	}
	return 0;
}

/* Runs a program that answers in `kernel_text`. */
static bool ask_kernel(const struct bpf_program *program, uint64_t address, uint64_t size)
{
	uint64_t args[] = { address, size };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = args, .ctx_size_in = sizeof(args));

	return !bpf_prog_test_run_opts(bpf_program__fd(program), &run) && !run.retval;
}

bool loader_read_kernel(struct loader *loader, uint64_t address, void *bytes, size_t size)
{
	for (size_t done = 0; done < size; done += KERNEL_READ_SIZE) {
		size_t part = MIN(size - done, KERNEL_READ_SIZE);

		if (!ask_kernel(loader->bpf->progs.read_kernel_text, address + done, part))
			return false;
		memcpy((char *)bytes + done, loader->bpf->bss->kernel_text, part);
	}
	return true;
}

bool loader_kernel_function(struct loader *loader, uint64_t ip, struct kernel_function *function)
{
	const char *text = (const char *)loader->bpf->bss->kernel_text;
	char *rest =
		ask_kernel(loader->bpf->progs.describe_kernel_ip, ip, 0) ? strchr(text, '+') : NULL;

	if (!rest)
		return false;
	function->start = ip - strtoull(rest + 1, &rest, 16);
	if (*rest != '/')
		return false;
	function->end = function->start + strtoull(rest + 1, &rest, 16);
	function->module = *rest ? rest + 1 : starts_with(text, "bpf_prog_") ? "[bpf]" : NULL;
	return true;
}
