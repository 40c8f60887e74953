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
#include "collect/sampler/unwind_cache.h"

#define BATCH 256
/* Stacks share their outer frames, so a row needs few nodes of its own. */
#define NODES_PER_ROW 4
#define MOST_PROCESSES 16384
/* A hash map's own bytes for each entry, and for each bucket. */
#define ENTRY_OVERHEAD 48
#define BUCKET_SIZE 16

static uint32_t power_of_two(uint64_t at_least)
{
	uint32_t size = 1;

	while (size < at_least && size < 1U << 30)
		size *= 2;
	return size;
}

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
	return 0;
}

/* A CPU has HANDOFF_PERIODS lines in play at a time, so few slots are ever fought over. */
uint32_t loader_slot_count(unsigned int cpu_count)
{
	return power_of_two(MAX(16384, 128 * cpu_count));
}

static void size_maps(struct loader *loader, const struct plan *plan)
{
	struct sampler *bpf = loader->bpf;
	struct settings *settings = &bpf->rodata->settings;
	bool lines = plan->contents & CONTENT_CACHELINES;
	bool timer = bpf_program__autoload(bpf->progs.on_timer);
	uint32_t rows = plan->map_entries, sites = settings->timer_lines ? rows : 1;
	uint32_t slots = lines ? loader_slot_count(plan->cpu_count) : 1;
	/* A twentieth of a second of nothing but misses, or more if the maps were made larger. */
	uint64_t ring = MISS_SIZE * MAX(rows / 4, plan->cpu_count * plan->rate / 20);
	/* Two seconds of samples with eight observations each. */
	uint64_t exports = 16 * sizeof(struct exported) * plan->cpu_count * plan->rate;
	const struct {
		struct bpf_map *map;
		uint32_t entries;
	} sizes[] = {
		{ bpf->maps.cpu_counters, loader->cpu_count * GENERATIONS },
		{ bpf->maps.cpu_states, loader->cpu_count },
		{ bpf->maps.control_pages, settings->timer_lines ? loader->cpu_count : 1 },
		{ bpf->maps.slots, slots },
		{ bpf->maps.tags, slots * TAGS_PER_SLOT },
		{ bpf->maps.accesses_0, lines ? rows : 1 },
		{ bpf->maps.accesses_1, lines ? rows : 1 },
		{ bpf->maps.sites_0, (sites + 1) / 2 },
		{ bpf->maps.sites_1, (sites + 1) / 2 },
		{ bpf->maps.hits_0, plan->contents & CONTENT_HITS ? rows : 1 },
		{ bpf->maps.hits_1, plan->contents & CONTENT_HITS ? rows : 1 },
		{ bpf->maps.slab_words, loader->cpu_count },
		{ bpf->maps.target_pids, settings->filter >= FILTER_PIDS ? MOST_PROCESSES : 1 },
		{ bpf->maps.recipes, timer ? MOST_RECIPES : 1 },
		{ bpf->maps.misses, power_of_two(timer ? MIN(MAX(ring, 1 << 20), 1 << 24) : 4096) },
		{ bpf->maps.runtimes, MOST_RUNTIMES },
		{ bpf->maps.exports, power_of_two(MAX(settings->exporting * exports, 4096)) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		bpf_map__set_max_entries(sizes[i].map, sizes[i].entries);
	settings->slot_mask = slots - 1;
	settings->tag_mask = slots * TAGS_PER_SLOT - 1;
	settings->rows_per_cpu = rows / plan->cpu_count;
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
		if (bpf_map_update_elem(bpf_map__fd(bpf->maps.slab_words), &cpu, &(uint64_t){ 0 },
					0))
			return -1;
	if (bpf->rodata->settings.filter == FILTER_CGROUP &&
	    bpf_map_update_elem(bpf_map__fd(bpf->maps.target_cgroup), &zero, &target->cgroup_fd, 0))
		return -1;
	return bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.learn_pid_level), &run);
}

static void configure_callers(struct sampler *bpf, const struct plan *plan,
			      const struct collect_options *options)
{
	uint32_t nodes = MIN((uint64_t)plan->map_entries * NODES_PER_ROW, MAX_STACK_NODES);

	if (!bpf->rodata->settings.callers)
		return;
	bpf->rodata->most_callers = MIN(options->max_stack ?: MAX_STACK_DEPTH, MAX_STACK_DEPTH) - 1;
	bpf_map__set_max_entries(bpf->maps.stacks_0, nodes);
	bpf_map__set_max_entries(bpf->maps.stacks_1, nodes);
	bpf_map__set_max_entries(bpf->maps.unwind_rules, UNWIND_CACHE_CHUNKS);
}

void loader_configure(struct loader *loader, const struct plan *plan, const struct target *target,
		      const struct collect_options *options)
{
	configure(loader->bpf, plan, target, options);
	size_maps(loader, plan);
	configure_callers(loader->bpf, plan, options);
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

uint64_t loader_forgive_rows(struct loader *loader, uint64_t most)
{
	uint64_t forgiven = 0;

	for (unsigned int cpu = 0; cpu < loader->cpu_count; cpu++) {
		__u64 *rows = &loader_counters(loader, cpu, loader->bpf->bss->generation)->rows;
		uint64_t count = __atomic_load_n(rows, __ATOMIC_RELAXED);

		if (count <= most)
			continue;
		__atomic_fetch_sub(rows, count - most, __ATOMIC_RELAXED);
		forgiven += count - most;
	}
	return forgiven;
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

uint64_t loader_map_bytes(const struct loader *loader)
{
	const struct bpf_map *map;
	uint64_t total = 0;

	bpf_object__for_each_map(map, loader->bpf->obj) {
		uint64_t entries = bpf_map__max_entries(map);
		uint64_t value = roundup(bpf_map__value_size(map), 8);
		uint64_t entry = ENTRY_OVERHEAD + roundup(bpf_map__key_size(map), 8) + value;

		if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF)
			total += entries;
		else if (bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY)
			total += entries * value * loader->cpu_count;
		else if (bpf_map__type(map) != BPF_MAP_TYPE_HASH)
			total += entries * value;
		else if (bpf_map__map_flags(map) & BPF_F_NO_PREALLOC)
			total += power_of_two(entries) * BUCKET_SIZE;
		else
			total += power_of_two(entries) * BUCKET_SIZE + entries * entry;
	}
	return total;
}
