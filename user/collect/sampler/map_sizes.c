#include "collect/sampler/map_sizes.h"

#include "sampler.skel.h"

/* In bytes, up to ALLOWANCE_CPUS, and in proportion beyond. Anything but the timer's lines gets
 * two. */
#define ALLOWANCE 63000000ULL
#define ALLOWANCE_CPUS 256
#define FEWEST_FITTED_ROWS 4096

/* Stacks share their outer frames, so a row needs few nodes of its own. */
#define NODES_PER_ROW 4
#define MOST_BRANCH_ROWS (1U << 24)
#define MOST_PROCESSES 16384

/* Two caches: when one is full its oldest entry goes, and one miss brings that back. */
#define MOST_RECIPES 32768
#define MOST_UNWIND_CHUNKS 16384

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

/* A CPU has HANDOFF_PERIODS lines in play at a time, so few slots are ever fought over. */
uint32_t line_slot_count(unsigned int cpu_count)
{
	return power_of_two(MAX(16384, 128 * cpu_count));
}

/* A twentieth of a second of nothing but misses, or more if the maps of rows are large. */
static uint32_t miss_queue_size(const struct plan *plan)
{
	uint64_t by_rate = MISS_SIZE * plan->cpu_count * plan->rate / 20;
	uint64_t by_rows = MISS_SIZE * (plan->map_entries / 4);

	return power_of_two(MAX(MAX(MIN(by_rate, 8 << 20), MIN(by_rows, 16 << 20)), 1 << 20));
}

static void choose_settings(struct sampler *bpf, const struct plan *plan)
{
	struct settings *settings = &bpf->rodata->settings;
	uint64_t rows = plan->map_entries;
	uint32_t slots = plan->contents & CONTENT_CACHELINES ? line_slot_count(plan->cpu_count) : 1;

	settings->slot_mask = slots - 1;
	settings->tag_mask = slots * TAGS_PER_SLOT - 1;
	settings->rows_per_cpu = rows / plan->cpu_count;
	if (plan->contents & (CONTENT_BRANCHES | CONTENT_PATHS))
		bpf->rodata->branch_settings = (struct branch_settings){
			.runners = MIN(rows, MOST_BRANCH_ROWS),
			.pairs = MIN(rows * PAIRS_PER_ROW, MOST_BRANCH_ROWS),
			.paths = plan->contents & CONTENT_PATHS ? MIN(rows, MOST_BRANCH_ROWS) : 0,
		};
}

static void set_entries(struct sampler *bpf, const struct plan *plan, unsigned int cpu_count,
			bool preallocated)
{
	choose_settings(bpf, plan);

	const struct settings *settings = &bpf->rodata->settings;
	const struct branch_settings *branches = &bpf->rodata->branch_settings;
	bool timer = bpf_program__autoload(bpf->progs.on_timer);
	uint32_t rows = plan->map_entries;
	uint32_t accesses = plan->contents & CONTENT_CACHELINES ? rows : 0;
	uint32_t hits = plan->contents & CONTENT_HITS ? rows : 0;
	uint32_t sites = settings->timer_lines ? (rows + 1) / 2 : 0;
	uint32_t nodes = settings->callers ? MIN(rows * NODES_PER_ROW, MAX_STACK_NODES) : 0;
	/* Most runs use little of the caches, so they are smaller where that is paid for at once.
	 */
	uint32_t cache_divisor = preallocated ? 2 : 1;
	/* Two seconds of samples with eight observations each. */
	uint64_t exports = 16 * sizeof(struct exported) * plan->cpu_count * plan->rate;
	uint32_t page = getpagesize();
	const struct {
		struct bpf_map *map;
		uint32_t entries; /* 0 if it is not used */
	} sizes[] = {
		{ bpf->maps.cpu_counters, cpu_count * GENERATIONS },
		{ bpf->maps.cpu_states, cpu_count },
		{ bpf->maps.control_pages, settings->timer_lines ? cpu_count : 0 },
		{ bpf->maps.slots, settings->slot_mask + 1 },
		{ bpf->maps.tags, settings->tag_mask + 1 },
		{ bpf->maps.accesses_0, accesses },
		{ bpf->maps.accesses_1, accesses },
		{ bpf->maps.sites_0, sites },
		{ bpf->maps.sites_1, sites },
		{ bpf->maps.hits_0, hits },
		{ bpf->maps.hits_1, hits },
		{ bpf->maps.stacks_0, nodes },
		{ bpf->maps.stacks_1, nodes },
		{ bpf->maps.runner_rows, branches->runners * GENERATIONS },
		{ bpf->maps.pair_rows, branches->pairs * GENERATIONS },
		{ bpf->maps.path_rows, branches->paths * GENERATIONS },
		{ bpf->maps.slab_words, cpu_count },
		{ bpf->maps.target_pids, settings->filter >= FILTER_PIDS ? MOST_PROCESSES : 0 },
		{ bpf->maps.recipes, timer ? MOST_RECIPES / cache_divisor : 0 },
		{ bpf->maps.unwind_rules,
		  settings->callers ? MOST_UNWIND_CHUNKS / cache_divisor : 0 },
		{ bpf->maps.misses, timer ? miss_queue_size(plan) : page },
		{ bpf->maps.runtimes, MOST_RUNTIMES },
		{ bpf->maps.exports, power_of_two(MAX(settings->exporting * exports, page)) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
		bpf_map__set_max_entries(sizes[i].map, MAX(sizes[i].entries, 1));
}

static uint64_t bytes_of(const struct bpf_map *map, unsigned int cpu_count, bool preallocated)
{
	uint64_t entries = bpf_map__max_entries(map);
	uint64_t value = roundup(bpf_map__value_size(map), 8);
	uint64_t entry = ENTRY_OVERHEAD + roundup(bpf_map__key_size(map), 8) + value;
	uint64_t buckets = (uint64_t)power_of_two(entries) * BUCKET_SIZE;

	switch (bpf_map__type(map)) {
	case BPF_MAP_TYPE_RINGBUF:
		return entries;
	case BPF_MAP_TYPE_PERCPU_ARRAY:
		return entries * value * cpu_count;
	case BPF_MAP_TYPE_HASH:
		if (bpf_map__map_flags(map) & BPF_F_NO_PREALLOC && !preallocated)
			return buckets;
		/* The kernel keeps a spare entry for each CPU. */
		return buckets + (entries + cpu_count) * entry;
	default:
		return entries * value;
	}
}

static uint64_t total_bytes(const struct sampler *bpf, unsigned int cpu_count, bool preallocated)
{
	const struct bpf_map *map;
	uint64_t total = 0;

	bpf_object__for_each_map(map, bpf->obj)
		total += bytes_of(map, cpu_count, preallocated);
	return total;
}

uint64_t map_bytes(const struct sampler *bpf, unsigned int cpu_count)
{
	return total_bytes(bpf, cpu_count, false);
}

/* By the size with everything preallocated, so that a host gets as many rows on any kernel. */
void fit_rows(struct sampler *bpf, struct plan *plan, unsigned int cpu_count)
{
	uint64_t allowance = ALLOWANCE * (plan->contents == CONTENT_CACHELINES ? 1 : 2) *
			     MAX(cpu_count, ALLOWANCE_CPUS) / ALLOWANCE_CPUS;

	while (plan->map_entries > FEWEST_FITTED_ROWS) {
		set_entries(bpf, plan, cpu_count, true);
		if (total_bytes(bpf, cpu_count, true) <= allowance)
			break;
		plan->map_entries -= plan->map_entries / 64;
	}
}

static void preallocate_hashes(struct sampler *bpf)
{
	struct bpf_map *map;

	/* Its values must come from the slab allocator, as those of a trie always do. */
	bpf_map__set_type(bpf->maps.slab_words, BPF_MAP_TYPE_LPM_TRIE);
	bpf_object__for_each_map(map, bpf->obj)
		if (bpf_map__type(map) == BPF_MAP_TYPE_HASH)
			bpf_map__set_map_flags(map, bpf_map__map_flags(map) & ~BPF_F_NO_PREALLOC);
}

void size_maps(struct sampler *bpf, const struct plan *plan, unsigned int cpu_count,
	       bool preallocated)
{
	set_entries(bpf, plan, cpu_count, preallocated);
	if (preallocated)
		preallocate_hashes(bpf);
}
