#include "collect/sampler/recipes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>

#include "arch/arms.h"
#include "arch/blame.h"
#include "arch/nearby.h"
#include "base/clock.h"
#include "base/diag.h"
#include "collect/sampler/loader.h"
#include "collect/sampler/runtimes.h"
#include "symbols/elf/binary.h"

#define LARGEST_FUNCTION (512 << 10)
#define FUNCTION_CACHE_BYTES (2 << 20)
/*
 * In a large program nearly every sample misses, and scanning its function can take longer than the
 * next takes to come. After this long, the misses that still wait are decoded from their own bytes.
 */
#define SLICE_NS (30 * NS_PER_MS)

/* Where the function around a sampled IP can be read. */
struct function_source {
	struct loader *loader;
	struct binary *binary;	/* NULL for the kernel, and for JIT code */
	struct remote *process; /* for JIT code */
	int32_t method_slot;	/* as in struct runtime_code */
	uint64_t ip;		/* as an address of that source */
	uint64_t start, end;
};

struct function {
	struct function_source source;
	struct code_bytes code;
	struct boundaries boundaries;
	uint8_t *bytes;
};

static void function_deinit(struct function *function)
{
	free(function->bytes);
}

static bool read_source(void *context, uint64_t address, void *bytes, size_t size)
{
	const struct function_source *source = context;

	if (source->binary)
		return binary_read(source->binary, address, bytes, size);
	if (source->process)
		return remote_read(source->process, address, bytes, size);
	/* Jump tables are not followed in the kernel, so this reads only text. */
	return loader_read_kernel(source->loader, address, bytes, size);
}

static bool find_function(struct recipes *recipes, const struct sample *sample,
			  struct function_source *source)
{
	struct machine *machine = recipes->processes->machine;
	uint64_t offset;

	*source = (struct function_source){ .loader = recipes->loader, .ip = sample->ip };
	if (is_kernel_address(arch_host(), sample->ip)) {
		struct kernel_function function = {};
		bool found = loader_kernel_function(recipes->loader, sample->ip, &function);

		source->start = function.start;
		source->end = function.end;
		return found;
	}

	const struct runtime_code *jit =
		runtimes_code_at(recipes->runtimes, sample, sample->ip, &source->process);

	if (jit) {
		source->start = jit->start;
		source->end = jit->end;
		source->method_slot = jit->method_slot;
		return jit->start;
	}
	source->binary =
		machine_binary_at(machine, sample->pid, sample->origin.time, sample->ip, &offset);
	if (!source->binary || !binary_address(source->binary, offset, &source->ip))
		return false;

	enum query_status status =
		binary_function_now(source->binary, source->ip, &source->start, &source->end);

	recipes->hurried = status == QUERY_LATE;
	return status == QUERY_ANSWERED;
}

static void clear_functions(struct recipes *recipes)
{
	table_for_each(id, &recipes->functions)
		boundaries_deinit(&recipes->functions.rows[id].boundaries);
	table_clear(&recipes->functions.table);
	recipes->function_bytes = 0;
}

/* Gives the boundaries of the whole function, at its run-time address. The cache owns the marks. */
static bool scan_function(struct recipes *recipes, const struct sample *sample,
			  struct function *found)
{
	struct boundaries *boundaries = &found->boundaries;
	bool is_bounded = find_function(recipes, sample, &found->source);
	struct function_source source = found->source;

	if (!is_bounded || source.end - source.start > LARGEST_FUNCTION)
		return false;

	size_t size = source.end - source.start;
	uint8_t *bytes = found->bytes = xreallocarray(NULL, size, 1);

	if (!read_source(&source, source.start, bytes, size))
		return false;
	if (recipes->function_bytes > FUNCTION_CACHE_BYTES)
		clear_functions(recipes);

	struct scanned_function *function =
		table_get(&recipes->functions, .hash = hash_bytes(bytes, size) + source.start);

	if (!function->boundaries.marks) {
		boundaries_init(&function->boundaries,
				&(struct code_bytes){ source.start, size, bytes, arch_host() },
				source.binary ? read_source : NULL, &source);
		recipes->function_bytes +=
			size + sizeof(*function) +
			function->boundaries.jumps.capacity * sizeof(struct jump);
		if (is_kernel_address(arch_host(), source.start))
			machine_keep_kernel_code(recipes->processes->machine, source.start, bytes,
						 size);
	}
	*boundaries = function->boundaries;
	boundaries->start += sample->ip - source.ip;
	found->code = (struct code_bytes){ boundaries->start, size, bytes, arch_host() };
	return boundaries_at(boundaries, sample->ip) & MARK_START;
}

static void add_caller(struct recipes *recipes, const struct function_source *source,
		       struct recipe *recipe)
{
	struct unwind_rule rule;
	enum query_status status = binary_unwind_rule(source->binary, source->ip, &rule);

	recipes->hurried = status == QUERY_LATE;
	if (status == QUERY_ANSWERED)
		recipe_add_caller(recipe, arch_host(), &rule);
}

static bool is_past_slice(const struct recipes *recipes)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) > recipes->slice_end;
}

static void decode(struct recipes *recipes, const struct miss *miss, bool fell_in,
		   struct recipe *recipe)
{
	const struct settings *settings = &recipes->loader->bpf->rodata->settings;
	uint64_t ip = miss->sample.ip;
	struct code_bytes window = {
		.start = ip - WINDOW_BEFORE + miss->start,
		.size = miss->end - miss->start,
		.bytes = miss->code + miss->start,
		.arch = arch_host(),
	};
	struct boundaries guessed cleanup(boundaries_deinit) = {};
	struct function function cleanup(function_deinit) = {};

	recipes->hurried = is_past_slice(recipes);

	bool known = !recipes->hurried && scan_function(recipes, &miss->sample, &function);

	if (!known)
		boundaries_guess(&guessed, &window, ip);
	/* A recipe must not depend on bytes that its key does not cover. */
	window.size = MIN(miss->end, WINDOW_SIZE) - miss->start;
	recipe_build(recipe, &window, known ? &function.boundaries : &guessed, ip, fell_in);
	if (function.source.method_slot)
		recipe_add_method(recipe, arch_host(), function.source.method_slot);
	if (!known)
		return;

	bool has_arms = !fell_in && boundaries_at(&function.boundaries, ip) & MARK_TARGET;
	bool has_nearby = !is_kernel_address(arch_host(), ip) && settings->timer_lines;
	struct region region cleanup(region_deinit) = {};

	if (has_arms || has_nearby)
		region_init(&region, &function.code, &function.boundaries, ip);
	if (has_arms)
		recipe_tell_arms_apart(recipe, &region);
	if (!has_nearby)
		return;
	recipe_add_nearby(recipe, &region);
	if (function.source.binary && !settings->callers &&
	    (recipe->access_count || recipe->nearby_count) &&
	    may_be_lock_function(&function.boundaries))
		add_caller(recipes, &function.source, recipe);
}

static void install(struct recipes *recipes, int map, const struct recipe *recipe)
{
	uint32_t most = bpf_map__max_entries(recipes->loader->bpf->maps.recipes);
	uint64_t *oldest = &recipes->keys[recipes->installed % most];

	if (recipes->installed++ >= most)
		bpf_map_delete_elem(map, oldest);
	*oldest = recipe->key;
	/* If this fails, the code's samples keep coming here, and are still counted. */
	bpf_map_update_elem(map, &recipe->key, recipe, BPF_ANY);
}

static void obtain(struct recipes *recipes, const struct miss *miss, bool fell_in,
		   struct recipe *recipe)
{
	int map = bpf_map__fd(recipes->loader->bpf->maps.recipes);
	uint64_t key = fell_in ? FELL_IN_KEY(miss->key) : miss->key;

	/* An earlier miss in the queue may have brought it. */
	if (!bpf_map_lookup_elem(map, &key, recipe))
		return;
	processes_meet(recipes->processes, miss->sample.pid, miss->sample.origin.time,
		       miss->sample.ip);
	decode(recipes, miss, fell_in, recipe);
	recipe->key = key;
	/* A guess serves for this sample, but must not keep out a better recipe. */
	if (!take_or(recipes->hurried, false))
		install(recipes, map, recipe);
}

static int serve_miss(void *context, void *data, size_t size)
{
	struct recipes *recipes = context;
	struct sampler *bpf = recipes->loader->bpf;
	struct miss *miss = &bpf->bss->late.miss;
	struct recipe *recipe = &bpf->bss->late.recipe;
	const struct sample *sample = &miss->sample;
	LIBBPF_OPTS(bpf_test_run_opts, run);

	memcpy(miss, data, MIN(size, sizeof(*miss)));
	obtain(recipes, miss, false, recipe);
	if (has_fallen_in(miss, recipe))
		obtain(recipes, miss, true, recipe);
	if (bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.replay_miss), &run))
		__atomic_fetch_add(
			&loader_counters(recipes->loader, sample->cpu, sample->generation)
				 ->fates[FATE_DROPPED],
			1, __ATOMIC_RELAXED);
	/* Misses may come as fast as they are served, and the caller has other work. */
	if (!--recipes->budget)
		return -EAGAIN;
	/* Nothing is installed after the slice, so the same code would miss for the whole round. */
	return sample->origin.time > recipes->round_start && is_past_slice(recipes) ? -EAGAIN : 0;
}

int recipes_init(struct recipes *recipes, struct loader *loader, struct processes *processes,
		 struct runtimes *runtimes)
{
	*recipes = (struct recipes){
		.loader = loader,
		.processes = processes,
		.runtimes = runtimes,
		.misses = ring_buffer__new(bpf_map__fd(loader->bpf->maps.misses), serve_miss,
					   recipes, NULL),
	};
	if (!recipes->misses)
		return fail(
			"cannot map the BPF ring buffer: %m. Raise `ulimit -n` or the memory limit.");
	recipes->keys =
		xcalloc(bpf_map__max_entries(loader->bpf->maps.recipes), sizeof(*recipes->keys));
	table_init(&recipes->functions.table, sizeof(struct scanned_function), sizeof(uint64_t));
	return 0;
}

void recipes_deinit(struct recipes *recipes)
{
	if (!recipes->misses)
		return;
	ring_buffer__free(take(recipes->misses));
	clear_functions(recipes);
	table_deinit(&recipes->functions.table);
	free(recipes->keys);
}

int recipes_fd(const struct recipes *recipes)
{
	return ring_buffer__epoll_fd(recipes->misses);
}

void recipes_serve(struct recipes *recipes)
{
	recipes->budget = bpf_map__max_entries(recipes->loader->bpf->maps.misses) / MISS_SIZE + 1;
	recipes->round_start = now_ns();
	recipes->slice_end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + SLICE_NS;
	ring_buffer__consume(recipes->misses);
}
